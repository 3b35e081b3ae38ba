#include "result/assembly.hpp"

#include <algorithm>
#include <cmath>

namespace psifos::plan {
namespace {

/// A value with its two kinds of error apart.
struct Uncertain {
  double value = 0;
  double bound = 0;
  double deviation = 0;

  /// The factors are independent.
  void multiply(const Expectation& factor, bool truncated) {
    const bool sampled = factor.error_kind == ErrorKind::StandardError && !truncated;
    const double its_bound = sampled ? 0 : factor.error;
    const double its_deviation = sampled ? factor.error : 0;
    bound = bound * (std::abs(factor.value) + its_bound) + std::abs(value) * its_bound;
    deviation = std::hypot(deviation * factor.value, deviation * its_deviation, value * its_deviation);
    value *= factor.value;
  }
};

void add_gradient(std::vector<double>& sum, std::span<const double> gradient, double factor) {
  sum.resize(std::max(sum.size(), gradient.size()));
  for (std::size_t index = 0; index < gradient.size(); ++index) sum[index] += factor * gradient[index];
}

}  // namespace

std::vector<Expectation> Assembly::assemble(std::span<const std::vector<Expectation>> results,
                                            bool truncated) const {
  std::vector<Expectation> expectations;
  for (const std::vector<Product>& sum : sums_) {
    Expectation& total = expectations.emplace_back();
    double deviation = 0;
    for (const Product& product : sum) {
      Uncertain term{.value = product.coefficient};
      std::vector<double> gradient;
      for (const auto& [part, observable] : product.sources) {
        const Expectation& factor = results[part][observable];
        for (double& slope : gradient) slope *= factor.value;
        add_gradient(gradient, factor.gradient, term.value);
        term.multiply(factor, truncated);
        total.error_kind = std::max(total.error_kind, factor.error_kind);
      }
      add_gradient(total.gradient, gradient, 1);
      total.value += term.value;
      total.error += term.bound;
      // The parts' own sums are independent. Products may share samples, so the worst is assumed of them.
      if (product.sources.size() == 1) {
        deviation = std::hypot(deviation, term.deviation);
      } else {
        total.error += term.deviation;
      }
    }
    total.error += deviation;
  }
  return expectations;
}

}  // namespace psifos::plan
