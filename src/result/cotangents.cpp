#include "result/cotangents.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace psifos {

void sum_gradients(std::span<const double> weights, std::span<Expectation> expectations) {
  if (expectations.empty()) return;
  const auto add = [](std::vector<double>& sum, const std::vector<double>& more, double factor) {
    sum.resize(std::max(sum.size(), more.size()));
    for (std::size_t input = 0; input < more.size(); ++input) sum[input] += factor * more[input];
  };
  std::vector<double> gradient;
  std::vector<double> errors;
  Expectation& first = expectations.front();
  for (std::size_t index = 0; index < expectations.size(); ++index) {
    Expectation& each = expectations[index];
    if (!each.gradient_errors.empty()) first.error_kind = std::max(first.error_kind, each.error_kind);
    add(gradient, std::exchange(each.gradient, {}), weights[index]);
    add(errors, std::exchange(each.gradient_errors, {}), std::abs(weights[index]));
  }
  first.gradient = std::move(gradient);
  first.gradient_errors = std::move(errors);
}

}  // namespace psifos
