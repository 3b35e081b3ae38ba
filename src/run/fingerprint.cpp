#include "run/fingerprint.hpp"

#include <Random123/philox.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <unordered_map>

#include "circuit/expression_node.hpp"
#include "circuit/noise.hpp"
#include "circuit/observable_set.hpp"
#include "circuit/unrolling.hpp"
#include "execute/region.hpp"
#include "formats/stim/listing.hpp"
#include "formats/stim/stim.hpp"
#include "formats/sweep_table.hpp"
#include "result/small_outputs.hpp"

namespace psifos {
namespace {

/// 128 bits that guard against accidents, not against forgery.
class Digest {
 public:
  /// If `unrolls`, compact operations count as those that they stand for.
  explicit Digest(bool unrolls = true) : unrolls_(unrolls) {}

  template <class... Values>
  void add_all(const Values&... values) {
    (add(values), ...);
  }

  std::string text() {
    const Cipher::key_type key = finish();
    return fmt::format("{:016x}{:016x}", key[0], key[1]);
  }

 private:
  using Cipher = r123::Philox4x64;

  void absorb() {
    const Cipher::ctr_type mixed = Cipher()(block_, key_);
    key_ = {{mixed[0] ^ mixed[2] ^ key_[0], mixed[1] ^ mixed[3] ^ key_[1]}};
    block_ = {};
  }

  Cipher::key_type finish() {
    add(words_);
    absorb();
    return key_;
  }

  template <class Whole>
  requires std::integral<Whole> || std::is_enum_v<Whole>
  void add(Whole value) {
    block_[words_++ % block_.size()] = static_cast<std::uint64_t>(value);
    if (words_ % block_.size() == 0) absorb();
  }

  /// Twelve digits, since nodes' mathematical libraries may differ in the last.
  void add(double value) {
    constexpr int dropped_bits = 14;
    const std::uint64_t half = std::uint64_t{1} << (dropped_bits - 1);
    add((std::bit_cast<std::uint64_t>(value + 0.0) + half) >> dropped_bits);
  }

  /// An entry that should be zero may be any rounding error, so these are rounded to a fixed place.
  void add(const Matrix& matrix) {
    constexpr double scale = 0x1p36;
    add(matrix.size());
    for (const Complex& entry : matrix.entries())
      add_all(std::round(entry.real() * scale), std::round(entry.imag() * scale));
  }

  template <class List>
  requires requires(const List& list) { list.begin(); }
  void add(const List& list) {
    add(list.size());
    for (const auto& each : list) add(each);
  }

  void add(char letter) { add(static_cast<unsigned char>(letter)); }

  template <class Target>
  void add(const std::shared_ptr<const Target>& pointer) {
    add(pointer != nullptr);
    if (pointer) add(*pointer);
  }

  /// Expressions and channels are shared, often by thousands of operations.
  template <class Target>
  void add_shared(const std::shared_ptr<const Target>& pointer) {
    if (!pointer) return add(false);
    auto found = known_->find(pointer.get());
    if (found == known_->end()) {
      Digest own;
      own.known_ = known_;
      own.add(*pointer);
      found = known_->emplace(pointer.get(), Shared{pointer, own.finish()}).first;
    }
    add_all(true, found->second.digest[0], found->second.digest[1]);
  }

  void add(const Expression& expression) { add_shared(expression); }

  void add(const ExpressionNode& node) {
    add_all(node.form, node.op, node.type.kind, node.type.width, node.indices, node.operands);
    if (node.form != ExpressionNode::Constant) return;
    const Value& value = node.value;
    if (!value.type().is_pattern()) return add_all(value.number().real(), value.number().imag());
    for (std::size_t bit = 0; bit < value.type().width; ++bit) add(value.bit(bit));
  }

  void add(const Control& control) { add_all(control.qubit, control.value); }
  void add(const Angle& angle) { add_all(angle.value, angle.expression); }
  void add(const ReadoutError& error) { add_all(error.p01, error.p10); }
  void add(const PauliFactor& factor) { add_all(factor.qubit, factor.axis); }
  void add(const PauliTerm& term) { add_all(term.coefficient, term.string); }
  void add(const Register& reported) { add_all(reported.name, reported.first, reported.size); }

