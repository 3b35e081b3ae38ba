#include "plan/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "circuit/matrix_power.hpp"

namespace psifos::plan {
namespace {

/// A gate that would move by less is as exact as a double can make it.
constexpr double machine_rounding = 4e-15;
constexpr std::size_t most_rows_to_round = 8;

/// Every gate's matrix repeats after 4 pi, and a small multiple keeps more digits.
double nearest_quarter_turn(double angle) {
  constexpr double quarter_turn = std::numbers::pi / 2;
  return std::fmod(std::round(angle / quarter_turn), 8) * quarter_turn;
}

/// But for one phase, a Clifford matrix has only zeros and powers of i, times a power of the root of 1/2.
/// Controls make that phase matter too.
std::optional<Matrix> with_clifford_entries(const Matrix& matrix, bool controlled) {
  const Complex largest = std::ranges::max(matrix.entries(), {}, [](Complex z) { return std::norm(z); });
  const double modulus = std::sqrt(std::exp2(std::round(std::log2(std::norm(largest)))));
  const Complex unit =
      std::polar(modulus, controlled ? nearest_quarter_turn(std::arg(largest)) : std::arg(largest));
  Matrix rounded(matrix.size());
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    for (std::size_t column = 0; column < matrix.size(); ++column) {
      const Complex ratio = matrix(row, column) / unit;
      rounded(row, column) = unit * Complex(std::round(ratio.real()), std::round(ratio.imag()));
    }
  }
  return is_unitary(rounded, 1e-14) ? std::optional(rounded) : std::nullopt;
}

std::optional<Gate> rounded_gate(const Gate& gate) {
  if (gate.kind == GateKind::Matrix) {
    if (gate.matrix->size() > most_rows_to_round) return std::nullopt;
    std::optional<Matrix> matrix = with_clifford_entries(*gate.matrix, !gate.controls.empty());
    if (!matrix) return std::nullopt;
    Gate rounded = gate;
    rounded.matrix = std::make_shared<const Matrix>(*std::move(matrix));
    return rounded;
  }
  const bool unknown =
      std::ranges::any_of(gate.angles, [](const Angle& angle) { return angle.expression != nullptr; });
  if (gate.angles.empty() || unknown || (gate.targets.empty() && gate.controls.empty())) return std::nullopt;
  Gate rounded = gate;
  for (Angle& angle : rounded.angles) angle.value = nearest_quarter_turn(angle.value);
  return rounded;
}

/// A bound on the 2-norm of the difference D, from the rows of D D^dagger. It is tight for two rotations.
double distance_between(const Matrix& a, const Matrix& b) {
  double largest = 0;
  for (std::size_t row = 0; row < a.size(); ++row) {
    double sum = 0;
    for (std::size_t other = 0; other < a.size(); ++other) {
      Complex overlap = 0;
      for (std::size_t column = 0; column < a.size(); ++column)
        overlap += (a(row, column) - b(row, column)) * std::conj(a(other, column) - b(other, column));
      sum += std::abs(overlap);
    }
    largest = std::max(largest, sum);
  }
  return std::sqrt(largest);
}

template <class Visit>
void for_each_packed_gate(const PackedGates& run, const Visit& visit) {
  run.for_each_gate(visit);
}

/// `visit` may change the gates.
template <class Visit>
void for_each_packed_gate(PackedGates& run, const Visit& visit) {
  PackedGates::Writer changed;
  Gate copy;
  run.for_each_gate([&](const Gate& gate) {
    visit(copy = gate);
    changed.add(copy);
  });
  run = changed.finish();
}

/// Calls `visit` with the most times that each gate can run. A Loop has no such number, and is left out.
template <class AnyBlock, class Visit>
void for_each_counted_gate(AnyBlock& block, double turns, const Visit& visit) {
  for (auto& operation : block) {
    if (auto* gate = std::get_if<Gate>(&operation)) {
      visit(*gate, turns);
    } else if (auto* run = std::get_if<PackedGates>(&operation)) {
      for_each_packed_gate(*run, [&](auto& packed) { visit(packed, turns); });
    } else if (auto* branch = std::get_if<If>(&operation)) {
      for_each_counted_gate(branch->then_block, turns, visit);
      for_each_counted_gate(branch->else_block, turns, visit);
    } else if (auto* repeat = std::get_if<Repeat>(&operation)) {
      for_each_counted_gate(repeat->body, turns * static_cast<double>(repeat->turns), visit);
    }
  }
}

/// Calls `visit` with each gate that has a rounded form, that form, and what it adds to the error.
template <class AnyPart, class Visit>
void for_each_roundable(AnyPart& part, const Visit& visit) {
  const auto consider = [&](auto& gate, double turns) {
    const std::optional<Gate> rounded = rounded_gate(gate);
    if (!rounded) return;
    const double error = distance_between(target_matrix(gate), target_matrix(*rounded));
    if (error > machine_rounding) visit(gate, *rounded, turns * error);
  };
  for (auto& gate : part.gates) consider(gate, 1);
  for_each_counted_gate(part.dynamic, 1, consider);
}

/// The largest error that a gate may add. Unless all can be rounded, half the tolerance is left for
/// truncation. Unset if no gate is that near.
std::optional<double> error_allowed_each(const Part& part) {
  std::vector<double> errors;
  for_each_roundable(part, [&](const Gate&, const Gate&, double error) { errors.push_back(error); });
  std::ranges::sort(errors);
  std::optional<double> within_half;
  double total = 0;
  for (std::size_t index = 0; index < errors.size(); ++index) {
    total += errors[index];
    const bool last_of_its_size = index + 1 == errors.size() || errors[index + 1] > errors[index];
    if (last_of_its_size && total <= part.tolerance / 2) within_half = errors[index];
  }
  return !errors.empty() && total <= part.tolerance ? errors.back() : within_half;
}

}  // namespace

