#pragma once

#include <cmath>
#include <memory>
#include <vector>

#include "circuit/channels.hpp"
#include "circuit/nesting.hpp"
#include "circuit/noise.hpp"
#include "noise/mixed_reference.hpp"
#include "support/random_circuits.hpp"

/// Seeded channels, noisy circuits and observables.
namespace psifos::test {

/// The identity, mixed with the first block column of a random unitary or with two unitaries.
inline Channel random_kraus(RandomCircuits& random, std::uint32_t width) {
  const std::size_t size = std::size_t{1} << width;
  const double strength = 0.05 + 0.1 * random.below(4);
  const bool mixes_unitaries = random.below(3) == 0;
  const Matrix dilation = random.unitary(width + 1);
  std::vector<Matrix> kraus(3, Matrix(size));
  for (std::size_t k = 0; k < 2; ++k) {
    const Matrix unitary = random.unitary(width);
    for (std::size_t row = 0; row < size; ++row) {
      kraus[2](row, row) = std::sqrt(1 - strength);
      for (std::size_t column = 0; column < size; ++column) {
        kraus[k](row, column) = std::sqrt(strength) * (mixes_unitaries ? unitary(row, column) / std::sqrt(2.0)
                                                                       : dilation(k * size + row, column));
      }
    }
  }
  return noise::from_kraus(kraus);
}

inline Channel random_channel(RandomCircuits& random, std::uint32_t width, bool paulis_only) {
  const double p = random.below(12) == 0 ? 1 : 0.02 + 0.04 * random.below(6);
  switch (random.below(paulis_only ? 3 : 6)) {
    case 0:
      return noise::depolarizing(p, width);
    case 1:
      return noise::phase_damping(p);
    case 2: {
      std::vector<PauliTerm> errors;
      for (const double share : {0.5, 0.3, 0.2})
        errors.push_back({share * p, noise::pauli_string(random.below(1U << (2 * width)), width)});
      return noise::pauli_mixture(errors, width);
    }
    case 3:
      return noise::amplitude_damping(p);
    case 4: {
      const double t2 = 0.5 + 0.5 * random.below(4);
      return noise::thermal_relaxation(1, t2, p, 0.1 * random.below(3));
    }
    default:
      return random_kraus(random, width);
  }
}

struct NoisyCircuit {
  Circuit circuit;
  std::shared_ptr<noise::Model> model = std::make_shared<noise::Model>();

  MixedReference reference() const {
    return {noise::with_channels(circuit, *model), noise::readout_errors(*model, circuit.num_qubits)};
  }
};

/// Names most gates by their number of qubits, and gives each name a channel.
inline NoisyCircuit with_random_noise(Circuit circuit, RandomCircuits& random, bool paulis_only) {
  circuit.labels = {"", "one", "two", "three"};
  for (Operation& operation : circuit.operations) {
    for_each_nested(operation, [&](Operation& inner) {
      auto* gate = std::get_if<Gate>(&inner);
      if (gate == nullptr || random.below(3) == 0) return;
      const auto width = static_cast<std::uint32_t>(gate->targets.size() + gate->controls.size());
      gate->label = width <= 3 ? width : 0;
    });
  }
  NoisyCircuit noisy{circuit};
  for (std::uint32_t width = 1; width <= 3; ++width)
    noisy.model->gates.push_back(
        {"", {circuit.labels[width]}, {}, random_channel(random, width, paulis_only)});
  if (random.below(2) == 0)
    noisy.model->gates.push_back({"", {"reset"}, {}, random_channel(random, 1, paulis_only)});
  if (random.below(2) == 0) noisy.model->readout = {{"", {}, {0.03, 0.12}}, {"", {1}, {0.2, 0}}};
  return noisy;
}

inline NoisyCircuit random_dynamic(std::uint32_t seed, bool clifford) {
  RandomCircuits random(seed);
  Circuit circuit = random.dynamic_circuit(2 + seed % 3, 18, seed % 4, clifford);
  circuit.operations.emplace_back(Measure{0, 0});
  return with_random_noise(circuit, random, clifford);
}

inline std::vector<Observable> random_observables(RandomCircuits& random, std::uint32_t width) {
  std::vector<Observable> observables(2, Observable{{0.7, {}}});
  for (Observable& observable : observables) {
    for (int term = 0; term < 6; ++term)
      observable.push_back({random.angle(), noise::pauli_string(random.below(1U << (2 * width)), width)});
  }
  return observables;
}

}  // namespace psifos::test
