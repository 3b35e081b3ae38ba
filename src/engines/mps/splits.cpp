// How gates act on neighbouring sites. Each makes a window of some sites, which is split again from the
// right.
//
// A split finds the leading row basis of the weighted window. That basis is the last site, and the window
// without its weighting, times the basis's adjoint, is the rest. So no Schmidt value is ever divided by.
#include <algorithm>
#include <cmath>
#include <utility>

#include "engines/mps/bill.hpp"
#include "engines/mps/chain.hpp"

namespace psifos::mps {

using linalg::Adjoint;

double Chain::working_copies() const {
  const StateContext& context = meter_.context();
  return split_copies(context.tolerance > 0 || context.caps.any());
}

Tensor Chain::merged(std::size_t first, std::size_t count) const {
  Tensor window = at(first);
  for (std::size_t site = first + 1; site < first + count; ++site)
    window = algebra_.product(window, at(site).with_rows(window.columns)).with_columns(at(site).columns);
  return window;
}

/// Scales both so that the weighted one has unit norm, unless that is zero, and returns the norm that it had.
double Chain::normalise_window(Tensor& window, Tensor& weighted_window) const {
  const double norm = std::sqrt(algebra_.weight(weighted_window));
  if (norm == 0) return 0;
  const bool same = window.entries == weighted_window.entries;
  window = algebra_.scaled(window, 1 / norm);
  weighted_window = same ? window : algebra_.scaled(weighted_window, 1 / norm);
  return norm;
}

/// Makes the basis of a split the tensor of a site. Returns whether the split truncated.
bool Chain::keep_basis(std::size_t site, linalg::RowBasis kept, const Tensor& split_matrix,
                       const linalg::Cut& cut) {
  losses_.count(kept);
  meter_.refund(price_factoring(real(split_matrix.rows), real(split_matrix.columns), cut), kept.density);
  store(site, kept.basis, kept.basis.rows);
  if (kept.basis.rows == 1) kept.singular_values.clear();
  set_weighting(site - 1, {.diagonal = std::move(kept.singular_values)});
  return kept.dropped_weight > 0;
}

void Chain::apply_unitary(Wire wire, const Array& matrix) {
  const Tensor& tensor = slots_[wire].tensor;
  charge(200 + 4 * real(tensor.size()), real(tensor.size()));
  store(site_of(wire), algebra_.transformed(matrix, tensor), left_bond(tensor));
}

double Chain::apply(std::size_t first, const Array& matrix, bool unitary) {
  const std::size_t count = qubits_of(matrix);
  const std::size_t last = first + count - 1;
  if (!unitary) settle();
  expose(last);
  const Weighting& weighting = weighting_before(first);
  const std::size_t left = left_bond(at(first));
  const double size = real(left * matrix.rows * at(last).columns);
  Bill bill{300 + real(matrix.rows) * size};
  for (std::size_t sites = 1; sites < count; ++sites)
    bill.add_split(real(left << sites), size / real(left << sites), cut());
  charge(bill.total(meter_), (working_copies() + real(count) - 2) * size);

  Tensor window = algebra_.transformed(matrix, merged(first, count));
  Tensor weighted_window = times(weighting, window, left);
  const double norm = unitary ? 1 : normalise_window(window, weighted_window);
  if (!unitary) forget_weightings(last);
  bool truncated = false;
  for (std::size_t site = last; site > first; --site) {
    if (site < last) weighted_window = times(weighting, window, left);
    const Tensor split_matrix = weighted_window.with_columns(2 * window.columns);
    const linalg::Cut rule = cut();
    linalg::RowBasis kept = std::move(linalg::leading_bases(algebra_, {&split_matrix, 1}, rule).front());
    window = algebra_.product(window.with_columns(split_matrix.columns), kept.basis, Adjoint::Right);
    truncated = keep_basis(site, std::move(kept), split_matrix, rule) || truncated;
  }
  store(first, window, left);
  if (!unitary) isometries_from_ = first + 1;
  note_change(first, last, truncated);
  return norm;
}

void Chain::exchange(std::size_t site) {
  static const Array swap(target_matrix({.kind = GateKind::Swap}));
  apply(site, swap, true);
  std::swap(slots_[wires_[site]], slots_[wires_[site + 1]]);
  std::swap(wires_[site], wires_[site + 1]);
}

void Chain::prepare_layer(std::span<const PairGate> gates) {
  expose(std::ranges::min_element(gates, {}, &PairGate::site)->site + 1);
  for (const PairGate& gate : gates) weighting_before(gate.site);
}

std::size_t Chain::apply_wave(std::span<const PairGate> gates, const linalg::Cut& cut) {
  // Where a trial stops must not depend on the threads.
  constexpr double threads_in_a_trial = 16;
  constexpr double work_for_a_thread = 10 * operations_per_tick;
  const double threads = meter_.has_budget() ? threads_in_a_trial : algebra_.threads();
  const bool takes_all = algebra_.on_gpu() && !meter_.has_budget();
  Bill bill;
  double entries = 0;
  std::vector<linalg::Factors> factors;
  for (const PairGate& gate : gates) {
    if (!takes_all && real(factors.size()) >= threads && bill.operations > threads * work_for_a_thread) break;
    const Tensor& left = at(gate.site);
    const Tensor right = at(gate.site + 1).with_rows(left.columns);
    Bill longer = bill;
    longer.add_split(real(left.rows), real(right.columns), cut);
    if (!cut.coarse) longer.operations += gauge_cost(real(left_bond(left)), real(left.columns));
    const double more_entries = entries + working_copies() * real(left.rows * right.columns);
    if (!factors.empty() &&
        !meter_.covers(longer.total(meter_), bytes() + more_entries * linalg::bytes_per_entry))
      break;
    bill = longer;
    entries = more_entries;
    factors.push_back({left, right});
  }
  charge(bill.total(meter_), entries);

  const std::size_t count = factors.size();
  std::vector<Tensor> windows = algebra_.products(factors);
  std::vector<Tensor> split_matrices(count);
  std::vector<const Weighting*> weightings;
  for (std::size_t i = 0; i < count; ++i) weightings.push_back(&weighting_before(gates[i].site));
  algebra_.for_each(count, [&](std::size_t i) {
    const Tensor window = std::move(windows[i]);
    windows[i] =
        algebra_.transformed(gates[i].matrix, window.with_rows(2 * window.rows)).with_rows(window.rows);
    split_matrices[i] = times(*weightings[i], windows[i], window.rows / 2);
  });
  std::vector<linalg::RowBasis> bases = linalg::leading_bases(algebra_, split_matrices, cut);
  for (std::size_t i = 0; i < count; ++i) factors[i] = {std::move(windows[i]), bases[i].basis};
  const std::vector<Tensor> rests = algebra_.products(factors, Adjoint::Right);

  // The next layer needs the weightings that no singular values gave, and here they are found side by side.
  std::vector<Tensor> new_weightings(count);
  algebra_.for_each(count, [&](std::size_t i) {
    if (bases[i].singular_values.empty() && rests[i].columns > 1)
      new_weightings[i] = linalg::fewer_rows(algebra_, times(*weightings[i], rests[i], rests[i].rows / 2));
  });
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t site = gates[i].site;
    const bool truncated = keep_basis(site + 1, std::move(bases[i]), split_matrices[i], cut);
    store(site, rests[i], rests[i].rows / 2);
    if (new_weightings[i].size() > 0) set_weighting(site, {new_weightings[i]});
    note_change(site, site + 1, truncated);
  }
  return count;
}

}  // namespace psifos::mps
