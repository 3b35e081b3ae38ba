#include "engines/near_clifford/faults/tape.hpp"

#include <algorithm>
#include <numbers>
#include <utility>

namespace psifos::near_clifford::faults {
namespace {

/// Longer circuits are left to the samplers that keep loops as loops.
constexpr double longest_tape = 5e7;

void require_short(double length) {
  if (length <= longest_tape) return;
  throw LimitError(
      fmt::format("a table of faults covers {:.0e} operations and errors, and a shot has at least {:.3g}",
                  longest_tape, length));
}

class Unroller {
 public:
  Unroller(const record::Circuit& circuit, const record::Census& census, record::RowKind rows, Effort& effort)
      : effort_(effort),
        reports_records_(rows == record::RowKind::Measurements),
        ancilla_(circuit.num_qubits),
        variables_(circuit.num_variables, never),
        tape_{.num_qubits = circuit.num_qubits,
              .width = static_cast<std::uint64_t>(census.row_bits(rows)),
              .detectors = reports_records_ ? 0 : static_cast<std::uint64_t>(census.detectors)} {
    add(circuit.instructions, always);
  }

  Tape take() { return std::move(tape_); }

 private:
  void add(const record::Block& block, Signal condition) {
    if (condition == never) return;
    count(1);
    for (const record::Instruction& instruction : block) {
      count(1);
      std::visit([&](const auto& each) { add(each, condition); }, instruction);
    }
  }

  void add(const record::Cliffords& cliffords, Signal condition) {
    if (condition == always) return push(Gates{cliffords.steps});
    for (const CliffordStep& step : cliffords.steps) add_conditional(step, condition);
  }

  void add(const record::Rotation& rotation, Signal condition) {
    rotate(rotation.axis, rotation.angle, condition);
  }

  void add(const record::Measurement& measurement, Signal condition) {
    Signal bit = either(measure(measurement.observable, condition), measurement.inverted ? always : never);
    if (measurement.misreading > 0) bit = either(bit, choose({&measurement.misreading, 1}));
    store(measurement.destination, bit, condition);
  }

  void add(const record::Reset& reset, Signal condition) {
    feed_back(single(reset.qubit, Axis::X), measure(single(reset.qubit, Axis::Z), condition));
  }

  void add(const record::PauliNoise& noise, Signal condition) {
    if (condition != always) return add_conditional(noise, condition);
    const std::size_t heralds = noise.heralded ? noise.qubits.size() / noise.width : 0;
    const Signal first = fresh(heralds);
    push(Errors{&noise, first});
    for (Signal herald = 0; herald < heralds; ++herald) store({}, first + herald, always);
  }

  void add(const record::Mixture& mixture, Signal condition) {
    Signal chosen = choose(mixture.probabilities);
    for (const record::Block& body : mixture.bodies) add(body, both(condition, chosen++));
  }

  void add(const record::Store& stored, Signal condition) {
    const Signal value = signal_of(stored.value);
    store(stored.destination, stored.factor ? both(value, signal_of(*stored.factor)) : value, condition);
  }

  void add(const record::When& when, Signal condition) {
    add(when.body, both(condition, signal_of(when.condition)));
  }

  void add(const record::Repeat& repeat, Signal condition) {
    for (std::uint64_t turn = 0; turn < repeat.turns; ++turn) add(repeat.body, condition);
  }

  void add(const record::Detector& detector, Signal /*condition*/) { report(detector.parity, detectors_++); }

  void add(const record::ObservablePart& part, Signal /*condition*/) {
    report(part.parity, tape_.detectors + part.index);
  }

  /// Writes the gate as quarter turns, but for a global phase.
  void add_conditional(const CliffordStep& step, Signal condition) {
    using enum CliffordStep::Kind;
    constexpr double quarter = std::numbers::pi / 2;
    const auto pair = [&](Axis first, Axis second) {
      return own({{step.first, first}, {step.second, second}});
    };
    if (step.is_pauli()) {
      feed_back(single(step.first, step.kind == X ? Axis::X : Axis::Z), condition);
    } else if (step.kind == H) {
      rotate(single(step.first, Axis::Y), quarter, condition);
      feed_back(single(step.first, Axis::X), condition);
    } else if (step.kind == S) {
      rotate(single(step.first, Axis::Z), quarter, condition);
    } else if (step.kind == Swap) {
      for (const Axis axis : {Axis::X, Axis::Y, Axis::Z}) rotate(pair(axis, axis), quarter, condition);
    } else {
      const Axis target = step.kind == CX ? Axis::X : Axis::Z;
      rotate(single(step.first, Axis::Z), quarter, condition);
      rotate(single(step.second, target), quarter, condition);
      rotate(pair(Axis::Z, target), -quarter, condition);
    }
  }

