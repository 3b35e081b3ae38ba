#include "circuit/record/lower.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "circuit/gate_traits.hpp"
#include "circuit/nesting.hpp"
#include "circuit/record/clifford_mixture.hpp"
#include "circuit/record/gates.hpp"
#include "circuit/record/logic.hpp"
#include "psifos/errors.hpp"

namespace psifos::record {
namespace {

/// A gate is written once for each value of the bits that its angles read.
constexpr std::size_t most_angle_bits = 6;

Parity variable_parity(Variable variable) {
  return {.variables = {variable}};
}

void append_when(Block& block, Parity condition, Block body) {
  if (!body.empty()) block.emplace_back(When{std::move(condition), std::move(body)});
}

/// Bit b of the memory is Variable b, which always holds its value. Scratch variables lie above, as a stack.
class Lowering {
 public:
  explicit Lowering(const Source& source)
      : source_(source),
        known_(source.num_bits),
        first_free_(source.num_bits),
        num_variables_(source.num_bits) {}

  Lowered run(std::span<const Bit> recorded) {
    Block block;
    for (const Gate& gate : source_.gates) add(block, gate);
    add_all(block, source_.dynamic);
    if (refusal_) return {std::nullopt, *std::move(refusal_)};
    add_record(block, recorded);
    return {Circuit{source_.num_qubits, num_variables_, std::move(block)}};
  }

 private:
  /// What was known of a bit before it was written.
  struct Overwritten {
    Bit bit;
    bool varied;
    bool value;
  };

  void refuse(std::optional<std::string> reason) {
    if (!refusal_) refusal_ = std::move(reason);
  }

  /// Unset for a value that varies.
  void learn(Bit bit, std::optional<bool> value) {
    if (open_branches_ > 0) overwritten_.push_back({bit, known_.varies[bit], get_bit(known_.values, bit)});
    known_.varies[bit] = !value;
    set_bit(known_.values, bit, value.value_or(false));
  }

  /// Lowers what only some shots do, and then forgets what that showed. It adds the bits written to
  /// `written`.
  template <class Fill>
  Block branch(std::vector<Bit>& written, const Fill& fill) {
    const std::size_t start = overwritten_.size();
    ++open_branches_;
    Block body;
    fill(body);
    --open_branches_;
    for (; overwritten_.size() > start; overwritten_.pop_back()) {
      const Overwritten& last = overwritten_.back();
      known_.varies[last.bit] = last.varied;
      set_bit(known_.values, last.bit, last.value);
      written.push_back(last.bit);
    }
    return body;
  }

  void use_variables_below(Variable end) {
    first_free_ = end;
    num_variables_ = std::max(num_variables_, end);
  }

  void add_all(Block& block, std::span<const Operation> operations) {
    for (const Operation& operation : operations) {
      if (refusal_) return;
      const Variable first_free = first_free_;
      std::visit([&](const auto& each) { add(block, each); }, operation);
      first_free_ = first_free;
    }
  }

  void add(Block& block, const Gate& gate) {
    if (refusal_) return;
    if (is_bound(gate)) return refuse(append_gate(block, gate));
    std::vector<Bit> bits;
    for (const Angle& angle : gate.angles) {
      for (const Bit bit : known_.varying_in(angle.expression)) {
        if (std::ranges::find(bits, bit) == bits.end()) bits.push_back(bit);
      }
    }
    if (bits.size() > most_angle_bits) {
      return refuse(
          fmt::format("a gate's angle depends on {} classical bits, but at most {} can be told apart",
                      bits.size(), most_angle_bits));
    }
    add_for_each_value(block, gate, bits);
  }

  void add_for_each_value(Block& block, Gate gate, std::span<const Bit> bits) {
    if (bits.empty()) {
      try {
        bind_angles(gate, {source_.parameters, known_.values});
      } catch (const InputError& fault) {
        return refuse(fmt::format("a gate's angle could fault ({})", fault.what()));
      }
      return add(block, gate);
    }
    for (const bool value : {false, true}) {
      set_bit(known_.values, bits.front(), value);
      Block body;
      add_for_each_value(body, gate, bits.subspan(1));
      append_when(block, {.variables = {bits.front()}, .inverted = !value}, std::move(body));
    }
  }

