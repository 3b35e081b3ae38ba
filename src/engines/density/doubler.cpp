#include "engines/density/doubler.hpp"

#include <algorithm>
#include <cmath>

#include "circuit/channels.hpp"
#include "circuit/gate_traits.hpp"

namespace psifos::density {
namespace {

bool is_plain(const Gate& gate, GateKind kind) {
  return gate.kind == kind && std::abs(gate.power) == 1;
}

bool is_one(double factor) {
  return std::abs(factor - 1) < 2e-15;
}

Gate on_wires(Gate gate, Qubit (*wire)(Qubit)) {
  for (Qubit& target : gate.targets) target = wire(target);
  for (Control& control : gate.controls) control.qubit = wire(control.qubit);
  return gate;
}

Matrix conjugate(Matrix matrix) {
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    for (std::size_t column = 0; column < matrix.size(); ++column)
      matrix(row, column) = std::conj(matrix(row, column));
  }
  return matrix;
}

/// What a mixture multiplies each string by. The strings are numbered by their Z bits, with their X bits
/// above: the Walsh transform of the probabilities, which are numbered the other way round.
std::vector<double> eigenvalues(std::span<const PauliTerm> terms, std::uint32_t width) {
  std::vector<double> values(std::size_t{1} << (2 * width));
  for (const PauliTerm& term : terms) values[noise::pauli_number(term.string, width)] += term.coefficient;
  for (std::size_t half = 1; half < values.size(); half *= 2) {
    for (std::size_t low = 0; low < values.size(); low = (low + half + 1) & ~half) {
      const double high = values[low + half];
      values[low + half] = values[low] - high;
      values[low] += high;
    }
  }
  return values;
}

}  // namespace

void Doubler::add(const Gate& gate) {
  if (gate.kind == GateKind::I || (gate.targets.empty() && gate.controls.empty())) return;
  if (is_plain(gate, GateKind::Swap) && gate.controls.empty()) {
    std::vector<bool>::swap(paired_[gate.targets[0]], paired_[gate.targets[1]]);
  } else {
    const bool pair =
        is_cx(gate) && (pairs_pay_ || (paired_[gate.targets[0]] && paired_[gate.controls[0].qubit]));
    for (const Qubit target : gate.targets) set_paired(target, pair);
    for (const Control& control : gate.controls) set_paired(control.qubit, pair);
  }
  gates_.push_back(on_wires(gate, row_wire));
  Gate column = on_wires(gate, column_wire);
  if (is_plain(gate, GateKind::X) || is_plain(gate, GateKind::Swap)) {
    gates_.push_back(std::move(column));
  } else {
    add_matrix(std::move(column.targets), conjugate(target_matrix(gate)), std::move(column.controls));
  }
}

void Doubler::add(const Channel& channel) {
  for (const Qubit qubit : channel.qubits) set_paired(qubit, channel.paulis != nullptr);
  if (channel.paulis) {
    add_mixture(channel.qubits, *channel.paulis);
  } else {
    add_kraus(channel.qubits, *channel.kraus);
  }
}

void Doubler::set_paired(Qubit qubit, bool paired) {
  if (paired_[qubit] == paired) return;
  paired_[qubit] = paired;
  gates_.push_back({.kind = GateKind::X, .targets = {column_wire(qubit)}, .controls = {{row_wire(qubit)}}});
}

void Doubler::add_matrix(std::vector<Qubit> wires, Matrix matrix, std::vector<Control> controls) {
  gates_.push_back({.kind = GateKind::Matrix,
                    .targets = std::move(wires),
                    .controls = std::move(controls),
                    .matrix = std::make_shared<const Matrix>(std::move(matrix))});
}

void Doubler::add_kraus(std::span<const Qubit> qubits, std::span<const Matrix> kraus) {
  const std::size_t size = kraus.front().size();
  Matrix sum(size * size);
  for (const Matrix& matrix : kraus) {
    for (std::size_t to = 0; to < sum.size(); ++to) {
      for (std::size_t from = 0; from < sum.size(); ++from)
        sum(to, from) += matrix(to % size, from % size) * std::conj(matrix(to / size, from / size));
    }
  }
  std::vector<Qubit> wires;
  for (const auto wire : {row_wire, column_wire}) {
    for (const Qubit qubit : qubits) wires.push_back(wire(qubit));
  }
  add_matrix(std::move(wires), std::move(sum));
}

void Doubler::add_mixture(std::span<const Qubit> qubits, std::span<const PauliTerm> terms) {
  pairs_pay_ = pairs_pay_ || qubits.size() > 1;
  std::vector<double> factors = eigenvalues(terms, static_cast<std::uint32_t>(qubits.size()));
  // A factor that most strings share is left out. Depolarizing then touches the identity's part alone.
  std::vector<double> sorted = factors;
  std::ranges::sort(sorted);
  constexpr double least_left_out = 1e-3;
  if (const double median = sorted[sorted.size() / 2]; median > least_left_out) {
    for (double& factor : factors) factor /= median;
    trace_ /= median;
  }
  const std::size_t size = std::size_t{1} << qubits.size();
  for (std::size_t differences = 0; differences < size; ++differences)
    add_block(qubits, differences, std::span(factors).subspan(differences * size, size));

  constexpr double largest_trace = 1e9;
  if (trace_ < largest_trace) return;
  add_matrix({row_wire(qubits[0])}, {2, {1 / trace_, 0, 0, 1 / trace_}});
  trace_ = 1;
}

/// Where row and column differ in the given bits, the channel is diagonal after H on every row wire.
void Doubler::add_block(std::span<const Qubit> qubits, std::size_t differences,
                        std::span<const double> factors) {
  if (std::ranges::all_of(factors, is_one)) return;
  std::vector<Control> block;
  for (std::size_t place = 0; place < qubits.size(); ++place)
    block.push_back({column_wire(qubits[place]), ((differences >> place) & 1) != 0});
  const auto turn_all_but_first = [&] {
    for (const Qubit qubit : qubits.subspan(1))
      gates_.push_back({.kind = GateKind::H, .targets = {row_wire(qubit)}, .controls = block});
  };

  turn_all_but_first();
  for (std::size_t first = 0; first < factors.size(); first += 2) {
    if (is_one(factors[first]) && is_one(factors[first + 1])) continue;
    std::vector<Control> controls = block;
    for (std::size_t place = 1; place < qubits.size(); ++place)
      controls.push_back({row_wire(qubits[place]), ((first >> place) & 1) != 0});
    const double stays = (factors[first] + factors[first + 1]) / 2;
    const double moves = (factors[first] - factors[first + 1]) / 2;
    add_matrix({row_wire(qubits[0])}, {2, {stays, moves, moves, stays}}, std::move(controls));
  }
  turn_all_but_first();
}

}  // namespace psifos::density
