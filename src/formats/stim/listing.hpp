#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "circuit/record/circuit.hpp"
#include "formats/qasm/sources.hpp"
#include "formats/stim/instruction_set.hpp"

/// What the parser leaves for the two translations. It has been checked, and holds nothing without an effect.
namespace psifos::stim {

struct Statement;
using Statements = std::vector<Statement>;

struct Product {
  PauliString string;
  bool negated = false;
};

struct GateCalls {
  Named gate;
  std::vector<Angle> angles;
  std::vector<Qubit> qubits;  ///< One group after another.
};

/// A Pauli, if a classical bit is 1.
struct Feedback {
  PauliFactor pauli;
  bool by_sweep_bit = false;
  std::uint32_t bit = 0;  ///< Or else a lookback.
};

/// exp(-i angle P / 2) for each product P.
struct ProductRotations {
  std::string_view name;
  std::vector<Product> products;
  double angle = 0;
  bool keeps_plus_one = false;  ///< A global phase leaves the +1 eigenspace of the bare string as it was.
};

struct Measurements {
  std::vector<Product> products;
  double misreading = 0;
  bool resets = false;  ///< Each has one factor, and its qubit goes to the +1 eigenstate of that.
};

struct Resets {
  Axis basis = Axis::Z;
  std::vector<Qubit> qubits;
};

/// An E and the ELSE_CORRELATED_ERRORs that follow it directly, or such a run without its E.
struct ErrorChain {
  std::vector<PauliTerm> links;  ///< Each with its chance if no earlier one has occurred.
  bool continues = false;        ///< It has no E, so it depends on the last chain that ran.
};

struct RepeatBlock {
  Statements body;
  std::uint64_t turns = 1;
  bool measures = false;
  bool has_detectors = false;
};

struct Statement {
  std::variant<GateCalls, Feedback, ProductRotations, Measurements, Resets, record::PauliNoise, ErrorChain,
               record::Detector, record::ObservablePart, RepeatBlock>
      content;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
};

struct Listing {
  Statements statements;
  std::vector<std::uint32_t> sweep_bits = {};  ///< In the order of Program::parameters.
  bool has_broken_chains = false;              ///< Some ErrorChain `continues`.
  qasm::Position most_results = {};  ///< Of the instruction or loop that adds the most bits and detectors.

  std::uint32_t parameter_of(std::uint32_t sweep_bit) const;
};

/// One channel with the chain's effect, if no error came before it. Its width is 0 if it has none.
record::PauliNoise as_one_channel(const ErrorChain& chain);

/// Gates that turn the axis into Z, and with `back`, Z into the axis.
std::vector<Gate> change_of_basis(PauliFactor factor, bool back);

Gate pauli_gate(PauliFactor factor);

}  // namespace psifos::stim
