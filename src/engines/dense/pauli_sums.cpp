#include "engines/dense/pauli_sums.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "engines/dense/basis.hpp"

namespace psifos::dense {
namespace {

using kernels::Survey;
using kernels::SurveyBatch;

/// Strings with the same flips that need the same part of the products: indices into all strings.
using Batch = std::span<const std::size_t>;

std::pair<Mask, bool> batch_key(const PauliMasks& string) {
  return {string.flips, is_odd(string.flips & string.signs)};
}

SurveyBatch encode(Batch batch, std::span<const PauliMasks> strings, std::span<const Mask> basis) {
  const auto [flips, imaginary] = batch_key(strings[batch.front()]);
  SurveyBatch encoded{.imaginary = imaginary ? 1U : 0U};
  for (std::size_t k = 0; k < batch.size(); ++k) encoded.signs[k] = strings[batch[k]].signs;
  for (std::size_t i = 0; i < basis.size(); ++i) {
    if (has(flips, std::countr_zero(basis[i]))) encoded.tile_flips |= 1U << i;
    for (std::size_t k = 0; k < batch.size(); ++k) {
      if (is_odd(encoded.signs[k] & basis[i])) encoded.tile_signs[k] |= 1U << i;
    }
  }
  return encoded;
}

std::vector<Batch> batches_of(std::span<const std::size_t> sorted, std::span<const PauliMasks> strings) {
  std::vector<Batch> batches;
  for (const std::size_t& index : sorted) {
    if (!batches.empty() && batches.back().size() < SurveyBatch::size &&
        batch_key(strings[batches.back().front()]) == batch_key(strings[index])) {
      batches.back() = {batches.back().data(), batches.back().size() + 1};
    } else {
      batches.emplace_back(&index, 1);
    }
  }
  return batches;
}

}  // namespace

Complex PauliMasks::phase() const {
  constexpr std::array<Complex, 4> powers_of_i{Complex{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
  return powers_of_i[std::popcount(flips & signs) % 4];
}

std::vector<double> pauli_sums(const AmplitudeReader& readout, std::span<const PauliMasks> strings) {
  std::vector<std::size_t> sorted(strings.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::stable_sort(sorted.begin(), sorted.end(), [&](std::size_t a, std::size_t b) {
    return batch_key(strings[a]) < batch_key(strings[b]);
  });
  std::vector<Batch> all = batches_of(sorted, strings);
  std::span<Batch> waiting = all;

  const kernels::Geometry geometry = readout.amplitudes.geometry();
  const auto tile_bits = static_cast<std::size_t>(std::min(readout.bits, geometry.survey_bits));
  std::vector<double> results(strings.size());
  while (!waiting.empty()) {
    Basis basis;
    for (int position = 0; position < geometry.low_bits; ++position) basis.include(bit(position), tile_bits);
    // Looking only so far ahead keeps the grouping linear in the strings.
    constexpr std::size_t look_ahead = 2048;
    std::size_t taken = 0;
    for (Batch& batch : waiting.first(std::min(waiting.size(), look_ahead))) {
      if (taken == Survey::most_batches) break;
      if (basis.include(strings[batch.front()].flips, tile_bits)) std::swap(batch, waiting[taken++]);
    }
    for (int position = 0; position < readout.bits; ++position) basis.include(bit(position), tile_bits);

    Survey survey{readout.bits, basis.vectors(), {}};
    for (const Batch batch : waiting.first(taken))
      survey.batches.push_back(encode(batch, strings, survey.basis));
    std::vector<double> sums(taken * SurveyBatch::size);
    readout.amplitudes.survey(survey, sums, readout.poll);
    for (std::size_t b = 0; b < taken; ++b) {
      for (std::size_t k = 0; k < waiting[b].size(); ++k) {
        const std::size_t index = waiting[b][k];
        const Complex phase = strings[index].phase();
        results[index] = (phase.real() - phase.imag()) * sums[b * SurveyBatch::size + k];
      }
    }
    waiting = waiting.subspan(taken);
  }
  return results;
}

}  // namespace psifos::dense
