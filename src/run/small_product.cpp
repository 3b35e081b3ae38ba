#include "run/small_product.hpp"

#include <algorithm>
#include <stdexcept>

namespace psifos {
namespace {

std::vector<Complex> product_of_amplitudes(const ShotTable& basis_states,
                                           std::span<const SmallFactor> factors) {
  std::vector<std::uint64_t> idle(words_for(basis_states.width()), UINT64_MAX);
  std::vector<Complex> product(basis_states.shots(), 1);
  if (product.empty()) return product;
  for (const SmallFactor& factor : factors) {
    for (const Qubit qubit : factor.qubits) set_bit(idle, qubit, false);
    for (std::size_t row = 0; row < product.size(); ++row) product[row] *= factor.outputs.amplitudes[row];
  }
  for (std::size_t row = 0; row < product.size(); ++row) {
    for (std::size_t word = 0; word < idle.size(); ++word) {
      if ((basis_states.row(row)[word] & idle[word]) != 0) product[row] = 0;
    }
  }
  return product;
}

Matrix product_of_matrices(const Subsystem& qubits, std::size_t number,
                           std::span<const SmallFactor> factors) {
  // The product so far, on the qubits of the factors so far. `indices` has each row's place in the whole.
  Matrix product(1, {1});
  std::vector<std::size_t> indices{0};
  for (const SmallFactor& factor : factors) {
    const Matrix& own = factor.outputs.density_matrices[number];
    if (own.size() == 1) continue;
    const std::size_t before = product.size();
    for (std::size_t place = 0; place < qubits.size(); ++place) {
      if (!std::ranges::binary_search(factor.qubits, qubits[place])) continue;
      for (std::size_t row = 0, rows = indices.size(); row < rows; ++row)
        indices.push_back(indices[row] | std::size_t{1} << place);
    }
    Matrix wider(indices.size());
    for (std::size_t row = 0; row < wider.size(); ++row) {
      for (std::size_t column = 0; column < wider.size(); ++column)
        wider(row, column) = own(row / before, column / before) * product(row % before, column % before);
    }
    product = std::move(wider);
  }
  Matrix whole(std::size_t{1} << qubits.size());
  for (std::size_t row = 0; row < product.size(); ++row) {
    for (std::size_t column = 0; column < product.size(); ++column)
      whole(indices[row], indices[column]) = product(row, column);
  }
  return whole;
}

}  // namespace

SmallOutputs multiply_small_outputs(const SmallDemand& demand, std::span<const SmallFactor> factors) {
  SmallOutputs product{.entropies = std::vector<double>(demand.entropies.size())};
  for (const SmallFactor& factor : factors) {
    const SmallOutputs& own = factor.outputs;
    if (own.amplitudes.size() != demand.basis_states.shots() ||
        own.entropies.size() != demand.entropies.size() ||
        own.density_matrices.size() != demand.density_matrices.size())
      throw std::logic_error("an engine left out a small output that is in its repertoire");
    for (std::size_t number = 0; number < own.entropies.size(); ++number)
      product.entropies[number] += own.entropies[number];
  }
  product.amplitudes = product_of_amplitudes(demand.basis_states, factors);
  for (const Subsystem& qubits : demand.density_matrices)
    product.density_matrices.push_back(product_of_matrices(qubits, product.density_matrices.size(), factors));
  return product;
}

}  // namespace psifos
