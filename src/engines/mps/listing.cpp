// Lists the outcomes or the amplitudes of a matrix product state, on the host, where they are wanted.
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "engines/mps/readout.hpp"
#include "execute/amplitude_limit.hpp"
#include "execute/host_loops.hpp"
#include "execute/memory_cap.hpp"

namespace psifos::mps {
namespace {

constexpr std::size_t piece_bits = 17;

/// A tensor that the host can read.
struct HostSite {
  std::span<const Complex> entries;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::optional<std::size_t> bit;
  Tensor copy = {};  ///< Owns the entries, if they came from a GPU.

  std::size_t size() const { return entries.size(); }
};

std::vector<HostSite> host_sites(const SiteView& readout) {
  const linalg::Algebra host = readout.algebra.on_host();
  std::vector<HostSite> sites;
  for (const ReadSite& site : readout.sites) {
    if (site.tensor == nullptr) {
      sites.push_back({site.loose, 2, 1, site.bit});
      continue;
    }
    const Tensor tensor = host.adopt(*site.tensor, readout.algebra);
    sites.push_back({{tensor.entries.get(), tensor.size()}, tensor.rows, tensor.columns, site.bit, tensor});
  }
  return sites;
}

/// The rows, each of so many entries, in which a qubit has one value.
Array rows_for(std::span<const Complex> entries, std::size_t columns, bool value) {
  Array result(entries.size() / (2 * columns), columns);
  for (std::size_t row = 0; row < result.rows; ++row)
    std::ranges::copy(entries.subspan((2 * row + (value ? 1 : 0)) * columns, columns),
                      result.row(row).begin());
  return result;
}

enum class Side : std::uint8_t { Left, Right };

Array unit_boundary() {
  return linalg::identity(1);
}

/// Where to part the chain, so that the amplitudes of a piece are the product of its two halves.
struct Halves {
  std::size_t middle = 0;
  double multiplications = HUGE_VAL;
  double entries = 0;  ///< In the largest partial product.
};

Halves cheapest_halves(std::span<const HostSite> sites, std::size_t free_bits) {
  const double piece = std::exp2(free_bits);
  Halves best;
  for (std::size_t middle = 0; middle <= sites.size(); ++middle) {
    Halves halves{middle, piece * static_cast<double>(middle == 0 ? 1 : sites[middle - 1].columns)};
    double outcomes_before = 1;
    for (std::size_t i = 0; i < sites.size(); ++i) {
      const HostSite& tensor = sites[i];
      const double outcomes_through = outcomes_before * (sites[i].bit < free_bits ? 2 : 1);
      const double outcomes = i < middle ? outcomes_through : piece / outcomes_before;
      const auto bond = static_cast<double>(i < middle ? tensor.columns : tensor.rows / 2);
      halves.multiplications += outcomes * static_cast<double>(tensor.size()) / 2;
      halves.entries = std::max({halves.entries, outcomes * bond, static_cast<double>(tensor.size())});
      outcomes_before = outcomes_through;
    }
    if (halves.multiplications < best.multiplications) best = halves;
  }
  return best;
}

/// The place in a piece of each joint value of the free qubits among `sites`, the first varying slowest.
std::vector<std::uint32_t> offsets(std::span<const HostSite> sites, std::size_t free_bits) {
  std::vector<std::uint32_t> result{0};
  for (const HostSite& site : sites) {
    const std::size_t bit = site.bit.value_or(free_bits);
    if (bit >= free_bits) continue;
    std::vector<std::uint32_t> longer;
    for (const std::uint32_t offset : result) longer.insert(longer.end(), {offset, offset | 1U << bit});
    result = std::move(longer);
  }
  return result;
}

/// The product of some sites in the piece that starts at amplitude `first`, built from the chain's `end`.
Array half_product(std::span<const HostSite> sites, Side end, std::size_t free_bits, std::uint64_t first) {
  Array product = unit_boundary();
  for (std::size_t i = 0; i < sites.size(); ++i) {
    const HostSite& site = sites[end == Side::Left ? i : sites.size() - 1 - i];
    const std::size_t bit = site.bit.value_or(0);
    const Array fixed =
        bit < free_bits ? Array() : rows_for(site.entries, site.columns, ((first >> bit) & 1) != 0);
    const std::span<const Complex> entries = bit < free_bits ? site.entries : fixed.entries;
    product = end == Side::Left ? linalg::contract(product.entries, entries, site.rows / 2)
                                : linalg::contract(entries, product.entries, site.columns);
  }
  return product;
}

}  // namespace

void probabilities(const SiteView& readout, const OutcomeSink& sink, const StateContext& context) {
  // A partial outcome. The rows of `bond` are unnormalised states of the next bond, which add as a mixture.
  struct Node {
    std::size_t site = 0;
    bool value = false;  ///< Of the site before.
    Array bond;
  };
  const std::vector<HostSite> sites = host_sites(readout);
  const linalg::Algebra host = readout.algebra.on_host();
  std::vector<Node> stack{{0, false, unit_boundary()}};
  std::vector<std::uint64_t> outcome(words_for(readout.width));
  double stacked_entries = 1;
  double work = 0;
  while (!stack.empty()) {
    const Node node = std::move(stack.back());
    stack.pop_back();
    stacked_entries -= static_cast<double>(node.bond.size());
    if (node.site > 0) {
      if (const auto bit = readout.sites[node.site - 1].bit) set_bit(outcome, *bit, node.value);
    }
    if (work > operations_per_tick) {
      work = 0;
      context.tick(0);
    }
    const double probability = linalg::squared_norm(node.bond.entries);
    if (node.site == readout.sites.size()) {
      sink(outcome, probability);
      continue;
    }

    const HostSite& site = sites[node.site];
    const auto entries = static_cast<double>(2 * node.bond.rows * site.columns);
    require_memory(
        context,
        readout.state_bytes + (stacked_entries + split_copies(false) * entries) * linalg::bytes_per_entry,
        "reading the matrix product state");
    work += 200 + 2 * entries * static_cast<double>(node.bond.columns);
    Array branches = linalg::contract(node.bond.entries, site.entries, node.bond.columns);
    branches.reshape(2 * node.bond.rows);
    const auto push = [&](bool value, Array bond) {
      stacked_entries += static_cast<double>(bond.size());
      stack.push_back({node.site + 1, value, std::move(bond)});
    };
    if (!site.bit) {
      push(false, host.download(linalg::fewer_rows(host, host.upload(branches.entries, branches.rows))));
      continue;
    }
    for (const bool value : {true, false}) {
      Array bond = rows_for(branches.entries, branches.columns, value);
      // In a wide state every outcome may be tiny, so one is noise only if it is also far below its sibling.
      const double weight = linalg::squared_norm(bond.entries);
      if (weight > std::min(negligible_probability, 1e-3 * probability)) push(value, std::move(bond));
    }
  }
}

void amplitudes(const SiteView& readout, Complex factor, const AmplitudeSink& sink,
                const StateContext& context) {
  require_listable(readout.width);
  const std::size_t free_bits = std::min(piece_bits, readout.width);
  const std::vector<HostSite> sites = host_sites(readout);
  const Halves halves = cheapest_halves(sites, free_bits);
  const auto left_sites = std::span(sites).first(halves.middle);
  const auto right_sites = std::span(sites).subspan(halves.middle);
  const std::vector<std::uint32_t> left_offsets = offsets(left_sites, free_bits);
  const std::vector<std::uint32_t> right_offsets = offsets(right_sites, free_bits);

  const std::uint64_t num_pieces = std::uint64_t{1} << (readout.width - free_bits);
  const double task_bytes = (2 * std::exp2(free_bits) + 4 * halves.entries) * linalg::bytes_per_entry;
  std::vector<std::vector<Complex>> pieces(std::min(tasks_at_once(readout, task_bytes, context), num_pieces));
  for (std::uint64_t done = 0; done < num_pieces; done += pieces.size()) {
    pieces.resize(std::min(pieces.size(), num_pieces - done));
    for_each_range(context, pieces.size(), 1, operations_per_tick, [&](std::size_t task, std::size_t) {
      const std::uint64_t first = (done + task) << free_bits;
      Array left = half_product(left_sites, Side::Left, free_bits, first);
      linalg::scale(left.entries, factor);
      const Array right = half_product(right_sites, Side::Right, free_bits, first);
      const Array product = linalg::contract(left.entries, right.entries, left.size() / left_offsets.size());
      pieces[task].resize(product.size());
      for (std::size_t i = 0; i < product.rows; ++i) {
        for (std::size_t j = 0; j < product.columns; ++j) {
          pieces[task][left_offsets[i] | right_offsets[j]] = product(i, j);
        }
      }
    });
    context.tick(0);
    for (const std::vector<Complex>& piece : pieces) sink(piece);
  }
}

}  // namespace psifos::mps
