#include "plan/calibrate.hpp"

#include <cmath>
#include <stdexcept>

#include "base/stopwatch.hpp"
#include "circuit/calibration_layer.hpp"
#include "circuit/channels.hpp"
#include "engines/registry.hpp"
#include "machine/hardware.hpp"
#include "plan/part.hpp"
#include "psifos/errors.hpp"

namespace psifos::plan {
namespace {

constexpr std::uint64_t sample_shots = 1000;

/// A sample counts for an engine whose estimate is long enough to time, and short enough to wait for.
constexpr double least_sample_seconds = 2e-3;
constexpr double most_sample_seconds = 0.25;

Part measured_part(std::uint32_t num_qubits) {
  Part part;
  part.num_bits = num_qubits;
  part.demand.shots = sample_shots;
  for (Qubit qubit = 0; qubit < num_qubits; ++qubit) {
    part.qubits.push_back(qubit);
    part.measurements.push_back({qubit, qubit});
  }
  return part;
}

Part shallow_chain() {
  Part part = measured_part(48);
  for (std::uint32_t layer = 0; layer < 5; ++layer) append_sample_layer(part.gates, 48, layer % 2, 1, 3);
  return part;
}

/// H on the first few qubits, then X gates with that many scattered controls.
Part scrambler(std::uint32_t num_qubits, std::uint32_t superposed, std::uint32_t controls,
               std::uint32_t count) {
  Part part = measured_part(num_qubits);
  for (Qubit qubit = 0; qubit < superposed; ++qubit)
    part.gates.push_back({.kind = GateKind::H, .targets = {qubit}});
  for (std::uint32_t index = 0; index < count; ++index) {
    const auto step = static_cast<Qubit>(1 + RandomStream{}.bits(index, 0) % (num_qubits / (controls + 1)));
    Gate& gate = part.gates.emplace_back(Gate{.kind = GateKind::X, .targets = {index % num_qubits}});
    for (Qubit k = 1; k <= controls; ++k) gate.controls.push_back({(index + k * step) % num_qubits});
  }
  return part;
}

/// Many shots of a noisy entangled chain with a few T gates.
Part noisy_chain() {
  constexpr std::uint32_t num_qubits = 64;
  Part part = measured_part(num_qubits);
  part.demand.shots = 500'000;
  part.gates.push_back({.kind = GateKind::H, .targets = {0}});
  Channel channel = noise::depolarizing(0.02, 2);
  for (Qubit qubit = 1; qubit < num_qubits; ++qubit) {
    channel.qubits = {qubit - 1, qubit};
    part.dynamic.insert(part.dynamic.end(), {Gate{GateKind::X, {qubit}, {{qubit - 1}}}, channel});
    if (qubit % 16 == 0)
      part.dynamic.insert(part.dynamic.end(), {Gate{GateKind::T, {qubit}}, Gate{GateKind::H, {qubit}}});
  }
  summarize(part);
  return part;
}

/// Measured over estimated seconds, unless the sample does not suit the engine.
std::optional<double> slowness(const Engine& engine, const Part& sample, Pricing pricing,
                               const StateContext& context) try {
  Region region = sample.region();
  pricing.noise_samples = region.demand.shots;
  if (engine.refusal(region)) return std::nullopt;
  const Stopwatch stopwatch;
  std::unique_ptr<Trial> trial;
  std::optional<Estimate> estimate = engine.estimate(region, pricing);
  if (!estimate) {
    trial = engine.begin_trial(region, context, static_cast<double>(context.memory_limit) / 4);
    // A trial that compiles needs its steps whatever their budget.
    do {
      trial->step(most_sample_seconds / seconds_per_operation);
    } while (!trial->finished() && engine.kernel_family() == KernelFamily::Shots &&
             trial->estimate(region, pricing).seconds < most_sample_seconds);
    if (!trial->finished()) return std::nullopt;
    region.trial = trial.get();
    region.gates = trial->gates_left();
    estimate = trial->estimate(region, pricing);
  }
  const double estimated = estimate->seconds + (trial ? trial->operations() * seconds_per_operation : 0);
  if (estimate->seconds > most_sample_seconds || estimated < least_sample_seconds) return std::nullopt;
  const Binding row;
  engine.prepare(region, context)
      ->run({&row, 1}, {.shots = region.demand.shots, .noise_samples = region.demand.shots},
            {.gates_done = context.tick});
  return stopwatch.seconds() / estimated;
} catch (const LimitError&) {
  return std::nullopt;
}

std::optional<double> engine_factor(const Engine& engine, const Pricing& pricing,
                                    const StateContext& context) {
  double logarithms = 0;
  int count = 0;
  for (const Part& sample :
       {shallow_chain(), scrambler(100, 16, 2, 2000), scrambler(4000, 500, 1, 50'000), noisy_chain()}) {
    // The first run loads libraries and warms the caches.
    if (!slowness(engine, sample, pricing, context)) continue;
    logarithms += std::log(slowness(engine, sample, pricing, context).value_or(1));
    ++count;
  }
  return count > 0 ? std::optional(std::exp(logarithms / count)) : std::nullopt;
}

RatesByPrecision measure_space(StateContext context, double start_seconds) {
  const auto measure = [&](Precision precision) {
    context.precision = precision;
    for (const Engine* engine : engines()) {
      if (std::optional<SpaceRates> rates = engine->measure_rates(context)) {
        rates->start_seconds = start_seconds;
        return *rates;
      }
    }
    throw std::logic_error("no engine measures the kernels");
  };
  return {measure(Precision::Double), measure(Precision::Single)};
}

}  // namespace

Calibration calibrate(const Options& options, const machine::Hardware& hardware,
                      const std::function<void(double)>& tick, const Spaces::Warn& warn) {
  Spaces spaces(options, hardware, tick, [](const std::string&) {});
  Calibration calibration;
  calibration.cards = spaces.calibration().value_or(Calibration{}).cards;
  const StateContext host = spaces.context({}, spaces.host_memory(), 0);

  if (options.backend != Backend::Cpu) spaces.probe_gpu();
  if (const machine::Card* card = spaces.card()) {
    spaces.start_gpu();
    calibration.cards[card->name] =
        measure_space(spaces.context(spaces.placement(SpaceKind::Gpu), spaces.host_memory(), 0),
                      spaces.seconds_starting_gpu());
  } else if (options.backend != Backend::Cpu) {
    warn("only the CPU is measured: " + spaces.device_obstacle(0).value_or(""));
  }

  calibration.host = measure_space(host, 0);
  const Pricing pricing = spaces.pricing({}, Purpose::Predict, spaces.host_memory(), 0);
  for (const Engine* engine : engines()) {
    if (engine->kernel_family() == KernelFamily::Amplitudes) continue;
    if (const std::optional<double> factor = engine_factor(*engine, pricing, host)) {
      calibration.engine_factors.emplace(engine->name(), *factor);
    }
  }
  return calibration;
}

SavedCalibration calibrate_and_save(const Options& options, const std::function<void(double)>& tick,
                                    const Spaces::Warn& warn) {
  if (!options.machine_path.empty())
    throw InputError("--machine is for explain; calibration measures the node that it is on");
  const machine::Hardware hardware = machine::hardware_for(options);
  const std::string key = calibration_key(hardware.host, options.threads.value_or(hardware.host.threads));
  SavedCalibration saved{key, writable_calibration_path(key), calibrate(options, hardware, tick, warn)};
  save_calibration(key, saved.calibration);
  return saved;
}

}  // namespace psifos::plan
