#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

namespace psifos {

enum class ErrorKind : std::uint8_t {
  None,           ///< Exact but for rounding.
  Bound,          ///< Something was truncated, and the true value is at most `error` away.
  StandardError,  ///< Estimated from samples. A bound for any truncation has been added to it.
};

struct Expectation {
  double value = 0;
  double error = 0;
  ErrorKind error_kind = ErrorKind::None;
  std::vector<double> gradient = {};         ///< By Result::parameters; empty unless it was asked for.
  std::vector<double> gradient_errors = {};  ///< Of `error_kind`; empty if the gradient is exact.
};

/// The values that an observable can take lie within `radius` of `centre`.
struct ValueRange {
  double centre = 0;
  double radius = 0;

  /// Brings an inexact value into the range, and its error down to the distance from the far end.
  void confine(Expectation& found) const {
    if (found.error_kind == ErrorKind::None) return;
    if (std::abs(found.value - centre) > radius)
      found.value = centre + std::copysign(radius, found.value - centre);
    found.error = std::fmin(found.error, radius + std::abs(found.value - centre));
  }
};

}  // namespace psifos
