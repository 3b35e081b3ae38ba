#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/limits.hpp"
#include "circuit/channels.hpp"
#include "circuit/coin_qubit.hpp"
#include "circuit/expression_node.hpp"
#include "circuit/packer.hpp"
#include "formats/stim/listing.hpp"
#include "formats/stim/stim.hpp"
#include "psifos/errors.hpp"

namespace psifos::stim {
namespace {

/// Engines expand a channel over all the Pauli strings of its width.
constexpr std::uint32_t widest_channel = 3;

Expression load_bit(Bit bit) {
  return make_load({bit}, bool_type);
}

/// Of at least one bit. The tree is balanced, since it is evaluated by recursion.
Expression xor_of(std::span<const Bit> bits) {
  if (bits.size() == 1) return load_bit(bits.front());
  const std::size_t half = bits.size() / 2;
  return make_operation(Operator::BitXor, xor_of(bits.first(half)), xor_of(bits.subspan(half)));
}

/// Whether a noise rule sees the step as the whole gate: its controls and targets are the operands in order.
bool is_whole_gate(const Definition& definition) {
  const GateStep& step = definition.steps.front();
  return definition.steps.size() == 1 && step.targets.back() + 1 == definition.width;
}

/// Classical memory holds the parities if they are wanted, then the record, and then scratch bits.
class CircuitWriter {
 public:
  CircuitWriter(const Program& program, record::RowKind rows, const Limits& limits, const Deadline& deadline)
      : program_(program),
        listing_(*program.listing),
        limits_(limits),
        deadline_(deadline),
        file_(std::make_shared<const std::string>(program.name)),
        wants_parities_(rows == record::RowKind::Parities) {}

  Circuit write() && {
    circuit_.num_qubits = program_.num_qubits;
    circuit_.parameters = program_.parameters;
    circuit_.parameters_default_to_zero = true;
    if (wants_parities_) {
      add_bits(program_.num_detectors);
      first_observable_ = add_bits(program_.num_observables);
    }
    next_record_ = add_bits(program_.num_measurements);
    if (const Bit size = wants_parities_ ? next_record_ : circuit_.num_bits; size > 0)
      circuit_.registers = {{wants_parities_ ? "parities" : "rec", 0, size}};
    write(listing_.statements);
    // A circuit without any Measure would have all its qubits measured, in place of its register.
    if (!circuit_.registers.empty() && !has_measured_) measure({coin(), scratch(tossed_)});
    return std::move(circuit_);
  }

  void operator()(const GateCalls& calls) {
    const Definition& definition = *calls.gate.definition;
    const std::uint32_t name = label(calls.gate.name);
    const bool is_whole = is_whole_gate(definition);
    for (std::span rest(calls.qubits); !rest.empty(); rest = rest.subspan(definition.width)) {
      for (const GateStep& step : definition.steps) {
        Gate gate = instantiate(step, calls.angles, rest);
        if (is_whole) gate.label = name;
        emit(std::move(gate));
      }
      if (!is_whole) emit(CallEnd{name, {rest.begin(), rest.begin() + definition.width}});
    }
  }

  void operator()(const Feedback& feedback) {
    const Expression condition = feedback.by_sweep_bit
                                     ? make_parameter(listing_.parameter_of(feedback.bit), bool_type, place())
                                     : load_bit(next_record_ - feedback.bit);
    emit_if(condition, [&] { emit(pauli_gate(feedback.pauli)); });
  }

  void operator()(const ProductRotations& rotations) {
    for (const Product& product : rotations.products) {
      const double angle = product.negated ? -rotations.angle : rotations.angle;
      count_work(product.string.size());
      emit(PauliRotation{product.string, {angle}, {}});
      if (rotations.keeps_plus_one) emit(Gate{GateKind::GlobalPhase, {}, {}, {{angle / 2}}});
      CallEnd call{label(rotations.name), {}};
      for (const PauliFactor& factor : product.string) call.qubits.push_back(factor.qubit);
      if (!call.qubits.empty()) emit(std::move(call));
    }
  }

  void operator()(const Measurements& measurements) {
    for (const Product& product : measurements.products) {
      const Bit bit = next_record_++;
      if (!product.string.empty()) measure(product.string, bit, measurements.resets);
      if (product.negated) emit(Assign{{bit}, make_operation(Operator::Not, load_bit(bit))});
      if (measurements.misreading == 0) continue;
      toss(measurements.misreading, scratch(tossed_));
      emit(Assign{{bit}, xor_of(std::vector{bit, scratch(tossed_)})});
    }
  }

