#include "engines/dense/tiny_state.hpp"

#include <array>

#include "engines/dense/algebra.hpp"

namespace psifos::dense {
namespace {

/// `Size` is the number of the matrix's rows, or 0 for any.
template <std::size_t Size>
void multiply(const Matrix& matrix, const Gate& gate, std::vector<Complex>& state) {
  const std::size_t size = Size != 0 ? Size : matrix.size();
  constexpr std::size_t room = Size != 0 ? Size : bit(most_tiny_qubits);
  Condition where;
  for (const Control& control : gate.controls) where = where.with(control.qubit, control.value);
  std::array<Mask, room> offsets{};
  for (std::size_t i = 0; i < gate.targets.size(); ++i) {
    where = where.with(gate.targets[i], false);
    for (std::size_t row = 0; row < size; ++row) offsets[row] |= (row >> i & 1) << gate.targets[i];
  }
  std::array<Complex, room> old;
  for_subsets((state.size() - 1) & ~where.mask, [&](Mask rest) {
    Complex* group = &state[rest | where.value];
    for (std::size_t row = 0; row < size; ++row) old[row] = group[offsets[row]];
    for (std::size_t row = 0; row < size; ++row) {
      Complex sum = matrix(row, 0) * old[0];
      for (std::size_t column = 1; column < size; ++column) sum += matrix(row, column) * old[column];
      group[offsets[row]] = sum;
    }
  });
}

}  // namespace

std::vector<Complex> tiny_state(int num_qubits, std::span<const Gate> gates) {
  std::vector<Complex> state(bit(num_qubits));
  state[0] = 1;
  for (const Gate& gate : gates) {
    const Matrix matrix = target_matrix(gate);
    if (matrix.size() == 2) {
      multiply<2>(matrix, gate, state);
    } else if (matrix.size() == 4) {
      multiply<4>(matrix, gate, state);
    } else {
      multiply<0>(matrix, gate, state);
    }
  }
  return state;
}

}  // namespace psifos::dense