  void add(const Gate& gate) {
    add_all(gate.kind, gate.targets, gate.controls, gate.angles, gate.power, gate.label);
    add_shared(gate.matrix);
  }

  void add(const Channel& channel) {
    add(channel.qubits);
    add_shared(channel.kraus);
    add_shared(channel.paulis);
  }

  void add(const Measure& measure) { add_all(measure.qubit, measure.bit, measure.error); }
  void add(const Reset& reset) { add(reset.qubit); }
  void add(const CallEnd& end) { add_all(end.label, end.qubits); }
  void add(const Assign& assignment) { add_all(assignment.bits, assignment.value); }
  void add(const If& choice) { add_all(choice.condition, choice.then_block, choice.else_block); }
  void add(const Loop& loop) { add(loop.body); }
  void add(const Break& jump) { add(jump.depth); }
  void add(const Repeat& repeat) { add_all(repeat.body, repeat.turns); }
  void add(const PauliRotation& rotation) { add_all(rotation.string, rotation.angle, rotation.controls); }

  void add(const PackedGates& run) {
    add(run.num_gates());
    run.for_each_gate([this](const Gate& gate) { add(gate); });
  }

  void add(const Block& block) {
    if (!unrolls_) return add(std::span(block));
    add(unrolled_size(block).outer);
    for_each_unrolled(block, [this](const Operation& operation) { add(operation); });
  }

  void add(const Operation& operation) {
    add(operation.index());
    std::visit([this](const auto& each) { add(each); }, static_cast<const Operation::variant&>(operation));
  }

  void add(const Circuit& circuit) {
    add_all(circuit.num_qubits, circuit.num_bits, circuit.registers, circuit.parameters, circuit.labels,
            circuit.operations);
  }

  void add(const record::Parity& parity) { add_all(parity.lookbacks, parity.inverted); }
  void add(const stim::Product& product) { add_all(product.string, product.negated); }

  // A Stim program counts as it was read, so that a release may translate its instructions in another way.
  void add(const stim::GateCalls& calls) { add_all('G', calls.gate.name, calls.angles, calls.qubits); }
  void add(const stim::Feedback& each) { add_all('F', each.pauli, each.by_sweep_bit, each.bit); }
  void add(const stim::ProductRotations& each) { add_all('P', each.products, each.angle); }
  void add(const stim::Measurements& each) { add_all('M', each.products, each.misreading, each.resets); }
  void add(const stim::Resets& resets) { add_all('R', resets.basis, resets.qubits); }
  void add(const stim::ErrorChain& chain) { add_all('E', chain.links, chain.continues); }
  void add(const stim::RepeatBlock& block) { add_all('{', block.body, block.turns); }
  void add(const record::Detector& detector) { add_all('D', detector.parity); }
  void add(const record::ObservablePart& part) { add_all('L', part.index, part.parity, part.tracked); }
  void add(const record::PauliNoise& noise) { add_all('N', noise.errors, noise.qubits, noise.heralded); }

  void add(const stim::Statement& statement) {
    std::visit([this](const auto& content) { add(content); }, statement.content);
  }

  void add(const stim::Program& program) { add_all(program.num_qubits, program.listing->statements); }

  void add(const noise::GateRule& rule) {
    add_all(rule.names, rule.qubits, rule.channel, rule.depolarizing.value_or(-1));
  }

  void add(const noise::ReadoutRule& rule) { add_all(rule.qubits, rule.error); }
  void add(const noise::Model& model) { add_all(model.gates, model.readout); }
  void add(const ObservableSet::Term& term) { add_all(term.coefficient, term.string); }

  void add(const ObservableSet& observables) {
    add(observables.strings());
    for (std::size_t index = 0; index < observables.size(); ++index) add(observables.terms(index));
  }