  void add(Block& block, const PackedGates& gates) {
    gates.for_each_gate([&](const Gate& gate) { add(block, gate); });
  }

  void add(Block& block, const PauliRotation& rotation) {
    for (const Gate& gate : lowered(rotation)) add(block, gate);
  }

  /// An error that is not symmetric is one that is, and then a chance of writing the likelier bit regardless.
  void add(Block& block, const Measure& measure) {
    const double bias = std::abs(measure.error.p01 - measure.error.p10);
    const double misreading = bias < 1 ? std::min(measure.error.p01, measure.error.p10) / (1 - bias) : 0;
    block.emplace_back(
        Measurement{{{measure.qubit, Axis::Z}}, false, std::min(misreading, 1.0), measure.bit});
    if (bias > 0) {
      const Store likelier{.value = {.inverted = measure.error.p01 > measure.error.p10},
                           .destination = measure.bit};
      block.emplace_back(Mixture{{bias}, {{likelier}}});
    }
    learn(measure.bit, std::nullopt);
  }

  static void add(Block& block, const psifos::Reset& reset) { block.emplace_back(Reset{reset.qubit}); }

  static void add(Block& /*block*/, const CallEnd& /*end*/) {}

  void add(Block& block, const Channel& channel) {
    if (channel.paulis) return add_pauli_noise(block, channel);
    const auto [entry, is_new] = mixtures_.try_emplace(channel.kraus.get());
    std::optional<Mixture>& mixture = entry->second;
    if (is_new) mixture = as_clifford_mixture(channel);
    if (!mixture) {
      return refuse(channel.qubits.size() > 2
                        ? "a noise channel on over two qubits is not a mixture of Pauli strings"
                        : "a noise channel is not a mixture of Clifford gates and resets");
    }
    if (!mixture->bodies.empty()) block.emplace_back(placed_on(*mixture, channel.qubits));
  }

  void add_pauli_noise(Block& block, const Channel& channel) {
    std::shared_ptr<const std::vector<PauliTerm>>& errors = pauli_errors_[channel.paulis.get()];
    if (!errors) {
      std::vector<PauliTerm> terms = *channel.paulis;
      std::erase_if(terms, [](const PauliTerm& term) { return term.string.empty(); });
      errors = std::make_shared<const std::vector<PauliTerm>>(std::move(terms));
    }
    if (errors->empty()) return;
    const auto width = static_cast<std::uint32_t>(channel.qubits.size());
    auto* last = block.empty() ? nullptr : std::get_if<PauliNoise>(&block.back());
    if (last != nullptr && last->errors == errors && last->width == width) {
      last->qubits.insert(last->qubits.end(), channel.qubits.begin(), channel.qubits.end());
    } else {
      block.emplace_back(PauliNoise{errors, width, channel.qubits});
    }
  }

  void add(Block& block, const Assign& assignment) {
    Logic logic(known_, source_.parameters, first_free_);
    std::optional<std::vector<Parity>> values = logic.bits(assignment.value, assignment.bits.size());
    if (!values) return refuse(logic.refusal());
    use_variables_below(logic.append_products(block, *values));

    // A value that reads a bit which is written before its turn is set aside first.
    std::unordered_map<Variable, std::size_t> turns;
    for (std::size_t turn = 0; turn < assignment.bits.size(); ++turn)
      turns.try_emplace(assignment.bits[turn], turn);
    for (std::size_t turn = 0; turn < values->size(); ++turn) {
      Parity& value = (*values)[turn];
      const auto is_overwritten = [&](Variable variable) {
        const auto found = turns.find(variable);
        return found != turns.end() && found->second < turn;
      };
      if (std::ranges::any_of(value.variables, is_overwritten)) value = set_aside(block, std::move(value));
    }
    for (std::size_t turn = 0; turn < values->size(); ++turn)
      write(block, assignment.bits[turn], (*values)[turn]);
  }

  Parity set_aside(Block& block, Parity value) {
    const Variable variable = first_free_;
    use_variables_below(variable + 1);
    block.emplace_back(Store{.value = std::move(value), .destination = variable});
    return variable_parity(variable);
  }

