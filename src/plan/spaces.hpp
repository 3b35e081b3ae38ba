#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engines/engine.hpp"
#include "machine/machine.hpp"
#include "plan/calibration.hpp"
#include "psifos/options.hpp"

namespace psifos::plan {

/// The node to plan for. Its GPU is behind functions, because looking at it takes a third of a second.
struct Hardware {
  machine::Host host;
  std::function<machine::Gpu()> probe_gpu;
  std::function<kernels::Module&()> start_gpu;  ///< Unset for a node that is only described.
  /// Gives a started module with at least so many threads.
  std::function<kernels::Module&(int threads)> start_host = machine::host_module;
  bool gpu_started = false;  ///< By the application, so that using it costs no start.
};

/// The node that `--machine` describes, or else this one.
Hardware hardware_for(const Options& options);

/// Which rates to price with.
enum class Purpose : std::uint8_t {
  /// Fixed rates, so that a seed gives the same counts on any number of threads, calibrated or not.
  ChooseEngine,
  /// The best rates known for this node, which choose spaces and are reported.
  Predict,
};

/// The execution spaces of one job: their limits, their rates, and what is known of the GPU so far.
class Spaces {
 public:
  using Warn = std::function<void(const std::string&)>;

  /// States call `tick`; see StateContext. `repeats` jobs like this one share the start of CUDA.
  Spaces(const Options& options, Hardware hardware, std::function<void(double)> tick, const Warn& warn,
         double repeats = 1);

  /// A copy whose states call another `tick`.
  Spaces with_tick(std::function<void(double)> tick) const;

  const Options& options() const { return options_; }
  std::uint64_t noise_samples() const { return options_.shots.value_or(Pricing().noise_samples); }

  /// What estimates are held to. They are the whole job's, and each of its shards has `--time-limit`.
  std::optional<double> time_for_plan() const {
    if (!options_.time_limit || !options_.shard) return options_.time_limit;
    return *options_.time_limit * options_.shard->count;
  }

  bool described() const { return !hardware_.start_gpu; }
  const std::optional<Calibration>& calibration() const { return calibration_; }
  int threads() const { return threads_; }
  std::uint64_t host_memory() const { return host_memory_; }
  const std::string& host_memory_source() const { return host_memory_source_; }
  std::uint64_t device_memory() const;

  Pricing pricing(bool on_gpu, Purpose purpose, std::uint64_t host_memory, double tolerance) const;

  /// What to multiply an engine's own estimate by.
  double correction(const Engine& engine, Purpose purpose) const;

  double gpu_start_seconds(Purpose purpose) const;

  /// True until the GPU is known to be unusable, or is ruled out by `--backend cpu`.
  bool gpu_possible() const { return gpu_ ? gpu_->card.has_value() : options_.backend != Backend::Cpu; }
  bool gpu_probed() const { return gpu_.has_value(); }
  const machine::Card* card() const { return gpu_ && gpu_->card ? &*gpu_->card : nullptr; }

  /// Looks at the GPU, once. Under `--backend cuda`, throws DeviceError if it is unusable.
  void probe_gpu();

  /// Throws DeviceError.
  void start_gpu();
  double seconds_starting_gpu() const { return seconds_starting_gpu_; }

  /// Kokkos's name for a space.
  std::string space_name(bool on_gpu) const;

  /// Whether only other processes keep this much from fitting on the card.
  bool only_occupied(double bytes) const;

  /// Rules the GPU out for the rest of the job.
  void give_up_gpu(const std::string& cause);

  /// Why a piece of work cannot run on a space, as far as is known. With kernels, its bytes follow the
  /// precision.
  std::optional<std::string> obstacle(const Estimate& estimate, bool on_gpu, std::uint64_t host_memory,
                                      bool has_kernels) const;

  /// Starts the modules that it names. Throws DeviceError.
  StateContext context(bool on_gpu, std::uint64_t host_memory, double tolerance) const;

 private:
  const SpaceRates& rates(bool on_gpu, Purpose purpose) const;
  std::optional<std::string> device_obstacle(double bytes) const;
  std::string precision_hint(double bytes, std::uint64_t available) const;

  const Options& options_;
  Hardware hardware_;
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
