#include "execute/state.hpp"

#include "execute/spectrum.hpp"
#include "result/subsystems.hpp"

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

Matrix State::reduced_density_matrix(std::span<const Qubit> qubits) {
  constexpr std::size_t strings_at_once = 1 << 16;
  const std::size_t count = std::size_t{1} << (2 * qubits.size());
  std::vector<double> values;
  values.reserve(count);
  while (values.size() < count) {
    std::vector<PauliString> strings(std::min(count, strings_at_once));
    for (std::size_t index = 0; index < strings.size(); ++index)
      strings[index] = numbered_string(qubits, values.size() + index);
    for (const double value : expectations(strings)) values.push_back(value);
  }
  return matrix_from_expectations(values);
}

std::vector<double> State::schmidt_weights(std::span<const Qubit> qubits) {
  return spectrum(reduced_density_matrix(qubits));
}

double State::entropy(std::span<const Qubit> qubits) {
  return entropy_of(schmidt_weights(qubits));
}

}  // namespace psifos
