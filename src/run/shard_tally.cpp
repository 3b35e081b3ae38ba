#include "run/shard_tally.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "base/units.hpp"
#include "machine/hardware.hpp"
#include "psifos/errors.hpp"
#include "psifos_build_info.hpp"

namespace psifos {
namespace {

/// The cache and the card decide how gates are gathered into passes, and so how they round.
shard::Facts build_facts(const machine::Hardware& hardware, const plan::Report& plan) {
  const std::optional<machine::Card> card = plan.device_bytes > 0 ? hardware.probe_gpu().card : std::nullopt;
  shard::Facts facts = {{"version", PSIFOS_VERSION},
                        {"vector bits", std::to_string(hardware.host.vector_bits)},
                        {"L2 cache", format_bytes(static_cast<double>(hardware.host.l2_bytes))},
                        {"GPU", card ? card->name : "none"}};
  for (const build_info::Fact& fact : build_info::facts) {
    const std::string_view name = fact.name;
    const std::string_view value = fact.value;
    // Without the path in brackets, which changes no result.
    if (name == "compiler" || name == "flags" || name == "Kokkos")
      facts.emplace(name, value.substr(0, value.find(" (")));
  }
  return facts;
}

bool shares_work(const shard::Record& record) {
  return record.shots > 0 || !record.slicing.empty() || record.rows > 0 || record.num_shifted_runs > 0U ||
         !record.tally.factors.empty() || !record.tally.groups.empty();
}

/// Exact, since a frequency is a count that was divided once.
Distribution counts_from(const Distribution& frequencies, std::uint64_t samples) {
  Distribution counts(frequencies.width());
  for (std::size_t index = 0; index < frequencies.size(); ++index)
    counts.add(frequencies.outcome(index),
               std::round(frequencies.weight(index) * static_cast<double>(samples)));
  return counts;
}

}  // namespace

void Tallier::add(const plan::Group& group, Execution execution, Recombiner& results) {
  if (Recombiner::adds_truncation(*group.part)) truncations_.push_back(execution.truncation_error);
  if (execution.means) {
    shard::GroupValues& values = means_[group.number];
    values.sampled = std::move(execution.means);
    if (execution.truncation_error > 0) values.truncation_error = execution.truncation_error;
  }
  results.add(group.number, *group.part, std::move(execution));
  sampled_factors_.resize(results.factors().size(), group.stage().estimate().samples_noise);
}

shard::Tally Tallier::tally(const Recombiner& results, const plan::Assembly& assembly,
                            const std::vector<ValueRange>& ranges, const ReadoutErrors& readout,
                            const Options& options, std::uint64_t samples) const {
  shard::Tally tally;
  tally.samples = samples;
  tally.truncations = truncations_;
  tally.truncated.assign(results.truncations().begin(), results.truncations().end());
  if (truncation_of_all(tally.truncated, false) == Truncation()) tally.truncated.clear();
  tally.readout_errors = readout.errors();
  tally.mitigate = options.mitigate;
  if (std::find(sampled_factors_.begin(), sampled_factors_.end(), true) != sampled_factors_.end()) {
    const std::uint64_t own = shard::range_of(samples, options.shard).count;
    for (const Distribution& factor : results.factors()) {
      const bool sampled = sampled_factors_[tally.factors.size()];
      tally.factors.push_back({sampled ? counts_from(factor, own) : factor, sampled});
    }
  }
  if (means_.empty()) return tally;
  tally.assembly = assembly;
  tally.ranges = ranges;
  for (const std::vector<Expectation>& values : results.expectations()) {
    const auto means = means_.find(tally.groups.size());
    tally.groups.push_back(means == means_.end() ? shard::GroupValues{values, std::nullopt} : means->second);
  }
  return tally;
}

void check_shard(const Options& options, const Inputs& inputs) {
  if (!options.seed) throw InputError("--shard needs --seed, the same for every shard of the job");
  if (wants_state(options, inputs))
    throw InputError("--state writes one state, which has no shares, so it cannot be used with --shard");
  if (inputs.initial_state)
    throw InputError("--shard cannot be used with an initial state, which a merge could not check");
}

shard::Record& record_of(Result& result) {
  if (!result.shard) result.shard = std::make_shared<shard::Record>();
  return *result.shard;
}

void label_shard(Result& result, Shard place, std::vector<Mark> fingerprint,
                 const machine::Hardware& hardware) {
  shard::Record& record = record_of(result);
  record.place = place;
  for (Mark& mark : fingerprint) record.job.emplace(std::move(mark.name), std::move(mark.value));
  record.build = build_facts(hardware, result.plan);
}

void label_shard(const Task& task, Result& result) {
  label_shard(result, task.options.shard.value_or(Shard()),
              fingerprint(task.circuit, task.options, task.inputs), task.hardware);
  shard::Record& record = record_of(result);
  record.shots = shots_to_draw(task.options, task.inputs);
  record.tally.probabilities_from_shots =
      record.tally.mitigate && record.shots > 0 && !task.options.probabilities;
  if (record.place.count > 1 && !shares_work(record)) {
    task.callbacks.warning(
        "--shard shares shots, trajectories, rows and slices, and this job has none: every shard does all of "
        "it");
  }
}

}  // namespace psifos
