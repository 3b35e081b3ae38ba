#include "engines/mps/meter.hpp"

#include <algorithm>

#include "execute/memory_cap.hpp"
#include "linalg/lapack.hpp"

namespace psifos::mps {

bool Meter::covers(double operations, double bytes) const {
  return bytes <= static_cast<double>(context_.memory_limit) &&
         (!budget_ || (operations_ + operations <= budget_->operations && bytes <= budget_->bytes));
}

void Meter::charge(double operations, double bytes) {
  if (budget_ && !covers(operations, bytes)) throw BudgetSpent();
  require_memory(context_, bytes, "the matrix product state");
  operations_ += operations;
  // Only a step that loads LAPACK, or one so large that it must have, costs this much.
  lapack_paid_ = lapack_paid_ || operations >= linalg::lapack::load_cost;
  if (operations_ >= next_tick_) {
    next_tick_ = operations_ + operations_per_tick;
    context_.tick(0);
  }
}

void Meter::refund(double operations, double density) {
  constexpr double memory = 0.98;
  operations_ -= operations * (1 - density);
  recent_price_ = memory * recent_price_ + operations;
  recent_cost_ = memory * recent_cost_ + operations * density;
}

double Meter::price_loading(bool needs_lapack) const {
  return needs_lapack && !lapack_paid_ ? linalg::lapack::load_cost : 0;
}

}  // namespace psifos::mps
