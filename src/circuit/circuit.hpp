#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "circuit/bits.hpp"
#include "circuit/expression.hpp"
#include "circuit/gate.hpp"
#include "circuit/packed_gates.hpp"
#include "circuit/pauli.hpp"
#include "circuit/pauli_rotation.hpp"

namespace psifos {

struct Operation;
using Block = std::vector<Operation>;

/// The chances that a measurement writes the wrong bit. The qubit is left in its true outcome.
struct ReadoutError {
  double p01 = 0;  ///< Of reading 1 for a true 0.
  double p10 = 0;

  bool possible() const { return p01 > 0 || p10 > 0; }
  bool can_be_undone() const { return std::abs(1 - p01 - p10) > 1e-9; }
};

struct Measure {
  Qubit qubit = 0;
  Bit bit = 0;
  ReadoutError error = {};  ///< Set only among a region's dynamic operations; see run/readout_errors.hpp.
};

struct Reset {
  Qubit qubit = 0;
};

/// A noise channel on `qubits`. Exactly one of its two forms is set.
struct Channel {
  std::vector<Qubit> qubits;
  std::shared_ptr<const std::vector<Matrix>> kraus;
  /// Set if it is a mixture of Pauli strings: each term's coefficient is the probability of its string, they
  /// add up to 1, and a factor's `qubit` is a position in `qubits`.
  std::shared_ptr<const std::vector<PauliTerm>> paulis = nullptr;
};

/// Follows the expansion of a gate that is made of others, so that noise can match it by name.
struct CallEnd {
  std::uint32_t label = 0;
  std::vector<Qubit> qubits;
};

struct Assign {
  std::vector<Bit> bits;
  Expression value;
};

struct If {
  Expression condition;
  Block then_block;
  Block else_block;
};

/// Repeats its body until a Break leaves it.
struct Loop {
  Block body;
  std::string place;  ///< "file:line:column", for the error if it never ends.
};

/// Leaves `depth` enclosing loops. `continue`, an early `return` and `end` leave a one-turn Loop.
struct Break {
  std::uint32_t depth = 1;
};

/// Stands for its body, written out `turns` times, which is at least once. A Break does not count it as a
/// loop.
struct Repeat {
  Block body;
  std::uint64_t turns = 1;
};

/// The last three are compact: see circuit/unrolling.hpp. Stored digests hold the index of each of the
/// others.
struct Operation : std::variant<Gate, Measure, Reset, Channel, CallEnd, Assign, If, Loop, Break, Repeat,
                                PackedGates, PauliRotation> {
  using variant::variant;
};

/// A run of classical memory that is reported in the counts.
struct Register {
  std::string name;
  Bit first = 0;
  std::uint32_t size = 0;
};

/// Qubits start in |0> and classical bits at 0.
struct Circuit {
  std::uint32_t num_qubits = 0;
  std::uint32_t num_bits = 0;           ///< All classical memory: registers and hidden variables.
  std::vector<Register> registers;      ///< In order of declaration.
  std::vector<std::string> parameters;  ///< The names of the `input` values.
  std::vector<std::string> labels{""};  ///< Gate names as written; 0 is a gate without one.
  Block operations;
  std::vector<std::string> warnings = {};  ///< From reading it. Each run gives them.
  bool parameters_default_to_zero = false;
};

}  // namespace psifos
