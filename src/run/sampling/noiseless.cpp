#include "run/sampling/noiseless.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/final_limit_error.hpp"
#include "circuit/record/census.hpp"
#include "result/packed_rows.hpp"
#include "run/sampling/shot_source.hpp"

namespace psifos {
namespace {

constexpr std::uint64_t usual_noiseless_shots = 256;

std::uint64_t count_set_bits(const std::vector<std::uint64_t>& words) {
  return std::accumulate(words.begin(), words.end(), std::uint64_t{0},
                         [](std::uint64_t sum, std::uint64_t word) { return sum + std::popcount(word); });
}

/// Clears the bits of `ones` that some shot has as 0. Returns how many are left.
std::uint64_t clear_zeros(ShotSource& source, std::uint64_t width, std::vector<std::uint64_t>& ones,
                          const ShotWatch& watch) {
  // Where shots are dear, enough of them to let any fair coin pass once in 2^32 circuits.
  constexpr double dear_seconds = 0.5;
  constexpr std::uint64_t bits_of_safety = 32;
  constexpr std::uint64_t most_row_bytes = 1 << 24;
  const bool are_dear = source.fixed_seconds() > dear_seconds;
  const std::uint64_t at_once = std::max<std::uint64_t>(most_row_bytes / bytes_for(width), 1);
  std::vector<std::byte> rows;
  std::uint64_t in_doubt = count_set_bits(ones);
  for (std::uint64_t drawn = 0; in_doubt > 0;) {
    const std::uint64_t needed = are_dear ? bits_of_safety + std::bit_width(in_doubt) : usual_noiseless_shots;
    if (drawn >= needed) break;
    // As a rule the first shot has no 1, and settles it.
    const shard::Range shots{drawn, drawn == 0 ? 1 : std::min({needed - drawn, 7 * drawn, at_once})};
    rows.resize(shots.count * bytes_for(width));
    source.expect(shots, false, watch);
    source.draw({shots}, {rows.data(), width, bytes_for(width)}, watch);
    const RowsView view{rows.data(), shots.count, width};
    for (std::uint64_t row = 0; row < view.count; ++row) {
      for (std::size_t word = 0; word < ones.size(); ++word) ones[word] &= view.word(row, word);
    }
    drawn += shots.count;
    in_doubt = count_set_bits(ones);
  }
  return in_doubt;
}

}  // namespace

NoiselessValues find_noiseless_values(const SamplingTask& task, const CircuitForms& noisy,
                                      const ShotWatch& watch) {
  const CircuitForms forms = noiseless_forms_of(task, noisy);
  Options options = task.options;
  options.seed = 0;
  options.engine = "auto";
  options.backend = Backend::Cpu;
  options.precision = Precision::Double;
  const ShotWatch ticking{[&](double) { watch.tick(); }, watch.warn};
  NoiselessValues values{std::vector<std::uint64_t>(words_for(forms.width), UINT64_MAX)};
  const auto look = [&](bool even_odds) {
    const ShotDemand demand{.shots = usual_noiseless_shots, .even_odds = even_odds};
    const auto source = choose_shot_source(forms, options, task.hardware, demand, ticking);
    const std::uint64_t left = clear_zeros(*source, forms.width, values.ones, ticking);
    if (left == 0) values.ones.clear();
    return left;
  };
  const std::uint64_t left = look(false);
  // The odds of a Clifford circuit's measurements are even as they are.
  if (left == 0 || record::census_of(*forms.recorded).rotations == 0) return values;
  try {
    look(true);
  } catch (const FinalLimitError&) {
    throw;
  } catch (const LimitError&) {
    values.doubt = fmt::format(
        "{} of the detectors and observables are taken to be 1 without noise, as they were in every shot "
        "tried; no sampler suits the circuit, so one that is only seldom 0 would pass for such",
        left);
  }
  return values;
}

}  // namespace psifos