  void operator()(const Resets& resets) {
    for (const Qubit qubit : resets.qubits) reset({qubit, resets.basis});
  }

  void operator()(const record::PauliNoise& errors) {
    Channel channel = channel_of(errors);
    for (std::span rest(errors.qubits); !rest.empty(); rest = rest.subspan(errors.width)) {
      std::copy_n(rest.begin(), errors.width, channel.qubits.begin());
      emit(channel);
      if (errors.heralded) read_coin(next_record_++);
    }
  }

  void operator()(const ErrorChain& chain) {
    if (!listing_.has_broken_chains) {
      for (const PauliTerm& link : chain.links) count_work(link.string.size() + 1);
      const record::PauliNoise errors = as_one_channel(chain);
      if (errors.width == 0) return;
      if (errors.width <= widest_channel) return (*this)(errors);
    }
    const Bit fired = scratch(chain_has_fired_);
    for (const PauliTerm& link : chain.links) {
      const auto attempt = [&] {
        toss(link.coefficient, fired);
        emit_if(load_bit(fired), [&] {
          for (const PauliFactor& factor : link.string) emit(pauli_gate(factor));
        });
      };
      if (chain.continues || &link != chain.links.data()) {
        emit_if(make_operation(Operator::Not, load_bit(fired)), attempt);
      } else {
        attempt();
      }
    }
  }

  void operator()(const record::Detector& detector) {
    if (wants_parities_) assign_parity(next_detector_++, {}, detector.parity);
  }

  void operator()(const record::ObservablePart& part) {
    if (!wants_parities_) return;
    if (!part.tracked.empty()) {
      throw InputError(
          fmt::format("{}: observable {} includes Paulis, which nothing measures; only the stabilizer engine "
                      "tracks them, "
                      "in a Clifford circuit without a noise file",
                      place().text(), part.index));
    }
    const Bit bit = first_observable_ + part.index;
    assign_parity(bit, {bit}, part.parity);
  }

  void operator()(const RepeatBlock& block) {
    const Statement* const own = statement_;
    const bool unrolls = block.measures || (wants_parities_ && block.has_detectors);
    const std::uint64_t work_before = work_;
    Block body;
    Block* const outer = std::exchange(out_, unrolls ? out_ : &body);
    write(block.body);
    out_ = outer;
    statement_ = own;
    if (!unrolls && body.empty()) return;

    // Every turn counts, and a loop that is too long is refused before it fills the memory.
    const Integer rest = static_cast<Integer>(work_ - work_before) * (block.turns - 1);
    check_work(rest);
    if (unrolls) {
      for (std::uint64_t turn = 1; turn < block.turns; ++turn) write(block.body);
    } else {
      work_ += static_cast<std::uint64_t>(rest);
      out_->emplace_back(Repeat{std::move(body), block.turns});
    }
  }

 private:
  void write(const Statements& statements) {
    for (const Statement& statement : statements) {
      statement_ = &statement;
      const std::uint64_t work_before = work_;
      std::visit(*this, statement.content);
      if (work_ == work_before) count_work(1);
    }
  }

  Place place() const { return {file_, statement_->line, statement_->column}; }

  void check_work(Integer more) const {
    if (work_ + more > std::min<std::uint64_t>(limits_.operations, INT64_MAX))
      throw InputError(fmt::format("{}: {}", place().text(), past_limit(limits_, &Limits::operations)));
  }

  void count_work(std::uint64_t more) {
    check_work(more);
    work_ += more;
    constexpr std::uint64_t steps_between_looks = 256;
    if (++steps_ % steps_between_looks == 0 && deadline_.has_passed())
      deadline_.check(fmt::format("while writing out the instruction at {}", place().text()));
  }

  void emit(Operation operation) {
    count_work(1);
    out_->push_back(std::move(operation));
    if (out_ == &circuit_.operations && packer_.is_due(*out_)) packer_.pack(*out_);
  }

  template <class Body>
  void emit_if(const Expression& condition, const Body& body) {
    If branch{condition, {}, {}};
    Block* const outer = std::exchange(out_, &branch.then_block);
    body();
    out_ = outer;
    if (!branch.then_block.empty()) emit(std::move(branch));
  }

