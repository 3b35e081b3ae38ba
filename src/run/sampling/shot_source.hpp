#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "kernels/shots.hpp"
#include "result/plan_report.hpp"
#include "result/result.hpp"
#include "result/shard_range.hpp"
#include "run/sampling/circuit_forms.hpp"

namespace psifos {

class Sampler;

/// What a way of drawing is chosen for.
struct ShotDemand {
  std::uint64_t shots = 1;  ///< Of the whole job.
  bool tallied = false;     ///< It changes the estimates that are reported, never the choice.
  bool even_odds = false;   ///< See SamplerRequest, also for `postselects`.
  bool postselects = false;
};

/// Some shots, and the masks of kernels::ShotRange.
struct MaskedShots {
  shard::Range shots;
  std::span<const std::uint64_t> flips = {};
  std::span<const std::uint64_t> postselected = {};
};

/// One way of drawing a circuit's rows. A row depends on the seed and its number alone.
class ShotSource {
 public:
  virtual ~ShotSource() = default;

  /// Null if the shots come from no sampler.
  virtual const Sampler* sampler() const { return nullptr; }

  /// For the whole demand, at the rates that choose engines; infinite if that is not known.
  virtual double fixed_seconds() const = 0;

  /// Says which shots the next calls will ask for, so that it can choose their space.
  virtual void expect(shard::Range shots, bool tallied, const ShotWatch& watch) = 0;

  /// Predicted for so many more shots, where they are expected.
  virtual double seconds_for(std::uint64_t shots) const = 0;

  /// The fewest shots at a time that keep that space busy.
  virtual std::uint64_t shots_side_by_side() const = 0;

  virtual void draw(const MaskedShots& wanted, const kernels::PackedRows& rows, const ShotWatch& watch) = 0;
  virtual kernels::ShotTally tally(const MaskedShots& wanted, std::uint64_t first_observable,
                                   const ShotWatch& watch) = 0;

  /// Outputs that hold only the worst truncation of the shots so far.
  virtual Outputs truncated() const { return {}; }

  virtual plan::Report report(std::uint64_t shots) const = 0;
};

/// An engine's sampler, or else the general planner where none suits or that is clearly faster. The choice
/// follows neither the threads nor the shard. Throws LimitError, with every reason, if nothing fits.
std::unique_ptr<ShotSource> choose_shot_source(const CircuitForms& forms, const Options& options,
                                               const machine::Hardware& hardware, const ShotDemand& demand,
                                               const ShotWatch& watch);

}  // namespace psifos
