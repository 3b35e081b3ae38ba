#include "engines/pauli/steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "circuit/gate_traits.hpp"

namespace psifos::pauli {
namespace {

constexpr TransferMatrix unchanged{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
constexpr TransferMatrix measured{{{1, 0, 0, 0}, {}, {}, {0, 0, 0, 1}}};
constexpr TransferMatrix reset_to_zero{{{1, 0, 0, 0}, {}, {}, {1, 0, 0, 0}}};

std::optional<std::string> obstacle(const Gate& gate) {
  if (!is_bound(gate)) return "an angle depends on measured bits";
  if (gate.controls.size() <= PauliTransfer::max_controls &&
      gate.targets.size() <= PauliTransfer::max_targets) {
    return std::nullopt;
  }
  return fmt::format(
      "the gate {} would turn one string into too many; the most is {} controls and {} targets",
      describe(gate), PauliTransfer::max_controls, PauliTransfer::max_targets);
}

std::optional<std::string> obstacle(const Operation& operation) {
  if (const auto* gate = std::get_if<Gate>(&operation)) return obstacle(*gate);
  if (const auto* channel = std::get_if<Channel>(&operation)) {
    const std::size_t most =
        channel->paulis ? PauliTransfer::max_pauli_channel_qubits : PauliTransfer::max_targets;
    if (channel->qubits.size() <= most) return std::nullopt;
    return fmt::format("a channel acts on {} qubits, and the most is {}", channel->qubits.size(), most);
  }
  if (std::holds_alternative<If>(operation) || std::holds_alternative<Loop>(operation)) {
    return "the circuit has a loop, or feedback that cannot be written as controlled gates";
  }
  return std::nullopt;
}

TransferMatrix product_of(const TransferMatrix& later, const TransferMatrix& earlier) {
  TransferMatrix product{};
  for (std::size_t row = 0; row < 4; ++row) {
    for (std::size_t between = 0; between < 4; ++between) {
      for (std::size_t column = 0; column < 4; ++column)
        product[row][column] += later[row][between] * earlier[between][column];
    }
  }
  return product;
}

/// Follows the qubits from their start for as long as each has a state of its own.
class Opening {
 public:
  explicit Opening(std::uint32_t num_qubits) : starts_(num_qubits, reset_to_zero) {}

  /// Makes a step on such a qubit include its start, or marks a wider one as idle. Neither changes the state
  /// after any step, so a propagation can go on from wherever one without them stopped.
  void simplify(Step& step) {
    if (auto* matrix = std::get_if<TransferMatrix>(&step.action)) {
      std::optional<TransferMatrix>& start = starts_[step.qubits.front()];
      if (start) start = *matrix = product_of(*matrix, *start);
      return;
    }
    const auto* gate = std::get_if<Gate>(&step.action);
    step.is_idle = gate != nullptr && is_idle(*gate);
    if (step.is_idle) return;
    for (const Qubit qubit : step.qubits) starts_[qubit].reset();
  }

 private:
  static constexpr double rounding = 1e-15;

  bool is_zero(Qubit qubit) const {
    if (!starts_[qubit]) return false;
    const TransferMatrix& start = *starts_[qubit];
    return std::abs(start[1][0]) + std::abs(start[2][0]) + std::abs(start[3][0] - 1) <= rounding;
  }

  bool is_idle(const Gate& gate) const {
    const auto fails = [&](Control control) { return control.value && is_zero(control.qubit); };
    if (std::ranges::any_of(gate.controls, fails)) return true;
    if (!std::ranges::all_of(qubits_of(gate), [&](Qubit qubit) { return is_zero(qubit); })) return false;
    const Matrix matrix = target_matrix(gate);
    double change = std::abs(std::abs(matrix(0, 0)) - 1);
    for (std::size_t row = 1; row < matrix.size(); ++row) change += std::abs(matrix(row, 0));
    return change <= rounding;
  }

  std::vector<std::optional<TransferMatrix>> starts_;
};

class StepList {
 public:
  StepList(std::uint32_t num_qubits, TransferCache& transfers)
      : transfers_(transfers), pending_(num_qubits, reset_to_zero) {}

  template <class Action>
  void add(const Action& action, std::vector<Qubit> qubits) {
    if (qubits.size() == 1) {
      const std::shared_ptr<PauliTransfer> transfer = transfers_.of(action);
      TransferMatrix matrix{};
      for (PauliPattern pattern = 0; pattern < 4; ++pattern) {
        for (const PauliImage& image : transfer->images(pattern))
          matrix[pattern][image.pattern] = image.weight;
      }
      add_matrix(matrix, qubits[0]);
    } else if (!qubits.empty()) {
      for (const Qubit qubit : qubits) flush(qubit);
      steps_.push_back({std::move(qubits), action});
    }
  }

  void add_matrix(const TransferMatrix& later, Qubit qubit) {
    pending_[qubit] = product_of(later, pending_[qubit]);
  }

  std::vector<Step> backwards() && {
    for (Qubit qubit = 0; qubit < pending_.size(); ++qubit) flush(qubit);
    Opening opening(static_cast<std::uint32_t>(pending_.size()));
    for (Step& step : steps_) opening.simplify(step);
    std::ranges::reverse(steps_);
    return std::move(steps_);
  }

 private:
  void flush(Qubit qubit) {
    if (pending_[qubit] != unchanged) steps_.push_back({{qubit}, pending_[qubit]});
    pending_[qubit] = unchanged;
  }

  TransferCache& transfers_;
  std::vector<TransferMatrix> pending_;
  std::vector<Step> steps_;
};

}  // namespace

std::optional<std::string> obstacle_to_steps(const Region& region) {
  for (const Gate& gate : region.gates) {
    if (auto found = obstacle(gate)) return found;
  }
  for (const Operation& operation : region.dynamic) {
    if (auto found = obstacle(operation)) return found;
  }
  return std::nullopt;
}

std::vector<Step> backward_steps(const Region& region, TransferCache& transfers) {
  StepList list(region.num_qubits, transfers);
  for (const Gate& gate : region.gates) list.add(gate, qubits_of(gate));
  for (const Operation& operation : region.dynamic) {
    if (const auto* gate = std::get_if<Gate>(&operation)) list.add(*gate, qubits_of(*gate));
    if (const auto* channel = std::get_if<Channel>(&operation)) list.add(*channel, channel->qubits);
    if (const auto* measure = std::get_if<Measure>(&operation)) list.add_matrix(measured, measure->qubit);
    if (const auto* reset = std::get_if<Reset>(&operation)) list.add_matrix(reset_to_zero, reset->qubit);
  }
  return std::move(list).backwards();
}

}  // namespace psifos::pauli
