#pragma once

#include <algorithm>
#include <vector>

#include "engines/mps/state.hpp"
#include "support/random_circuits.hpp"
#include "support/regions.hpp"

namespace psifos::mps {

using test::RandomCircuits;
using test::ReferenceState;
using Gates = std::vector<Gate>;

inline Gate rotation(GateKind kind, Qubit qubit, double angle) {
  return {.kind = kind, .targets = {qubit}, .angles = {{angle}}};
}

inline Gate cx(Qubit control, Qubit target) {
  return {.kind = GateKind::X, .targets = {target}, .controls = {{control}}};
}

/// Layers of rotations and of RZZ on neighbours; the smaller `strength`, the weaker the entanglement.
inline Gates layers(std::uint32_t width, int depth, double strength, RandomCircuits& random) {
  Gates gates;
  for (int layer = 0; layer < depth; ++layer) {
    for (Qubit q = 0; q < width; ++q)
      gates.push_back(rotation(GateKind::RY, q, 0.3 + 0.1 * random.below(20)));
    for (Qubit q = layer % 2; q + 1 < width; q += 2) {
      gates.push_back({.kind = GateKind::RZZ, .targets = {q, q + 1}, .angles = {{strength}}});
    }
  }
  return gates;
}

inline MpsState state_after(std::uint32_t width, const Gates& gates, const StateContext& context = {}) {
  MpsState state(width, context, gates);
  state.apply(gates);
  return state;
}

inline double widest_bond(const MpsState& state) {
  return std::ranges::max(state.bonds());
}

inline double distance(const test::StateVector& a, test::StateVector b) {
  linalg::add_scaled(b, -1, a);
  return linalg::normalise(b);
}

}  // namespace psifos::mps
