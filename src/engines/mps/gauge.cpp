// How a chain keeps its isometries and weightings. See Chain.
#include <algorithm>
#include <cmath>

#include "engines/mps/chain.hpp"

namespace psifos::mps {

Tensor Chain::times(const Weighting& weighting, const Tensor& tensor, std::size_t bond) const {
  if (!weighting.is_known()) return tensor;
  const Tensor wide = tensor.with_rows(bond);
  return (weighting.diagonal.empty() ? algebra_.product(weighting.matrix, wide)
                                     : algebra_.scaled_rows(wide, weighting.diagonal))
      .with_columns(tensor.columns);
}

const Chain::Weighting& Chain::weighting_before(std::size_t site) {
  static const Weighting none;
  const auto before = [&](std::size_t some) -> const Weighting& {
    return left_bond(at(some)) == 1 ? none : slots_[wires_[some - 1]].after;
  };
  std::size_t next = site;
  while (left_bond(at(next)) > 1 && !before(next).is_known()) --next;
  for (; next < site; ++next) {
    const Tensor& tensor = at(next);
    charge(gauge_cost(real(left_bond(tensor)), real(tensor.columns)) +
               meter_.price_loading(!linalg::is_small(tensor)),
           3 * real(tensor.size()));
    set_weighting(next, {linalg::fewer_rows(algebra_, times(before(next), tensor, left_bond(tensor)))});
  }
  return before(site);
}

Tensor Chain::weighted(std::size_t site, const Tensor& tensor) {
  return times(weighting_before(site), tensor, left_bond(at(site)));
}

/// Of the bonds from that after a site to the end of its segment.
void Chain::forget_weightings(std::size_t first_site) {
  for (std::size_t site = first_site; site < wires_.size(); ++site) {
    if (slots_[wires_[site]].after.is_known()) set_weighting(site, {});
    if (at(site).columns == 1) break;
  }
}

/// The site before takes what is left over.
void Chain::make_isometry(std::size_t site) {
  const std::size_t bond = left_bond(at(site));
  if (bond == 1) return;
  const Tensor wide = at(site).with_rows(bond);
  const Tensor before = at(site - 1);
  charge(gauge_cost(real(bond), real(at(site).columns)) +
             linalg::contraction_cost(real(bond * before.size())) +
             meter_.price_loading(!linalg::is_small(wide)),
         3 * real(wide.size()) + real(before.size()));
  const Tensor basis = linalg::spanning_basis(algebra_, wide);
  store(site - 1, algebra_.product(before, algebra_.product(wide, basis, linalg::Adjoint::Right)),
        left_bond(before));
  store(site, basis, basis.rows);
  set_weighting(site - 1, {});
}

void Chain::expose(std::size_t site) {
  for (; isometries_from_ > site + 1; --isometries_from_) make_isometry(isometries_from_ - 1);
}

/// For a site that is exposed.
void Chain::normalise(std::size_t site) {
  Tensor tensor = at(site);
  Tensor weighted_tensor = weighted(site, tensor);
  double norm = normalise_window(tensor, weighted_tensor);
  losses_.count_norm(norm * norm);
  // Splits in a slack form may keep parts that exclude each other. Any state is then within the bound.
  for (std::size_t row = 0; norm == 0 && row < tensor.rows; row += 2) {
    Array unit(tensor.rows, tensor.columns);
    unit(row, 0) = 1;
    tensor = algebra_.upload(unit.entries, unit.rows);
    weighted_tensor = weighted(site, tensor);
    norm = normalise_window(tensor, weighted_tensor);
  }
  store(site, tensor, left_bond(tensor));
}

/// For the sites that a gate has changed. All but the first have become exact isometries.
void Chain::note_change(std::size_t first, std::size_t last, bool truncated) {
  focus_ = first;
  if (isometries_from_ > first && isometries_from_ <= last + 1) isometries_from_ = first + 1;
  // A segment that parts from a truncated state has the weightings of the whole, which only `settle` mends.
  std::size_t end = losses_.is_open() ? last + 1 : first + 1;
  while (end > first + 1 && left_bond(at(end - 1)) > 1) --end;
  const bool parted = end > first + 1;
  if (truncated || parted || slack_.meets({first, last + 1})) slack_.include({first, end});
}

void Chain::settle() {
  if (!losses_.is_open()) return;
  const std::optional<Budget> budget = meter_.set_budget(std::nullopt);
  if (!slack_.empty()) {
    for (std::size_t site = slack_.first; site < slack_.end; ++site) set_weighting(site, {});
    forget_weightings(slack_.end - 1);
    isometries_from_ = std::max(isometries_from_, slack_.end);
    for (std::size_t site = slack_.end; site-- > slack_.first;) {
      expose(site);
      if (site == slack_.first || left_bond(at(site)) == 1) normalise(site);
    }
  }
  slack_ = {};
  losses_.settle();
  meter_.set_budget(budget);
}

void Chain::settle_if_too_slack() {
  // Settling takes the sites in turn, and a slack form costs hardly any accuracy. So it waits until each site
  // has lost most of its weight, or the norm nears the least that a double holds.
  constexpr double most_sites = 200;
  if (losses_.is_open() && losses_.open_fidelity() < std::exp(-std::min(real(slack_.size() + 1), most_sites)))
    settle();
}

}  // namespace psifos::mps
