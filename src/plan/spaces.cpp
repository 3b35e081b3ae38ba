#include "plan/spaces.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/stopwatch.hpp"
#include "base/units.hpp"
#include "machine/hardware.hpp"
#include "plan/caps.hpp"
#include "psifos/errors.hpp"
#include "result/plan_report.hpp"

namespace psifos::plan {
namespace {

/// Engines are chosen as if the host had this many threads.
constexpr int reference_threads = 2;

/// For Kokkos's own buffers, gate programs and sampling.
constexpr std::uint64_t device_reserve = std::uint64_t{128} << 20;

/// What an idle card lacks of its size once its runtime has started.
constexpr double runtime_bytes = 0x1p29;

}  // namespace

std::span<const SpaceKind> spaces_of(const Engine& engine) {
  static constexpr std::array all{SpaceKind::Cpu, SpaceKind::Gpu};
  return std::span(all).first(engine.kernel_family() ? all.size() : 1);
}

bool grows_in_kernels(const Engine& engine) {
  return engine.kernel_family() == KernelFamily::Tensors || engine.kernel_family() == KernelFamily::PauliSums;
}

Spaces::Spaces(const Options& options, machine::Hardware hardware, std::function<void(double)> tick,
               const Warn& warn, double repeats)
    : options_(options),
      hardware_(std::move(hardware)),
      tick_(std::move(tick)),
      repeats_(repeats),
      threads_(options.threads.value_or(hardware_.host.threads)),
      host_memory_(hardware_.host.memory_bytes),
      host_memory_source_(hardware_.host.memory_source),
      calibration_(load_calibration(calibration_key(hardware_.host, threads_), warn)),
      reference_host_(built_in_host_rates(reference_threads)),
      built_in_host_(built_in_host_rates(std::min(threads_, hardware_.host.cores))) {
  if (options.memory_limit && *options.memory_limit <= host_memory_) {
    host_memory_ = *options.memory_limit;
    host_memory_source_ = "--memory-limit";
  }
}

Spaces Spaces::with_tick(std::function<void(double)> tick) const {
  Spaces copy = *this;
  copy.tick_ = std::move(tick);
  return copy;
}

std::uint64_t Spaces::device_memory() const {
  const std::uint64_t limit = options_.memory_limit.value_or(UINT64_MAX);
  if (card() == nullptr) return limit;
  return std::min(limit, card()->free_bytes - std::min(card()->free_bytes, device_reserve));
}

std::uint64_t Spaces::memory_for_state(const Placement& placement, std::uint64_t host_memory) const {
  return placement.state_pool() == Pool::Host ? host_memory : device_memory();
}

Placement Spaces::placement(SpaceKind kind) const {
  if (kind == SpaceKind::Cpu || card() == nullptr) return {kind};
  return {kind, {card()->device}};
}

const SpaceRates& Spaces::rates(SpaceKind kind, Purpose purpose, Precision precision) const {
  if (purpose == Purpose::ChooseEngine)
    return (kind == SpaceKind::Cpu ? reference_host_ : built_in_gpu_).at(precision);
  if (kind == SpaceKind::Cpu) return (calibration_ ? calibration_->host : built_in_host_).at(precision);
  if (calibration_) {
    // Until the card is probed, any that was measured beside this CPU is the best guess.
    const auto& cards = calibration_->cards;
    const auto saved = card() != nullptr ? cards.find(card()->name) : cards.begin();
    if (saved != cards.end()) return saved->second.at(precision);
  }
  return built_in_gpu_.at(precision);
}

Pricing Spaces::pricing(const Placement& placement, Purpose purpose, std::uint64_t host_memory,
                        double tolerance, std::optional<Precision> precision) const {
  const Precision used = precision.value_or(options_.precision);
  return {.host = rates(SpaceKind::Cpu, purpose, used),
          .space = rates(placement.kind, purpose, used),
          .placement = placement,
          .precision = used,
          .threads = purpose == Purpose::ChooseEngine ? reference_threads : threads_,
          .tolerance = tolerance,
          .caps = caps_of(options_),
          .memory_limit = memory_for_state(placement, host_memory),
          .noise_samples = noise_samples(),
          .batching = options_.batch};
}

double Spaces::correction(const Engine& engine, Purpose purpose) const {
  if (purpose == Purpose::ChooseEngine || !calibration_) return 1;
  const auto factor = calibration_->engine_factors.find(engine.name());
  return factor == calibration_->engine_factors.end() ? 1 : factor->second;
}

double Spaces::start_seconds(SpaceKind kind, Purpose purpose) const {
  if (kind == SpaceKind::Cpu) return 0;
  // A later job still asks for the free memory, allocates, and waits for the device. A later run of a series
  // does less of that, but the choice of its engine must also allow for the CPU's runs going side by side.
  constexpr double seconds_to_restart = 2e-3;
  const double seconds_to_go_on = purpose == Purpose::Predict ? 5e-4 : seconds_to_restart;
  const bool has_started = hardware_.gpu_started || (hardware_.gpu_warm && purpose == Purpose::Predict);
  const double first =
      has_started ? seconds_to_restart : rates(kind, purpose, options_.precision).start_seconds;
  return (first + (repeats_ - 1) * seconds_to_go_on) / repeats_;
}

void Spaces::probe_gpu() {
  if (!gpu_) {
    const Stopwatch stopwatch;
    gpu_ = hardware_.probe_gpu();
    seconds_starting_gpu_ += stopwatch.seconds();
  }
  if (demanded() == SpaceKind::Gpu && !gpu_->card) throw DeviceError(gpu_->problem.message());
}

void Spaces::start_gpu() {
  const Stopwatch stopwatch;
  hardware_.start_gpu();
  seconds_starting_gpu_ += stopwatch.seconds();
}

std::string Spaces::space_name(SpaceKind kind) const {
  return std::string(kind == SpaceKind::Cpu ? context({}, 0, 0).host->info().space : names_of(kind).kokkos);
}

bool Spaces::only_occupied(double bytes) const {
  if (card() == nullptr || bytes <= static_cast<double>(device_memory())) return false;
  return bytes <= static_cast<double>(options_.memory_limit.value_or(UINT64_MAX)) &&
         bytes + device_reserve + runtime_bytes <= static_cast<double>(card()->total_bytes);
}

void Spaces::give_up_gpu(const std::string& cause) {
  gpu_ =
      machine::Gpu{.card = {}, .problem = {.code = {}, .cause = cause, .fix = "psifos doctor may tell more"}};
}

std::string Spaces::precision_hint(double bytes, std::uint64_t available) const {
  if (options_.precision == Precision::Single) return "";
  return bytes / 2 <= static_cast<double>(available) ? "; --precision single would fit"
                                                     : "; single precision would not fit either";
}

std::optional<std::string> Spaces::device_obstacle(double bytes, bool follows_precision) const {
  if (gpu_ && !gpu_->card) return gpu_->problem.message();
  if (bytes <= static_cast<double>(device_memory())) return std::nullopt;
  const std::string hint = follows_precision ? precision_hint(bytes, device_memory()) : "";
  if (only_occupied(bytes)) return machine::occupied_card(*card(), bytes).message() + hint;
  const bool by_option = device_memory() == options_.memory_limit;
  return fmt::format(
      "needs {} of device memory, and {} is available ({}){}", format_bytes(bytes),
      format_bytes(static_cast<double>(device_memory())),
      by_option ? "--memory-limit"
                : fmt::format("{} of {} is free on {}", format_bytes(static_cast<double>(card()->free_bytes)),
                              format_bytes(static_cast<double>(card()->total_bytes)), card()->name),
      hint);
}

std::optional<std::string> Spaces::obstacle(const Engine& engine, const Estimate& estimate,
                                            const Placement& placement, std::uint64_t host_memory,
                                            bool host_only) const {
  // Work that has only the CPU runs there whatever is demanded.
  if (const auto kind = demanded();
      kind && kind != placement.kind && spaces_of(engine).size() > 1 && !host_only)
    return fmt::format("--backend {} rules it out", names_of(*kind).backend);
  if (!estimate.obstacle.empty()) return estimate.obstacle;
  if (placement.state_pool() == Pool::Device) {
    if (auto found = device_obstacle(estimate.bytes.device, !grows_in_kernels(engine))) return found;
  }
  if (const double bytes = estimate.bytes.host; !(bytes <= static_cast<double>(host_memory))) {
    const bool follows_precision =
        engine.kernel_family() == KernelFamily::Amplitudes && placement.state_pool() == Pool::Host;
    return fmt::format("needs {} of memory, and {} is available ({}){}", format_bytes(bytes),
                       format_bytes(static_cast<double>(host_memory)), host_memory_source_,
                       follows_precision ? precision_hint(bytes, host_memory) : "");
  }
  if (options_.time_limit && !(estimate.seconds <= time_for_plan())) {
    return fmt::format("needs about {}, and --time-limit is {}", format_seconds(estimate.seconds),
                       format_seconds(*options_.time_limit));
  }
  if (!(estimate.seconds < hopeless_seconds)) return "would take years: " + estimate.reason;
  return std::nullopt;
}

StateContext Spaces::context(const Placement& placement, std::uint64_t host_memory, double tolerance) const {
  // A trial for a described node runs on this one, whose cores are not ours to take.
  const int threads = described() ? 1 : threads_;
  kernels::Module& host = hardware_.start_host(threads);
  return {.host = &host,
          .space = placement.kind == SpaceKind::Cpu ? &host : &hardware_.start_gpu(),
          .precision = options_.precision,
          .threads = threads,
          .cache_bytes = hardware_.host.l2_bytes,
          .memory_limit = memory_for_state(placement, host_memory),
          .tolerance = tolerance,
          .caps = caps_of(options_),
          .tick = tick_,
          .batching = options_.batch};
}

}  // namespace psifos::plan
