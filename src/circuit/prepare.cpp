#include "circuit/prepare.hpp"

#include <algorithm>
#include <iterator>
#include <span>
#include <tuple>
#include <utility>

#include "circuit/backward_filter.hpp"
#include "circuit/coin_qubit.hpp"
#include "circuit/gate_traits.hpp"
#include "circuit/nesting.hpp"
#include "circuit/packer.hpp"
#include "circuit/parameters.hpp"
#include "circuit/unrolling.hpp"

namespace psifos {
namespace {

/// A compact circuit's opening gates are written out, up to about this many, for the planner's trials.
constexpr std::size_t longest_opening = 1 << 16;

/// A Repeat's body becomes a *lap* of several turns, with at least this many operations, so that engines can
/// fuse gates across turns. Measurements and noise leave less to fuse, and cannot be packed.
constexpr std::uint64_t lap_of_gates = 1 << 13;
constexpr std::uint64_t lap_of_others = 1 << 9;

/// A Footprint that also knows which qubits may flip, for a circuit that is not yet prepared.
class Touched {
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

  void add_gate(const Gate& gate) {
    append(qubits, gate.targets);
    if (!is_diagonal_kind(gate.kind)) append(flipped, gate.targets);
    for (const Control& control : gate.controls) qubits.push_back(control.qubit);
    for (const Angle& angle : gate.angles) {
      if (angle.expression) append(read, bits_read(angle.expression));
    }
  }

  void add(const Operation& operation) {
    if (const auto* gate = std::get_if<Gate>(&operation)) {
      add_gate(*gate);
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
    } else if (const auto* repeat = std::get_if<Repeat>(&operation)) {
      add(repeat->body);
    } else if (const auto* run = std::get_if<PackedGates>(&operation)) {
      run->for_each_gate([&](const Gate& each) { add_gate(each); });
    } else if (const auto* rotation = std::get_if<PauliRotation>(&operation)) {
      for (const Gate& each : lowered(*rotation)) add_gate(each);
    }
  }
};

/// A yes or no for each qubit or bit.
class Marks {
 public:
  explicit Marks(std::size_t size, bool value = false) : marks_(size, value ? 1 : 0) {}

  bool operator==(const Marks&) const = default;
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
  Settler(const Circuit& circuit, std::span<const double> parameters, bool from_zero, bool compact)
      : compact_(compact),
        parameters_(parameters),
        memory_(words_for(circuit.num_bits)),
        unknown_(circuit.num_bits),
        excited_(circuit.num_qubits, !from_zero) {}

  /// Settles the outermost block, or what `settle_opening` has left of it.
  void settle_rest(std::span<const Operation> block, Block& out) {
    if (!compact_) return settle(block, true, out);
    Packer packer(Packer::longest_run);
    for (const Operation& operation : block) {
      settle(operation, true, out);
      if (packer.is_due(out)) packer.pack(out);
    }
    packer.pack(out);
  }

  /// Most circuits are gates until their last measurements, and nothing that follows can move those. They go
  /// straight to `out`, and the rest of the block is returned.
  std::span<const Operation> settle_opening(std::span<const Operation> block, std::vector<Gate>& out) {
    for (; !block.empty() && !(compact_ && out.size() >= longest_opening); block = block.subspan(1)) {
      const Operation& operation = block.front();
      if (const auto* gate = std::get_if<Gate>(&operation)) {
        settle_gate(out.emplace_back(*gate));
      } else if (std::holds_alternative<CallEnd>(operation)) {
        continue;
      } else if (const auto* rotation = std::get_if<PauliRotation>(&operation)) {
        for (Gate& each : lowered(*rotation)) settle_gate(out.emplace_back(std::move(each)));
      } else if (has_only_gates(block.first(1)) && !(compact_ && std::holds_alternative<Repeat>(operation))) {
        for_each_unrolled(block.first(1), [&](const Operation& inner) {
          if (const auto* each = std::get_if<Gate>(&inner)) settle_gate(out.emplace_back(*each));
        });
      } else {
        break;
      }
    }
    return block;
  }

 private:
  auto knowledge() const { return std::tuple(memory_, unknown_, excited_); }

