#pragma once

#include <cmath>
#include <vector>

#include "circuit/channels.hpp"
#include "circuit/kraus.hpp"
#include "circuit/nesting.hpp"
#include "support/compare.hpp"
#include "support/random_circuits.hpp"

namespace psifos::test {

/// Kraus matrices on `width` qubits, and then a channel on some of those.
inline std::vector<Matrix> followed_by(const std::vector<Matrix>& kraus, const Channel& channel,
                                       std::uint32_t width) {
  std::vector<Matrix> products;
  for (const Matrix& second : kraus_operators(channel)) {
    for (const Matrix& first : kraus)
      apply_factor(products.emplace_back(first), first_qubits(width), second, channel.qubits);
  }
  return products;
}

/// Of a few sequences of Clifford gates and resets. Its Kraus matrices are mixed, so that none shows what it
/// is.
inline Channel random_clifford_mixture(RandomCircuits& random, std::uint32_t width) {
  const std::vector<Qubit> qubits = first_qubits(width);
  std::vector<Matrix> kraus;
  const double chance = 0.01 * (1 + random.below(25));
  for (int part = 0; part < 3; ++part) {
    std::vector<Matrix> own{identity_matrix(std::size_t{1} << width)};
    apply_factor(own[0], qubits, Matrix(1, {std::sqrt(part == 0 ? 1 - 3 * chance : part * chance)}), {});
    for (int step = 0; step < 2 * part; ++step) {
      if (random.below(4) == 0) own = followed_by(own, as_channel(Reset{random.below(width)}), width);
      const Gate gate = random.clifford_gate(width);
      for (Matrix& matrix : own)
        apply_factor(matrix, qubits, target_matrix(gate), gate.targets, gate.controls);
    }
    kraus.insert(kraus.end(), own.begin(), own.end());
  }
  for (std::size_t index = 1; index < kraus.size(); ++index) {
    for (std::size_t entry = 0; entry < kraus[0].entries().size(); ++entry) {
      Complex& first = kraus[0](entry / kraus[0].size(), entry % kraus[0].size());
      Complex& other = kraus[index](entry / kraus[0].size(), entry % kraus[0].size());
      const Complex mixed = 0.8 * first + Complex(0, 0.6) * other;
      other = Complex(0, 0.6) * first + 0.8 * other;
      first = mixed;
    }
  }
  return noise::from_kraus(std::move(kraus));
}

/// Any gates among measurements, resets and conditions, with Pauli noise and mixtures of Cliffords and
/// resets.
inline Circuit random_noisy_circuit(RandomCircuits& random, std::uint32_t num_qubits,
                                    std::size_t operations) {
  const auto add_noise = [&](const auto& self, const Block& block) -> Block {
    Block noisy;
    for (const Operation& operation : block) {
      if (random.below(3) == 0) {
        const std::uint32_t width = 1 + (random.below(4) == 0 ? 1 : 0);
        Channel channel =
            random.below(3) == 0 ? noise::depolarizing(0.2, width) : random_clifford_mixture(random, width);
        channel.qubits = random.qubits(width, num_qubits);
        noisy.push_back(channel);
      }
      if (auto* choice = std::get_if<If>(&noisy.emplace_back(operation)))
        choice->then_block = self(self, choice->then_block);
    }
    return noisy;
  };
  Circuit circuit = random.dynamic_circuit(num_qubits, operations, 4);
  circuit.operations = add_noise(add_noise, circuit.operations);
  return circuit;
}

}  // namespace psifos::test
