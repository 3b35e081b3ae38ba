#include "run/recombine.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/units.hpp"
#include "circuit/observable_set.hpp"
#include "psifos/errors.hpp"
#include "result/bit_map.hpp"

namespace psifos {
namespace {

void merge_bits(std::span<const std::uint64_t> from, std::span<std::uint64_t> to) {
  for (std::size_t word = 0; word < from.size(); ++word) to[word] |= from[word];
}

double bytes_per_outcome(std::size_t width) {
  return static_cast<double>((words_for(width) + 1) * sizeof(std::uint64_t));
}

/// Between unit vectors that are d apart, an expectation differs by at most 2 d times the operator's norm.
void allow_for_truncation(const ObservableSet& observables, Execution& execution) {
  const std::vector<ValueRange> ranges = ranges_of(observables);
  for (std::size_t index = 0; index < observables.size(); ++index) {
    const double bound = 2 * execution.truncation_error * ranges[index].radius;
    Expectation& expectation = execution.expectations[index];
    expectation.error += bound;
    if (bound > 0) expectation.error_kind = std::max(expectation.error_kind, ErrorKind::Bound);
    ranges[index].confine(expectation);
  }
}

}  // namespace

std::vector<ValueRange> ranges_of(const ObservableSet& observables) {
  std::vector<ValueRange> ranges(observables.size());
  for (std::size_t index = 0; index < ranges.size(); ++index) {
    ranges[index].radius = observables.norm_bound(index);
    for (const ObservableSet::Term& term : observables.terms(index)) {
      if (observables.strings()[term.string].empty()) ranges[index].centre = term.coefficient;
    }
  }
  return ranges;
}

Truncation truncation_of_all(std::span<const Truncation> groups, bool in_cones) {
  Truncation all;
  for (const Truncation& group : groups) all = together(all, group, in_cones);
  return all;
}

void Recombiner::add(std::size_t number, const plan::Part& part, Execution execution) {
  truncations_.push_back(execution.truncation);
  if (part.demand.observables) {
    for (const Expectation& each : execution.expectations)
      has_truncated_samples_ |= each.error_kind == ErrorKind::StandardError && execution.truncation_error > 0;
    allow_for_truncation(*part.demand.observables, execution);
    expectations_.resize(std::max(expectations_.size(), number + 1));
    expectations_[number] = std::move(execution.expectations);
  }
  if (part.demand.small_outputs) small_factors_.push_back({part.qubits, std::move(execution.small_outputs)});
  if (!adds_truncation(part)) return;
  truncation_error_ += execution.truncation_error;
  of_outcomes_ = together(of_outcomes_, execution.truncation);
  add_outcomes(part, std::move(execution.shots), std::move(execution.probabilities));
}

void Recombiner::add_outcomes(const plan::Part& part, ShotTable own_shots, Distribution probabilities) {
  const bool renumbered = !part.bits.empty();
  BitMap to_memory;
  for (std::size_t bit = 0; bit < part.bits.size(); ++bit) to_memory.add(bit, part.bits[bit]);

  const std::size_t shots = own_shots.shots();
  if (shots_.shots() == 0 && !renumbered && part.num_bits == num_bits_) {
    shots_ = std::move(own_shots);
  } else {
    if (shots_.shots() == 0) shots_ = ShotTable(shots, num_bits_);
    for (std::size_t shot = 0; shot < shots; ++shot) {
      if (renumbered) {
        to_memory.copy(own_shots.row(shot), shots_.row(shot));
      } else {
        merge_bits(own_shots.row(shot), shots_.row(shot));
      }
    }
  }

  // A group that writes no bit has nothing to add.
  if (!part.demand.probabilities || (!renumbered && part.num_bits != num_bits_)) return;
  if (!renumbered) return factors_.push_back(std::move(probabilities));
  Distribution& factor = factors_.emplace_back(num_bits_);
  std::vector<std::uint64_t> memory(words_for(num_bits_));
  for (std::size_t index = 0; index < probabilities.size(); ++index) {
    to_memory.copy(probabilities.outcome(index), memory);
    factor.add(memory, probabilities.weight(index));
  }
  factor.sort();
}

std::uint64_t Recombiner::probability_bytes() const {
  double bytes = 0;
  for (const Distribution& factor : factors_)
    bytes += static_cast<double>(factor.size()) * bytes_per_outcome(num_bits_);
  return static_cast<std::uint64_t>(bytes);
}

Distribution multiply_factors(std::vector<Distribution> factors, std::uint32_t num_bits, std::uint64_t memory,
                              const std::function<void()>& tick) {
  if (factors.size() == 1) return std::move(factors.front());
  double outcomes = 1;
  for (const Distribution& factor : factors) outcomes *= static_cast<double>(factor.size());
  if (outcomes == 0) return Distribution(num_bits);
  if (const double bytes = outcomes * bytes_per_outcome(num_bits); bytes > static_cast<double>(memory)) {
    throw LimitError(fmt::format(
        "--probabilities would list {:.3g} outcomes, which need {} of memory, and {} is available; measure "
        "fewer qubits, or draw shots instead",
        outcomes, format_bytes(bytes), format_bytes(static_cast<double>(memory))));
  }

  // An odometer over the factors. Level i holds the combination of the first i.
  const std::size_t levels = factors.size();
  std::vector<std::size_t> digits(levels);
  std::vector<double> weights(levels + 1, 1);
  ShotTable rows(levels + 1, num_bits);
  Distribution product(num_bits, memory);
  for (std::size_t level = 0;;) {
    for (; level < levels; ++level) {
      std::ranges::copy(rows.row(level), rows.row(level + 1).begin());
      merge_bits(factors[level].outcome(digits[level]), rows.row(level + 1));
      weights[level + 1] = weights[level] * factors[level].weight(digits[level]);
    }
    product.add(rows.row(levels), weights[levels]);
    if (product.size() % (1 << 16) == 0) tick();
    while (level > 0 && ++digits[level - 1] == factors[level - 1].size()) digits[--level] = 0;
    if (level-- == 0) return product;
  }
}

}  // namespace psifos
