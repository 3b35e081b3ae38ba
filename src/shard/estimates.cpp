#include "shard/estimates.hpp"

#include <algorithm>
#include <cmath>

#include "psifos/errors.hpp"
#include "result/outcomes.hpp"
#include "run/readout_errors.hpp"
#include "run/recombine.hpp"

namespace psifos::shard {
namespace {

const Tally& tally_in(const NamedShard* shard) {
  return record_in(shard).tally;
}

/// The shard's part of all the samples.
double weight_of(const Members& members, const NamedShard* shard) {
  const std::uint64_t samples = tally_in(members.front()).samples;
  if (tally_in(shard).samples != samples) refuse_mismatch(members, shard, "numbers of samples");
  return static_cast<double>(range_of(samples, record_in(shard).place).count) / static_cast<double>(samples);
}

/// Whether `list` of each shard's tally pairs up with the first one's.
template <class List, class Match>
bool tallied_alike(const Members& members, List Tally::*list, const Match& match) {
  const Tally& first = tally_in(members.front());
  return planned_alike(members) && std::ranges::all_of(members, [&](const NamedShard* shard) {
           return tally_in(shard).samples == first.samples &&
                  std::ranges::equal(tally_in(shard).*list, first.*list, match);
         });
}

Distribution joined_factor(const Members& members, std::size_t place) {
  const Tally& first = tally_in(members.front());
  if (!first.factors[place].sampled) return first.factors[place].table;
  Distribution counts(first.factors[place].table.width());
  for (const NamedShard* shard : members) counts.add(tally_in(shard).factors[place].table);
  counts.sort();
  return frequencies(counts, first.samples);
}

Distribution product_of_factors(const Members& members, std::uint64_t memory,
                                const std::function<void()>& tick) {
  const NamedShard* first = members.front();
  std::vector<Distribution> factors;
  for (std::size_t place = 0; place < tally_in(first).factors.size(); ++place)
    factors.push_back(joined_factor(members, place));
  const auto num_bits = static_cast<std::uint32_t>(factors.front().width());
  return keep_registers(multiply_factors(std::move(factors), num_bits, memory, tick),
                        first->result.registers);
}

Distribution averaged_probabilities(const Members& members) {
  Distribution average(reported_bits(members.front()->result.registers));
  for (const NamedShard* shard : members) {
    const double weight = weight_of(members, shard);
    if (weight == 0) continue;
    const std::optional<Distribution>& own = shard->result.only_row().probabilities;
    if (!own) refuse_mismatch(members, shard, "probabilities");
    average.add(*own, weight);
  }
  average.sort();
  return average;
}

std::vector<Expectation> assembled_expectations(const Members& members) {
  const Tally& first = tally_in(members.front());
  std::vector<std::vector<Expectation>> values;
  bool truncated = false;
  for (std::size_t group = 0; group < first.groups.size(); ++group) {
    const std::optional<SampleMeans>& sampled = first.groups[group].sampled;
    if (!sampled) {
      values.push_back(first.groups[group].computed);
      continue;
    }
    SampleMeans means = *sampled;
    double distance = first.groups[group].truncation_error.value_or(0);
    for (const NamedShard* shard : std::span(members).subspan(1)) {
      const GroupValues& own = tally_in(shard).groups[group];
      if (own.sampled) means.add(*own.sampled);
      distance = std::max(distance, own.truncation_error.value_or(0));
    }
    truncated = truncated || distance > 0;
    std::vector<Expectation>& found = values.emplace_back(means.expectations());
    for (std::size_t index = 0; index < found.size(); ++index) {
      const ValueRange range{means.sums()[index].centre, means.sums()[index].radius};
      found[index].error += 2 * distance * range.radius;
      range.confine(found[index]);
    }
  }
  return first.assembly.assemble(values, truncated);
}

bool carries_bound(const NamedShard* shard) {
  return std::ranges::any_of(tally_in(shard).groups, [](const GroupValues& group) {
    return group.truncation_error ||
           std::ranges::any_of(group.computed, [](const Expectation& each) { return each.error > 0; });
  });
}

std::vector<Expectation> averaged_expectations(const Members& members) {
  // Sampling errors are independent between shards. Truncation is not, so with any the errors just add.
  const bool independent = std::ranges::none_of(members, carries_bound);
  std::vector<Expectation> averages(members.front()->result.only_row().expectations.size());
  for (const NamedShard* shard : members) {
    const double weight = weight_of(members, shard);
    if (weight == 0) continue;
    if (shard->result.only_row().expectations.size() != averages.size())
      refuse_mismatch(members, shard, "observables");
    for (std::size_t index = 0; index < averages.size(); ++index) {
      const Expectation& own = shard->result.only_row().expectations[index];
      Expectation& average = averages[index];
      average.value += weight * own.value;
      average.error =
          independent ? std::hypot(average.error, weight * own.error) : average.error + weight * own.error;
      average.error_kind = std::max(average.error_kind, own.error_kind);
    }
  }
  return averages;
}

std::vector<Expectation> unshifted_expectations(const Members& members) {
  for (const NamedShard* shard : members) {
    if (tally_in(shard).groups.empty()) return shard->result.only_row().expectations;
  }
  const auto match = [](const GroupValues& left, const GroupValues& right) {
    if (left.sampled && right.sampled) return left.sampled->sums().size() == right.sampled->sums().size();
    return !left.sampled && !right.sampled;
  };
  std::vector<Expectation> joined = tallied_alike(members, &Tally::groups, match)
                                        ? assembled_expectations(members)
                                        : averaged_expectations(members);
  const std::vector<ValueRange>& ranges = tally_in(members.front()).ranges;
  for (std::size_t index = 0; index < std::min(ranges.size(), joined.size()); ++index)
    ranges[index].confine(joined[index]);
  return joined;
}

}  // namespace

void join_probabilities(const Members& members, Outputs& outputs, std::uint64_t memory,
                        const std::function<void()>& tick) {
  const Tally& first = tally_in(members.front());
  const ReadoutErrors readout(first.readout_errors, first.mitigate);
  if (first.probabilities_from_shots) return readout.finish(outputs, memory, tick);
  for (const NamedShard* shard : members) {
    if (!tally_in(shard).factors.empty()) continue;
    outputs.probabilities = shard->result.only_row().probabilities;
    return;
  }
  const auto match = [](const Factor& left, const Factor& right) {
    return left.sampled == right.sampled && left.table.width() == right.table.width();
  };
  if (tallied_alike(members, &Tally::factors, match)) {
    outputs.probabilities = product_of_factors(members, memory, tick);
    readout.finish(outputs, memory, tick);
  } else {
    outputs.probabilities = averaged_probabilities(members);
  }
  outputs.sampling_error = largest_standard_error(*outputs.probabilities, first.samples);
}

std::vector<Expectation> join_expectations(const Members& members) {
  const auto shifts = [](const NamedShard* shard) { return record_in(shard).num_shifted_runs.has_value(); };
  if (std::ranges::none_of(members, shifts)) return unshifted_expectations(members);
  // A shard with room for the adjoint method has the whole gradient.
  if (const auto whole = std::ranges::find_if_not(members, shifts); whole != members.end())
    return (*whole)->result.only_row().expectations;

  std::vector<Expectation> expectations = unshifted_expectations(members);
  std::vector<ShiftedRun> runs;
  for (const NamedShard* shard : members) {
    const Record& record = record_in(shard);
    if (record.num_shifted_runs != record_in(members.front()).num_shifted_runs) {
      throw InputError(shard->name + " and " + members.front()->name +
                       " make different numbers of shifted runs for the gradient; run them on like nodes");
    }
    for (const ShiftedRun& run : record.shifted_runs) {
      if (run.found.size() != expectations.size()) refuse_mismatch(members, shard, "observables");
      runs.push_back(run);
    }
  }
  sum_shifted_runs(runs, members.front()->result.parameters.size(), expectations);
  return expectations;
}

}  // namespace psifos::shard
