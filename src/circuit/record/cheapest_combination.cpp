#include "circuit/record/cheapest_combination.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace psifos::record {
namespace {

/// The dual simplex method. It starts with a slack for each row, and drives out those that are not zero, so a
/// sparse target takes few steps.
class DualSimplex {
 public:
  DualSimplex(std::span<const Column> columns, std::span<const double> target)
      : columns_(columns),
        rows_(target.size()),
        basis_(rows_, slack),
        values_(target.begin(), target.end()),
        inverse_(rows_ * rows_),
        slopes_(columns.size()) {
    for (std::size_t row = 0; row < rows_; ++row) inverse_[row * rows_ + row] = 1;
    // Equal costs would let the method go round in circles.
    for (const Column& column : columns) {
      const double jitter = std::fmod(0.6180339887 * static_cast<double>(reduced_costs_.size()), 1);
      reduced_costs_.push_back(column.cost + 1e-4 * jitter);
    }
  }

  /// False once nothing is wrong, or nothing can be mended.
  bool step() {
    std::size_t worst = 0;
    for (std::size_t row = 1; row < rows_; ++row) {
      if (violation(row) > violation(worst)) worst = row;
    }
    if (violation(worst) <= 2e-14) return false;
    const std::optional<std::size_t> entering = entering_for(worst);
    if (entering) pivot(worst, *entering);
    return entering.has_value();
  }

  std::vector<double> weights() const {
    std::vector<double> weights(columns_.size());
    for (std::size_t row = 0; row < rows_; ++row) {
      if (basis_[row] != slack && values_[row] > 1e-15) weights[basis_[row]] = values_[row];
    }
    return weights;
  }

 private:
  static constexpr std::size_t slack = SIZE_MAX;

  double violation(std::size_t row) const {
    return basis_[row] == slack ? std::abs(values_[row]) : -values_[row];
  }

  double in_basis(std::size_t row, const Column& column) const {
    double sum = 0;
    for (const Column::Entry& entry : column.entries) sum += inverse_[row * rows_ + entry.row] * entry.value;
    return sum;
  }

  std::optional<std::size_t> entering_for(std::size_t row) {
    std::optional<std::size_t> entering;
    double least = HUGE_VAL;
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      slopes_[column] = in_basis(row, columns_[column]);
      const double help = values_[row] > 0 ? slopes_[column] : -slopes_[column];
      if (help < 1e-7 || reduced_costs_[column] >= least * help) continue;
      least = reduced_costs_[column] / help;
      entering = column;
    }
    return entering;
  }

  void pivot(std::size_t leaving, std::size_t entering) {
    const double slope = slopes_[entering];
    const double price = reduced_costs_[entering] / slope;
    for (std::size_t column = 0; column < columns_.size(); ++column)
      reduced_costs_[column] -= price * slopes_[column];
    basis_[leaving] = entering;
    values_[leaving] /= slope;
    for (std::size_t k = 0; k < rows_; ++k) inverse_[leaving * rows_ + k] /= slope;
    for (std::size_t row = 0; row < rows_; ++row) {
      const double factor = row == leaving ? 0 : in_basis(row, columns_[entering]);
      if (factor == 0) continue;
      values_[row] -= factor * values_[leaving];
      for (std::size_t k = 0; k < rows_; ++k)
        inverse_[row * rows_ + k] -= factor * inverse_[leaving * rows_ + k];
    }
  }

  std::span<const Column> columns_;
  std::size_t rows_;
  std::vector<std::size_t> basis_;
  std::vector<double> values_;
  std::vector<double> inverse_;  ///< Of the basis, row-major.
  std::vector<double> reduced_costs_;
  std::vector<double> slopes_;  ///< The leaving row of each column, in the basis.
};

}  // namespace

std::optional<std::vector<double>> cheapest_combination(std::span<const Column> columns,
                                                        std::span<const double> target) {
  DualSimplex simplex(columns, target);
  for (std::size_t steps = 0; steps < 16 * target.size() && simplex.step();) ++steps;
  // Only this comparison decides, so no rounding on the way can pass a wrong answer.
  std::vector<double> weights = simplex.weights();
  std::vector<double> missing(target.begin(), target.end());
  for (std::size_t column = 0; column < columns.size(); ++column) {
    for (const Column::Entry& entry : columns[column].entries)
      missing[entry.row] -= weights[column] * entry.value;
  }
  if (!std::ranges::all_of(missing, [](double value) { return std::abs(value) <= 1e-12; }))
    return std::nullopt;
  return weights;
}

}  // namespace psifos::record
