#include "checkpoint/values.hpp"

#include <algorithm>
#include <bit>
#include <memory>

namespace psifos::checkpoint {
namespace {

static_assert(static_cast<int>(GateKind::RX) == 12 && static_cast<int>(GateKind::Matrix) == 24,
              "checkpoints store these numbers");

bool all_distinct(std::vector<std::uint32_t> values) {
  std::ranges::sort(values);
  return std::ranges::adjacent_find(values) == values.end();
}

std::shared_ptr<const Matrix> read_matrix(Reader& in, std::size_t targets) {
  const std::size_t entries = in.count(sizeof(Complex));
  in.require(
      std::has_single_bit(entries) && static_cast<std::size_t>(std::countr_zero(entries)) == 2 * targets,
      "a matrix does not suit its qubits");
  auto matrix = std::make_shared<Matrix>(std::size_t{1} << targets);
  for (std::size_t i = 0; i < entries; ++i) (*matrix)(i >> targets, i % matrix->size()) = in.complex();
  return matrix;
}

}  // namespace

void write_gate(Writer& out, const Gate& gate) {
  out.number(static_cast<std::uint64_t>(gate.kind));
  out.numbers(gate.targets);
  out.number(gate.controls.size());
  for (const Control& control : gate.controls)
    out.number(2 * std::uint64_t{control.qubit} + (control.value ? 1 : 0));
  for (std::size_t i = 0; i < num_angles(gate.kind); ++i) out.real(gate.angles[i].value);
  out.flag(gate.power != 1);
  if (gate.power != 1) out.real(gate.power);
  if (gate.kind == GateKind::Matrix) out.array(gate.matrix->entries());
}

Gate read_gate(Reader& in, std::uint32_t num_qubits) {
  Gate gate{.kind = static_cast<GateKind>(in.below(static_cast<std::uint64_t>(GateKind::Matrix) + 1)),
            .targets = in.numbers_below<Qubit>(num_qubits)};
  std::vector<Qubit> operands = gate.targets;
  for (const auto control : in.numbers_below<std::uint64_t>(2 * std::uint64_t{num_qubits})) {
    gate.controls.push_back({static_cast<Qubit>(control / 2), control % 2 == 1});
    operands.push_back(gate.controls.back().qubit);
  }
  in.require(all_distinct(std::move(operands)), "a gate names a qubit twice");
  for (std::size_t i = 0; i < num_angles(gate.kind); ++i) gate.angles.push_back({in.real()});
  if (in.flag()) gate.power = in.real();
  if (gate.kind == GateKind::Matrix) {
    gate.matrix = read_matrix(in, gate.targets.size());
  } else {
    in.require(gate.targets.size() == num_targets(gate.kind), "a gate has the wrong number of qubits");
  }
  return gate;
}

void write_gates(Writer& out, std::span<const Gate> gates) {
  out.number(gates.size());
  for (const Gate& gate : gates) write_gate(out, gate);
}

std::vector<Gate> read_gates(Reader& in, std::uint32_t num_qubits) {
  std::vector<Gate> gates;
  for (std::size_t left = in.count(); left > 0; --left) gates.push_back(read_gate(in, num_qubits));
  return gates;
}

std::vector<std::uint32_t> read_distinct(Reader& in, std::uint32_t end) {
  std::vector<std::uint32_t> values = in.numbers_below<std::uint32_t>(end);
  in.require(all_distinct(values), "a list names a qubit twice");
  return values;
}

std::vector<std::uint32_t> read_permutation(Reader& in, std::uint32_t size) {
  std::vector<std::uint32_t> values = read_distinct(in, size);
  in.require(values.size() == size, "an order of qubits leaves some out");
  return values;
}

void read_row(Reader& in, std::span<std::uint64_t> row, std::size_t width) {
  in.raw(std::as_writable_bytes(row));
  in.require(width % 64 == 0 || row.back() >> (width % 64) == 0, "an outcome is too wide");
}

void write_rows(Writer& out, const ShotTable& table, std::size_t first, std::size_t end) {
  for (std::size_t shot = first; shot < end; ++shot) out.raw(std::as_bytes(table.row(shot)));
}

void read_rows(Reader& in, ShotTable& table, std::size_t first, std::size_t end) {
  for (std::size_t shot = first; shot < end; ++shot) read_row(in, table.row(shot), table.width());
}

void write_expectations(Writer& out, std::span<const Expectation> expectations) {
  out.number(expectations.size());
  for (const Expectation& each : expectations) {
    out.real(each.value);
    out.real(each.error);
    out.number(static_cast<std::uint64_t>(each.error_kind));
    out.array(each.gradient);
    out.array(each.gradient_errors);
  }
}

std::vector<Expectation> read_expectations(Reader& in, std::size_t count) {
  in.require(in.number() == count, "it has the wrong number of expectations");
  std::vector<Expectation> expectations(count);
  for (Expectation& each : expectations) {
    each = {in.real(), in.real(),
            static_cast<ErrorKind>(in.below(static_cast<std::uint64_t>(ErrorKind::StandardError) + 1)),
            in.array<double>(), in.array<double>()};
    in.require(each.gradient_errors.empty() || each.gradient_errors.size() == each.gradient.size(),
               "a gradient has the wrong number of errors");
  }
  return expectations;
}

}  // namespace psifos::checkpoint
