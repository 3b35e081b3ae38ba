#include "execute/unraveling.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "circuit/channels.hpp"

namespace psifos {
namespace {

/// An exponential draw from 53 bits is below 37.
constexpr double certain_hazard = 40;
/// Keeps amplitudes far from the ends of single precision.
constexpr double largest_drift = 12;

/// Gershgorin's bound on the least eigenvalue.
double floor_of(const Matrix& effect) {
  double least = 1;
  for (std::size_t row = 0; row < effect.size(); ++row) {
    double bound = 2 * effect(row, row).real();
    for (std::size_t column = 0; column < effect.size(); ++column) bound -= std::abs(effect(row, column));
    least = std::min(least, bound);
  }
  return least;
}

std::shared_ptr<const Matrix> scaled(Matrix matrix, double factor) {
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    for (std::size_t column = 0; column < matrix.size(); ++column) matrix(row, column) *= factor;
  }
  return std::make_shared<const Matrix>(std::move(matrix));
}

void apply_string(State& state, std::span<const Qubit> qubits, const PauliString& string) {
  constexpr GateKind kinds[] = {GateKind::X, GateKind::Y, GateKind::Z};
  for (const PauliFactor& factor : string) {
    const Gate gate{kinds[static_cast<int>(factor.axis)], {qubits[factor.qubit]}};
    state.apply({&gate, 1});
  }
}

}  // namespace

Unraveling::Unraveling(const Channel& channel) {
  if (channel.paulis) {
    for (const PauliTerm& term : *channel.paulis) choices_.push_back({term.coefficient, term.string});
  } else {
    add_kraus(*channel.kraus, static_cast<std::uint32_t>(channel.qubits.size()));
  }
  std::ranges::stable_sort(choices_, std::greater(), &Choice::floor);
  double sum = 0;
  for (const Choice& choice : std::span(choices_).subspan(1)) event_floors_.push_back(sum += choice.floor);
  constexpr double rounding = 1e-14;
  if (const double rest = 1 - choices_[0].floor - sum; channel.kraus && rest > rounding) unsettled_ = rest;
  hazard_ = choices_[0].floor > 0 ? std::min(-std::log1p(-std::min(sum + unsettled_, 1.0)), certain_hazard)
                                  : certain_hazard;
}

void Unraveling::add_kraus(std::span<const Matrix> kraus, std::uint32_t width) {
  std::vector<std::vector<Complex>> expansions;
  for (const Matrix& matrix : kraus) {
    const Matrix effect = noise::effect(matrix);
    const double mean = expansions.emplace_back(noise::pauli_coefficients(effect))[0].real();
    if (mean <= 0) {
      expansions.pop_back();
      continue;
    }
    // A floor far below the mean would save few queries, and could shrink the norm by as much.
    const double floor = floor_of(effect) > mean / 100 ? floor_of(effect) : 0;
    choices_.push_back({.floor = floor, .matrix = scaled(matrix, 1 / std::sqrt(mean)), .mean = mean});
    const Matrix& unit = *choices_.back().matrix;
    bool is_identity = true;
    for (std::size_t index = 0; index < unit.entries().size(); ++index)
      is_identity = is_identity &&
                    std::abs(unit.entries()[index] - (index % (unit.size() + 1) == 0 ? 1.0 : 0.0)) < 1e-15;
    if (is_identity) choices_.back().matrix = nullptr;
  }
  for (std::size_t number = 0; number < expansions.front().size(); ++number) {
    if (std::ranges::all_of(expansions, [&](const auto& each) { return each[number] == 0.0; })) continue;
    strings_.push_back(noise::pauli_string(number, width));
    for (std::size_t index = 0; index < choices_.size(); ++index)
      choices_[index].effect.push_back(expansions[index][number].real());
  }
}

std::optional<std::size_t> Unraveling::settled_choice(double uniform) const {
  if (event_floors_.empty()) return 0;
  const double draw = uniform * (event_floors_.back() + unsettled_);
  if (draw >= event_floors_.back()) return std::nullopt;
  return 1 + (std::ranges::upper_bound(event_floors_, draw) - event_floors_.begin());
}

std::vector<PauliString> Unraveling::strings_on(std::span<const Qubit> qubits) const {
  std::vector<PauliString> strings = strings_;
  for (PauliString& string : strings) {
    for (PauliFactor& factor : string) factor.qubit = qubits[factor.qubit];
    std::ranges::sort(string);
  }
  return strings;
}

std::pair<std::size_t, double> Unraveling::queried_choice(double uniform,
                                                          std::span<const double> values) const {
  // It picks among the probabilities above the floors.
  const double floors = event_floors_.back();
  double excess = std::max(uniform * (floors + unsettled_) - floors, 0.0);
  std::pair<std::size_t, double> picked{0, values[0]};
  for (std::size_t index = 0; index < choices_.size() && excess >= 0; ++index) {
    const Choice& choice = choices_[index];
    const double weight = std::inner_product(values.begin(), values.end(), choice.effect.begin(), 0.0);
    // Should rounding leave some of the excess, it goes to an operator that is really possible.
    constexpr double least_possible = 1e-6;
    excess -= weight / values[0] - choice.floor;
    if (excess < 0 || weight > least_possible * values[0]) picked = {index, weight / choice.mean};
  }
  return picked;
}

void Unraveling::apply(State& state, std::span<const Qubit> qubits, std::optional<double> event,
                       double& drift) const {
  std::size_t index = 0;
  std::optional<double> norm;
  if (event) {
    if (const std::optional<std::size_t> settled = settled_choice(*event)) {
      index = *settled;
    } else {
      std::tie(index, norm) = queried_choice(*event, state.expectations(strings_on(qubits)));
    }
  }
  const Choice& choice = choices_[index];
  if (!choice.matrix) return apply_string(state, qubits, choice.string);

  if (norm) {
    drift = 0;
  } else {
    if (drift > largest_drift) {
      norm = state.expectations(std::span(strings_).first(1))[0];
      drift = 0;
    }
    drift += std::log(choice.mean / choice.floor);
  }
  const Gate gate{.kind = GateKind::Matrix,
                  .targets = {qubits.begin(), qubits.end()},
                  .matrix = norm ? scaled(*choice.matrix, 1 / std::sqrt(*norm)) : choice.matrix};
  state.apply({&gate, 1});
}

}  // namespace psifos
