#include "engines/dense/batch/drafter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace psifos::dense::batch {
namespace {

using kernels::batches::FactorKind;

/// Rotations about one axis take half the arithmetic of a matrix.
void specialise(Draft& draft) {
  const FactorKind axis = draft.factors.front().kind;
  if (draft.kind != StepKind::Mix || axis == FactorKind::Matrix ||
      std::ranges::any_of(draft.factors, [&](const Factor& factor) { return factor.kind != axis; }))
    return;
  draft.kind = axis == FactorKind::RX ? StepKind::Twist : StepKind::Turn;
  if (axis == FactorKind::RX) draft.qubits[0].sign = 0;
  for (Factor& factor : draft.factors) factor.kind = FactorKind::RZ;
}

}  // namespace

Drafter::Drafter(std::uint32_t num_qubits)
    : drafts_{Frame(std::max<int>(static_cast<int>(num_qubits), kernels::batches::fewest_bits)),
              std::max<int>(static_cast<int>(num_qubits), kernels::batches::fewest_bits)},
      wires_(num_qubits) {}

void Drafter::cx(Qubit control, Qubit target) {
  wires_[control].takes_only_diagonal = true;
  close(target);
  drafts_.frame.cx(control, target);
}

void Drafter::swap(Qubit first, Qubit second) {
  std::swap(wires_[first], wires_[second]);
  drafts_.frame.swap(first, second);
}

void Drafter::rotate(const PauliString& string, AffineAngle angle) {
  if (string.empty() || (angle.scale == 0 && angle.offset == 0)) return;
  const SignedString translated = frame().translate(string);
  const double sign = translated.negative ? -1 : 1;
  Factor factor{
      .scale = sign * angle.scale, .offset = sign * angle.offset, .column = angle.column, .place = place_};
  if (factor.scale == 0) {
    factor.cosine = std::cos(factor.offset / 2);
    factor.sine = std::sin(factor.offset / 2);
  }
  if (string.size() == 1) {
    constexpr FactorKind by_axis[] = {FactorKind::RX, FactorKind::RY, FactorKind::RZ};
    factor.kind = by_axis[static_cast<int>(string[0].axis)];
    return fuse(string[0].qubit, factor);
  }
  for (const PauliFactor& each : string) {
    if (each.axis != Axis::Z) close(each.qubit);
    wires_[each.qubit].takes_only_diagonal = true;
  }
  const StepKind flipping = translated.imaginary ? StepKind::Turn : StepKind::Twist;
  drafts_.steps.push_back(
      {translated.masks.flip == 0 ? StepKind::Phase : flipping, {translated.masks}, {factor}});
}

std::uint32_t Drafter::store(const Matrix& matrix) {
  const auto number = static_cast<std::uint32_t>(drafts_.matrices.size() / 2);
  for (const Complex entry : matrix.entries())
    drafts_.matrices.insert(drafts_.matrices.end(), {entry.real(), entry.imag()});
  return number;
}

void Drafter::multiply(std::span<const Qubit> qubits, std::uint32_t matrix) {
  Factor factor{.matrix = matrix, .place = place_, .kind = FactorKind::Matrix};
  for (std::size_t i = 0; i < qubits.size(); ++i) {
    const Masks& own = frame().of(qubits[i]);
    if (is_odd(frame().paulis().flip & own.sign)) factor.by_x |= 1U << i;
    if (is_odd(frame().paulis().sign & own.flip)) factor.by_z |= 1U << i;
  }
  if (qubits.size() == 1) return fuse(qubits[0], factor);
  for (const Qubit qubit : qubits) close(qubit);
  drafts_.steps.push_back({StepKind::Pair, {frame().of(qubits[0]), frame().of(qubits[1])}, {factor}});
}

void Drafter::fuse(Qubit qubit, const Factor& factor) {
  Wire& wire = wires_[qubit];
  const bool is_diagonal = factor.kind == FactorKind::RZ;
  if (wire.step && (is_diagonal || !wire.takes_only_diagonal))
    return drafts_.steps[*wire.step].factors.push_back(factor);
  wire.waiting.push_back(factor);
  if (is_diagonal) return;
  drafts_.steps.push_back({StepKind::Mix, {frame().of(qubit)}, std::move(wire.waiting)});
  wire = {.step = drafts_.steps.size() - 1};
}

void Drafter::close(Qubit qubit) {
  Wire& wire = wires_[qubit];
  if (!wire.waiting.empty())
    drafts_.steps.push_back({StepKind::Phase, {{0, frame().of(qubit).sign}}, std::move(wire.waiting)});
  wire = {};
}

void Drafter::end_section() {
  for (Qubit qubit = 0; qubit < wires_.size(); ++qubit) close(qubit);
  drafts_.section_ends.push_back(drafts_.steps.size());
}

Drafts Drafter::finish() && {
  end_section();
  for (Draft& draft : drafts_.steps) specialise(draft);
  return std::move(drafts_);
}

}  // namespace psifos::dense::batch
