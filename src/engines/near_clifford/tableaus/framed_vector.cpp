#include "engines/near_clifford/tableaus/framed_vector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "circuit/record/gates.hpp"
#include "engines/near_clifford/tableaus/matrix_forms.hpp"
#include "execute/host_loops.hpp"
#include "execute/memory_cap.hpp"

namespace psifos::near_clifford::tableaus {
namespace {

using kernels::tableau::Weights;
using HostVector = kernels::tableau::Vector<false>;

constexpr std::size_t amplitudes_a_range = 1 << 12;
constexpr std::uint64_t saved_version = 1;
constexpr std::uint64_t saved_version_with_phase = 2;

/// Adds up in an order that does not follow the threads.
template <class Part>
Weights sum_of_ranges(const StateContext& context, std::size_t count, const Part& part) {
  if (count <= amplitudes_a_range) return part(0, count);
  std::vector<Weights> parts(count / amplitudes_a_range);
  for_each_range(
      context, count, amplitudes_a_range, 2 * amplitude_operations,
      [&](std::size_t begin, std::size_t end) { parts[begin / amplitudes_a_range] = part(begin, end); });
  Weights sum;
  for (const Weights& each : parts) sum = {sum.zero + each.zero, sum.one + each.one};
  return sum;
}

double squared_length(std::span<const Amplitude> vector) {
  double sum = 0;
  for (const Amplitude amplitude : vector) sum += amplitude.norm();
  return sum;
}

PauliRows z_on(Qubit qubit) {
  return PauliRows(PauliString{{qubit, Axis::Z}});
}

}  // namespace

void mix(const StateContext& context, std::span<Amplitude> vector, ActivePauli pauli, double kept,
         Amplitude factor) {
  const HostVector view{{vector.data()}};
  for_each_range(context, vector.size() / 2, amplitudes_a_range, 2 * amplitude_operations,
                 [&](std::size_t begin, std::size_t end) { view.mix(pauli, kept, factor, begin, end); });
}

FramedVector::FramedVector(std::uint32_t num_qubits, StateContext context, Kind kind, bool keeps_phase)
    : context_(std::move(context)), kind_(kind), frame_(num_qubits), keeps_phase_(keeps_phase) {
  if (keeps_phase && kind == Kind::Full) phase_.emplace(num_qubits);
}

double FramedVector::bytes() const {
  return (keeps_phase_ ? 2 : 1) * HostFrame::bytes(frame_.num_qubits) +
         static_cast<double>(amplitudes_.capacity() * sizeof(Amplitude));
}

void FramedVector::require_room(double more_bytes) const {
  if (bytes() + more_bytes <= static_cast<double>(context_.memory_limit)) return;
  require_memory(context_, bytes() + more_bytes,
                 fmt::format("working on a state of active dimension {}", frame_.dimension));
}

bool FramedVector::begin_passes(double passes) {
  vector_operations_ += passes * std::ldexp(amplitude_operations, static_cast<int>(frame_.dimension));
  return kind_ == Kind::Full;
}

void FramedVector::apply(const Gate& gate) {
  constexpr double operations_to_look_up = 30;
  constexpr double operations_to_rewrite = 250;
  operations_ += operations_to_look_up;
  if (gate.angles.empty() && !gate.matrix && is_clifford(gate)) {
    scratch_.steps.clear();
    append(scratch_, gate);
    if (phase_) phase_->multiply(std::exchange(scratch_.phase, 1));
    return apply_steps(scratch_.steps);
  }
  operations_ += operations_to_rewrite;

  // A control whose value is certain must not bring the targets into the vector.
  Gate rest = gate;
  rest.controls.clear();
  for (const Control& control : gate.controls) {
    take(z_on(control.qubit));
    if (frame_.flipped_dormant() != no_coordinate || !frame_.active_part().is_scalar()) {
      rest.controls.push_back(control);
    } else if (knows_signs_ && (frame_.active_part().power == 2) != control.value) {
      return;
    }
  }
  // Each control doubles the rotations, but adds only one pass to a sum.
  constexpr std::size_t most_controls_of_rotations = 2;
  if (rest.controls.size() <= most_controls_of_rotations && apply_as_rotations(rest)) return;
  if (keeps_phase_ || !apply_as_projection(rest)) apply_as_sum(rest);
}

void FramedVector::apply_steps(std::span<const CliffordStep> steps) {
  for (const CliffordStep& step : steps) frame_.apply(step);
  operations_ += 2 * static_cast<double>(steps.size()) * HostFrame::row_operations(frame_.num_qubits);
  if (!keeps_phase_) return;
  if (phase_) phase_->apply(steps);
  // A Hadamard gate looks at every row.
  const auto hadamards = std::ranges::count(steps, CliffordStep::Kind::H, &CliffordStep::kind);
  operations_ += static_cast<double>(hadamards) * (50 + HostFrame::activate_operations(frame_.num_qubits));
}

bool FramedVector::apply_as_rotations(const Gate& gate) {
  record::Block block;
  if (record::append_gate(block, gate)) return false;
  constexpr double operations_for_phase = 300;
  if (keeps_phase_) operations_ += operations_for_phase * static_cast<double>(1 + block.size());
  if (phase_) phase_->multiply(dropped_phase(gate, block));
  for (const record::Instruction& instruction : block) {
    if (const auto* rotation = std::get_if<record::Rotation>(&instruction)) {
      rotate(rotation->axis, rotation->angle);
    } else {
      apply_steps(std::get<record::Cliffords>(instruction).steps);
    }
  }
  return true;
}

bool FramedVector::apply_as_projection(const Gate& gate) {
  constexpr std::size_t most_targets = 2;
  if (!gate.controls.empty() || gate.targets.size() > most_targets) return false;
  const std::optional<Projection> form = as_projection(target_matrix(gate), gate.targets);
  if (!form) return false;
  squared_norm_ *= form->weight;
  for (const PauliTerm& check : form->checks) squared_norm_ *= project(check.string, check.coefficient < 0);
  if (!apply_as_rotations(form->unitary)) apply_as_sum(form->unitary);
  return true;
}

/// The gate adds (M - 1) P v to the vector v, where P projects on the controls' values.
void FramedVector::apply_as_sum(const Gate& gate) {
  const PauliSum change = PauliSum::less_identity(target_matrix(gate), gate.targets);
  if (change.terms().empty()) return;
  for (const Control& control : gate.controls) expose(z_on(control.qubit));
  for (const std::size_t number : change.generators()) expose(change.rows_of(number));
  if (!begin_passes(static_cast<double>(gate.controls.size() + change.terms().size() + 2))) return;

  require_room(static_cast<double>(amplitudes_.size() * sizeof(Amplitude)));
  std::vector<Amplitude> selected = amplitudes_;
  for (const Control& control : gate.controls) {
    take(z_on(control.qubit));
    mix(context_, selected, frame_.active_part(), 0.5, {control.value ? -0.5 : 0.5, 0});
  }
  for (const PauliSum::Term& term : change.terms()) {
    take(change.rows_of(term.number));
    const ActivePauli pauli = frame_.active_part();
    const Amplitude factor = Amplitude{term.coefficient.real(), term.coefficient.imag()} * pauli.phase();
    for_each_range(context_, selected.size(), amplitudes_a_range, amplitude_operations,
                   [&](std::size_t begin, std::size_t end) {
                     for (std::size_t index = begin; index < end; ++index) {
                       Amplitude& sum = amplitudes_[index ^ pauli.x];
                       sum = sum + factor * selected[index] * pauli.sign_of(index);
                     }
                   });
    context_.tick(0);
  }
  normalise();
}

void FramedVector::normalise() {
  const std::span<Amplitude> vector = amplitudes_;
  const double weight = sum_of_ranges(context_, vector.size(), [&](std::size_t begin, std::size_t end) {
                          return Weights{squared_length(vector.subspan(begin, end - begin))};
                        }).zero;
  squared_norm_ *= weight;
  if (weight == 0) {
    vector[0] = {1, 0};
    return;
  }
  const double scale = 1 / std::sqrt(weight);
  for_each_range(context_, vector.size(), amplitudes_a_range, 1, [&](std::size_t begin, std::size_t end) {
    for (std::size_t index = begin; index < end; ++index) vector[index] = vector[index] * scale;
  });
}

void FramedVector::rotate(const PauliString& axis, double angle) {
  expose(PauliRows(axis));
  const ActivePauli active = frame_.active_part();
  if (active.is_scalar() && phase_)
    phase_->multiply(std::polar(1.0, (active.power == 2 ? angle : -angle) / 2));
  if (!active.is_scalar() && begin_passes(1))
    mix(context_, amplitudes_, active, std::cos(angle / 2), {0, -std::sin(angle / 2)});
}

void FramedVector::take(const PauliRows& pauli) {
  frame_.take(pauli.view());
  operations_ +=
      30 + static_cast<double>(pauli.rows.size() + 1) * HostFrame::row_operations(frame_.num_qubits);
}

void FramedVector::expose(const PauliRows& pauli) {
  take(pauli);
  const std::uint32_t pivot = frame_.flipped_dormant();
  if (pivot == no_coordinate) return;
  peak_dimension_ = std::max(peak_dimension_, frame_.dimension + 1);
  if (frame_.dimension == largest_dimension) {
    if (kind_ == Kind::Dry) return;
    throw LimitError(
        fmt::format("the active dimension passes {}, and no memory holds such a state", largest_dimension));
  }
  if (kind_ == Kind::Full) {
    const std::size_t size = 2 * amplitudes_.size();
    if (size > amplitudes_.capacity()) require_room(static_cast<double>(size * sizeof(Amplitude)));
    amplitudes_.resize(size, {0, 0});
  }
  frame_.activate(pivot);
  operations_ += HostFrame::activate_operations(frame_.num_qubits);
}

Weights FramedVector::weigh() {
  const ActivePauli pauli = frame_.active_part();
  if (pauli.is_scalar()) return pauli.power == 2 ? Weights{0, 1} : Weights{1, 0};
  if (!begin_passes(1)) return {0.5, 0.5};
  const HostVector view{{amplitudes_.data()}};
  const Weights found =
      sum_of_ranges(context_, amplitudes_.size() / 2,
                    [&](std::size_t begin, std::size_t end) { return view.weigh(pauli, begin, end); });
  if (found.one < impossible) return {1, 0};
  if (found.zero < impossible) return {0, 1};
  return {found.zero / (found.zero + found.one), found.one / (found.zero + found.one)};
}

double FramedVector::chance_of_one(const PauliString& string) {
  take(PauliRows(string));
  return frame_.flipped_dormant() != no_coordinate ? 0.5 : weigh().one;
}

double FramedVector::expectation(const PauliString& string) {
  take(PauliRows(string));
  if (frame_.flipped_dormant() != no_coordinate) return 0;
  const Weights weights = weigh();
  return squared_norm_ * (weights.zero - weights.one);
}

double FramedVector::project(const PauliString& string, bool outcome) {
  const PauliRows pauli(string);
  take(pauli);
  if (const std::uint32_t pivot = frame_.flipped_dormant(); pivot != no_coordinate) {
    forget_phase();
    frame_.reflect(pauli.view(), outcome, pivot);
    operations_ += HostFrame::reflect_operations(frame_.num_qubits);
    return 0.5;
  }
  const ActivePauli active = frame_.active_part();
  const Weights weights = weigh();
  const double chance = outcome ? weights.one : weights.zero;
  if (chance == 0 || active.is_scalar()) return chance;
  if (begin_passes(0.5)) {
    constexpr std::size_t pairs_between_ticks = 1 << 22;
    const HostVector view{{amplitudes_.data()}};
    const std::size_t pairs = amplitudes_.size() / 2;
    for (std::size_t begin = 0; begin < pairs; begin += pairs_between_ticks) {
      if (begin > 0) context_.tick(0);
      view.project(active, outcome, 1 / std::sqrt(chance), begin,
                   std::min(begin + pairs_between_ticks, pairs));
    }
    amplitudes_.resize(pairs);
  }
  forget_phase();
  frame_.retire(pauli.view(), outcome);
  operations_ += HostFrame::activate_operations(frame_.num_qubits);
  return chance;
}

void FramedVector::forget_phase() {
  keeps_phase_ = false;
  phase_.reset();
}

std::vector<Complex> FramedVector::chosen_amplitudes(const ShotTable& basis_states) const {
  if (!phase_) throw std::logic_error("this near-Clifford state has not kept its global phase");
  std::vector<Complex> found = phase_->amplitudes(frame_, amplitudes_, basis_states, context_);
  for (Complex& amplitude : found) amplitude *= std::sqrt(squared_norm_);
  return found;
}

void FramedVector::save(checkpoint::Writer& out) const {
  out.number(phase_ ? saved_version_with_phase : saved_version);
  if (phase_) phase_->save(out);
  out.number(frame_.dimension);
  out.real(squared_norm_);
  for (std::uint32_t row = 0; row < frame_.hand(); ++row) {
    out.number(frame_.powers[row] % 4);
    out.raw(std::as_bytes(std::span(&frame_.x(row, 0), 2 * frame_.width())));
  }
  out.array(amplitudes_);
}

void FramedVector::load(checkpoint::Reader& in) {
  const std::uint64_t version = in.number();
  in.require(version == saved_version || version == saved_version_with_phase,
             "its near-Clifford state is of a later version");
  const std::uint32_t qubits = frame_.num_qubits;
  forget_phase();
  keeps_phase_ = version == saved_version_with_phase;
  if (keeps_phase_) phase_.emplace(qubits).load(in);
  peak_dimension_ = frame_.dimension =
      static_cast<std::uint32_t>(in.below(std::min(qubits, largest_dimension) + 1));
  squared_norm_ = in.real();
  in.require(squared_norm_ > 0, "a state's norm is not positive");
  const std::uint64_t unused = qubits % 64 == 0 ? 0 : UINT64_MAX << (qubits % 64);
  const std::size_t last = frame_.width() - 1;
  for (std::uint32_t row = 0; row < frame_.hand(); ++row) {
    frame_.powers[row] = static_cast<std::uint16_t>(in.below(4));
    in.raw(std::as_writable_bytes(std::span(&frame_.x(row, 0), 2 * frame_.width())));
    in.require(((frame_.x(row, last) | frame_.z(row, last)) & unused) == 0,
               "a frame has too many coordinates");
  }
  const std::size_t size = in.count(sizeof(Amplitude));
  in.require(size == std::size_t{1} << frame_.dimension, "a vector has the wrong length");
  require_room(static_cast<double>(size * sizeof(Amplitude)));
  amplitudes_.resize(size);
  in.raw(std::as_writable_bytes(std::span(amplitudes_)));
  in.require(std::abs(squared_length(amplitudes_) - 1) < 1e-3, "a vector is not normalised");
}

}  // namespace psifos::near_clifford::tableaus
