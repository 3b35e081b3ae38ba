#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "execute/state.hpp"
#include "linalg/array.hpp"

namespace psifos::cut {

/// One part of a sum of products.
struct Factor {
  linalg::Array amplitudes;            ///< A column for each distinct state of the part.
  std::vector<std::uint32_t> columns;  ///< The column that each term takes.
};

/// Where a qubit is.
struct Place {
  std::uint32_t part = 0;
  Qubit qubit = 0;
};

/// A state as a sum, over terms, of the product of one column from each factor. Its results come from Gram
/// matrices, the overlaps of a factor's columns over some of its rows, without ever forming the whole.
class ProductSum {
 public:
  ProductSum(std::vector<Factor> factors, StateContext context);

  /// The peak memory for a part with this many qubits and columns, with or without listing probabilities.
  static double bytes(std::size_t num_qubits, double columns, bool listing);

  /// The operations, as the planner counts them, that a part takes to prepare, and for each shot.
  static double preparation_cost(std::size_t num_qubits, double columns);
  static double shot_cost(std::size_t num_qubits, double columns, double terms);

  std::span<const Factor> factors() const { return factors_; }

  ShotTable sample(std::span<const Place> qubits, const ShotRequest& request) const;
  void probabilities(std::span<const Place> qubits, const OutcomeSink& sink) const;
  void amplitudes(std::span<const Place> qubits, const AmplitudeSink& sink) const;
  std::vector<Complex> chosen_amplitudes(std::span<const Place> qubits, const ShotTable& basis_states) const;

 private:
  class Listing;

  void normalise();
  linalg::Array running_grams(const Factor& factor) const;
  linalg::Array form_for(std::size_t part, const linalg::Array& earlier) const;
  std::size_t draw_row(std::size_t part, const linalg::Array& form, double coarse, double fine) const;

  std::vector<Factor> factors_;
  StateContext context_;
  std::size_t terms_ = 0;
  /// For each part: row i is the Gram matrix of all rows up to the end of leaf i.
  std::vector<linalg::Array> grams_;
  /// For each part: the overlaps between terms of all the parts after it.
  std::vector<linalg::Array> later_overlaps_;
};

}  // namespace psifos::cut
