#include "plan/commuting_blocks.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "circuit/pauli_transfer.hpp"

namespace psifos::plan {
namespace {

/// Enough for two CX with a general rotation, in a transpiler's gates, on each qubit between them.
constexpr std::size_t longest_block = 16;

bool on_two_qubits(const Gate& gate) {
  return gate.targets.size() + gate.controls.size() == 2;
}

/// The gate times `product`, in whose indices the qubit `low` is bit 0.
Matrix after(const Gate& gate, const Matrix& product, Qubit low) {
  const auto mask_of = [&](Qubit qubit) -> std::size_t { return qubit == low ? 1 : 2; };
  const Matrix matrix = target_matrix(gate);
  std::array<std::size_t, 4> offsets{};
  for (std::size_t value = 0; value < matrix.size(); ++value) {
    for (std::size_t i = 0; i < gate.targets.size(); ++i)
      offsets[value] |= ((value >> i) & 1) * mask_of(gate.targets[i]);
  }
  Matrix result = product;
  for (std::size_t base = 0; base < 4; ++base) {
    const auto holds = [&](Control control) {
      return ((base & mask_of(control.qubit)) != 0) == control.value;
    };
    if ((base & offsets[matrix.size() - 1]) != 0 || !std::ranges::all_of(gate.controls, holds)) continue;
    for (std::size_t out = 0; out < matrix.size(); ++out) {
      for (std::size_t column = 0; column < 4; ++column) {
        Complex sum = 0;
        for (std::size_t in = 0; in < matrix.size(); ++in)
          sum += matrix(out, in) * product(base | offsets[in], column);
        result(base | offsets[out], column) = sum;
      }
    }
  }
  return result;
}

bool has_one_axis_on_each_qubit(const Matrix& matrix) {
  std::array<unsigned, 2> axes{};
  for (const PauliPattern pattern : patterns_in(matrix)) {
    for (std::size_t position = 0; position < axes.size(); ++position) {
      const unsigned code = code_at(pattern, position);
      if (code != 0 && axes[position] != 0 && code != axes[position]) return false;
      axes[position] = std::max(axes[position], code);
    }
  }
  return true;
}

/// A circuit repeats its blocks. Equal products share one matrix, which is examined only once.
class CommutingProducts {
 public:
  /// Null unless it has one axis on each qubit.
  std::shared_ptr<const Matrix> shared(const Matrix& product) {
    constexpr std::size_t most_known = 1 << 12;
    if (known_.size() == most_known) known_.clear();
    const std::span bytes = std::as_bytes(std::span(product.entries()));
    const auto [entry, is_new] =
        known_.try_emplace({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    if (is_new && has_one_axis_on_each_qubit(product))
      entry->second = std::make_shared<const Matrix>(product);
    return entry->second;
  }

 private:
  std::unordered_map<std::string, std::shared_ptr<const Matrix>> known_;
};

/// The longest block with which a run on one pair of qubits begins.
std::optional<CommutingBlock> first_block(std::span<const Gate> gates, std::span<const std::size_t> run,
                                          CommutingProducts& products) {
  run = run.first(std::min(run.size(), longest_block));
  while (!run.empty() && !on_two_qubits(gates[run.back()])) run = run.first(run.size() - 1);
  if (run.size() < 2 || !on_two_qubits(gates[run.front()])) return std::nullopt;

  const std::vector<Qubit> qubits = qubits_of(gates[run.front()]);
  std::optional<CommutingBlock> block;
  Matrix product(4);
  for (std::size_t index = 0; index < 4; ++index) product(index, index) = 1;
  for (auto position = run.begin(); position != run.end(); ++position) {
    product = after(gates[*position], product, qubits[0]);
    if (position == run.begin() || !on_two_qubits(gates[*position])) continue;
    if (std::shared_ptr<const Matrix> matrix = products.shared(product)) {
      block = {{run.begin(), position + 1},
               {.kind = GateKind::Matrix, .targets = qubits, .matrix = std::move(matrix)}};
    }
  }
  return block;
}

}  // namespace

std::vector<CommutingBlock> find_commuting_blocks(std::span<const Gate> gates, std::uint32_t num_qubits) {
  constexpr std::size_t none = SIZE_MAX;
  std::vector<std::vector<std::size_t>> runs;
  std::vector<std::size_t> run_of(num_qubits, none);
  std::vector<Qubit> partner(num_qubits);
  for (std::size_t position = 0; position < gates.size(); ++position) {
    const std::vector<Qubit> qubits = qubits_of(gates[position]);
    if (qubits.empty()) continue;
    const std::size_t run = run_of[qubits[0]];
    if (run != none && std::ranges::all_of(qubits, [&](Qubit qubit) { return run_of[qubit] == run; })) {
      runs[run].push_back(position);
      continue;
    }
    for (const Qubit qubit : qubits) {
      if (std::exchange(run_of[qubit], none) != none) run_of[partner[qubit]] = none;
    }
    if (qubits.size() != 2) continue;
    run_of[qubits[0]] = run_of[qubits[1]] = runs.size();
    partner[qubits[0]] = qubits[1];
    partner[qubits[1]] = qubits[0];
    runs.push_back({position});
  }

  std::vector<CommutingBlock> blocks;
  CommutingProducts products;
  for (std::span<const std::size_t> run : runs) {
    while (!run.empty()) {
      std::optional<CommutingBlock> block = first_block(gates, run, products);
      run = run.subspan(block ? block->gates.size() : 1);
      if (block) blocks.push_back(std::move(*block));
    }
  }
  return blocks;
}

}  // namespace psifos::plan
