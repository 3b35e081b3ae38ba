#include "execute/state.hpp"

namespace psifos {

std::vector<Complex> State::chosen_amplitudes(const ShotTable& basis_states) {
  std::vector<Complex> chosen(basis_states.shots());
  std::uint64_t first = 0;
  amplitudes([&](std::span<const Complex> piece) {
    for (std::size_t row = 0; row < chosen.size(); ++row) {
      const std::uint64_t place = basis_states.row(row)[0] - first;
      if (place < piece.size()) chosen[row] = piece[place];
    }
    first += piece.size();
  });
  return chosen;
}

Matrix State::reduced_density_matrix(std::span<const Qubit> /*qubits*/) {
  throw std::logic_error("this state gives no reduced density matrix");
}

std::vector<double> State::schmidt_weights(std::span<const Qubit> /*qubits*/) {
  throw std::logic_error("this state gives no Schmidt weights");
}

double State::entropy(std::span<const Qubit> qubits) {
  double sum = 0;
  for (const double weight : schmidt_weights(qubits)) {
    if (weight > 0) sum -= weight * std::log2(weight);
  }
  return std::max(sum, 0.0);
}

}  // namespace psifos
