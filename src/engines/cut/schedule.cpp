#include "engines/cut/schedule.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "engines/cut/row_factors.hpp"

namespace psifos::cut {
namespace {

using linalg::Array;

/// Gates on wires, each within one part.
using Product = std::vector<Gate>;

/// `entries` are those of a square matrix, row by row.
Gate matrix_gate(std::span<const Wire> wires, std::span<const Complex> entries) {
  auto matrix = std::make_shared<Matrix>(std::size_t{1} << wires.size());
  for (std::size_t i = 0; i < entries.size(); ++i)
    (*matrix)(i / matrix->size(), i % matrix->size()) = entries[i];
  return {.kind = GateKind::Matrix, .targets = {wires.begin(), wires.end()}, .matrix = std::move(matrix)};
}

/// Appends to `sum` products that add up to `matrix` times `prefix`, by parting one part from the rest.
void expand(std::span<const Wire> wires, const Array& matrix, const Partition& partition,
            const Product& prefix, std::vector<Product>& sum) {
  std::vector<Wire> grouped(wires.begin(), wires.end());
  const auto middle = std::stable_partition(grouped.begin(), grouped.end(), [&](Wire wire) {
    return partition.part_of[wire] == partition.part_of[wires[0]];
  });
  const std::span<const Wire> rest(middle, grouped.end());
  if (rest.empty()) {
    sum.emplace_back(prefix).push_back(matrix_gate(wires, matrix.entries));
    return;
  }
  std::vector<std::size_t> places;
  for (const Wire wire : wires) {
    places.push_back(static_cast<std::size_t>(std::ranges::find(grouped, wire) - grouped.begin()));
  }
  const Array moved = mps::with_bits_moved(matrix, places);

  // Rows are the entries of an operator on the first part, and columns those of one on the rest.
  const std::size_t high = std::size_t{1} << rest.size();
  const std::size_t low = matrix.rows / high;
  Array regrouped(low * low, high * high);
  for (std::size_t out = 0; out < matrix.rows; ++out) {
    for (std::size_t in = 0; in < matrix.rows; ++in) {
      regrouped(out % low * low + in % low, out / low * high + in / low) = moved(out, in);
    }
  }
  const RowFactors factors = factor_rows(linalg::transposed(regrouped));
  for (std::size_t k = 0; k < factors.rank; ++k) {
    Product longer = prefix;
    longer.push_back(matrix_gate(std::span(grouped.begin(), middle), factors.basis.row(k)));
    Array remainder(high, high);
    std::ranges::copy(factors.weights.row(k), remainder.entries.begin());
    expand(rest, remainder, partition, longer, sum);
  }
}

/// The identity, plus the projection on the controls' values times the matrix less the identity.
std::vector<Product> expand_wide(Gate gate, const Partition& partition) {
  auto [wires, matrix, controls] = mps::as_controlled_matrix(std::move(gate));
  linalg::add_scaled(matrix.entries, -1, linalg::identity(matrix.rows).entries);
  Product projection;
  for (const Control& control : controls) {
    const double one = control.value ? 1 : 0;
    projection.push_back(matrix_gate({&control.qubit, 1}, std::vector<Complex>{1 - one, 0, 0, one}));
  }
  std::vector<Product> sum(1);
  expand(wires, matrix, partition, projection, sum);
  return sum;
}

}  // namespace

Partition::Partition(std::vector<std::vector<Wire>> wires_by_part) : parts(std::move(wires_by_part)) {
  for (const std::vector<Wire>& wires : parts) part_of.resize(part_of.size() + wires.size());
  local_qubit.resize(part_of.size());
  for (std::uint32_t part = 0; part < parts.size(); ++part) {
    std::ranges::sort(parts[part]);
    for (Qubit local = 0; local < parts[part].size(); ++local) {
      part_of[parts[part][local]] = part;
      local_qubit[parts[part][local]] = local;
    }
  }
}

bool crosses(const mps::GateBlock& block, const Partition& partition) {
  return std::ranges::any_of(
      block.wires, [&](Wire wire) { return partition.part_of[wire] != partition.part_of[block.wires[0]]; });
}

Step decompose(const mps::Fusion& fusion, const mps::GateBlock& block, const Partition& partition) {
  std::vector<Product> sum;
  if (block.wide) {
    sum = expand_wide(fusion.gate_on_wires(block.gates.front()), partition);
  } else {
    expand(block.wires, fusion.matrix(block), partition, {}, sum);
  }
  Step step;
  for (std::size_t choice = 0; choice < sum.size(); ++choice) {
    for (Gate& gate : sum[choice]) {
      const std::uint32_t part = partition.part_of[gate.targets[0]];
      auto share = std::ranges::find(step, part, &PartGates::part);
      if (share == step.end()) share = step.insert(share, {part, std::vector<Product>(sum.size())});
      mps::rename_qubits(gate, partition.local_qubit);
      share->choices[choice].push_back(std::move(gate));
    }
  }
  return step;
}

void schedule(const mps::Fusion& fusion, const Partition& partition, std::vector<Step>& steps) {
  std::vector<std::vector<Gate>> waiting(partition.parts.size());
  const auto flush = [&](std::uint32_t part) {
    if (waiting[part].empty()) return;
    steps.emplace_back(1, PartGates{part, {}}).front().choices.push_back(std::exchange(waiting[part], {}));
  };
  for (const mps::GateBlock& block : fusion.blocks()) {
    if (crosses(block, partition)) {
      Step step = decompose(fusion, block, partition);
      for (const PartGates& share : step) flush(share.part);
      steps.push_back(std::move(step));
      continue;
    }
    std::vector<Gate>& run = waiting[block.wires.empty() ? 0 : partition.part_of[block.wires[0]]];
    for (const std::uint32_t index : block.gates) {
      mps::rename_qubits(run.emplace_back(fusion.gate_on_wires(index)), partition.local_qubit);
    }
  }
  for (std::uint32_t part = 0; part < waiting.size(); ++part) flush(part);
}

}  // namespace psifos::cut
