#include "result/truncation.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace psifos {
namespace {

template <class Value, class Join>
std::optional<Value> joined(const std::optional<Value>& one, const std::optional<Value>& other,
                            const Join& join) {
  if (one && other) return join(*one, *other);
  return one ? one : other;
}

}  // namespace

Truncation worse_of(const Truncation& one, const Truncation& other) {
  return {.max_bond = std::max(one.max_bond, other.max_bond),
          .fidelity = joined(one.fidelity, other.fidelity, std::ranges::min),
          .terms = std::max(one.terms, other.terms),
          .dropped_norm = std::max(one.dropped_norm, other.dropped_norm)};
}

Truncation together(const Truncation& one, const Truncation& other, bool in_cones) {
  Truncation both = worse_of(one, other);
  if (!in_cones) both.fidelity = joined(one.fidelity, other.fidelity, std::multiplies());
  both.dropped_norm =
      joined(one.dropped_norm, other.dropped_norm, [](double a, double b) { return std::hypot(a, b); });
  return both;
}

}  // namespace psifos
