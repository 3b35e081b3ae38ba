#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "circuit/gate.hpp"
#include "linalg/array.hpp"

namespace psifos::mps {

using linalg::Array;

/// What holds a qubit. A SWAP only exchanges the wires of two qubits.
using Wire = std::uint32_t;

bool is_relabelling(const Gate& gate);

/// The wire of each qubit at the start: its own number.
std::vector<Wire> straight_wires(std::uint32_t num_qubits);

/// Gates that act as one.
struct GateBlock {
  std::vector<Wire> wires;           ///< The first of its widest gates' targets, then its controls.
  std::vector<std::uint32_t> gates;  ///< Indices into the fused gates, in order.
  bool wide = false;                 ///< One gate, with too many controls to be written as a matrix.
};

/// The most wires on which a controlled gate is written as a matrix.
constexpr std::size_t widest_controlled_matrix = 3;

/// Groups gates into blocks: a gate joins the block that last touched its wires, if that is a single one.
/// Grouping reads no angle, and a block's matrix is only made on request.
class Fusion {
 public:
  enum class Grouping : std::uint8_t { Runs, None };

  /// Takes the SWAPs out by updating `wire_of`, which gives each qubit's wire. `gates` must outlive this.
  ///
  /// With the wires' `ranks` along a chain, a gate on two neighbours takes the one-qubit gates that are
  /// written just before it. That keeps a composite gate whole, and with it whatever the gate conserves.
  Fusion(std::span<const Gate> gates, std::span<Wire> wire_of, Grouping grouping = Grouping::Runs,
         std::span<const std::uint32_t> ranks = {});

  /// In an order that keeps each wire's gates in theirs.
  std::vector<GateBlock>& blocks() { return blocks_; }
  const std::vector<GateBlock>& blocks() const { return blocks_; }

  /// The wires of a gate's targets, then of its controls.
  std::span<const Wire> operands(std::uint32_t index) const {
    return std::span(operands_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
  }

  /// A gate with wires in place of its qubits.
  Gate gate_on_wires(std::uint32_t index) const;

  /// For a block that is not wide. Its first wire is the lowest bit of an index.
  Array matrix(const GateBlock& block) const;

 private:
  std::vector<std::uint32_t> take_back_openers(std::uint32_t index, std::span<const std::size_t> open_block);

  std::span<const Gate> gates_;
  std::vector<Wire> operands_;
  std::vector<std::size_t> starts_;
  std::vector<GateBlock> blocks_;
};

/// The gates of some blocks, in their first order, on the qubits that now own their wires.
std::vector<Gate> gates_of(const Fusion& fusion, std::span<const GateBlock> blocks,
                           std::span<const Wire> wire_of);

/// A matrix on `wires`, from the lowest bit up, that acts where all `controls` hold.
struct ControlledMatrix {
  std::vector<Wire> wires;
  Array matrix;
  std::vector<Control> controls;
};

/// The controls become part of the matrix if they all fit. Otherwise only one does, and only for a bare
/// phase.
ControlledMatrix as_controlled_matrix(Gate gate);

inline std::size_t qubits_of(const Array& matrix) {
  return static_cast<std::size_t>(std::countr_zero(matrix.rows));
}

bool is_unitary(const Array& matrix);

/// An operator with its qubits renumbered: bit i of an index moves to bit `places[i]`.
Array with_bits_moved(const Array& matrix, std::span<const std::size_t> places);

/// Replaces each target and control q by `names[q]`.
void rename_qubits(Gate& gate, std::span<const Qubit> names);

}  // namespace psifos::mps
