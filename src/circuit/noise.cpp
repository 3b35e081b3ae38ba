#include "circuit/noise.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <string_view>
#include <utility>

#include "circuit/channels.hpp"
#include "circuit/coin_qubit.hpp"
#include "circuit/nesting.hpp"
#include "circuit/unrolling.hpp"
#include "psifos/errors.hpp"

namespace psifos::noise {
namespace {

/// Its 4^n strings are listed.
constexpr std::size_t widest_depolarizing = 8;

/// A name as the circuit writes it, and its operands.
using Call = std::pair<std::string_view, std::vector<Qubit>>;

/// The name is empty for what no rule can match.
Call call_of(const Operation& operation, const Circuit& circuit) {
  if (const auto* gate = std::get_if<Gate>(&operation)) {
    Call call{circuit.labels[gate->label], {}};
    for (const Control& control : gate->controls) call.second.push_back(control.qubit);
    call.second.insert(call.second.end(), gate->targets.begin(), gate->targets.end());
    return call;
  }
  if (const auto* end = std::get_if<CallEnd>(&operation)) return {circuit.labels[end->label], end->qubits};
  if (const auto* measure = std::get_if<Measure>(&operation)) return {"measure", {measure->qubit}};
  if (const auto* reset = std::get_if<Reset>(&operation)) return {"reset", {reset->qubit}};
  return {};
}

bool acts_on_coin(const Call& call, std::optional<Qubit> coin) {
  return call.second.size() == 1 && call.second.front() == coin;
}

class RuleIndex {
 public:
  explicit RuleIndex(const Model& model) {
    for (std::size_t rule = 0; rule < model.gates.size(); ++rule) {
      for (const std::string& name : model.gates[rule].names) {
        std::vector<std::size_t>& list = rules_[{name, model.gates[rule].qubits}];
        if (list.empty() || list.back() != rule) list.push_back(rule);
      }
    }
  }

  /// In the file's order.
  std::vector<std::size_t> matching(const Call& call) const {
    std::vector<std::size_t> found;
    if (call.first.empty() || call.second.empty()) return found;
    for (const auto entry : {rules_.find({call.first, {}}), rules_.find(call)}) {
      if (entry != rules_.end()) found.insert(found.end(), entry->second.begin(), entry->second.end());
    }
    std::ranges::sort(found);
    return found;
  }

 private:
  std::map<Call, std::vector<std::size_t>> rules_;
};

class Inserter {
 public:
  Inserter(const Circuit& circuit, const Model& model)
      : circuit_(circuit), model_(model), index_(model), coin_(coin_qubit(circuit)) {}

  Block noisy(const Block& block) {
    Block out;
    for (const Operation& operation : block) {
      if (const auto* choice = std::get_if<If>(&operation)) {
        out.emplace_back(If{choice->condition, noisy(choice->then_block), noisy(choice->else_block)});
      } else if (const auto* loop = std::get_if<Loop>(&operation)) {
        out.emplace_back(Loop{noisy(loop->body), loop->place});
      } else if (const auto* repeat = std::get_if<Repeat>(&operation)) {
        out.emplace_back(Repeat{noisy(repeat->body), repeat->turns});
      } else if (const auto* run = std::get_if<PackedGates>(&operation)) {
        Block loose = noisy(unrolled({&operation, 1}));
        if (loose.size() == run->num_operations()) loose = {operation};
        std::ranges::move(loose, std::back_inserter(out));
      } else {
        const bool noise_first = std::holds_alternative<Measure>(operation);
        if (!noise_first) out.push_back(operation);
        const Call call = call_of(operation, circuit_);
        if (!acts_on_coin(call, coin_)) {
          for (const std::size_t rule : index_.matching(call)) add(model_.gates[rule], call, out);
        }
        if (noise_first) out.push_back(operation);
      }
    }
    return out;
  }

