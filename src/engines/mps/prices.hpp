#pragma once

#include <algorithm>
#include <cmath>

#include "engines/mps/costs.hpp"
#include "execute/rates.hpp"
#include "linalg/exact_basis.hpp"

namespace psifos::mps {

inline bool truncates(const Pricing& pricing) {
  return pricing.tolerance > 0 || pricing.caps.max_bond > 0 || pricing.caps.cutoff > 0;
}

/// How long the steps on a chain take at one placement, in the planner's operations.
class Prices {
 public:
  /// See Meter::density. With noise, gates take turns, as few are unitary.
  Prices(const Pricing& pricing, double density, bool noisy)
      : on_gpu_(pricing.placement.kind == SpaceKind::Gpu),
        truncating_(truncates(pricing)),
        noisy_(noisy),
        threads_(pricing.threads),
        density_(density),
        launch_(pricing.space.pass_seconds / seconds_per_operation),
        multiply_add_(1 / (pricing.space.operations * seconds_per_operation)) {}

  double threads() const { return threads_; }

  /// One of `width` gates that can run side by side, whose window is a matrix of this shape.
  double split(double rows, double columns, double width) const {
    if (noisy_) width = 1;
    const double order = std::min(rows, columns);
    if (!on_gpu_) {
      const double factoring = factoring_cost(rows, columns, false);
      const double sharing = factoring < least_cost_to_share ? 1 : std::min(width, threads_);
      return (factoring * density_ + pair_products_cost(rows, columns)) / sharing +
             (noisy_ ? gauge(rows / 2, order) : 0);
    }
    // A solver launches a few kernels for each column, unless a batch shares them. Singular values take far
    // more.
    const double launches = truncating_ ? 0.4 * order / std::min(width, 4.0) : 3 * order;
    return launch_ * (12 + (linalg::is_small(rows, columns) && !truncating_ ? 0 : launches)) +
           multiply_add_ * 30 * rows * columns * order;
  }

  double gauge(double left, double right) const {
    if (!on_gpu_ || left * right == 1) return gauge_cost(left, right);
    return launch_ * (8 + 0.3 * std::min(left, right)) +
           multiply_add_ * 30 * left * right * std::max(left, right);
  }

  /// Products that take so long on one core, in this many steps.
  double contraction(double on_a_core, double steps) const {
    return on_gpu_ ? 2 * steps * launch_ + on_a_core * gpu_share() : on_a_core;
  }

  /// So many shots or amplitudes, of which each takes `one` on a core.
  double walks(double count, double one, double sites) const {
    if (!on_gpu_) return count * one / threads_;
    return contraction(count * one, 2 * sites * std::ceil(count / 16384)) + count * sites * sampling_cost(2);
  }

 private:
  /// A core does about twenty real multiply-adds of a product in one operation.
  double gpu_share() const { return 20 * multiply_add_; }

  bool on_gpu_;
  bool truncating_;
  bool noisy_;
  double threads_;
  double density_;
  double launch_;
  double multiply_add_;
};

}  // namespace psifos::mps
