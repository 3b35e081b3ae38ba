#include "engines/dense/reduced_matrix.hpp"

#include <algorithm>

#include "engines/dense/readout.hpp"
#include "execute/host_loops.hpp"

namespace psifos::dense {

Matrix reduced_matrix(StateVector& state, int num_qubits, std::span<const Qubit> qubits,
                      const StateContext& context) {
  constexpr std::size_t piece_qubits = 18;
  std::vector<Mask> toggles;
  std::vector<int> outer;
  for (int qubit = 0; qubit < num_qubits; ++qubit) {
    if (std::ranges::count(qubits, static_cast<Qubit>(qubit)) > 0) continue;
    if (toggles.size() + qubits.size() < piece_qubits) {
      toggles.push_back(bit(qubit));
    } else {
      outer.push_back(qubit);
    }
  }
  // A piece has a row for each value of the subsystem, and the matrix gains the overlaps of those rows.
  const std::size_t length = std::size_t{1} << toggles.size();
  for (const Qubit qubit : qubits) toggles.push_back(bit(static_cast<int>(qubit)));
  Matrix matrix(std::size_t{1} << qubits.size());
  const std::size_t rows = matrix.size();
  std::vector<Complex> piece(rows * length);
  const auto add_overlaps = [&](std::size_t row, std::size_t /*end*/) {
    const Complex* left = &piece[row * length];
    for (std::size_t column = 0; column <= row; ++column) {
      const Complex* right = &piece[column * length];
      Complex sum = 0;
      for (std::size_t index = 0; index < length; ++index) sum += left[index] * std::conj(right[index]);
      matrix(row, column) += sum;
    }
  };
  for (Mask number = 0; number < bit(static_cast<int>(outer.size())); ++number) {
    state.read(scatter_bits(number, outer), toggles, piece);
    for_each_range(context, rows, 1, static_cast<double>(piece.size()), add_overlaps);
    context.tick(0);
  }

  double trace = 0;
  for (std::size_t row = 0; row < rows; ++row) trace += matrix(row, row).real();
  for (std::size_t row = 0; row < rows; ++row) {
    matrix(row, row) = matrix(row, row).real() / trace;
    for (std::size_t column = 0; column < row; ++column) {
      matrix(row, column) /= trace;
      matrix(column, row) = std::conj(matrix(row, column));
    }
  }
  return matrix;
}

}  // namespace psifos::dense
