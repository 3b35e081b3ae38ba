#pragma once

#include <cstdint>

#include "checkpoint/stream.hpp"
#include "execute/state.hpp"
#include "linalg/leading_basis.hpp"

namespace psifos::mps {

/// Decides what each split may drop, and adds up what they have dropped.
///
/// Splits do not renormalise, so the distances that they move the state add up. When the state is normalised
/// again, their sum is *settled* as an angle between unit vectors, and those angles add up too.
class Losses {
 public:
  /// For a split that may spend this share of the tolerance that is left.
  linalg::Cut cut(const StateContext& context, double share) const;

  void count(const linalg::RowBasis& kept);

  /// Whether anything has been dropped since the last `settle`.
  bool is_open() const { return open_distance_ > 0; }

  double open_fidelity() const { return open_fidelity_; }

  /// Notes the squared norm that one segment of the state had before it was normalised.
  void count_norm(double weight);

  /// Once every segment is normalised.
  void settle();

  /// A bound on the 2-norm distance that truncation has moved the normalised state.
  double error() const;

  /// An estimate: the share of the weight that the splits have kept. In a slack form they overstate what they
  /// drop, so the norm that the state has really lost replaces their count when that is settled.
  double fidelity() const { return settled_fidelity_ * open_fidelity_; }
  std::uint64_t widest_bond() const { return widest_bond_; }

  void save(checkpoint::Writer& out) const;
  void load(checkpoint::Reader& in);
  void load_released(double error, std::uint64_t widest_bond);

 private:
  double settled_angle_ = 0;
  double open_distance_ = 0;
  double settled_fidelity_ = 1;
  double open_fidelity_ = 1;
  double open_weight_ = 1;
  std::uint64_t widest_bond_ = 1;
  bool capped_ = false;
};

}  // namespace psifos::mps
