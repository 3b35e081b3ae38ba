#include "engines/dense/readout.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "psifos/errors.hpp"

namespace psifos::dense {
namespace {

struct Draw {
  double threshold;
  std::uint32_t shot;
};

/// Finds the shots of one batch, given the cumulative weights of the blocks.
void sample_batch(const Readout& readout, std::span<const int> inner, std::span<const int> outer,
                  std::span<const double> cumulative, std::span<const double> uniforms,
                  std::span<Mask> outcomes) {
  const double below_total = std::nextafter(cumulative.back(), 0.0);
  std::vector<Draw> draws(uniforms.size());
  for (std::uint32_t shot = 0; shot < draws.size(); ++shot) {
    draws[shot] = {std::min(uniforms[shot] * cumulative.back(), below_total), shot};
  }
  std::sort(draws.begin(), draws.end(),
            [](const Draw& a, const Draw& b) { return a.threshold < b.threshold; });

  std::vector<kernels::SearchBlock> blocks;
  std::vector<double> thresholds(draws.size());
  Mask block = 0;
  for (std::size_t i = 0; i < draws.size(); ++i) {
    if (i == 0 || draws[i].threshold >= cumulative[block]) {
      block = std::upper_bound(cumulative.begin(), cumulative.end(), draws[i].threshold) - cumulative.begin();
      blocks.push_back({scatter_bits(block, outer), i, i});
    }
    ++blocks.back().end_shot;
    thresholds[i] = draws[i].threshold - (block == 0 ? 0 : cumulative[block - 1]);
    outcomes[draws[i].shot] = block << inner.size();
  }
  std::vector<std::uint64_t> steps(draws.size());
  std::vector<Mask> toggles;
  for (const int position : inner) toggles.push_back(bit(position));
  readout.amplitudes.search(toggles, blocks, thresholds, steps, readout.poll);
  for (std::size_t i = 0; i < draws.size(); ++i) outcomes[draws[i].shot] |= steps[i];
}

}  // namespace

Mask scatter_bits(Mask value, std::span<const int> positions) {
  Mask scattered = 0;
  for_bits(value, [&](int i) { scattered |= bit(positions[i]); });
  return scattered;
}

std::vector<double> Readout::marginal(std::span<const int> positions, kernels::Subspace fixed) const {
  Mask kept = bit(kernels::marginal_low_bits) - 1;
  for (const int position : positions) kept |= bit(position);
  // One thread takes each sum, so finer sums than were asked for give every thread some.
  const bool on_gpu = amplitudes.geometry().on_gpu;
  const int enough = std::min(bits - 6, on_gpu ? 18 : std::max(12, bits - 18));
  for (int position = bits - 1; position >= 0 && std::popcount(kept) < enough; --position) {
    kept |= bit(position) & ~fixed.mask;
  }
  std::vector<double> fine(bit(std::popcount(kept)));
  amplitudes.marginal(bits, kept, fixed, fine, poll);

  // Counting through the fine sums flips a run of the lowest kept bits at each step.
  std::vector<Mask> flips;
  Mask flipped = 0;
  for_bits(kept, [&](int position) {
    const auto place = std::find(positions.begin(), positions.end(), position);
    if (place != positions.end()) flipped |= bit(static_cast<int>(place - positions.begin()));
    flips.push_back(flipped);
  });
  flips.push_back(0);
  std::vector<double> sums(bit(static_cast<int>(positions.size())));
  for (Mask i = 0, outcome = 0; i < fine.size(); outcome ^= flips[std::countr_zero(++i)])
    sums[outcome] += fine[i];
  return sums;
}

std::vector<Mask> Readout::sample(std::span<const int> order, std::span<const double> uniforms) const {
  const auto inner = order.first(std::max(std::min(bits, 6), bits - widest_marginal));
  const auto outer = order.subspan(inner.size());
  std::vector<double> cumulative = marginal(outer);
  std::partial_sum(cumulative.begin(), cumulative.end(), cumulative.begin());
  if (!std::isfinite(cumulative.back()) || cumulative.back() <= 0) {
    throw InputError(
        "the circuit's matrices leave a state whose norm is zero or not finite, so it has no outcomes");
  }
  // Batches bound the memory beside the results.
  constexpr std::size_t batch = 1 << 19;
  std::vector<Mask> outcomes(uniforms.size());
  for (std::size_t first = 0; first < uniforms.size(); first += batch) {
    const std::size_t count = std::min(batch, uniforms.size() - first);
    sample_batch(*this, inner, outer, cumulative, uniforms.subspan(first, count),
                 std::span(outcomes).subspan(first, count));
  }
  return outcomes;
}

}  // namespace psifos::dense
