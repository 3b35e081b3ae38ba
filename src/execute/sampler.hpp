#pragma once

#include <cmath>
#include <cstdint>
#include <functional>

#include "circuit/record/circuit.hpp"
#include "execute/estimate.hpp"
#include "execute/rates.hpp"
#include "kernels/module.hpp"

namespace psifos {

/// What a sampler is compiled for. A seed's shots may depend on all of it, so nothing here follows the
/// threads, the space or the shard.
struct SamplerRequest {
  record::RowKind rows = record::RowKind::Measurements;
  double shots = 1;  ///< Of the whole job. They decide how much compiling is worth.
  /// Gives equal chances to the outcomes of each measurement that has two, which shows rare ones.
  bool even_odds = false;
  bool postselects = false;  ///< Shots with detection events will probably be discarded.
  /// Compiling gives up, with LimitError, once it is clear that it needs more bytes or more time than these.
  /// The time is that of an estimate at `seconds_per_operation`, never a clock's.
  std::uint64_t memory_limit = UINT64_MAX;
  double seconds_to_beat = HUGE_VAL;
  std::function<void()> tick = [] {};  ///< Called at least every 0.1 s. It throws to stop.
};

/// A circuit compiled for the shot kernels of any space. It never changes, so threads may share it.
class Sampler {
 public:
  virtual ~Sampler() = default;

  /// The bits in a row.
  virtual std::uint64_t width() const = 0;

  /// For kernels::Module::load. It lives as long as the sampler.
  virtual kernels::ShotProgram program() const = 0;

  /// The cost of compiling it and drawing the shots, which are brought to the host unless they are `tallied`.
  virtual Estimate estimate(double shots, bool tallied, const Pricing& pricing) const = 0;
};

}  // namespace psifos
