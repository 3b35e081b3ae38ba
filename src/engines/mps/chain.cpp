// Which wires of a chain have sites, and what the sites hold.
#include "engines/mps/chain.hpp"

#include <algorithm>
#include <utility>

#include "machine/machine.hpp"

namespace psifos::mps {
namespace {

/// A context that names no module means the process's own.
linalg::Algebra algebra_for(const StateContext& context) {
  kernels::Module& host = context.host != nullptr ? *context.host : machine::host_module();
  return {host, context.space != nullptr ? *context.space : host, context.threads};
}

}  // namespace

Tensor slice(const linalg::Algebra& algebra, const Tensor& tensor, bool value) {
  return algebra.gather({.from = tensor.with_rows(left_bond(tensor)).window(0, value ? tensor.columns : 0),
                         .to = {},
                         .rows = left_bond(tensor),
                         .columns = tensor.columns});
}

Chain::Chain(std::uint32_t num_wires, const StateContext& context)
    : algebra_(algebra_for(context)), meter_(context), slots_(num_wires) {}

void Chain::move_to(const StateContext& context) {
  const linalg::Algebra before = std::exchange(algebra_, algebra_for(context));
  meter_.move_to(context);
  if (!before.on_gpu() && !algebra_.on_gpu()) return;
  for (const Wire wire : wires_) {
    Slot& slot = slots_[wire];
    slot.tensor = algebra_.adopt(slot.tensor, before);
    slot.after.matrix = algebra_.adopt(slot.after.matrix, before);
  }
}

double Chain::bytes() const {
  return entries_ * linalg::bytes_per_entry + real(slots_.size()) * bytes_per_wire;
}

void Chain::charge(double operations, double working_entries) {
  meter_.charge(operations, bytes() + working_entries * linalg::bytes_per_entry);
}

void Chain::store(std::size_t site, const Tensor& tensor, std::size_t left) {
  Tensor& kept = slots_[wires_[site]].tensor;
  entries_ += real(tensor.size()) - real(kept.size());
  kept = tensor.with_rows(2 * left);
}

void Chain::set_weighting(std::size_t site, Weighting weighting) {
  Weighting& kept = slots_[wires_[site]].after;
  entries_ += real(weighting.matrix.size()) - real(kept.matrix.size());
  kept = std::move(weighting);
}

void Chain::renumber_from(std::size_t site) {
  for (; site < wires_.size(); ++site) slots_[wires_[site]].site = site;
}

void Chain::link(Wire wire, std::size_t site) {
  const std::size_t bond = site == 0 ? 1 : at(site - 1).columns;
  charge(300 + real(4 * bond * bond + wires_.size()), real(5 * bond * bond));
  Array entries(2 * bond, bond);
  for (std::size_t row = 0; row < entries.rows; ++row) entries(row, row / 2) = loose_state(wire)[row % 2];
  const Tensor tensor = algebra_.upload(entries.entries, entries.rows);

  slack_.follow_insertion(site);
  if (site < isometries_from_) ++isometries_from_;
  wires_.insert(wires_.begin() + static_cast<std::ptrdiff_t>(site), wire);
  renumber_from(site);
  store(site, tensor, bond);
  if (bond > 1) set_weighting(site, slots_[wires_[site - 1]].after);
  focus_ = site;
}

void Chain::unlink(std::size_t site, const QubitState& state) {
  set_weighting(site, {});
  Slot& slot = slots_[wires_[site]];
  entries_ -= real(slot.tensor.size());
  slot = {.loose = state};
  wires_.erase(wires_.begin() + static_cast<std::ptrdiff_t>(site));
  renumber_from(site);
  slack_.follow_removal(site);
  if (site < isometries_from_) --isometries_from_;
  focus_ = wires_.empty() ? 0 : std::min(site, wires_.size() - 1);
}

void Chain::release_if_unentangled(Wire wire) {
  if (is_loose(wire) || slots_[wire].tensor.size() != 2) return;
  Array state = algebra_.download(slots_[wire].tensor);
  const double norm = linalg::normalise(state.entries);
  losses_.count_norm(norm * norm);
  if (norm == 0 && losses_.is_open()) state.entries[0] = 1;  // See `normalise`.
  unlink(site_of(wire), {state.entries[0], state.entries[1]});
}

void Chain::release_unentangled() {
  for (std::size_t site = wires_.size(); site-- > 0;) release_if_unentangled(wires_[site]);
}

std::array<double, 2> Chain::weights(Wire wire) {
  std::array sums{std::norm(loose_state(wire)[0]), std::norm(loose_state(wire)[1])};
  if (!is_loose(wire)) {
    focus_ = site_of(wire);
    settle();
    expose(focus_);
    const std::vector<double> rows = algebra_.row_weights(weighted(focus_, at(focus_)));
    sums = {};
    for (std::size_t row = 0; row < rows.size(); ++row) sums[row % 2] += rows[row];
  }
  return {sums[0] / (sums[0] + sums[1]), sums[1] / (sums[0] + sums[1])};
}

void Chain::project(Wire wire, bool outcome) {
  const auto basis_state = [&](Complex amplitude) {
    const Complex phase = std::polar(1.0, std::arg(amplitude));
    return QubitState{outcome ? 0 : phase, outcome ? phase : 0};
  };
  release_if_unentangled(wire);
  if (is_loose(wire)) return set_loose(wire, basis_state(loose_state(wire)[outcome ? 1 : 0]));

  const std::size_t site = site_of(wire);
  settle();
  expose(site);
  Tensor kept = slice(algebra_, at(site), outcome);
  Tensor weighted_kept = weighted(site, kept);
  const std::size_t heir = at(site).columns > 1 ? site + 1 : site - 1;
  const Tensor tensor = at(heir);
  charge(linalg::contraction_cost(real(kept.rows * tensor.size())),
         4 * real(tensor.size()) + real(kept.size()));
  normalise_window(kept, weighted_kept);
  forget_weightings(std::min(site, heir));
  if (heir > site) {
    store(heir, algebra_.product(kept, tensor.with_rows(kept.columns)), kept.rows);
  } else {
    store(heir, algebra_.product(tensor, kept), left_bond(tensor));
  }
  isometries_from_ = heir + 1;
  unlink(site, basis_state(1));
}

}  // namespace psifos::mps