  void add(const SmallDemand& demand) {
    add_all(demand.basis_states.shots(), demand.density_matrices, demand.entropies);
    for (std::size_t row = 0; row < demand.basis_states.shots(); ++row) add(demand.basis_states.row(row));
  }

  /// Numbers that were only read are the same everywhere, so every digit counts.
  void add(const SweepTable& table) {
    add_all(table.names, table.num_rows);
    for (const double value : table.values) add(std::bit_cast<std::uint64_t>(value));
  }

  struct Shared {
    std::shared_ptr<const void> target;  ///< Held, since one made while unrolling would free its address.
    Cipher::key_type digest;
  };
  using Known = std::unordered_map<const void*, Shared>;

  bool unrolls_;
  Cipher::key_type key_ = {};
  Cipher::ctr_type block_ = {};
  std::uint64_t words_ = 0;
  Known own_known_;
  Known* known_ = &own_known_;
};

template <class Value>
std::string digest_of(const Value& value) {
  Digest digest;
  digest.add_all(value);
  return digest.text();
}

template <class Value>
std::string digest_or_none(const std::shared_ptr<const Value>& pointer) {
  return pointer ? digest_of(*pointer) : "none";
}

std::string on_or_off(bool set) {
  return set ? "on" : "off";
}

std::string precision_name(Precision precision) {
  return precision == Precision::Single ? "single" : "double";
}

std::string values_of(const std::map<std::string, double>& parameters) {
  std::string text;
  for (const auto& [name, value] : parameters)
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
  return text.empty() ? "none" : text;
}

/// Only those that are set, so that a job without any has the marks that it always had.
std::vector<Mark> with_caps(std::vector<Mark> marks, const Options& options) {
  const auto add = [&](const char* name, const auto& values) {
    std::string text;
    for (const auto value : values) text += fmt::format("{}{}", text.empty() ? "" : ",", value);
    if (!text.empty()) marks.push_back({name, text});
  };
  add("--max-bond", options.max_bond);
  add("--cutoff", options.cutoff);
  add("--max-terms", options.max_terms);
  return marks;
}

}  // namespace

std::string fingerprint(const Region& region) {
  // A checkpoint counts the calls on a state, and a compact region makes other calls than the unrolled one.
  Digest digest(false);
  digest.add_all(region.num_qubits, region.num_bits, region.gates, region.dynamic, region.measurements,
                 region.demand.shots, region.demand.probabilities, region.demand.observables);
  return digest.text();
}

std::string fingerprint(const Circuit& circuit) {
  return digest_of(circuit);
}

std::string fingerprint(const stim::Program& program) {
  return digest_of(program);
}

std::vector<Mark> fingerprint_of_sampling(std::string circuit, const Options& options,
                                          const std::shared_ptr<const noise::Model>& noise) {
  return with_caps({{"circuit", std::move(circuit)},
                    {"--noise", digest_or_none(noise)},
                    {"--param", values_of(options.parameters)},
                    {"--precision", precision_name(options.precision)}},
                   options);
}

std::vector<Mark> fingerprint(const Circuit& circuit, const Options& options, const Inputs& inputs) {
  std::vector<Mark> marks{{"circuit", digest_of(circuit)},
                          {"--noise", digest_or_none(inputs.noise)},
                          {"--observable", digest_or_none(inputs.observables)},
                          {"--sweep", digest_or_none(inputs.sweep)},
                          {"--param", values_of(options.parameters)},
                          {"--probabilities", on_or_off(options.probabilities)},
                          {"--shots", std::to_string(shots_to_draw(options, inputs))},
                          {"--gradient", on_or_off(options.gradient)},
                          {"--mitigate", on_or_off(options.mitigate)},
                          {"--precision", precision_name(options.precision)},
                          {"--tolerance", fmt::format("{}", options.tolerance)}};
  if (inputs.small_outputs) marks.push_back({"small outputs", digest_of(*inputs.small_outputs)});
  if (inputs.cotangents.size() > 0) marks.push_back({"cotangents", digest_of(inputs.cotangents)});
  return with_caps(std::move(marks), options);
}

}  // namespace psifos
