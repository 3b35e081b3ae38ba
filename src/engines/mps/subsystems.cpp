#include "engines/mps/subsystems.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/sectors.hpp"

namespace psifos::mps {
namespace {

using linalg::Adjoint;

/// The contraction of bra and ket over some sites, for each pair of values of the qubits that are left open.
/// The later a qubit was met, the lower its two bits in the index: the ket's, and above it the bra's.
using OpenEnvironments = std::vector<Tensor>;

/// Passes one site. `through(environment, bra, ket)` takes an environment past the matrices of two values.
template <class Through>
OpenEnvironments pass_site(Chain& chain, const OpenEnvironments& before, const Tensor& tensor, bool open,
                           const Through& through) {
  const double bond = real(std::max(left_bond(tensor), tensor.columns));
  const double count = real(before.size()) * (open ? 4 : 2);
  chain.meter().charge(count * 2 * linalg::contraction_cost(bond * bond * bond),
                       chain.bytes() + 2 * count * (bond * bond + 8) * linalg::bytes_per_entry);
  const linalg::Algebra& algebra = chain.algebra();
  const std::array slices{open ? slice(algebra, tensor, false) : tensor,
                          open ? slice(algebra, tensor, true) : tensor};
  OpenEnvironments after(before.size() * (open ? 4 : 1));
  algebra.for_each(after.size(), [&](std::size_t i) {
    after[i] =
        open ? through(before[i / 4], slices[i / 2 % 2], slices[i % 2]) : through(before[i], tensor, tensor);
  });
  return after;
}

/// A row for each environment.
Tensor flattened(const linalg::Algebra& algebra, const OpenEnvironments& environments, bool transposed) {
  const std::size_t bond = environments.front().rows;
  const Tensor rows = algebra.uninitialised(environments.size() * bond, bond);
  for (std::size_t i = 0; i < environments.size(); ++i) {
    algebra.copy({.from = transposed ? environments[i].transposed_window() : environments[i].window(),
                  .to = rows.window(i * bond),
                  .rows = bond,
                  .columns = bond});
  }
  return rows.with_rows(environments.size());
}

std::vector<std::size_t> sorted_sites(const Chain& chain, std::span<const Wire> wires) {
  std::vector<std::size_t> sites;
  for (const Wire wire : wires) {
    if (!chain.is_loose(wire)) sites.push_back(chain.site_of(wire));
  }
  std::ranges::sort(sites);
  return sites;
}

/// The exchanges that take some sites to the left end, and to the right.
std::array<std::size_t, 2> journeys(const Chain& chain, std::span<const std::size_t> sites) {
  std::size_t leftwards = 0;
  for (std::size_t i = 0; i < sites.size(); ++i) leftwards += sites[i] - i;
  return {leftwards, sites.size() * (chain.wires().size() - sites.size()) - leftwards};
}

}  // namespace

// Half of the qubits are opened from each side, so that the environments are the root of the entries in
// number.
Matrix reduced_density_matrix(Chain chain, std::span<const Wire> wires) {
  if (wires.empty()) return {1, {1}};
  const linalg::Algebra& algebra = chain.algebra();
  const std::vector<std::size_t> linked = sorted_sites(chain, wires);
  for (const Wire wire : wires) {
    if (chain.is_loose(wire)) chain.link(wire, linked.empty() ? 0 : linked.front());
  }
  const std::vector<std::size_t> sites = sorted_sites(chain, wires);
  const std::size_t on_left = sites.size() / 2;
  const auto is_open = [&](std::size_t site) { return std::ranges::binary_search(sites, site); };
  const auto identity = [&](std::size_t size) {
    return algebra.upload(linalg::identity(size).entries, size);
  };
  chain.expose(sites.back());

  const Tensor weighting = chain.weighted(sites.front(), identity(left_bond(chain.at(sites.front()))));
  OpenEnvironments left{algebra.product(weighting, weighting, Adjoint::Left)};
  for (std::size_t site = sites.front(); site < sites[on_left]; ++site) {
    left = pass_site(chain, left, chain.at(site), is_open(site),
                     [&](const Tensor& before, const Tensor& bra, const Tensor& ket) {
                       return algebra.product(
                           bra, algebra.product(before, ket.with_rows(before.columns)).with_rows(bra.rows),
                           Adjoint::Left);
                     });
  }
  OpenEnvironments right{identity(chain.at(sites.back()).columns)};
  for (std::size_t site = sites.back() + 1; site-- > sites[on_left];) {
    const std::size_t bond = left_bond(chain.at(site));
    right = pass_site(chain, right, chain.at(site), is_open(site),
                      [&](const Tensor& after, const Tensor& bra, const Tensor& ket) {
                        return algebra.product(algebra.product(ket, after).with_rows(bond),
                                               bra.with_rows(bond), Adjoint::Right);
                      });
  }

  const double entries = real(left.size()) * real(right.size());
  chain.meter().charge(linalg::contraction_cost(entries * real(left.front().size())),
                       chain.bytes() + (3 * entries + 5 * real(right.size() * right.front().size())) *
                                           linalg::bytes_per_entry);
  const Tensor rights = flattened(algebra, right, true);
  const Array joined = algebra.download(algebra.product(
      flattened(algebra, left, false),
      algebra.gather(
          {.from = rights.transposed_window(), .to = {}, .rows = rights.columns, .columns = rights.rows})));

  std::vector<std::size_t> bit_of(chain.wires().size());
  for (std::size_t bit = 0; bit < wires.size(); ++bit) bit_of[chain.site_of(wires[bit])] = bit;
  Matrix matrix(std::size_t{1} << wires.size());
  for (std::size_t entry = 0; entry < joined.size(); ++entry) {
    std::size_t ket = 0;
    std::size_t bra = 0;
    for (std::size_t i = 0; i < sites.size(); ++i) {
      const std::size_t values = i < on_left ? entry / joined.columns >> 2 * (on_left - 1 - i)
                                             : entry % joined.columns >> 2 * (i - on_left);
      ket |= (values & 1) << bit_of[sites[i]];
      bra |= (values >> 1 & 1) << bit_of[sites[i]];
    }
    matrix(ket, bra) = joined.entries[entry];
  }
  return matrix;
}

std::size_t exchanges_to_an_end(const Chain& chain, std::span<const Wire> wires) {
  return std::ranges::min(journeys(chain, sorted_sites(chain, wires)));
}

std::vector<double> schmidt_weights(Chain chain, std::span<const Wire> wires) {
  const std::vector<std::size_t> sites = sorted_sites(chain, wires);
  const std::size_t length = chain.wires().size();
  if (sites.empty() || sites.size() == length) return {1};
  chain.stop_truncating();
  const auto [leftwards, rightwards] = journeys(chain, sites);
  for (std::size_t i = 0; i < sites.size(); ++i) {
    if (leftwards <= rightwards) {
      for (std::size_t site = sites[i]; site > i; --site) chain.exchange(site - 1);
    } else {
      for (std::size_t site = sites[sites.size() - 1 - i]; site + 1 + i < length; ++site)
        chain.exchange(site);
    }
  }

  const std::size_t site = (leftwards <= rightwards ? sites.size() : length - sites.size()) - 1;
  chain.expose(site);
  const Tensor across = chain.weighted(site, chain.at(site));
  chain.meter().charge(factoring_cost(real(across.rows), real(across.columns), true),
                       chain.bytes() + split_copies(true) * real(across.size()) * linalg::bytes_per_entry);
  std::vector<double> weights;
  for (const linalg::Sector& sector : linalg::find_sectors(chain.algebra(), across)) {
    const linalg::RowBasis singular =
        linalg::singular_basis(chain.algebra(), linalg::entries_of(chain.algebra(), across, sector));
    for (const double value : singular.singular_values) weights.push_back(value * value);
  }
  return weights;
}

}  // namespace psifos::mps
