#include "engines/mps/fusion.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace psifos::mps {
namespace {

/// Moves bit i of `index` to bit `places[i]`.
std::size_t spread(std::size_t index, std::span<const std::size_t> places) {
  std::size_t result = 0;
  for (std::size_t i = 0; i < places.size(); ++i) result |= ((index >> i) & 1) << places[i];
  return result;
}

/// Sets `result` to `gate` times `product`. `places` gives the bit of each target, then of each control.
void multiply_by_gate(const Gate& gate, std::span<const std::size_t> places, const Array& product,
                      Array& result) {
  const Matrix matrix = target_matrix(gate);
  const auto targets = places.first(gate.targets.size());
  std::size_t fixed = spread(matrix.size() - 1, targets);
  std::size_t active = 0;
  for (std::size_t i = 0; i < gate.controls.size(); ++i) {
    const std::size_t bit = std::size_t{1} << places[targets.size() + i];
    fixed |= bit;
    if (gate.controls[i].value) active |= bit;
  }
  result = product;
  for (std::size_t base = 0; base < product.rows; ++base) {
    if ((base & fixed) != active) continue;
    for (std::size_t out = 0; out < matrix.size(); ++out) {
      const auto row = result.row(base | spread(out, targets));
      std::ranges::fill(row, 0);
      for (std::size_t in = 0; in < matrix.size(); ++in) {
        linalg::add_scaled(row, matrix(out, in), product.row(base | spread(in, targets)));
      }
    }
  }
}

/// The matrix of a gate on its targets, from the lowest bit up, and then its controls.
Array controlled_matrix(const Gate& gate) {
  const Matrix matrix = target_matrix(gate);
  std::size_t first = 0;
  for (std::size_t i = 0; i < gate.controls.size(); ++i) {
    if (gate.controls[i].value) first += matrix.size() << i;
  }
  Array result = linalg::identity(matrix.size() << gate.controls.size());
  for (std::size_t out = 0; out < matrix.size(); ++out) {
    for (std::size_t in = 0; in < matrix.size(); ++in) result(first + out, first + in) = matrix(out, in);
  }
  return result;
}

/// Entries that cancel must be exact zeros, or a state's sectors would mix.
void clear_rounding_noise(Array& matrix) {
  constexpr double noise = 4e-15;
  const double floor =
      noise * noise * linalg::squared_norm(matrix.entries) / static_cast<double>(matrix.rows);
  for (Complex& entry : matrix.entries) {
    if (entry.real() * entry.real() + entry.imag() * entry.imag() < floor) entry = 0;
  }
}

}  // namespace

bool is_relabelling(const Gate& gate) {
  return gate.kind == GateKind::Swap && gate.controls.empty() && std::abs(gate.power) == 1;
}

std::vector<Wire> straight_wires(std::uint32_t num_qubits) {
  std::vector<Wire> wires(num_qubits);
  std::iota(wires.begin(), wires.end(), 0);
  return wires;
}

Fusion::Fusion(std::span<const Gate> gates, std::span<Wire> wire_of, Grouping grouping,
               std::span<const std::uint32_t> ranks)
    : gates_(gates), starts_{0} {
  constexpr std::size_t closed = SIZE_MAX;
  std::vector<std::size_t> open_block(wire_of.size(), closed);
  starts_.reserve(gates.size() + 1);
  for (std::uint32_t index = 0; index < gates.size(); ++index) {
    const Gate& gate = gates[index];
    for (const Qubit target : gate.targets) operands_.push_back(wire_of[target]);
    for (const Control& control : gate.controls) operands_.push_back(wire_of[control.qubit]);
    starts_.push_back(operands_.size());
    if (is_relabelling(gate)) {
      std::swap(wire_of[gate.targets[0]], wire_of[gate.targets[1]]);
      continue;
    }

    const auto wires = operands(index);
    const std::size_t last = wires.empty() || grouping == Grouping::None ? closed : open_block[wires[0]];
    if (last != closed && std::ranges::all_of(wires, [&](Wire wire) { return open_block[wire] == last; })) {
      blocks_[last].gates.push_back(index);
      continue;
    }
    const bool large = wires.size() > widest_controlled_matrix;
    const bool neighbours =
        !ranks.empty() && wires.size() == 2 &&
        (ranks[wires[0]] + 1 == ranks[wires[1]] || ranks[wires[1]] + 1 == ranks[wires[0]]);
    std::vector<std::uint32_t> members;
    if (neighbours) members = take_back_openers(index, open_block);
    members.push_back(index);
    for (const Wire wire : wires) open_block[wire] = large ? closed : blocks_.size();
    blocks_.push_back({{wires.begin(), wires.end()}, std::move(members), large && !gate.controls.empty()});
  }
}

