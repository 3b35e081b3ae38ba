#pragma once

#include <cstdint>
#include <optional>

namespace psifos {

/// How large the user lets one run's state grow. Zero sets no cap.
struct Caps {
  std::uint64_t max_bond = 0;
  /// Of a Pauli string's coefficient, and of the joint weight of the Schmidt values that one split drops.
  double cutoff = 0;
  std::uint64_t max_terms = 0;

  bool any() const { return max_bond > 0 || cutoff > 0 || max_terms > 0; }
  bool operator==(const Caps&) const = default;
};

/// What people judge a truncated run by. Each engine sets what applies to it, even if it dropped nothing.
struct Truncation {
  std::optional<std::uint64_t> max_bond = {};  ///< The largest bond that the state had.
  std::optional<double> fidelity = {};         ///< An estimate: the product of the weights that splits kept.
  std::optional<std::uint64_t> terms = {};     ///< The most Pauli strings held between two steps.
  std::optional<double> dropped_norm = {};     ///< The root of the sum of the dropped coefficients' squares.

  bool operator==(const Truncation&) const = default;
};

/// Of two runs of which either may have given a result: branches, trajectories, rows or shifted runs.
Truncation worse_of(const Truncation& one, const Truncation& other);

/// Of two pieces of one run: independent groups, or the stages on either side of a hand-over. Each light cone
/// approximates the whole state anew, so `in_cones` takes the lower fidelity, not the product.
Truncation together(const Truncation& one, const Truncation& other, bool in_cones = false);

}  // namespace psifos