  /// The errors are drawn in every shot, and the condition lets their X and Z parts through.
  void add_conditional(const record::PauliNoise& noise, Signal condition) {
    std::vector<double>& chances = tape_.own_chances.emplace_back();
    for (const PauliTerm& error : *noise.errors) chances.push_back(error.coefficient);
    for (std::size_t group = 0; group < noise.qubits.size(); group += noise.width) {
      std::vector<Signal> x_parts(noise.width, never);
      std::vector<Signal> z_parts(noise.width, never);
      Signal chosen = choose(chances);
      for (const PauliTerm& error : *noise.errors) {
        for (const PauliFactor& factor : error.string) {
          if (factor.axis != Axis::Z) x_parts[factor.qubit] = either(x_parts[factor.qubit], chosen);
          if (factor.axis != Axis::X) z_parts[factor.qubit] = either(z_parts[factor.qubit], chosen);
        }
        ++chosen;
      }
      for (std::size_t at = 0; at < noise.width; ++at) {
        feed_back(single(noise.qubits[group + at], Axis::X), both(condition, x_parts[at]));
        feed_back(single(noise.qubits[group + at], Axis::Z), both(condition, z_parts[at]));
      }
    }
  }

  /// A conditional rotation is two halves, which cancel unless the condition reverses the second.
  void rotate(PauliView axis, double angle, Signal condition) {
    if (condition == always) return push(Rotate{axis, angle, never});
    push(Rotate{axis, angle / 2, never});
    push(Rotate{axis, -angle / 2, condition});
  }

  /// A conditional measurement copies its outcome to an ancilla, and gives 0 where it does not run.
  Signal measure(PauliView observable, Signal condition) {
    if (observable.empty()) return never;
    if (condition == always) {
      const Signal outcome = fresh(1);
      push(Measure{observable, outcome});
      return outcome;
    }
    tape_.num_qubits = ancilla_ + 1;
    PauliString joint(observable.begin(), observable.end());
    joint.push_back({ancilla_, Axis::X});
    rotate(single(ancilla_, Axis::X), std::numbers::pi / 2, condition);
    rotate(own(std::move(joint)), -std::numbers::pi / 2, condition);
    const Signal outcome = measure(single(ancilla_, Axis::Z), always);
    feed_back(single(ancilla_, Axis::X), outcome);
    return outcome;
  }

  void feed_back(PauliView pauli, Signal condition) {
    if (condition != never) push(Feedback{pauli, condition});
  }

  void store(const record::Destination& destination, Signal value, Signal condition) {
    if (destination) {
      Signal& variable = variables_[*destination];
      variable = condition == always ? value : either(variable, both(condition, either(value, variable)));
      return;
    }
    if (reports_records_) push(Report{value, record_.size()});
    record_.push_back(value);
  }

  void report(const record::Parity& parity, std::uint64_t bit) {
    if (!reports_records_) for_each_term(parity, [&](Signal term) { push(Report{term, bit}); });
  }

  Signal signal_of(const record::Parity& parity) {
    Signal sum = never;
    for_each_term(parity, [&](Signal term) { sum = either(sum, term); });
    return sum;
  }

  template <class Visit>
  void for_each_term(const record::Parity& parity, const Visit& visit) const {
    if (parity.inverted) visit(always);
    for (const std::uint64_t lookback : parity.lookbacks) visit(record_[record_.size() - lookback]);
    for (const record::Variable variable : parity.variables) visit(variables_[variable]);
  }

  Signal either(Signal left, Signal right) {
    if (left == right) return never;
    if (left == never || right == never) return std::max(left, right);
    const Signal result = fresh(1);
    push(Xor{left, right, result});
    return result;
  }

  Signal both(Signal left, Signal right) {
    if (left == never || right == never) return never;
    if (left == always || right == always || left == right) return std::max(left, right);
    const Signal result = fresh(1);
    push(And{left, right, result});
    return result;
  }

  Signal choose(std::span<const double> chances) {
    const Signal first = fresh(chances.size());
    push(Choice{chances, first});
    return first;
  }

  Signal fresh(std::size_t signals) {
    count(signals);
    return std::exchange(tape_.num_signals, static_cast<Signal>(tape_.num_signals + signals));
  }

  PauliView own(PauliString pauli) { return tape_.own_paulis.emplace_back(std::move(pauli)); }

  PauliView single(Qubit qubit, Axis axis) {
    const std::size_t at = 3 * std::size_t{qubit} + static_cast<std::size_t>(axis);
    if (at >= singles_.size()) singles_.resize(at + 1);
    if (singles_[at].empty()) singles_[at] = own({{qubit, axis}});
    return singles_[at];
  }

  void push(const TapeOperation& operation) {
    count(1);
    effort_.hold(4 * sizeof(TapeOperation), "the unrolled circuit");
    tape_.operations.push_back(operation);
  }

  void count(std::size_t work) {
    length_ += static_cast<double>(work);
    require_short(length_);
    effort_.spend(15 * static_cast<double>(work));
  }

  Effort& effort_;
  bool reports_records_;
  Qubit ancilla_;
  std::vector<Signal> variables_;
  Tape tape_;
  std::vector<Signal> record_;
  std::vector<PauliView> singles_;
  std::uint64_t detectors_ = 0;
  double length_ = 0;
};

}  // namespace

Tape unroll(const record::Circuit& circuit, const record::Census& census, record::RowKind rows,
            Effort& effort) {
  require_short(census.clifford_steps + census.rotations + census.measurements + census.resets +
                census.classical_terms + census.noise_outcomes + census.row_bits(rows));
  return Unroller(circuit, census, rows, effort).take();
}

}  // namespace psifos::near_clifford::faults
