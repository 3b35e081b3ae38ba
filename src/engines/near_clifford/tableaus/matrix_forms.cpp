#include "engines/near_clifford/tableaus/matrix_forms.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "circuit/channels.hpp"
#include "circuit/matrix_power.hpp"

namespace psifos::near_clifford::tableaus {
namespace {

/// The Paulis, other than the identity, that have a certain sign on the rows of a matrix.
struct RowSpace {
  std::vector<PauliTerm> checks;
  double weight = 0;
};

/// Unset unless M^dagger M is a multiple of the projector on those signs.
std::optional<RowSpace> row_space_of(const Matrix& matrix) {
  constexpr double rounding = 1e-14;
  const std::vector<Complex> coefficients = noise::pauli_coefficients(noise::effect(matrix));
  const double mean = coefficients[0].real();
  if (!(mean > 0)) return std::nullopt;
  RowSpace space;
  const auto width = static_cast<std::uint32_t>(std::countr_zero(matrix.size()));
  for (std::size_t number = 1; number < coefficients.size(); ++number) {
    const double sign = coefficients[number].real() / mean;
    if (std::abs(sign) <= rounding) continue;
    if (std::abs(sign) < 1 - rounding) return std::nullopt;
    space.checks.push_back({sign, noise::pauli_string(number, width)});
  }
  space.weight = mean * static_cast<double>(space.checks.size() + 1);
  return space;
}

/// The X or Z that anticommutes with a factor, and so leads out of the space of its check.
struct WayOut {
  explicit WayOut(const RowSpace& space) {
    const PauliFactor factor = space.checks.front().string.front();
    (factor.axis == Axis::Z ? x : z) = std::size_t{1} << factor.qubit;
  }

  double sign(std::size_t index) const { return (index & z) != 0 ? -1 : 1; }

  std::size_t x = 0;
  std::size_t z = 0;
};

}  // namespace

std::optional<Projection> as_projection(Matrix matrix, std::span<const Qubit> targets) {
  const std::optional<RowSpace> kept = row_space_of(matrix);
  if (!kept) return std::nullopt;
  // Each turn copies the map to as large a space beside its own, until it acts on all.
  for (std::optional<RowSpace> from = kept; !from->checks.empty();) {
    const std::optional<RowSpace> to = row_space_of(adjoint(matrix));
    if (!to || to->checks.size() != from->checks.size()) return std::nullopt;
    const WayOut before(*from);
    const WayOut after(*to);
    const Matrix own = matrix;
    for (std::size_t row = 0; row < own.size(); ++row) {
      for (std::size_t column = 0; column < own.size(); ++column)
        matrix(row, column) += after.sign(row) * own(row ^ after.x, column ^ before.x) * before.sign(column);
    }
    from = row_space_of(matrix);
    if (!from || from->checks.size() >= to->checks.size()) return std::nullopt;
  }
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    for (std::size_t column = 0; column < matrix.size(); ++column)
      matrix(row, column) /= std::sqrt(kept->weight);
  }
  Projection form{kept->checks,
                  kept->weight,
                  {.kind = GateKind::Matrix,
                   .targets = {targets.begin(), targets.end()},
                   .matrix = std::make_shared<const Matrix>(std::move(matrix))}};
  for (PauliTerm& check : form.checks) {
    for (PauliFactor& factor : check.string) factor.qubit = targets[factor.qubit];
    std::ranges::sort(check.string);
  }
  return form;
}

PauliSum PauliSum::less_identity(const Matrix& matrix, std::span<const Qubit> targets) {
  constexpr double negligible = 1e-15;
  const std::size_t size = matrix.size();
  PauliSum sum;
  sum.targets_ = targets;
  std::vector<Complex> diagonal(size);
  for (std::size_t x = 0; x < size; ++x) {
    for (std::size_t column = 0; column < size; ++column)
      diagonal[column] = matrix(column ^ x, column) - (x == 0 ? 1.0 : 0.0);
    for (std::size_t half = 1; half < size; half *= 2) {
      for (std::size_t high = half; high < size; high = (high + 1) | half) {
        const Complex low = diagonal[high ^ half];
        diagonal[high ^ half] = (low + diagonal[high]) / 2.0;
        diagonal[high] = (low - diagonal[high]) / 2.0;
      }
    }
    for (std::size_t z = 0; z < size; ++z) {
      if (std::norm(diagonal[z]) > negligible * negligible) sum.terms_.push_back({x + z * size, diagonal[z]});
    }
  }
  return sum;
}

std::vector<std::size_t> PauliSum::generators() const {
  std::vector<std::size_t> basis;
  for (const Term& term : terms_) {
    std::size_t rest = term.number;
    for (const std::size_t generator : basis) rest = std::min(rest, rest ^ generator);
    if (rest != 0) basis.push_back(rest);
  }
  return basis;
}

PauliRows PauliSum::rows_of(std::size_t number) const {
  PauliRows pauli;
  for (std::size_t place = 0; place < targets_.size(); ++place) {
    if (((number >> place) & 1) != 0) pauli.rows.push_back(x_row(targets_[place]));
    if (((number >> (targets_.size() + place)) & 1) != 0) pauli.rows.push_back(z_row(targets_[place]));
  }
  return pauli;
}

}  // namespace psifos::near_clifford::tableaus
