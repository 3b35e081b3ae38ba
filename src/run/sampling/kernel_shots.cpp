#include "run/sampling/kernel_shots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/final_limit_error.hpp"
#include "base/memory_limit_error.hpp"
#include "base/random.hpp"
#include "base/units.hpp"
#include "circuit/record/census.hpp"
#include "engines/registry.hpp"
#include "execute/sampled_rows.hpp"

namespace psifos {
namespace {

constexpr std::array every_space{SpaceKind::Cpu, SpaceKind::Gpu};
constexpr SpaceNames gpu = names_of(SpaceKind::Gpu);

/// What a sampler may take to beat one that is in hand. A table of faults writes out every loop, and for raw
/// measurements, of which one fault flips all that follow, it grows as the square of their number.
constexpr std::uint64_t most_bytes_for_a_rival = std::uint64_t{512} << 20;

constexpr std::size_t place_of(SpaceKind kind) {
  return kind == SpaceKind::Cpu ? 0 : 1;
}

}  // namespace

KernelShots::KernelShots(const CircuitForms& forms, Options options, const machine::Hardware& hardware,
                         const ShotDemand& demand, const ShotWatch& watch)
    : options_(std::move(options)),
      spaces_(options_, hardware, nullptr, watch.warn),
      demand_(demand),
      num_qubits_(forms.sizes.qubits) {
  if (spaces_.demanded() == SpaceKind::Gpu) spaces_.probe_gpu();
  if (!forms.recorded) return;
  const Engine* named = find_engine(options_.engine);
  for (const Engine* engine : engines()) {
    if (named == nullptr || engine == named) consider(*engine, forms, watch);
  }
  const record::Census census = record::census_of(*forms.recorded);
  gates_ = census.clifford_steps + census.rotations;
  if (has_sampler() || spaces_.demanded() != SpaceKind::Gpu) return;
  for (const Candidate& candidate : candidates_) {
    const double bytes = candidate.estimates[place_of(SpaceKind::Gpu)].bytes.device;
    if (spaces_.only_occupied(bytes))
      throw DeviceError(machine::occupied_card(*spaces_.card(), bytes).message());
  }
}

void KernelShots::consider(const Engine& engine, const CircuitForms& forms, const ShotWatch& watch) {
  const auto shots = static_cast<double>(demand_.shots);
  const bool is_rationed = has_sampler() && spaces_.host_memory() > most_bytes_for_a_rival;
  const std::uint64_t memory = is_rationed ? most_bytes_for_a_rival : spaces_.host_memory();
  std::unique_ptr<Sampler> sampler;
  try {
    sampler = engine.compile_sampler(*forms.recorded, {.rows = forms.recorded_rows,
                                                       .shots = shots,
                                                       .even_odds = demand_.even_odds,
                                                       .postselects = demand_.postselects,
                                                       .memory_limit = memory,
                                                       .seconds_to_beat = fixed_seconds_,
                                                       .tick = [&] { watch.tick(); }});
  } catch (const FinalLimitError&) {
    throw;
  } catch (const MemoryLimitError& error) {
    const std::string rationed = fmt::format("it needs over {}, and another sampler will do",
                                             format_bytes(static_cast<double>(memory)));
    candidates_.push_back({&engine, is_rationed ? rationed : error.what()});
  } catch (const LimitError& error) {
    candidates_.push_back({&engine, error.what()});
  }
  if (!sampler) return;
  Candidate& candidate = candidates_.emplace_back(Candidate{&engine});
  bool fits = false;
  for (const SpaceKind kind : every_space) {
    const Estimate& estimate = candidate.estimates[place_of(kind)] = predict(*sampler, kind, demand_.shots);
    // A GPU that has not been looked at may not be there.
    const bool is_known = kind == SpaceKind::Cpu || spaces_.gpu_probed();
    fits = fits || (is_known && !obstacle(engine, kind, estimate));
  }
  // As a tally on the CPU in any case, so that neither the space nor the output changes a seed's shots.
  const Pricing fixed = spaces_.pricing({}, plan::Purpose::ChooseEngine, spaces_.host_memory(), 0);
  const double seconds = sampler->estimate(shots, true, fixed).seconds;
  if (!fits || (has_sampler() && !(seconds < fixed_seconds_))) return;
  engine_ = &engine;
  sampler_ = std::move(sampler);
  fixed_seconds_ = seconds;
}

Estimate KernelShots::predict(const Sampler& sampler, SpaceKind kind, std::uint64_t shots) const {
  return sampler.estimate(
      static_cast<double>(shots), demand_.tallied,
      spaces_.pricing(spaces_.placement(kind), plan::Purpose::Predict, spaces_.host_memory(), 0));
}

/// Time is none, since the number of shots may be a guess.
std::optional<std::string> KernelShots::obstacle(const Engine& engine, SpaceKind kind,
                                                 Estimate estimate) const {
  if (const auto demanded = spaces_.demanded(); demanded && demanded != kind)
    return fmt::format("--backend {} rules it out", names_of(*demanded).backend);
  estimate.seconds = 0;
  return spaces_.obstacle(engine, estimate, spaces_.placement(kind), spaces_.host_memory());
}

/// Infinite where only the GPU will do.
double KernelShots::gpu_gain(std::uint64_t shots) const {
  const Estimate on_cpu = predict(*sampler_, SpaceKind::Cpu, shots);
  const Estimate on_gpu = predict(*sampler_, SpaceKind::Gpu, shots);
  if (obstacle(*engine_, SpaceKind::Gpu, on_gpu)) return 0;
  if (obstacle(*engine_, SpaceKind::Cpu, on_cpu)) return HUGE_VAL;
  return std::max(on_cpu.seconds - on_gpu.seconds, 0.0);
}

double KernelShots::gpu_start_seconds() const {
  const bool started = kernels_[place_of(SpaceKind::Gpu)] != nullptr;
  return started ? 0 : spaces_.start_seconds(SpaceKind::Gpu, plan::Purpose::Predict);
}

void KernelShots::expect(shard::Range shots, bool tallied, const ShotWatch& watch) {
  demand_.tallied = tallied;
  expected_shots_ = shots.count;
  if (!spaces_.gpu_possible()) return;
  // Calls that are each too small start the GPU once they have together lost what that costs.
  const auto pays = [&](double gain) { return gain > 0 && gain + gain_forgone_ > gpu_start_seconds(); };
  const bool was_wanted = !spaces_.gpu_probed() && pays(gpu_gain(shots.count));
  if (was_wanted) spaces_.probe_gpu();
  // The card's own rates and memory were not known before.
  const double gain = gpu_gain(shots.count);
  const bool on_gpu = spaces_.card() != nullptr && (pays(gain) || spaces_.demanded() == SpaceKind::Gpu);
  kind_ = on_gpu ? SpaceKind::Gpu : SpaceKind::Cpu;
  if (on_gpu) return;
  gain_forgone_ += gain;
  if (!was_wanted || spaces_.card() == nullptr) return;
  if (const auto found = obstacle(*engine_, SpaceKind::Gpu, predict(*sampler_, SpaceKind::Gpu, shots.count)))
    watch.warn(fmt::format("the shots are drawn on the CPU, not the GPU: {}", *found));
}

std::string KernelShots::why_space(std::uint64_t shots) const {
  const Estimate on_cpu = predict(*sampler_, SpaceKind::Cpu, shots);
  if (kind_ == SpaceKind::Gpu) {
    const std::string where = fmt::format("on device {}, {}", spaces_.card()->device, spaces_.card()->name);
    if (spaces_.demanded()) return fmt::format("{}, as --backend {} demands", where, gpu.backend);
    return fmt::format("{}, since the CPU would take {}", where, format_seconds(on_cpu.seconds));
  }
  if (spaces_.demanded()) return "on the CPU, as --backend cpu demands";
  const Estimate on_gpu = predict(*sampler_, SpaceKind::Gpu, shots);
  if (const auto found = obstacle(*engine_, SpaceKind::Gpu, on_gpu))
    return fmt::format("on the CPU, not {}: {}", gpu.runtime, *found);
  if (on_gpu.seconds >= on_cpu.seconds) return "on the CPU: too few shots to gain from a GPU";
  return fmt::format("on the CPU: too few shots to repay the {} that {} takes to start",
                     format_seconds(gpu_start_seconds()), gpu.runtime);
}

double KernelShots::seconds_for(std::uint64_t shots) const {
  return predict(*sampler_, kind_, shots).seconds - predict(*sampler_, kind_, 0).seconds;
}

std::uint64_t KernelShots::shots_side_by_side() const {
  constexpr std::uint64_t for_a_thread = 2048;
  constexpr std::uint64_t for_a_gpu = 1 << 21;
  return kind_ == SpaceKind::Gpu ? for_a_gpu : for_a_thread * spaces_.threads();
}

template <class Use>
void KernelShots::with_kernel(const MaskedShots& wanted, const ShotWatch& watch, const Use& use) {
  const kernels::ShotProgram program = sampler_->program();
  // Shards on unlike nodes may have chosen other kinds of program, whose draws must not be the same.
  const RandomStream random{options_.seed.value_or(0), 0, static_cast<std::uint32_t>(program.index())};
  const kernels::ShotRange range{shot_key(random), wanted.shots.first, wanted.shots.count, wanted.flips,
                                 wanted.postselected};
  for (;;) {
    std::unique_ptr<kernels::ShotKernel>& kernel = kernels_[place_of(kind_)];
    try {
      if (!kernel) {
        const StateContext context = spaces_.context(spaces_.placement(kind_), spaces_.host_memory(), 0);
        kernel = context.space->load(program, context.threads, context.memory_limit);
      }
      auto reached = static_cast<double>(range.first);
      return use(*kernel, range,
                 [&](double share) { watch.reached(reached += share * static_cast<double>(range.count)); });
    } catch (const DeviceError& error) {
      // After any other failure of a running kernel, the device's results cannot be trusted.
      const bool recoverable = !kernel || dynamic_cast<const DeviceAllocationError*>(&error) != nullptr;
      if (kind_ == SpaceKind::Cpu || spaces_.demanded() || !recoverable) throw;
      kernel.reset();
      spaces_.give_up_gpu(error.what());
      kind_ = SpaceKind::Cpu;
      add_note(fmt::format("planned again for the CPU: {}", error.what()));
      watch.warn(notes_.back());
    }
  }
}

void KernelShots::draw(const MaskedShots& wanted, const kernels::PackedRows& rows, const ShotWatch& watch) {
  with_kernel(wanted, watch,
              [&](kernels::ShotKernel& kernel, const kernels::ShotRange& range, const kernels::Poll& poll) {
                kernel.draw(range, rows, poll);
              });
}

kernels::ShotTally KernelShots::tally(const MaskedShots& wanted, std::uint64_t first_observable,
                                      const ShotWatch& watch) {
  kernels::ShotTally counted;
  with_kernel(wanted, watch,
              [&](kernels::ShotKernel& kernel, const kernels::ShotRange& range, const kernels::Poll& poll) {
                counted = kernel.tally(range, first_observable, poll);
              });
  return counted;
}

std::vector<plan::CandidateReport> KernelShots::candidates() const {
  std::vector<plan::CandidateReport> reports;
  for (const Candidate& candidate : candidates_) {
    for (const SpaceKind kind : every_space) {
      plan::CandidateReport& report = reports.emplace_back();
      report.engine = candidate.engine->name();
      report.backend = names_of(kind).backend;
      report.reason = candidate.refusal.value_or("");
      if (candidate.refusal) continue;
      const Estimate& estimate = candidate.estimates[place_of(kind)];
      std::optional<std::string> found = obstacle(*candidate.engine, kind, estimate);
      if (!found && kind == SpaceKind::Gpu && !spaces_.gpu_probed())
        found = fmt::format("{} was not started, since the job would not gain", gpu.runtime);
      report.feasible = !found;
      report.reason = found.value_or(estimate.reason);
      report.estimated_seconds = estimate.seconds + spaces_.start_seconds(kind, plan::Purpose::Predict);
      report.bytes = estimate.bytes[spaces_.placement(kind).state_pool()];
    }
  }
  return reports;
}

plan::Report KernelShots::report(std::uint64_t shots) const {
  const Estimate estimate = predict(*sampler_, kind_, shots);
  plan::Report report;
  report.strategy = "single";
  report.estimated_seconds = estimate.seconds + spaces_.start_seconds(kind_, plan::Purpose::Predict);
  report.host_bytes = estimate.bytes.host;
  report.device_bytes = estimate.bytes.device;
  report.calibrated = spaces_.calibration().has_value();
  report.notes = notes_;
  if (shots != demand_.shots)
    report.notes.push_back(fmt::format("the candidates' estimates are for {} shots", demand_.shots));

  plan::RegionReport& region = report.regions.emplace_back();
  region.qubits.resize(num_qubits_);
  std::iota(region.qubits.begin(), region.qubits.end(), Qubit{0});
  region.gates = static_cast<std::size_t>(std::min(gates_, 0x1p63));
  region.engine = engine_->name();
  region.backend = names_of(kind_).backend;
  region.space = spaces_.space_name(kind_);
  region.reason = fmt::format("{}; {}", estimate.reason, why_space(expected_shots_));
  region.estimated_seconds = estimate.seconds;

  report.candidates = candidates();
  for (plan::CandidateReport& candidate : report.candidates)
    candidate.chosen = candidate.engine == region.engine && candidate.backend == region.backend;
  if (spaces_.described()) report.allocation = plan::allocation_for(report, spaces_.threads());
  return report;
}

}  // namespace psifos