 private:
  void add(const GateRule& rule, const Call& call, Block& out) {
    const std::vector<Qubit>& operands = call.second;
    const Channel& channel =
        rule.depolarizing ? depolarizing_for(rule, *rule.depolarizing, call) : rule.channel;
    const std::size_t width = channel.qubits.size();
    if (width != 1 && width != operands.size()) {
      throw InputError(fmt::format("{}: the channel acts on {} qubits, but '{}' acts on {}", rule.place,
                                   width, call.first, operands.size()));
    }
    if (does_nothing(channel)) return;
    if (width == 1) {
      for (const Qubit operand : operands)
        out.emplace_back(Channel{{operand}, channel.kraus, channel.paulis});
    } else {
      out.emplace_back(Channel{operands, channel.kraus, channel.paulis});
    }
  }

  const Channel& depolarizing_for(const GateRule& rule, double p, const Call& call) {
    const std::size_t width = call.second.size();
    if (width > widest_depolarizing) {
      throw InputError(
          fmt::format("{}: '{}' acts on {} qubits, but a depolarizing channel on at most {}; name the gates "
                      "inside it instead",
                      rule.place, call.first, width, widest_depolarizing));
    }
    const auto [entry, is_new] = depolarizing_.try_emplace({p, width});
    if (is_new) entry->second = depolarizing(p, static_cast<std::uint32_t>(width));
    return entry->second;
  }

  const Circuit& circuit_;
  const Model& model_;
  RuleIndex index_;
  std::optional<Qubit> coin_;
  std::map<std::pair<double, std::size_t>, Channel> depolarizing_;
};

void compose(ReadoutError& error, const ReadoutError& next) {
  error = {error.p01 * (1 - next.p10) + (1 - error.p01) * next.p01,
           error.p10 * (1 - next.p01) + (1 - error.p10) * next.p10};
}

}  // namespace

Circuit with_channels(const Circuit& circuit, const Model& model) {
  return {circuit.num_qubits, circuit.num_bits, circuit.registers,
          circuit.parameters, circuit.labels,   Inserter(circuit, model).noisy(circuit.operations)};
}

std::vector<ReadoutError> readout_errors(const Model& model, std::uint32_t num_qubits) {
  std::vector<ReadoutError> errors(num_qubits);
  for (const ReadoutRule& rule : model.readout) {
    if (rule.qubits.empty()) {
      for (ReadoutError& error : errors) compose(error, rule.error);
    }
    for (const Qubit qubit : rule.qubits) {
      if (qubit < num_qubits) compose(errors[qubit], rule.error);
    }
  }
  return errors;
}

std::vector<std::string> idle_rules(const Circuit& circuit, const Model& model) {
  const RuleIndex index(model);
  std::vector<bool> used(model.gates.size());
  const std::optional<Qubit> coin = coin_qubit(circuit);
  const auto note = [&](const Operation& operation) {
    const Call call = call_of(operation, circuit);
    if (acts_on_coin(call, coin)) return;
    for (const std::size_t rule : index.matching(call)) used[rule] = true;
  };
  for (const Operation& operation : circuit.operations) for_each_nested(operation, note);
  for_each_of<PackedGates>(circuit.operations, [&](const PackedGates& run) { run.for_each_operation(note); });
  std::vector<std::string> warnings;
  for (std::size_t number = 0; number < used.size(); ++number) {
    if (used[number]) continue;
    const GateRule& rule = model.gates[number];
    std::string wanted;
    for (const std::string& name : rule.names)
      wanted += fmt::format("{}'{}'", wanted.empty() ? "" : " or ", name);
    for (const Qubit& qubit : rule.qubits)
      wanted += fmt::format("{}{}", &qubit == rule.qubits.data() ? " on qubits " : ", ", qubit);
    warnings.push_back(fmt::format("{} matches no gate: the circuit has no {}", rule.place, wanted));
  }

  const bool measures_all = circuit.registers.empty() || count_of<Measure>(circuit.operations) == 0;
  std::vector<bool> measured(circuit.num_qubits, measures_all);
  for_each_of<Measure>(circuit.operations, [&](const Measure& measure) { measured[measure.qubit] = true; });
  for (const ReadoutRule& rule : model.readout) {
    const auto is_measured = [&](Qubit qubit) { return qubit < measured.size() && measured[qubit]; };
    if (!rule.qubits.empty() && std::ranges::none_of(rule.qubits, is_measured))
      warnings.push_back(rule.place + " matches no measurement: the circuit measures none of its qubits");
  }
  return warnings;
}

}  // namespace psifos::noise