  /// `certain` is false in a block that may run any number of times. Whatever such a block changes has
  /// been given up beforehand, and nothing is learnt in it.
  void settle(std::span<const Operation> block, bool certain, Block& out) {
    for (const Operation& operation : block) settle(operation, certain, out);
  }

  bool known(const Expression& expression) const { return !unknown_.any(bits_read(expression)); }

  void give_up(const Operation& operation) {
    touched_.take(operation);
    unknown_.set(touched_.written, true);
    excited_.set(touched_.flipped, true);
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
    if (const auto* repeat = std::get_if<Repeat>(&operation)) return settle_repeat(*repeat, certain, out);
    if (const auto* run = std::get_if<PackedGates>(&operation); run != nullptr && compact_) {
      return settle_packed(*run, out);
    }
    if (std::holds_alternative<PackedGates>(operation) || std::holds_alternative<PauliRotation>(operation))
      return for_each_unrolled({&operation, 1}, [&](const Operation& inner) { settle(inner, certain, out); });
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

  void settle_packed(const PackedGates& run, Block& out) {
    const bool has_call_ends = run.num_operations() > run.num_gates();
    PackedGates::Writer gates;
    run.for_each_gate([&](const Gate& gate) {
      excite(gate);
      if (has_call_ends) gates.add(gate);
    });
    if (run.num_gates() > 0) out.emplace_back(has_call_ends ? gates.finish() : run);
  }

  /// Laps are written out, the first always, until one leaves the knowledge as it was. All later laps would
  /// come out like that one.
  void settle_repeat(const Repeat& repeat, bool certain, Block& out) {
    const auto settle_turns = [&](std::uint64_t turns, Block& to) {
      for (; turns > 0; --turns) settle(repeat.body, certain, to);
    };
    const std::uint64_t least = has_only_gates(repeat.body) ? lap_of_gates : lap_of_others;
    const std::uint64_t turns_in_lap =
        1 + (least - 1) / std::max<std::uint64_t>(unrolled_size(repeat.body).operations, 1);
    std::uint64_t left = repeat.turns;
    while (compact_ && left / turns_in_lap > 1) {
      const auto before = knowledge();
      Block lap;
      settle_turns(turns_in_lap, lap);
      Packer().pack(lap);
      lap.shrink_to_fit();
      if (left < repeat.turns && knowledge() == before) {
        if (!lap.empty()) out.emplace_back(Repeat{std::move(lap), left / turns_in_lap});
        left %= turns_in_lap;
      } else {
        std::ranges::move(lap, std::back_inserter(out));
        left -= turns_in_lap;
      }
    }
    settle_turns(left, out);
  }

  void excite(const Gate& gate) {
    if (!is_diagonal_kind(gate.kind)) excited_.set(gate.targets, true);
  }

  void settle_gate(Gate& gate) {
    excite(gate);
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

  bool compact_;
  std::span<const double> parameters_;
  std::vector<std::uint64_t> memory_;
  Marks unknown_;
  Marks excited_;  ///< Qubits that may not be in |0>.
  Touched touched_;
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

  auto knowledge() const { return std::tuple(used_, acted_on_, flipped_, live_, busy_); }

  /// Whether the operation stays where it is, given all that follow it.
  bool keeps(const Operation& operation) {
    const auto* measure = std::get_if<Measure>(&operation);
    if (measure != nullptr && leaves(*measure)) return false;
    if (const auto* reset = std::get_if<Reset>(&operation)) {
      prepared_.has_final_state = false;
      if (!used_[reset->qubit] && !observed_) return false;
    }
    const auto* assignment = std::get_if<Assign>(&operation);
    if (assignment != nullptr && !live_.any(assignment->bits)) return false;

    touched_.take(operation);
    used_.set(touched_.qubits, true);
    acted_on_.set(touched_.qubits, true);
    flipped_.set(touched_.flipped, true);
    if (measure != nullptr || assignment != nullptr) live_.set(touched_.written, false);
    live_.set(touched_.read, true);
    busy_.set(touched_.read, true);
    busy_.set(touched_.written, true);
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
  Touched touched_;
};

/// Whether the state after it may differ from shot to shot.
bool makes_dynamic(const Operation& operation) {
  if (const auto* gate = std::get_if<Gate>(&operation)) return !is_bound(*gate);
  if (const auto* repeat = std::get_if<Repeat>(&operation))
    return std::ranges::any_of(repeat->body, makes_dynamic);
  if (std::holds_alternative<PackedGates>(operation)) return false;
  Touched touched;
  touched.take(operation);
  return !touched.qubits.empty();
}

/// Shares the operations between `gates`, which all branches have in common, and `dynamic`.
void split(Block operations, PreparedCircuit& prepared) {
  Marks waiting(prepared.num_qubits);
  Touched touched;
  auto end = operations.begin();
  for (Operation& operation : operations) {
    touched.take(operation);
    auto* gate = std::get_if<Gate>(&operation);
    if (gate != nullptr && touched.read.empty() && !waiting.any(touched.qubits)) {
      prepared.gates.push_back(std::move(*gate));
      continue;
    }
    // Trials and hand-overs work on the opening gates, so a circuit that starts with a loop gets some too.
    const auto* run = std::get_if<PackedGates>(&operation);
    if (run != nullptr && prepared.gates.size() < lap_of_gates && !waiting.any(touched.qubits)) {
      run->for_each_gate([&](const Gate& each) { prepared.gates.push_back(each); });
      continue;
    }
    waiting.set(touched.qubits, true);
    prepared.has_final_state = prepared.has_final_state && !makes_dynamic(operation);
    if (&*end != &operation) *end = std::move(operation);
    ++end;
  }
  operations.erase(end, operations.end());
  if (operations.size() < operations.capacity() / 2) operations.shrink_to_fit();
  prepared.dynamic = std::move(operations);
}

bool is_long(std::uint64_t size, std::uint32_t num_qubits, bool observed) {
  // In a wide and shallow circuit, light cones and the growth of a trial matter up to the last gate.
  constexpr std::uint64_t shallow_depth = 512;
  constexpr std::uint64_t longest_shallow = 6 * most_loose_operations;
  const std::uint64_t shallow = shallow_depth * num_qubits;
  return size > most_loose_operations && size > (observed ? shallow : std::min(shallow, longest_shallow));
}

}  // namespace

bool is_long(const Circuit& circuit, bool observed) {
  return is_long(unrolled_size(circuit.operations).operations, circuit.num_qubits, observed);
}

PreparedCircuit prepare(const Circuit& circuit, const std::map<std::string, double>& parameters,
                        bool observed, bool from_zero, LongCircuits form) {
  PreparedCircuit prepared;
  prepared.num_qubits = circuit.num_qubits;
  prepared.num_bits = circuit.num_bits;
  prepared.registers = circuit.registers;
  prepared.coin = coin_qubit(circuit);
  prepared.parameters = parameter_values(circuit.parameters, parameters, circuit.parameters_default_to_zero);

  Block operations;
  const UnrolledSize size = unrolled_size(circuit.operations);
  const bool compact =
      form == LongCircuits::Compact && is_long(size.operations, circuit.num_qubits, observed);
  Settler settler(circuit, prepared.parameters, from_zero, compact);
  prepared.gates.reserve(compact ? longest_opening : size.outer);
  const std::span<const Operation> rest = settler.settle_opening(circuit.operations, prepared.gates);
  operations.reserve((compact ? rest.size() : unrolled_size(rest).outer) + circuit.num_qubits);
  settler.settle_rest(rest, operations);
  if (circuit.num_qubits > 0 && (circuit.registers.empty() || count_of<Measure>(rest) == 0)) {
    const std::uint32_t measured = prepared.coin.value_or(circuit.num_qubits);
    prepared.registers = {{"meas", circuit.num_bits, measured}};
    for (Qubit qubit = 0; qubit < measured; ++qubit) {
      operations.emplace_back(Measure{qubit, prepared.num_bits++});
    }
  }

  Deferrer deferrer(prepared, observed);
  filter_backwards(operations, deferrer);
  std::ranges::reverse(prepared.measurements);
  split(std::move(operations), prepared);
  return prepared;
}

}  // namespace psifos
