#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "result/expectation.hpp"

namespace psifos::plan {

/// How the expectations of observables follow from those that independent parts give.
class Assembly {
 public:
  struct Source {
    std::size_t part = 0;
    std::size_t observable = 0;
  };

  struct Product {
    double coefficient = 1;
    std::vector<Source> sources;
  };

  Assembly() = default;

  /// A sum for each observable.
  explicit Assembly(std::vector<std::vector<Product>> sums) : sums_(std::move(sums)) {}

  /// `results` holds each part's expectations.
  /// Set `truncated` if a standard error among them has a bound added to it: all errors then add up as bounds
  /// do.
  std::vector<Expectation> assemble(std::span<const std::vector<Expectation>> results,
                                    bool truncated = false) const;

  const std::vector<std::vector<Product>>& sums() const { return sums_; }

 private:
  std::vector<std::vector<Product>> sums_;
};

}  // namespace psifos::plan
