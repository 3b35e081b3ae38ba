#pragma once

#include <span>
#include <variant>
#include <vector>

#include "circuit/rotation_finder.hpp"
#include "circuit/tangents.hpp"
#include "execute/region.hpp"

namespace psifos::adjoint {

/// The gradient gains `weight` times the expectation of a round's string times the slopes.
struct Probe {
  std::size_t string = 0;
  double weight = 0;
  const Slopes* slopes = nullptr;
};

/// A rotation that the ladder around it has given another axis.
struct Moved {
  const Gate* gate = nullptr;
  PauliBits axis;

  double sign() const { return axis.negative ? -1 : 1; }
  double angle() const { return sign() * gate->power * gate->angles[0].value; }
};

/// Gates to undo, and then one query.
struct Round {
  std::vector<std::variant<Gate, Moved>> steps;  ///< A Gate is already the inverse.
  std::vector<PauliBits> strings;
  std::vector<Probe> probes;

  std::vector<Gate> gates() const;
};

/// Which ladders of Clifford gates around a rotation count as one Pauli rotation.
enum class Ladders : std::uint8_t {
  All,
  OnlyZZ,  ///< As in the first release, whose checkpoints count its rounds.
};

/// Takes |0>|psi> + |1>H|psi> back through the gates that made |psi>, in few rounds, since every query ends
/// a pass over the state. The first factor is qubit `num_qubits`. The gates must outlive the rounds.
std::vector<Round> backward_rounds(std::uint32_t num_qubits, std::span<const Gate> gates,
                                   const TangentsOf& tangents_of, Ladders ladders = Ladders::All);

}  // namespace psifos::adjoint
