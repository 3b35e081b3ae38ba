#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "circuit/circuit.hpp"

namespace psifos {

/// A circuit whose open gates, those that may depend on inputs, can be found again after planning has
/// dropped, moved and renumbered gates.
class OpenCircuit {
 public:
  explicit OpenCircuit(const Circuit& circuit);
  OpenCircuit(const OpenCircuit&) = delete;
  OpenCircuit& operator=(const OpenCircuit&) = delete;

  /// The circuit with unrelated, unremarkable angles in its open gates, so that whatever a planner concludes
  /// from their matrices holds for all angles. Each open gate has a label of its own, with its old name.
  /// It is unrolled, so that each application of a gate is one of its own.
  const Circuit& generic() const { return generic_; }

  /// The open gates as they were given, in the order written.
  std::span<const Gate> gates() const { return gates_; }

  /// Which of `gates()` a gate that came from `generic()` stands for.
  std::optional<std::size_t> index_of(const Gate& gate) const {
    return gate.label < first_label_ ? std::nullopt : std::optional(gate.label - first_label_);
  }

  /// Whether inputs steer no control flow and no memory, and no open gate reads memory. The same gates then
  /// run for all inputs, and `bind` applies.
  bool has_fixed_structure() const { return fixed_structure_; }

  /// Gives a gate that came from `generic()` its angles at these inputs. Throws InputError.
  void bind(Gate& gate, std::span<const double> parameters) const;

 private:
  Circuit generic_;
  std::size_t first_label_;
  std::vector<Gate> gates_;
  bool fixed_structure_ = true;
};

}  // namespace psifos
