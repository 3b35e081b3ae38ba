#include "circuit/prepare.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "circuit/gate_traits.hpp"
#include "circuit/nesting.hpp"
#include "circuit/parameters.hpp"

namespace psifos {
namespace {

/// What an operation may touch, nested blocks included. The lists may repeat.
class Footprint {
 public:
  std::vector<Qubit> qubits;
  std::vector<Qubit> flipped;  ///< Those on which it does not commute with a measurement.
  std::vector<Bit> read;
  std::vector<Bit> written;

  /// Reuses its lists, since it is taken of every gate.
  void take(const Operation& operation) {
    for (auto* list : {&qubits, &flipped, &read, &written}) list->clear();
    add(operation);
  }

 private:
  static void append(std::vector<std::uint32_t>& list, const std::vector<std::uint32_t>& more) {
    for (const std::uint32_t one : more) list.push_back(one);
  }

  void add(const Block& block) {
    for (const Operation& operation : block) add(operation);
  }

  void add(const Operation& operation) {
    if (const auto* gate = std::get_if<Gate>(&operation)) {
      append(qubits, gate->targets);
      if (!is_diagonal_kind(gate->kind)) append(flipped, gate->targets);
      for (const Control& control : gate->controls) qubits.push_back(control.qubit);
      for (const Angle& angle : gate->angles) {
        if (angle.expression) append(read, bits_read(angle.expression));
      }
    } else if (const auto* measure = std::get_if<Measure>(&operation)) {
      qubits.push_back(measure->qubit);
      written.push_back(measure->bit);
    } else if (const auto* reset = std::get_if<Reset>(&operation)) {
      qubits.push_back(reset->qubit);
      flipped.push_back(reset->qubit);
    } else if (const auto* channel = std::get_if<Channel>(&operation)) {
      append(qubits, channel->qubits);
      append(flipped, channel->qubits);
    } else if (const auto* assignment = std::get_if<Assign>(&operation)) {
      append(read, bits_read(assignment->value));
      append(written, assignment->bits);
    } else if (const auto* choice = std::get_if<If>(&operation)) {
      append(read, bits_read(choice->condition));
      add(choice->then_block);
      add(choice->else_block);
    } else if (const auto* loop = std::get_if<Loop>(&operation)) {
      add(loop->body);
    }
  }
};

/// A yes or no for each qubit or bit.
class Marks {
 public:
  explicit Marks(std::size_t size, bool value = false) : marks_(size, value ? 1 : 0) {}

  bool operator[](std::uint32_t index) const { return marks_[index] != 0; }
  bool any(const std::vector<std::uint32_t>& indices) const {
    return std::ranges::any_of(indices, [&](std::uint32_t index) { return (*this)[index]; });
  }
  void set(std::uint32_t index, bool value) { marks_[index] = value ? 1 : 0; }
  void set(const std::vector<std::uint32_t>& indices, bool value) {
    for (const std::uint32_t index : indices) set(index, value);
  }

 private:
  std::vector<std::uint8_t> marks_;
};

/// Goes forward, working out all that does not depend on an outcome.
class Settler {
 public:
  Settler(const Circuit& circuit, std::span<const double> parameters, bool from_zero)
      : parameters_(parameters),
        memory_(words_for(circuit.num_bits)),
        unknown_(circuit.num_bits),
        excited_(circuit.num_qubits, !from_zero) {}

  /// `certain` is false in a block that may run any number of times. Whatever such a block changes has
  /// been given up beforehand, and nothing is learnt in it.
  void settle(std::span<const Operation> block, bool certain, Block& out) {
    for (const Operation& operation : block) settle(operation, certain, out);
  }

  /// Most circuits are gates until their last measurements, and nothing that follows can move those. They go
  /// straight to `out`, and the rest of the block is returned.
  std::span<const Operation> settle_opening(std::span<const Operation> block, std::vector<Gate>& out) {
    out.reserve(block.size());
    for (; !block.empty(); block = block.subspan(1)) {
      if (const auto* gate = std::get_if<Gate>(&block.front())) {
        settle_gate(out.emplace_back(*gate));
      } else if (!std::holds_alternative<CallEnd>(block.front())) {
        break;
      }
    }
    return block;
  }

 private:
  bool known(const Expression& expression) const { return !unknown_.any(bits_read(expression)); }

  void give_up(const Operation& operation) {
    footprint_.take(operation);
    unknown_.set(footprint_.written, true);
    excited_.set(footprint_.flipped, true);
  }

  Block settled(const Block& block) {
    Block out;
    settle(block, false, out);
    return out;
  }

  void settle(const Operation& operation, bool certain, Block& out) {
    if (std::holds_alternative<CallEnd>(operation)) return;
    if (std::holds_alternative<Gate>(operation))
      return settle_gate(std::get<Gate>(out.emplace_back(operation)));
    if (const auto* reset = std::get_if<Reset>(&operation)) {
      if (excited_[reset->qubit]) out.push_back(operation);
      if (certain) excited_.set(reset->qubit, false);
      return;
    }
    const auto* assignment = std::get_if<Assign>(&operation);
    if (assignment != nullptr && certain && known(assignment->value)) return learn(*assignment, out);
    const auto* choice = std::get_if<If>(&operation);
    if (choice != nullptr && known(choice->condition)) {
      const bool holds = evaluate_condition(choice->condition, {parameters_, memory_});
      return settle(holds ? choice->then_block : choice->else_block, certain, out);
    }

    if (certain) give_up(operation);
    if (choice != nullptr) {
      out.emplace_back(If{choice->condition, settled(choice->then_block), settled(choice->else_block)});
    } else if (const auto* loop = std::get_if<Loop>(&operation)) {
      out.emplace_back(Loop{settled(loop->body), loop->place});
    } else {
      out.push_back(operation);
    }
  }

