#include "engines/dense/rotations.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace psifos::dense {
namespace {

/// A large angle would swallow the digits of those that are added to it.
double within_a_period(double angle) {
  return std::abs(angle) < 16 ? angle : 2 * std::atan2(std::sin(angle / 2), std::cos(angle / 2));
}

}  // namespace

void RotationQueue::add(const PauliBits& axis, double angle) {
  const Rotation::Part added{axis.signs, within_a_period(axis.negative ? -angle : angle)};
  wires_ |= axis.qubits();
  for (auto earlier = waiting_.rbegin(); earlier != waiting_.rend(); ++earlier) {
    Rotation& rotation = earlier->rotation;
    const auto commutes = [&](const Rotation::Part& part) {
      return axis.commutes_with({rotation.flips, part.signs});
    };
    if (!std::ranges::all_of(rotation.parts, commutes)) break;
    if (rotation.flips != axis.flips || !earlier->parities.include(axis.signs, Rotation::most_parities))
      continue;
    const auto same = std::ranges::find(rotation.parts, added.signs, &Rotation::Part::signs);
    if (same == rotation.parts.end()) {
      rotation.parts.push_back(added);
    } else {
      same->angle = within_a_period(same->angle + added.angle);
    }
    return;
  }
  waiting_.push_back({{axis.flips, {added}}, {}});
  waiting_.back().parities.include(axis.signs, 1);
}

Rotation RotationQueue::take_oldest() {
  Rotation oldest = std::move(waiting_.front().rotation);
  waiting_.erase(waiting_.begin());
  if (waiting_.empty()) wires_ = 0;
  return oldest;
}

}  // namespace psifos::dense