/// Takes out of their blocks the one-qubit gates on a gate's wires that come just before it. A block that
/// this empties began with them, so it is among the last.
std::vector<std::uint32_t> Fusion::take_back_openers(std::uint32_t index,
                                                     std::span<const std::size_t> open_block) {
  const auto wires = operands(index);
  std::uint32_t first = index;
  for (; first > 0; --first) {
    const auto before = operands(first - 1);
    if (before.size() != 1 || std::ranges::find(wires, before[0]) == wires.end()) break;
    blocks_[open_block[before[0]]].gates.pop_back();
  }
  while (!blocks_.empty() && blocks_.back().gates.empty()) blocks_.pop_back();
  std::vector<std::uint32_t> openers(index - first);
  std::iota(openers.begin(), openers.end(), first);
  return openers;
}

Gate Fusion::gate_on_wires(std::uint32_t index) const {
  Gate gate = gates_[index];
  auto wire = operands(index).begin();
  for (Qubit& target : gate.targets) target = *wire++;
  for (Control& control : gate.controls) control.qubit = *wire++;
  return gate;
}

Array Fusion::matrix(const GateBlock& block) const {
  const bool opens_wide = operands(block.gates.front()).size() == block.wires.size();
  Array product = opens_wide ? controlled_matrix(gates_[block.gates.front()])
                             : linalg::identity(std::size_t{1} << block.wires.size());
  Array next;
  std::vector<std::size_t> places;
  for (const std::uint32_t index : std::span(block.gates).subspan(opens_wide ? 1 : 0)) {
    places.clear();
    for (const Wire wire : operands(index)) {
      places.push_back(static_cast<std::size_t>(std::ranges::find(block.wires, wire) - block.wires.begin()));
    }
    multiply_by_gate(gates_[index], places, product, next);
    std::swap(product, next);
  }
  clear_rounding_noise(product);
  return product;
}

std::vector<Gate> gates_of(const Fusion& fusion, std::span<const GateBlock> blocks,
                           std::span<const Wire> wire_of) {
  std::vector<Qubit> qubit_on(wire_of.size());
  for (Qubit qubit = 0; qubit < wire_of.size(); ++qubit) qubit_on[wire_of[qubit]] = qubit;
  std::vector<std::uint32_t> indices;
  for (const GateBlock& block : blocks) indices.insert(indices.end(), block.gates.begin(), block.gates.end());
  std::ranges::sort(indices);
  std::vector<Gate> gates;
  gates.reserve(indices.size());
  for (const std::uint32_t index : indices)
    rename_qubits(gates.emplace_back(fusion.gate_on_wires(index)), qubit_on);
  return gates;
}

ControlledMatrix as_controlled_matrix(Gate gate) {
  const bool fits = gate.targets.size() + gate.controls.size() <= widest_controlled_matrix;
  const std::size_t kept = fits ? gate.controls.size() : std::size_t{gate.targets.empty()};
  ControlledMatrix result{
      gate.targets, {}, {gate.controls.begin() + static_cast<std::ptrdiff_t>(kept), gate.controls.end()}};
  gate.controls.resize(kept);
  for (const Control& control : gate.controls) result.wires.push_back(control.qubit);
  result.matrix = controlled_matrix(gate);
  return result;
}

bool is_unitary(const Array& matrix) {
  constexpr double rounding = 1e-13;
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    for (std::size_t other = row + 1; other-- > 0;) {
      const Complex miss =
          linalg::inner_product(matrix.row(row), matrix.row(other)) - (row == other ? 1.0 : 0.0);
      if (std::abs(miss.real()) + std::abs(miss.imag()) > rounding) return false;
    }
  }
  return true;
}

Array with_bits_moved(const Array& matrix, std::span<const std::size_t> places) {
  Array result(matrix.rows, matrix.columns);
  for (std::size_t out = 0; out < matrix.rows; ++out) {
    const auto row = result.row(spread(out, places));
    for (std::size_t in = 0; in < matrix.columns; ++in) row[spread(in, places)] = matrix(out, in);
  }
  return result;
}

void rename_qubits(Gate& gate, std::span<const Qubit> names) {
  for (Qubit& target : gate.targets) target = names[target];
  for (Control& control : gate.controls) control.qubit = names[control.qubit];
}

}  // namespace psifos::mps
