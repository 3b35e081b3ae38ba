#include "run/sampling/noiseless.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

#include "base/final_limit_error.hpp"
#include "circuit/record/census.hpp"
#include "execute/sampled_rows.hpp"
#include "psifos/errors.hpp"
#include "result/packed_rows.hpp"
#include "run/sampling/shot_source.hpp"
#include "run/sampling/silenced_program.hpp"

namespace psifos {
namespace {

constexpr std::uint64_t usual_noiseless_shots = 256;

std::uint64_t count_set_bits(const std::vector<std::uint64_t>& words) {
  return std::accumulate(words.begin(), words.end(), std::uint64_t{0},
                         [](std::uint64_t sum, std::uint64_t word) { return sum + std::popcount(word); });
}

/// The bits of a row that have been 1 in every noiseless shot so far.
class CertainOnes {
 public:
  using Draw = std::function<void(shard::Range, const kernels::PackedRows&)>;

  CertainOnes(std::uint64_t width, bool takes_one_shot)
      : width_(width), takes_one_shot_(takes_one_shot), ones_(words_for(width), UINT64_MAX) {}

  std::uint64_t count() const { return count_set_bits(ones_); }
  std::vector<std::uint64_t> mask() const { return count() == 0 ? std::vector<std::uint64_t>() : ones_; }

  /// `seconds` is what the usual number of shots takes.
  void look_at(const Draw& draw, double seconds) {
    constexpr double trifling_seconds = 1e-3;
    constexpr std::uint64_t most_row_bytes = 1 << 24;
    const std::uint64_t at_once = std::max<std::uint64_t>(most_row_bytes / bytes_for(width_), 1);
    std::vector<std::byte> rows;
    for (std::uint64_t drawn = 0; drawn < shots_needed(seconds);) {
      // As a rule the first shot has no 1, and settles it. A few more settle those that are random.
      const std::uint64_t next = drawn == 0 ? 1 : seconds < trifling_seconds ? at_once : 3 * drawn;
      const shard::Range shots{drawn, std::min({next, shots_needed(seconds) - drawn, at_once})};
      rows.resize(shots.count * bytes_for(width_));
      draw(shots, {rows.data(), width_, bytes_for(width_)});
      const RowsView view{rows.data(), shots.count, width_};
      for (std::uint64_t row = 0; row < view.count; ++row) {
        for (std::size_t word = 0; word < ones_.size(); ++word) ones_[word] &= view.word(row, word);
      }
      drawn += shots.count;
    }
  }

 private:
  std::uint64_t shots_needed(double seconds) const {
    // Where shots are dear, enough of them to let any fair coin pass once in 2^32 circuits.
    constexpr double dear_seconds = 0.5;
    constexpr std::uint64_t bits_of_safety = 32;
    const std::uint64_t in_doubt = count();
    if (in_doubt == 0) return 0;
    if (takes_one_shot_) return 1;
    return seconds > dear_seconds ? bits_of_safety + std::bit_width(in_doubt) : usual_noiseless_shots;
  }

  std::uint64_t width_;
  bool takes_one_shot_;
  std::vector<std::uint64_t> ones_;
};

void look_at_sampler(CertainOnes& ones, const Sampler& noisy, bool even_odds, const SamplingTask& task,
                     const ShotWatch& watch) {
  const SilencedProgram silenced(noisy.program(), even_odds);
  const auto kernel =
      task.hardware.start_host(task.threads()).load(silenced.program(), task.threads(), task.host_memory());
  const auto draw = [&](shard::Range shots, const kernels::PackedRows& rows) {
    kernel->draw({shot_key({}), shots.first, shots.count}, rows, [&](double) { watch.tick(); });
  };
  ones.look_at(draw,
               noisy.estimate(usual_noiseless_shots, true, {}).seconds - noisy.estimate(0, true, {}).seconds);
}

void look_at_circuit(CertainOnes& ones, const CircuitForms& forms, bool even_odds, const SamplingTask& task,
                     const ShotWatch& watch) {
  Options options = task.options;
  options.seed = 0;
  options.engine = "auto";
  options.backend = Backend::Cpu;
  options.precision = Precision::Double;
  const ShotWatch ticking{[&](double) { watch.tick(); }, watch.warn};
  const ShotDemand demand{.shots = usual_noiseless_shots, .even_odds = even_odds};
  const auto source = choose_shot_source(forms, options, task.hardware, demand, ticking);
  const auto draw = [&](shard::Range shots, const kernels::PackedRows& rows) {
    source->expect(shots, false, ticking);
    source->draw({shots}, rows, ticking);
  };
  ones.look_at(draw, source->fixed_seconds());
}

}  // namespace

NoiselessValues find_noiseless_values(const SamplingTask& task, const CircuitForms& noisy,
                                      const Sampler* compiled, const ShotWatch& watch) {
  CertainOnes ones(noisy.width, task.gives_flips);
  // A sampler's shots are exact, so what they are compared with must be.
  SamplingTask reference = task;
  if (compiled != nullptr) {
    reference.options.max_bond.clear();
    reference.options.cutoff.clear();
  }
  // A noise file's errors may have become gates, which a program cannot tell from the circuit's own.
  const bool can_silence = compiled != nullptr && !task.noise;
  const CircuitForms forms = can_silence ? noisy : noiseless_forms_of(task, noisy);
  const auto look = [&](bool even_odds) {
    if (can_silence) return look_at_sampler(ones, *compiled, even_odds, task, watch);
    look_at_circuit(ones, forms, even_odds, reference, watch);
  };
  look(false);
  const std::uint64_t usual_ones = ones.count();
  // The odds of a Clifford circuit's measurements are even as they are.
  if (usual_ones == 0 || record::census_of(*forms.recorded).rotations == 0) return {ones.mask()};
  try {
    look(true);
  } catch (const FinalLimitError&) {
    throw;
  } catch (const LimitError&) {
    return {
        ones.mask(),
        fmt::format(
            "{} of the detectors and observables are taken to be 1 without noise, as they were in every shot "
            "tried; no sampler suits the circuit, so one that is only seldom 0 would pass for such",
            ones.count())};
  }
  if (ones.count() == usual_ones) return {ones.mask()};
  // Rare outcomes in a row magnify rounding, so this is also how a value looks that is certain by
  // cancellation.
  return {
      ones.mask(),
      fmt::format(
          "{} of the detectors and observables are nearly always 1 without noise, but not "
          "certainly, so they show as 1 in most shots; to make one usually 0, invert one of its measurements",
          usual_ones - ones.count())};
}

void require_reference_sample(const SamplingTask& task, const CircuitForms& forms) {
  if (task.rows == record::RowKind::Measurements && std::holds_alternative<stim::Program>(task.source) &&
      !task.noise) {
    const record::Census census = record::census_of(*forms.recorded);
    if (census.rotations == 0 && census.conditional_operations == 0) return;
  }
  throw InputError(
      "--skip_reference_sample needs the measurements of a Stim circuit of Clifford gates, without --noise; "
      "the flips of any other would depend on the shot that they are taken from");
}

}  // namespace psifos