std::optional<RoundedPart> round_gates(const Part& part) {
  // A derivative is not bounded by the state's error, and a given state need not have norm 1.
  if (part.tolerance == 0 || part.demand.gradient || part.start != Start::Zero) return std::nullopt;
  const std::optional<double> allowed = error_allowed_each(part);
  if (!allowed) return std::nullopt;
  RoundedPart result{part, {}};
  for_each_roundable(result.part, [&](Gate& gate, const Gate& rounded, double error) {
    if (error > *allowed) return;
    gate = rounded;
    ++result.rounding.gates;
    result.rounding.error += error;
  });
  result.part.tolerance = std::max(0.0, part.tolerance - result.rounding.error);
  summarize(result.part);
  return result;
}

Choice choose_with_rounding(std::shared_ptr<const Part>& part, Rounding& rounding, std::uint64_t host_memory,
                            const Exclusions& excluded, Spaces& spaces, double ceiling,
                            double& spare_seconds) {
  std::optional<RoundedPart> rounded = round_gates(*part);
  if (!rounded) return choose(part, host_memory, excluded, spaces, ceiling);

  // The rounded part goes first, since its time bounds the trials of the exact one.
  const auto rounded_part = std::make_shared<const Part>(std::move(rounded->part));
  Choice quick = choose(rounded_part, host_memory, excluded, spaces, ceiling);
  const double acceptable = 2 * quick.sure_seconds + spare_seconds;
  if (quick.stage) drop_trial_states(*quick.stage);
  Choice exact = choose(part, host_memory, excluded, spaces, std::min(ceiling, acceptable));
  if (!quick.stage) return exact;
  if (exact.stage && exact.sure_seconds <= acceptable) {
    if (acceptable < HUGE_VAL) spare_seconds = std::min(spare_seconds, acceptable - exact.seconds);
    return exact;
  }

  part = rounded_part;
  rounding.gates += rounded->rounding.gates;
  rounding.error += rounded->rounding.error;
  return quick;
}

}  // namespace psifos::plan
