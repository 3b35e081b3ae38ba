#pragma once

#include <algorithm>
#include <string>

#include "circuit/channels.hpp"
#include "dense/spaces.hpp"
#include "engines/pauli/propagator.hpp"
#include "observables/expected.hpp"
#include "plan/jobs.hpp"
#include "support/regions.hpp"

namespace psifos::test {

/// All that a propagation tells of one observable.
struct Propagated {
  double value = 0;
  double error = 0;
  Truncation truncation;

  bool operator==(const Propagated&) const = default;
};

inline Region observed(const Circuit& circuit, const std::vector<Observable>& observables) {
  Region region = dynamic_region(circuit);
  region.demand.observables = std::make_shared<ObservableSet>(observables);
  return region;
}

inline Propagated finish(pauli::Propagator& propagator) {
  const Expectation found = propagator.finish().at(0);
  EXPECT_EQ(found.error_kind, found.error > 0 ? ErrorKind::Bound : ErrorKind::None);
  return {found.value, found.error, propagator.truncation()};
}

inline Propagated propagate(const Circuit& circuit, const Observable& observable,
                            const StateContext& context) {
  pauli::Propagator propagator(observed(circuit, {observable}), context);
  return finish(propagator);
}

/// Layers of a ring of ZZ rotations and a tilted field, with angles below `largest`, and noise if asked.
inline Circuit tilted_ring(RandomCircuits& random, std::uint32_t num_qubits, int layers, double largest,
                           bool noisy = false) {
  Circuit circuit = empty_circuit(num_qubits);
  const auto angle = [&]() -> std::vector<Angle> {
    return {{largest * (0.3 + 0.7e-6 * random.below(1000000))}};
  };
  for (int layer = 0; layer < layers; ++layer) {
    for (Qubit qubit = 0; qubit < num_qubits; ++qubit)
      append(circuit, {{GateKind::RZZ, {qubit, (qubit + 1) % num_qubits}, {}, angle()}});
    for (Qubit qubit = 0; qubit < num_qubits; ++qubit) {
      append(circuit, {{GateKind::RZ, {qubit}, {}, angle()}, {GateKind::RX, {qubit}, {}, angle()}});
      if (!noisy || random.below(3) > 0) continue;
      Channel channel = random.below(2) == 0 ? noise::depolarizing(0.03, 1) : noise::amplitude_damping(0.05);
      channel.qubits = {qubit};
      circuit.operations.emplace_back(std::move(channel));
    }
  }
  return circuit;
}

/// Runs a test on every module.
class PauliSpaces : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda") PSIFOS_NEED_GPU();
    context.host = context.space = &started_module(GetParam());
    context.threads = 2;
  }

  /// The same limits and caps on one thread of the host.
  StateContext on_host() const {
    StateContext other = context;
    other.host = other.space = &started_module(module_names().front());
    other.threads = 1;
    return other;
  }

  StateContext context;
};

}  // namespace psifos::test