  void write(Block& block, Bit bit, const Parity& value) {
    const bool unchanged = is_constant(value)
                               ? !known_.varies[bit] && get_bit(known_.values, bit) == value.inverted
                               : !value.inverted && value.variables == std::vector{bit};
    if (unchanged) return;
    block.emplace_back(Store{.value = value, .destination = bit});
    learn(bit, is_constant(value) ? std::optional(value.inverted) : std::nullopt);
  }

  void add(Block& block, const If& choice) {
    Logic logic(known_, source_.parameters, first_free_);
    std::optional<Parity> condition = logic.condition(choice.condition);
    if (!condition) return refuse(logic.refusal());
    if (is_constant(*condition))
      return add_all(block, condition->inverted ? choice.then_block : choice.else_block);
    use_variables_below(logic.append_products(block, {&*condition, 1}));

    const Variable spare = first_free_++;
    std::vector<Bit> written;
    Block then_body = branch(written, [&](Block& body) { add_all(body, choice.then_block); });
    const bool changes_condition = std::ranges::find_first_of(written, condition->variables) != written.end();
    Block else_body = branch(written, [&](Block& body) { add_all(body, choice.else_block); });
    first_free_ = spare;
    if (changes_condition && !else_body.empty()) condition = set_aside(block, *condition);
    append_when(block, *condition, std::move(then_body));
    append_when(block, negated(*condition), std::move(else_body));
    for (const Bit bit : written) learn(bit, std::nullopt);
  }

  void add(Block& block, const psifos::Repeat& repeat) {
    if (repeat.turns == 1) return add_all(block, repeat.body);
    for_each_of<Measure>(repeat.body, [&](const Measure& measure) { learn(measure.bit, std::nullopt); });
    for_each_of<Assign>(repeat.body, [&](const Assign& assignment) {
      for (const Bit bit : assignment.bits) learn(bit, std::nullopt);
    });
    Block body;
    add_all(body, repeat.body);
    if (!body.empty()) block.emplace_back(Repeat{std::move(body), repeat.turns});
  }

  void add(Block& /*block*/, const Loop& loop) {
    refuse(fmt::format("it has a loop whose turns depend on outcomes{}",
                       loop.place.empty() ? "" : ", at " + loop.place));
  }

  void add(Block& /*block*/, const Break& /*leave*/) { refuse("it has a jump that depends on outcomes"); }

  /// Final measurements commute, so most can wait for their place in the record.
  void add_record(Block& block, std::span<const Bit> recorded) {
    std::vector<std::uint32_t> uses(source_.num_bits);
    for (const Bit bit : recorded) ++uses[bit];
    std::vector<const Measure*> waiting(source_.num_bits);
    for (const Measure& measure : source_.measurements) {
      if (uses[measure.bit] == 1 && measure.error.p01 == measure.error.p10) {
        waiting[measure.bit] = &measure;
      } else if (uses[measure.bit] > 0) {
        add(block, measure);
      }
    }
    for (const Bit bit : recorded) {
      if (const Measure* measure = waiting[bit]) {
        block.emplace_back(
            Measurement{.observable = {{measure->qubit, Axis::Z}}, .misreading = measure->error.p01});
      } else {
        block.emplace_back(Store{known_.varies[bit] ? variable_parity(bit)
                                                    : Parity{.inverted = get_bit(known_.values, bit)}});
      }
    }
  }

  const Source& source_;
  KnownBits known_;
  std::vector<Overwritten> overwritten_;  ///< By the branches that are open.
  int open_branches_ = 0;
  Variable first_free_;
  Variable num_variables_;
  std::unordered_map<const void*, std::shared_ptr<const std::vector<PauliTerm>>> pauli_errors_;
  std::unordered_map<const void*, std::optional<Mixture>> mixtures_;
  std::optional<std::string> refusal_;
};

}  // namespace

Lowered lower(const Source& source, std::span<const Bit> recorded) {
  return Lowering(source).run(recorded);
}

Lowered lower(const Source& source) {
  std::vector<Bit> bits(source.num_bits);
  std::iota(bits.begin(), bits.end(), Bit{0});
  return lower(source, bits);
}

}  // namespace psifos::record
