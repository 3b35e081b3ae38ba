// Gates that reach along a chain. Each makes the state a sum of two, whose bonds one sweep then narrows
// again.
#include <algorithm>
#include <array>
#include <utility>

#include "engines/mps/bill.hpp"
#include "engines/mps/chain.hpp"

namespace psifos::mps {
namespace {

using linalg::Adjoint;

Array projector(bool value) {
  Array matrix(2, 2);
  matrix(value ? 1 : 0, value ? 1 : 0) = 1;
  return matrix;
}

/// One site of the sum of two states. Their bonds lie side by side, except where the two share one.
Tensor summed(const linalg::Algebra& algebra, const Tensor& a, const Tensor& b, bool share_left,
              bool share_right) {
  const std::size_t first_row = share_left ? 0 : a.rows;
  const std::size_t first_column = share_right ? 0 : a.columns;
  Tensor sum = algebra.zeros(first_row + b.rows, first_column + b.columns);
  algebra.copy({.from = a.window(), .to = sum.window(), .rows = a.rows, .columns = a.columns});
  algebra.copy(
      {.from = b.window(), .to = sum.window(first_row, first_column), .rows = b.rows, .columns = b.columns});
  return sum;
}

Tensor stacked(const linalg::Algebra& algebra, const Tensor& a, const Tensor& b) {
  return summed(algebra, a, b, false, true);
}

/// Between the two terms' states of one bond: the first's with its own, the first's with the second's, and
/// the second's with its own. The last is left out while it equals the first.
using Overlaps = std::vector<Tensor>;

/// The overlaps after a site, from those before it. `before` is empty at the first, whose tensors are
/// weighted.
Overlaps overlaps_after(const linalg::Algebra& algebra, const Overlaps& before, const Tensor& first,
                        const Tensor& second, bool are_alike) {
  std::vector<linalg::Factors> sides{{first, first}, {first, second}, {second, second}};
  sides.resize(are_alike ? 2 : 3);
  if (!before.empty()) {
    std::vector<linalg::Factors> passed;
    for (std::size_t i = 0; i < sides.size(); ++i)
      passed.push_back({before[i % before.size()], sides[i].right.with_rows(left_bond(sides[i].right))});
    const std::vector<Tensor> kets = algebra.products(passed);
    for (std::size_t i = 0; i < sides.size(); ++i) sides[i].right = kets[i].with_rows(sides[i].left.rows);
  }
  return algebra.products(sides, Adjoint::Left);
}

/// As one Hermitian matrix.
Tensor joined(const linalg::Algebra& algebra, const Overlaps& overlaps) {
  const Tensor& across = overlaps[1];
  Tensor whole = summed(algebra, overlaps[0], overlaps[2 % overlaps.size()], false, false);
  algebra.copy({.from = across.window(),
                .to = whole.window(0, across.rows),
                .rows = across.rows,
                .columns = across.columns});
  algebra.copy({.from = across.transposed_window(),
                .to = whole.window(across.rows, 0),
                .rows = across.columns,
                .columns = across.rows,
                .conjugate = true});
  return whole;
}

}  // namespace

/// Charges for all the work of a sum, which doubles the bonds between these sites, before any of it.
void Chain::charge_sum(std::size_t low, std::size_t high) {
  Bill bill;
  double entries = 0;
  double largest = 0;
  for (std::size_t site = low; site <= high; ++site) {
    const double left = real(at(site).rows);
    const double right = 2 * real(at(site).columns);
    bill.operations += gauge_cost(left, right);
    if (site > low) bill.add_split(left, right, cut());
    entries += 2 * left * right;
    largest = std::max(largest, left * right);
  }
  charge(bill.total(meter_), entries + working_copies() * largest);
}

/// Finds the weightings of the sum from the left, and then splits it from the right. It needs two sites or
/// more.
double Chain::replace_by_sum(std::size_t low, const Terms& terms, bool unitary) {
  const std::size_t count = terms.first.size();
  const std::size_t high = low + count - 1;
  const auto site_of_sum = [&](std::size_t i) {
    return summed(algebra_, terms.first[i], terms.second[i], i == 0, i + 1 == count);
  };
  std::vector<Weighting> weightings{weighting_before(low)};
  for (std::size_t i = 0; i + 1 < count; ++i) {
    const Tensor tensor = site_of_sum(i);
    weightings.push_back({linalg::fewer_rows(algebra_, times(weightings[i], tensor, left_bond(tensor)))});
    meter_.context().tick(0);
  }

  double norm = 1;
  bool truncated = false;
  if (!unitary) forget_weightings(high);
  Tensor window = site_of_sum(count - 1);
  for (std::size_t i = count - 1; i > 0; --i) {
    window = window.with_rows(left_bond(window));
    Tensor split_matrix = times(weightings[i], window, window.rows);
    if (!unitary && i + 1 == count) norm = normalise_window(window, split_matrix);
    const linalg::Cut rule = cut();
    linalg::RowBasis kept = std::move(linalg::leading_bases(algebra_, {&split_matrix, 1}, rule).front());
    window = algebra_.product(site_of_sum(i - 1), algebra_.product(window, kept.basis, Adjoint::Right));
    truncated = keep_basis(low + i, std::move(kept), split_matrix, rule) || truncated;
    meter_.context().tick(0);
  }
  store(low, window, left_bond(window));
  if (!unitary) isometries_from_ = low + 1;
  note_change(low, high, truncated);
  return norm;
}

/// The same for a fan and a coarse cut, which needs only the Gram matrices of the weightings. Those
/// are the overlaps of the terms' states, which take products alone, and none with the zeros between the
/// terms.
void Chain::replace_by_coarse_sum(std::size_t low, std::size_t hub, const Terms& terms) {
  const std::size_t count = terms.first.size();
  std::vector<Overlaps> overlaps{
      overlaps_after(algebra_, {}, weighted(low, terms.first[0]), weighted(low, terms.second[0]), low < hub)};
  for (std::size_t i = 1; i + 1 < count; ++i) {
    overlaps.push_back(
        overlaps_after(algebra_, overlaps.back(), terms.first[i], terms.second[i], low + i < hub));
    meter_.context().tick(0);
  }

  bool truncated = false;
  Tensor window = stacked(algebra_, terms.first.back(), terms.second.back());
  for (std::size_t i = count - 1; i > 0; --i) {
    window = window.with_rows(left_bond(window));
    const Tensor gram =
        algebra_.product(window, algebra_.product(joined(algebra_, overlaps[i - 1]), window), Adjoint::Left);
    linalg::Cut rule = cut();
    rule.max_rank = std::min<std::uint64_t>(rule.max_rank, window.rows);
    linalg::RowBasis kept = linalg::leading_basis_from_gram(algebra_, gram, rule);
    const Tensor rest = algebra_.product(window, kept.basis, Adjoint::Right);
    truncated = keep_basis(low + i, std::move(kept), window, rule) || truncated;
    const Tensor& upper = terms.first[i - 1];
    const Tensor& lower = terms.second[i - 1];
    if (i == 1) {
      window = algebra_.product(summed(algebra_, upper, lower, true, false), rest);
    } else {
      const std::vector<Tensor> parts = algebra_.products(
          std::array<linalg::Factors, 2>{{{upper, rest.some_rows(0, upper.columns)},
                                          {lower, rest.some_rows(upper.columns, lower.columns)}}});
      window = stacked(algebra_, parts[0], parts[1]);
    }
    meter_.context().tick(0);
  }
  store(low, window, left_bond(window));
  note_change(low, low + count - 1, truncated);
}

/// Each split leaves less of a tolerance to the next, and what is left may be too little for a coarse cut.
bool Chain::stays_coarse() const {
  const StateContext without_tolerance{.caps = meter_.context().caps};
  return cut().coarse && losses_.cut(without_tolerance, 0).coarse;
}

void Chain::apply_fan(Wire hub, std::span<const Spoke> spokes) {
  std::size_t low = site_of(hub);
  std::size_t high = low;
  for (const Spoke& spoke : spokes) {
    low = std::min(low, site_of(spoke.wire));
    high = std::max(high, site_of(spoke.wire));
  }
  expose(high);
  weighting_before(low);
  charge_sum(low, high);

  Terms terms;
  for (const bool value : {false, true}) {
    std::vector<Tensor>& term = value ? terms.second : terms.first;
    for (std::size_t site = low; site <= high; ++site) term.push_back(at(site));
    const auto transform = [&](Wire wire, const Array& matrix) {
      Tensor& tensor = term[site_of(wire) - low];
      tensor = algebra_.transformed(matrix, tensor);
    };
    transform(hub, projector(value));
    for (const Spoke& spoke : spokes) transform(spoke.wire, spoke.matrices[value ? 1 : 0]);
  }
  if (stays_coarse()) return replace_by_coarse_sum(low, site_of(hub), terms);
  replace_by_sum(low, terms, true);
}

/// The tensors from `low` to `high` of what a controlled gate adds to the state: the projection on the
/// controls' values, times the matrix less the identity.
std::vector<Tensor> Chain::controlled_change(std::size_t low, std::size_t high, std::size_t first,
                                             const Array& matrix, std::span<const Control> controls) const {
  std::vector<Tensor> change;
  for (std::size_t site = low; site <= high; ++site) change.push_back(at(site));
  for (const Control& control : controls) {
    Tensor& tensor = change[site_of(control.qubit) - low];
    tensor = algebra_.transformed(projector(control.value), tensor);
  }

  Array difference = matrix;
  linalg::add_scaled(difference.entries, -1, linalg::identity(matrix.rows).entries);
  const std::size_t count = qubits_of(matrix);
  Tensor window = algebra_.transformed(difference, merged(first, count));
  for (std::size_t site = first + count - 1; site > first; --site) {
    window = window.with_columns(2 * window.columns);
    const Tensor basis = linalg::least_basis(algebra_, window).basis;
    change[site - low] = basis.with_rows(2 * basis.rows);
    window = algebra_.product(window, basis, Adjoint::Right);
  }
  change[first - low] = window;
  return change;
}

double Chain::apply_controlled(std::size_t first, const Array& matrix, bool unitary,
                               std::span<const Control> controls) {
  std::size_t low = first;
  std::size_t high = first + qubits_of(matrix) - 1;
  for (const Control& control : controls) {
    low = std::min(low, site_of(control.qubit));
    high = std::max(high, site_of(control.qubit));
  }
  if (!unitary) settle();
  expose(high);
  weighting_before(low);
  charge(0, working_copies() *
                real(left_bond(at(first)) * matrix.rows * at(first + qubits_of(matrix) - 1).columns));
  charge_sum(low, high);

  Terms terms{{}, controlled_change(low, high, first, matrix, controls)};
  for (std::size_t site = low; site <= high; ++site) terms.first.push_back(at(site));
  return replace_by_sum(low, terms, unitary);
}

}  // namespace psifos::mps
