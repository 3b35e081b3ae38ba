#include "engines/mps/losses.hpp"

#include <algorithm>
#include <cmath>

namespace psifos::mps {
namespace {

constexpr double farthest_unit_vectors = 2;

/// Near a right angle, the sine leaves no room for rounding.
constexpr double widest_open_angle = 1.2;

}  // namespace

linalg::Cut Losses::cut(const StateContext& context, double share) const {
  linalg::Cut cut{.allowed_share = context.caps.cutoff};
  if (context.caps.max_bond > 0) cut.max_rank = context.caps.max_bond;
  if (context.tolerance > 0) {
    constexpr double margin = 1 - 1e-12;
    const double angle = std::clamp(margin * context.tolerance - settled_angle_, 0.0, widest_open_angle);
    const double distance = share * (std::sin(angle) - open_distance_);
    if (distance > linalg::rounding_level) cut.allowed_weight = distance * distance;
  }
  // A state that is still exact stays so wherever its rank allows, which only full precision can tell.
  const bool is_exact = settled_angle_ == 0 && !is_open();
  cut.coarse =
      capped_ || (!is_exact && std::max(cut.allowed_weight, cut.allowed_share) >= linalg::gram_resolution);
  return cut;
}

void Losses::count(const linalg::RowBasis& kept) {
  widest_bond_ = std::max<std::uint64_t>(widest_bond_, kept.basis.rows);
  if (kept.dropped_weight == 0) return;
  const double share = kept.dropped_weight / (kept.kept_weight + kept.dropped_weight);
  open_distance_ += std::sqrt(kept.dropped_weight);
  open_fidelity_ *= 1 - share;
  capped_ = capped_ || kept.capped;
}

void Losses::count_norm(double weight) {
  if (is_open()) open_weight_ *= weight;
}

void Losses::settle() {
  settled_angle_ = error();
  open_distance_ = 0;
  // Rounding hides a small loss in the norm.
  constexpr double least_loss_in_norm = 1e-9;
  settled_fidelity_ *= 1 - open_weight_ > least_loss_in_norm ? open_weight_ : open_fidelity_;
  open_fidelity_ = open_weight_ = 1;
}

double Losses::error() const {
  if (open_distance_ >= 1) return farthest_unit_vectors;
  return std::min(settled_angle_ + std::asin(open_distance_), farthest_unit_vectors);
}

}  // namespace psifos::mps