  Bit add_bits(std::uint64_t count) {
    const std::uint64_t total = circuit_.num_bits + count;
    const Place blamed{file_, listing_.most_results.line, listing_.most_results.column};
    const std::string what =
        fmt::format("{}: with its loops written out, the circuit has {} bits or more", blamed.text(), total);
    check_limit(limits_, &Limits::bits, total, what);
    if (total > INT32_MAX) throw InputError(fmt::format("{}, but may have at most {}", what, INT32_MAX));
    return std::exchange(circuit_.num_bits, static_cast<Bit>(total));
  }

  Bit scratch(std::optional<Bit>& bit) {
    if (!bit) bit = add_bits(1);
    return *bit;
  }

  std::uint32_t label(std::string_view name) {
    std::vector<std::string>& labels = circuit_.labels;
    const auto number = static_cast<std::uint32_t>(std::ranges::find(labels, name) - labels.begin());
    if (number == labels.size()) labels.emplace_back(name);
    return number;
  }

  Qubit coin() {
    if (circuit_.num_qubits == program_.num_qubits) {
      ++circuit_.num_qubits;
      label(coin_label);
    }
    return program_.num_qubits;
  }

  void read_coin(Bit bit) {
    measure({coin(), bit});
    emit(Reset{coin()});
  }

  void toss(double chance, Bit bit) {
    Channel flip = noise::pauli_mixture({{chance, {{0, Axis::X}}}}, 1);
    flip.qubits = {coin()};
    if (chance > 0) emit(std::move(flip));
    read_coin(bit);
  }

  /// The errors of a heralded channel also flip the coin, which is its last qubit.
  Channel channel_of(const record::PauliNoise& errors) {
    Channel& channel = channels_[errors.errors];
    if (channel.paulis) return channel;
    std::vector<PauliTerm> terms = *errors.errors;
    if (errors.heralded) {
      for (PauliTerm& term : terms) term.string.push_back({errors.width, Axis::X});
    }
    channel = noise::pauli_mixture(std::move(terms), errors.width + (errors.heralded ? 1 : 0));
    if (errors.heralded) channel.qubits.back() = coin();
    return channel;
  }

  void change_basis(PauliFactor factor, bool back) {
    for (Gate& gate : change_of_basis(factor, back)) emit(std::move(gate));
  }

  void measure(Measure measurement) {
    has_measured_ = true;
    emit(measurement);
  }

  /// Brings the string's value to its last qubit, and puts the state back afterwards.
  void measure(const PauliString& string, Bit bit, bool resets) {
    const Qubit last = string.back().qubit;
    const auto add_parities = [&] {
      for (const PauliFactor& factor : string) {
        if (factor.qubit != last) emit(Gate{GateKind::X, {last}, {{factor.qubit}}});
      }
    };
    for (const PauliFactor& factor : string) change_basis(factor, false);
    add_parities();
    measure({last, bit});
    if (resets) return reset(string.front());
    add_parities();
    for (const PauliFactor& factor : string) change_basis(factor, true);
  }

  void reset(PauliFactor eigenstate) {
    emit(Reset{eigenstate.qubit});
    change_basis(eigenstate, true);
  }

  void assign_parity(Bit destination, std::vector<Bit> bits, const record::Parity& parity) {
    if (parity.lookbacks.empty()) return;
    count_work(parity.lookbacks.size());
    for (const std::uint64_t lookback : parity.lookbacks)
      bits.push_back(next_record_ - static_cast<Bit>(lookback));
    emit(Assign{{destination}, xor_of(bits)});
  }

  const Program& program_;
  const Listing& listing_;
  const Limits& limits_;
  const Deadline& deadline_;
  std::shared_ptr<const std::string> file_;
  bool wants_parities_;

  Circuit circuit_;
  Block* out_ = &circuit_.operations;
  Packer packer_;
  std::map<std::shared_ptr<const std::vector<PauliTerm>>, Channel> channels_;
  const Statement* statement_ = nullptr;
  std::uint64_t work_ = 0;  ///< Operations so far, with every turn of a loop.
  std::uint64_t steps_ = 0;
  Bit next_record_ = 0;
  Bit next_detector_ = 0;
  Bit first_observable_ = 0;
  std::optional<Bit> tossed_;
  std::optional<Bit> chain_has_fired_;
  bool has_measured_ = false;
};

}  // namespace

Circuit to_circuit(const Program& program, record::RowKind rows, const Limits& limits,
                   const Deadline& deadline) {
  return CircuitWriter(program, rows, limits, deadline).write();
}

}  // namespace psifos::stim
