#include "engines/near_clifford/faults/effects.hpp"

#include <utility>

#include "engines/stabilizer/tableau.hpp"

namespace psifos::near_clifford::faults {

using stabilizer::Tableau;

Effects::Effects(const Tape& tape, Effort& effort)
    : effort_(effort),
      rows_(2 * std::size_t{tape.num_qubits}),
      signals_(tape.num_signals),
      next_sign_(64 * tape.first_sign_word()) {}

BitsView Effects::of_error(Qubit qubit, Axis axis) const {
  return rows_[axis == Axis::X ? Tableau::z_row(qubit) : Tableau::x_row(qubit)];
}

SparseBits Effects::of_error(PauliView pauli) const {
  SparseBits sum;
  for (const PauliFactor& factor : pauli) {
    if (factor.axis != Axis::Z) xor_into(sum, of_error(factor.qubit, Axis::X));
    if (factor.axis != Axis::X) xor_into(sum, of_error(factor.qubit, Axis::Z));
    effort_.spend(30 + 4 * static_cast<double>(sum.size()));
  }
  return sum;
}

void Effects::step_back(const TapeOperation& operation) {
  std::visit([&](const auto& each) { undo(each); }, operation);
}

void Effects::undo(const Gates& gates) {
  for (auto step = gates.steps.rbegin(); step != gates.steps.rend(); ++step) {
    SparseBits& x1 = rows_[Tableau::x_row(step->first)];
    SparseBits& z1 = rows_[Tableau::z_row(step->first)];
    SparseBits& x2 = rows_[Tableau::x_row(step->second)];
    SparseBits& z2 = rows_[Tableau::z_row(step->second)];
    switch (step->kind) {
      case CliffordStep::Kind::X:
      case CliffordStep::Kind::Z:
        break;
      case CliffordStep::Kind::H:
        x1.swap(z1);
        break;
      case CliffordStep::Kind::S:
        add(z1, x1);
        break;
      case CliffordStep::Kind::CX:
        add(x2, x1);
        add(z1, z2);
        break;
      case CliffordStep::Kind::CZ:
        add(z2, x1);
        add(z1, x2);
        break;
      case CliffordStep::Kind::Swap:
        x1.swap(x2);
        z1.swap(z2);
        break;
    }
  }
}

void Effects::undo(const Rotate& rotate) {
  // If its axis as an error changes nothing, neither does the rotation.
  if (of_error(rotate.axis).empty()) return;
  const ColumnWord sign = single_bit(next_sign_++);
  add_to_errors_against(rotate.axis, {&sign, 1});
  add_to_signal(rotate.reversed, {&sign, 1});
}

void Effects::undo(const Measure& measure) {
  // A Pauli that was just measured is only a phase. Leaving out what it seems to do keeps effects short.
  if (measure.observable.size() == 1) {
    const PauliFactor measured = measure.observable[0];
    SparseBits& x = rows_[Tableau::x_row(measured.qubit)];
    SparseBits& z = rows_[Tableau::z_row(measured.qubit)];
    forget(measured.axis == Axis::X ? z : x);
    if (measured.axis == Axis::Y) add(x, z);
  }
  add_to_errors_against(measure.observable, signals_[measure.outcome]);
  forget(signals_[measure.outcome]);
}

void Effects::undo(const Feedback& feedback) {
  add_to_signal(feedback.condition, of_error(feedback.pauli));
}

void Effects::undo(const Errors& errors) {
  if (!errors.noise->heralded) return;
  for (std::size_t group = 0; group < errors.noise->qubits.size() / errors.noise->width; ++group)
    forget(signals_[errors.first_herald + group]);
}

void Effects::undo(const Choice& choice) {
  for (std::size_t i = 0; i < choice.chances.size(); ++i) forget(signals_[choice.first + i]);
}

void Effects::undo(const Xor& gate) {
  for (const Signal input : {gate.left, gate.right}) add_to_signal(input, signals_[gate.result]);
  forget(signals_[gate.result]);
}

void Effects::undo(const And& gate) {
  if (signals_[gate.result].empty()) return;
  for (const Signal input : {gate.left, gate.right}) {
    const ColumnWord sign = single_bit(next_sign_++);
    add_to_signal(input, {&sign, 1});
  }
  forget(signals_[gate.result]);
}

void Effects::undo(const Report& report) {
  const ColumnWord bit = single_bit(report.bit);
  add_to_signal(report.value, {&bit, 1});
}

void Effects::add(SparseBits& sum, BitsView more) {
  words_held_ -= static_cast<double>(sum.size());
  effort_.spend(20 + 3 * static_cast<double>(sum.size() + more.size()));
  xor_into(sum, more);
  words_held_ += static_cast<double>(sum.size());
  effort_.require_room_for(words_held_ * sizeof(ColumnWord), "following the errors");
}

void Effects::add_to_errors_against(PauliView pauli, BitsView effect) {
  for (const PauliFactor& factor : pauli) {
    if (factor.axis != Axis::Z) add(rows_[Tableau::x_row(factor.qubit)], effect);
    if (factor.axis != Axis::X) add(rows_[Tableau::z_row(factor.qubit)], effect);
  }
}

void Effects::add_to_signal(Signal signal, BitsView effect) {
  if (signal != never) add(signals_[signal], effect);
}

void Effects::forget(SparseBits& effect) {
  words_held_ -= static_cast<double>(effect.size());
  effect = SparseBits();
}

Steering steering_of(const Tape& tape, Effort& effort) {
  Steering steering{{}, {}, 64 * tape.first_sign_word()};
  const auto has_signs = [](const TapeOperation& operation) {
    return std::holds_alternative<Rotate>(operation) || std::holds_alternative<And>(operation);
  };
  if (std::ranges::none_of(tape.operations, has_signs)) return steering;

  steering.signs.assign(tape.operations.size(), Steering::none);
  steering.effects.resize(tape.operations.size());
  Effects effects(tape, effort);
  for (std::size_t at = tape.operations.size(); at-- > 0;) {
    const TapeOperation& operation = tape.operations[at];
    SparseBits& effect = steering.effects[at];
    if (const auto* measure = std::get_if<Measure>(&operation)) {
      effect = copy_of(from_word(effects.of_signal(measure->outcome), tape.first_sign_word()));
    } else if (const auto* gate = std::get_if<And>(&operation)) {
      effect = copy_of(from_word(effects.of_signal(gate->result), tape.first_sign_word()));
      steering.axes_commute &= effects.of_signal(gate->result).empty();
    } else if (const auto* rotate = std::get_if<Rotate>(&operation); rotate && steering.axes_commute) {
      effect = effects.of_error(rotate->axis);
      steering.axes_commute = from_word(effect, tape.first_sign_word()).empty();
    }
    effort.hold(static_cast<double>(effect.size() * sizeof(ColumnWord)), "following the feedback");
    effects.step_back(operation);
    if (effects.next_sign() != steering.row_bits)
      steering.signs[at] = static_cast<std::uint32_t>(std::exchange(steering.row_bits, effects.next_sign()));
  }
  return steering;
}

}  // namespace psifos::near_clifford::faults
