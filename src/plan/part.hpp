#pragma once

#include <memory>
#include <span>
#include <vector>

#include "circuit/circuit.hpp"
#include "circuit/footprint.hpp"
#include "circuit/prepare.hpp"
#include "execute/region.hpp"

namespace psifos::plan {

/// A share of a circuit, on qubits numbered from 0. It owns what a Region views.
struct Part {
  std::vector<Qubit> qubits;  ///< The circuit's number for each, ascending.
  std::uint32_t num_bits = 0;
  std::vector<Bit> bits;  ///< The circuit's address for each; empty if they are not renumbered.
  std::vector<Gate> gates;
  Block dynamic;
  std::vector<Measure> measurements;
  std::vector<double> parameters;
  Demand demand;
  Start start = Start::Zero;
  std::vector<Bit> hidden_bits = {};
  double tolerance = 0;  ///< Its share of `--tolerance`.

  /// Set by `summarize`; see Region.
  std::vector<Gate> dynamic_gates;
  std::uint64_t num_dynamic_gates = 0;
  double collapses = 0;
  BranchCount usual = {};  ///< If measurements are fair coins, and resets find their qubits in a known state.
  BranchCount most = {};   ///< If resets split too, and loops that end by chance go on for long.
  bool compact = false;
  bool noisy = false;

  std::uint32_t num_qubits() const { return static_cast<std::uint32_t>(qubits.size()); }
  std::size_t num_gates() const { return gates.size() + num_dynamic_gates; }
  /// As if it were unrolled. An If or a Loop is one.
  std::size_t num_operations() const;
  Region region() const { return region(usual); }
  Region region(const BranchCount& count) const;
};

Part whole_part(PreparedCircuit&& circuit, const Demand& demand, Start start, double tolerance);

/// Fills in what estimates need of the dynamic operations.
void summarize(Part& part);

inline bool wants_outcomes(const Demand& demand) {
  return demand.shots > 0 || demand.probabilities;
}

/// Replaces each qubit q by `numbers[q]`.
void renumber(Gate& gate, std::span<const Qubit> numbers);
void renumber(Operation& operation, std::span<const Qubit> numbers);

}  // namespace psifos::plan
