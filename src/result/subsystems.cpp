#include "result/subsystems.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace psifos {

PauliString numbered_string(std::span<const Qubit> qubits, std::size_t number) {
  PauliString string;
  for (const Qubit qubit : qubits) {
    if (number % 4 != 0) string.push_back({qubit, static_cast<Axis>(number % 4 - 1)});
    number /= 4;
  }
  std::ranges::sort(string);
  return string;
}

Matrix matrix_from_expectations(std::span<const double> expectations) {
  // One qubit at a time, a digit for I, X, Y or Z becomes one for twice the row's bit plus the column's.
  std::vector<Complex> entries(expectations.begin(), expectations.end());
  for (std::size_t stride = 1; stride < entries.size(); stride *= 4) {
    for (std::size_t block = 0; block < entries.size(); block += 4 * stride) {
      for (std::size_t first = block; first < block + stride; ++first) {
        const Complex one = entries[first];
        const Complex x = entries[first + stride];
        const Complex iy = Complex(0, 1) * entries[first + 2 * stride];
        const Complex z = entries[first + 3 * stride];
        const std::array pair{one + z, x - iy, x + iy, one - z};
        for (std::size_t digit = 0; digit < 4; ++digit) entries[first + digit * stride] = pair[digit] / 2.0;
      }
    }
  }
  const int width = std::countr_zero(entries.size()) / 2;
  Matrix matrix(std::size_t{1} << width);
  for (std::size_t number = 0; number < entries.size(); ++number) {
    std::size_t row = 0;
    std::size_t column = 0;
    for (int qubit = 0; qubit < width; ++qubit) {
      row |= ((number >> (2 * qubit + 1)) & 1) << qubit;
      column |= ((number >> (2 * qubit)) & 1) << qubit;
    }
    matrix(row, column) = entries[number];
  }
  return matrix;
}

double entropy_of(std::span<const double> weights) {
  double total = 0;
  for (const double weight : weights) total += std::max(weight, 0.0);
  double entropy = 0;
  for (const double weight : weights) {
    if (weight > 0) entropy -= weight / total * std::log2(weight / total);
  }
  return entropy;
}

// The inequality of Fannes and Audenaert.
double entropy_error(double entropy, std::size_t num_qubits, double distance) {
  const auto most = static_cast<double>(num_qubits);
  const double to_far_end = std::max(entropy, most - entropy);
  if (distance >= 0.5) return to_far_end;
  return std::min(to_far_end, distance * most + entropy_of(std::array{distance, 1 - distance}));
}

Subsystem smaller_side(std::span<const Qubit> qubits, std::size_t num_qubits) {
  if (2 * qubits.size() <= num_qubits) return {qubits.begin(), qubits.end()};
  std::vector<bool> named(num_qubits);
  for (const Qubit qubit : qubits) named[qubit] = true;
  Subsystem others;
  for (Qubit qubit = 0; qubit < num_qubits; ++qubit) {
    if (!named[qubit]) others.push_back(qubit);
  }
  return others;
}

}  // namespace psifos
