#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "engines/engine.hpp"
#include "machine/hardware.hpp"
#include "machine/placement.hpp"
#include "plan/calibration.hpp"
#include "plan/caps.hpp"
#include "psifos/options.hpp"

namespace psifos::plan {

/// Three years: past this, an estimate is a refusal even without `--time-limit`.
constexpr double hopeless_seconds = 1e8;

/// Which rates to price with.
enum class Purpose : std::uint8_t {
  /// Fixed rates, so that a seed gives the same counts on any number of threads, calibrated or not.
  ChooseEngine,
  /// The best rates known for this node, which choose spaces and are reported.
  Predict,
};

/// The kinds of space that an engine can be placed on, the CPU first.
std::span<const SpaceKind> spaces_of(const Engine& engine);

/// Whether its state grows, and can do so on any space. Its trial still runs on the host.
bool grows_in_kernels(const Engine& engine);

/// The execution spaces of one job: their limits, their rates, and what is known of the GPU so far.
class Spaces {
 public:
  using Warn = std::function<void(const std::string&)>;

  /// States call `tick`; see StateContext. `repeats` jobs like this one share the start of the GPU.
  Spaces(const Options& options, machine::Hardware hardware, std::function<void(double)> tick,
         const Warn& warn, double repeats = 1);

  /// A copy whose states call another `tick`.
  Spaces with_tick(std::function<void(double)> tick) const;

  const Options& options() const { return options_; }
  Caps caps() const { return caps_of(options_); }
  std::uint64_t noise_samples() const { return options_.shots.value_or(Pricing().noise_samples); }

  /// What estimates are held to. They are the whole job's, and each of its shards has `--time-limit`.
  std::optional<double> time_for_plan() const {
    if (!options_.time_limit || !options_.shard) return options_.time_limit;
    return *options_.time_limit * options_.shard->count;
  }

  bool described() const { return !hardware_.start_gpu; }
  const std::optional<Calibration>& calibration() const { return calibration_; }
  int threads() const { return threads_; }
  double repeats() const { return repeats_; }
  std::uint64_t host_memory() const { return host_memory_; }
  const std::string& host_memory_source() const { return host_memory_source_; }
  std::uint64_t device_memory() const;
  std::uint64_t memory_for_state(const Placement& placement, std::uint64_t host_memory) const;

  /// The kind of space that `--backend` demands, if it does.
  std::optional<SpaceKind> demanded() const { return demanded_by(options_.backend); }

  /// On the devices that the job has, as far as they are known.
  Placement placement(SpaceKind kind) const;

  /// In the job's own precision, unless another is given.
  Pricing pricing(const Placement& placement, Purpose purpose, std::uint64_t host_memory, double tolerance,
                  std::optional<Precision> precision = {}) const;

  /// What to multiply an engine's own estimate by.
  double correction(const Engine& engine, Purpose purpose) const;

  /// What a job pays once for using a kind of space.
  double start_seconds(SpaceKind kind, Purpose purpose) const;

  /// True until the GPU is known to be unusable, or is ruled out by `--backend cpu`.
  bool gpu_possible() const { return gpu_ ? gpu_->card.has_value() : demanded() != SpaceKind::Cpu; }
  bool gpu_probed() const { return gpu_.has_value(); }
  const machine::Card* card() const { return gpu_ && gpu_->card ? &*gpu_->card : nullptr; }

  /// Looks at the GPU, once. Throws DeviceError if it is demanded and unusable.
  void probe_gpu();

  /// Throws DeviceError.
  void start_gpu();
  double seconds_starting_gpu() const { return seconds_starting_gpu_; }

  /// Kokkos's name for a space.
  std::string space_name(SpaceKind kind) const;

  /// Whether only other processes keep this much from fitting on the card.
  bool only_occupied(double bytes) const;

  /// Rules the GPU out for the rest of the job.
  void give_up_gpu(const std::string& cause);

  /// Why an engine's work cannot run at a placement, as far as is known. See Quote::host_only.
  std::optional<std::string> obstacle(const Engine& engine, const Estimate& estimate,
                                      const Placement& placement, std::uint64_t host_memory,
                                      bool host_only = false) const;

  /// Why so many bytes cannot be had on the GPU, as far as is known.
  std::optional<std::string> device_obstacle(double bytes, bool follows_precision = true) const;

  /// Starts the modules that it names. Throws DeviceError.
  StateContext context(const Placement& placement, std::uint64_t host_memory, double tolerance) const;

 private:
  const SpaceRates& rates(SpaceKind kind, Purpose purpose, Precision precision) const;
  std::string precision_hint(double bytes, std::uint64_t available) const;

  const Options& options_;
  machine::Hardware hardware_;
  std::function<void(double)> tick_;
  double repeats_;
  int threads_;
  std::uint64_t host_memory_;
  std::string host_memory_source_;
  std::optional<Calibration> calibration_;
  RatesByPrecision reference_host_;
  RatesByPrecision built_in_host_;
  RatesByPrecision built_in_gpu_ = built_in_gpu_rates();
  std::optional<machine::Gpu> gpu_;
  double seconds_starting_gpu_ = 0;
};

}  // namespace psifos::plan
