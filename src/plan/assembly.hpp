#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "circuit/observable_set.hpp"
#include "engines/expectation.hpp"
#include "plan/part.hpp"

namespace psifos::plan {

/// The factors of a Pauli string that one part evaluates, on the circuit's qubits.
struct Substring {
  std::size_t part = 0;
  PauliString string;
};

/// A string's expectation is the product of its substrings'; unset if it is known to be zero.
using Substrings = std::optional<std::vector<Substring>>;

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

  /// Sets each part's demand for observables. `divide` is asked for a string by its index. The terms of an
  /// observable that lie within one part stay one sum there, so its error allows for their correlation.
  Assembly(const ObservableSet& observables, std::span<Part> parts,
           const std::function<Substrings(std::size_t string)>& divide);

  /// The same for parts on different qubits. A qubit that is in none is |0>.
  Assembly(const ObservableSet& observables, std::span<Part> parts);

  /// `results` holds each part's expectations.
  std::vector<Expectation> assemble(std::span<const std::vector<Expectation>> results) const;

  const std::vector<std::vector<Product>>& sums() const { return sums_; }

 private:
  std::vector<std::vector<Product>> sums_;
};

}  // namespace psifos::plan