  void settle_gate(Gate& gate) {
    if (!is_diagonal_kind(gate.kind)) excited_.set(gate.targets, true);
    const auto can_bind = [&](const Angle& angle) { return !angle.expression || known(angle.expression); };
    if (std::ranges::all_of(gate.angles, can_bind)) bind_angles(gate, {parameters_, memory_});
  }

  void learn(const Assign& assignment, Block& out) {
    const auto values = [&] {
      std::vector<bool> bits;
      for (const Bit bit : assignment.bits) bits.push_back(get_bit(memory_, bit));
      return bits;
    };
    const std::vector<bool> before = values();
    assign(assignment.bits, assignment.value, parameters_, memory_);
    if (unknown_.any(assignment.bits) || values() != before) out.emplace_back(assignment);
    unknown_.set(assignment.bits, false);
  }

  std::span<const double> parameters_;
  std::vector<std::uint64_t> memory_;
  Marks unknown_;
  Marks excited_;  ///< Qubits that may not be in |0>.
  Footprint footprint_;
};

/// Goes backward, moving measurements to the end and dropping what no register can show.
class Deferrer {
 public:
  Deferrer(PreparedCircuit& prepared, bool observed)
      : prepared_(prepared),
        observed_(observed),
        used_(prepared.num_qubits),
        acted_on_(prepared.num_qubits),
        flipped_(prepared.num_qubits),
        live_(prepared.num_bits),
        busy_(prepared.num_bits) {
    for (const Register& reported : prepared.registers) {
      for (Bit bit = 0; bit < reported.size; ++bit) live_.set(reported.first + bit, true);
    }
  }

  /// Whether the operation stays where it is, given all that follow it.
  bool stays(const Operation& operation) {
    const auto* measure = std::get_if<Measure>(&operation);
    if (measure != nullptr && leaves(*measure)) return false;
    if (const auto* reset = std::get_if<Reset>(&operation)) {
      prepared_.has_final_state = false;
      if (!used_[reset->qubit] && !observed_) return false;
    }
    const auto* assignment = std::get_if<Assign>(&operation);
    if (assignment != nullptr && !live_.any(assignment->bits)) return false;

    footprint_.take(operation);
    used_.set(footprint_.qubits, true);
    acted_on_.set(footprint_.qubits, true);
    flipped_.set(footprint_.flipped, true);
    if (measure != nullptr || assignment != nullptr) live_.set(footprint_.written, false);
    live_.set(footprint_.read, true);
    busy_.set(footprint_.read, true);
    busy_.set(footprint_.written, true);
    return true;
  }

 private:
  bool leaves(const Measure& measure) {
    if (acted_on_[measure.qubit]) prepared_.has_final_state = false;
    if ((observed_ ? acted_on_ : flipped_)[measure.qubit]) return false;
    if (!live_[measure.bit]) return true;
    if (busy_[measure.bit]) return false;
    prepared_.measurements.push_back(measure);
    live_.set(measure.bit, false);
    used_.set(measure.qubit, true);
    return true;
  }

  PreparedCircuit& prepared_;
  bool observed_;
  Marks used_;      ///< By anything later, a final measurement included.
  Marks acted_on_;  ///< By a later operation that stays.
  Marks flipped_;
  Marks live_;  ///< Bits whose present value is read or reported.
  Marks busy_;  ///< Bits that a later operation that stays reads or writes.
  Footprint footprint_;
};

/// Shares the operations between `gates`, which all branches have in common, and `dynamic`.
void split(Block operations, const Marks& stays, PreparedCircuit& prepared) {
  Marks waiting(prepared.num_qubits);
  Footprint footprint;
  for (std::uint32_t index = 0; index < operations.size(); ++index) {
    if (!stays[index]) continue;
    Operation& operation = operations[index];
    footprint.take(operation);
    auto* gate = std::get_if<Gate>(&operation);
    if (gate != nullptr && footprint.read.empty() && !waiting.any(footprint.qubits)) {
      prepared.gates.push_back(std::move(*gate));
      continue;
    }
    waiting.set(footprint.qubits, true);
    if (gate != nullptr || !footprint.qubits.empty()) prepared.has_final_state = false;
    prepared.dynamic.push_back(std::move(operation));
  }
}

}  // namespace

PreparedCircuit prepare(const Circuit& circuit, const std::map<std::string, double>& parameters,
                        bool observed, bool from_zero) {
  PreparedCircuit prepared;
  prepared.num_qubits = circuit.num_qubits;
  prepared.num_bits = circuit.num_bits;
  prepared.registers = circuit.registers;
  prepared.parameters = parameter_values(circuit.parameters, parameters);

  Block operations;
  Settler settler(circuit, prepared.parameters, from_zero);
  const std::span<const Operation> rest = settler.settle_opening(circuit.operations, prepared.gates);
  operations.reserve(rest.size() + circuit.num_qubits);
  settler.settle(rest, true, operations);
  if (circuit.num_qubits > 0 && (circuit.registers.empty() || count_of<Measure>(rest) == 0)) {
    prepared.registers = {{"meas", circuit.num_bits, circuit.num_qubits}};
    for (Qubit qubit = 0; qubit < circuit.num_qubits; ++qubit) {
      operations.emplace_back(Measure{qubit, prepared.num_bits++});
    }
  }

  Marks stays(operations.size());
  Deferrer deferrer(prepared, observed);
  for (auto index = static_cast<std::uint32_t>(operations.size()); index-- > 0;) {
    stays.set(index, deferrer.stays(operations[index]));
  }
  std::ranges::reverse(prepared.measurements);
  split(std::move(operations), stays, prepared);
  return prepared;
}

}  // namespace psifos
