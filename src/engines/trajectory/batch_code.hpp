#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engines/dense/batch/frame.hpp"
#include "execute/estimate.hpp"
#include "execute/rates.hpp"
#include "execute/region.hpp"

namespace psifos::trajectory {

using dense::batch::Masks;
using dense::batch::SignedString;

/// A channel, a measurement or a reset, as a batch's code has it.
struct Site {
  std::vector<Masks> errors = {};            ///< For each operator of a mixture of Pauli strings.
  std::vector<std::uint32_t> matrices = {};  ///< Otherwise, for each operator or outcome.
  std::vector<SignedString> strings = {};    ///< Whose expectations decide it, where the state does.
};

/// A noisy region, scheduled once for all its trajectories. The opening gates are at place 0, and instruction
/// i of the flat code is at place i + 1.
struct BatchCode {
  kernels::batches::Code code;
  kernels::batches::Mask origin = 0;  ///< Where |0...0> is at the end, without errors.
  std::vector<Masks> strings = {};    ///< Those of the code's observables, which are one string each.
  std::vector<Site> sites = {};       ///< By instruction.
  /// Trajectories that ask their state wait for each other before these places, so that they share passes.
  std::vector<std::uint32_t> section_starts = {};
  std::vector<std::uint32_t> first_pass_from = {};  ///< By place: of the factors there and later.
  std::vector<std::uint32_t> end_pass_before = {};  ///< The same for those before it.
  double collapses = 0;                             ///< Measurements and resets.
  double queries = 0;                               ///< Expected of one shot's channels.
  double hazard = 0;                                ///< Of all of them.
  double error_patterns = 0;                        ///< How many single events need no query.

  std::uint32_t end_place() const { return static_cast<std::uint32_t>(sites.size() + 1); }
};

/// Unset for what a batch cannot take: loops, angles that depend on outcomes, or wide matrices.
std::optional<BatchCode> compile_batch(const Region& region, SpaceKind space);

Estimate estimate_batches(const BatchCode& batch, const Region& region, const Pricing& pricing);

}  // namespace psifos::trajectory
