#include "shard/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "machine/machine.hpp"
#include "psifos/errors.hpp"
#include "result/convergence.hpp"
#include "result/finite.hpp"
#include "result/outcomes.hpp"
#include "run/recombine.hpp"
#include "shard/estimates.hpp"

namespace psifos::shard {
namespace {

void join_shots(const Members& members, Outputs& outputs, const std::function<void()>& tick) {
  const std::size_t width = reported_bits(members.front()->result.registers);
  if (std::ranges::all_of(
          members, [](const NamedShard* shard) { return shard->result.only_row().shots.has_value(); })) {
    ShotTable& all = outputs.shots.emplace(record_in(members.front()).shots, width);
    std::size_t next = 0;
    for (const NamedShard* shard : members) {
      const std::optional<ShotTable>& own = shard->result.only_row().shots;
      for (std::size_t shot = 0; own && shot < own->shots(); ++shot)
        std::ranges::copy(own->row(shot), all.row(next++).begin());
      tick();
    }
    return;
  }
  Distribution& all = outputs.counts.emplace(width);
  for (const NamedShard* shard : members) {
    all.add(counts_of(shard->result.only_row()).value_or(Distribution()));
    tick();
  }
  all.sort();
}

/// A group's error is the largest on any shot's path, and the groups' errors add up.
double joined_truncation_error(const Members& members) {
  std::vector<double> largest = record_in(members.front()).tally.truncations;
  const bool by_group = planned_alike(members) && std::ranges::all_of(members, [&](const NamedShard* shard) {
                          return record_in(shard).tally.truncations.size() == largest.size();
                        });
  double total = 0;
  for (const NamedShard* shard : members) {
    total = std::max(total, shard->result.only_row().truncation_error);
    for (std::size_t group = 0; by_group && group < largest.size(); ++group)
      largest[group] = std::max(largest[group], record_in(shard).tally.truncations[group]);
  }
  return std::min(std::max(total, std::accumulate(largest.begin(), largest.end(), 0.0)), largest_distance);
}

/// Likewise: each group's worst, put together as one job would.
Truncation joined_truncation(const Members& members) {
  std::vector<Truncation> groups;
  Truncation worst;
  const bool by_group = planned_alike(members);
  for (const NamedShard* shard : members) {
    worst = worse_of(worst, shard->result.only_row().truncation);
    const std::vector<Truncation>& own = record_in(shard).tally.truncated;
    groups.resize(std::max(groups.size(), own.size()));
    for (std::size_t group = 0; by_group && group < own.size(); ++group)
      groups[group] = worse_of(groups[group], own[group]);
  }
  return worse_of(worst, truncation_of_all(groups, members.front()->result.plan.strategy == "cones"));
}

void add_time(std::optional<double>& sum, const std::optional<double>& seconds) {
  if (sum && seconds) *sum += *seconds;
}

/// The first shard's, which is the whole job's, with the time that all of them took.
plan::Report joined_plan(const Members& members) {
  plan::Report report = members.front()->result.plan;
  const bool alike = planned_alike(members);
  for (const NamedShard* shard : std::span(members).subspan(1)) {
    const plan::Report& own = shard->result.plan;
    add_time(report.actual_seconds, own.actual_seconds);
    for (std::size_t region = 0; alike && region < own.regions.size(); ++region)
      add_time(report.regions[region].actual_seconds, own.regions[region].actual_seconds);
    for (const std::string& note : own.notes) {
      if (std::ranges::find(report.notes, note) == report.notes.end()) report.notes.push_back(note);
    }
  }
  report.notes.push_back(fmt::format("merged from {} shard{}, whose times are added up", members.size(),
                                     members.size() == 1 ? "" : "s"));
  return report;
}

/// All but the outputs.
Result joined_run(const Members& members) {
  Result result;
  result.seed = members.front()->result.seed;
  result.plan = joined_plan(members);
  for (const NamedShard* shard : members) {
    const Seconds& own = shard->result.seconds;
    result.seconds.parse += own.parse;
    result.seconds.plan += own.plan;
    result.seconds.execute += own.execute;
    result.seconds.total += own.total;
  }
  return result;
}

void note_differences(const Members& members, const Callbacks& callbacks, plan::Report& plan) {
  if (const std::optional<std::string> note = differences(members)) {
    callbacks.warning(*note);
    plan.notes.push_back(*note);
  }
}

/// Merges each run that every shard has finished.
Result merged_convergence(const Members& members, const Callbacks& callbacks,
                          std::optional<std::uint64_t> memory) {
  const Result& first = members.front()->result;
  std::set<std::string> warnings;
  Callbacks quiet = callbacks;
  quiet.warning = [&](const std::string& message) { warnings.insert(message); };
  std::vector<Result> runs;
  std::vector<Caps> unfinished = first.unfinished;
  for (const Result& run : first.convergence) {
    std::vector<NamedShard> shares;
    for (const NamedShard* shard : members) {
      const std::vector<Result>& own = shard->result.convergence;
      const auto found = std::ranges::find(own, run.caps, &Result::caps);
      if (found != own.end()) shares.push_back({shard->name, *found});
    }
    if (shares.size() < members.size()) {
      unfinished.push_back(run.caps);
      continue;
    }
    Result& whole = runs.emplace_back(merge(shares, quiet, memory));
    if (whole.is_sweep != first.is_sweep || whole.rows.size() != runs.front().rows.size())
      refuse_mismatch(members, members.back(), "rows");
  }
  if (runs.empty()) refuse_mismatch(members, members.back(), "caps");
  for (const Caps& caps : unfinished)
    warnings.insert(
        fmt::format("the run with {} is left out, since not every shard finished it", flags_of(caps)));
  for (const std::string& message : warnings) callbacks.warning(message);
  return with_convergence(std::move(runs), std::move(unfinished));
}

/// The rows of a sweep are read by the first shard's names.
void require_same_small_outputs(const Members& members, const NamedShard* shard) {
  const auto sizes = [](const Result& result) {
    const SmallDemand* demand = result.small_demand.get();
    if (demand == nullptr) return std::array<std::size_t, 3>();
    return std::array{demand->basis_states.shots(), demand->density_matrices.size(),
                      demand->entropies.size()};
  };
  if (!shard->result.rows.empty() && sizes(shard->result) != sizes(members.front()->result))
    refuse_mismatch(members, shard, "small outputs");
}

/// In the order of `wanted`. A shard that was read from a file has sorted its basis states.
void reorder_amplitudes(const ShotTable& own, const ShotTable& wanted, std::span<Row> rows) {
  if (own == wanted) return;
  const auto sorted = [](const ShotTable& table) {
    std::vector<std::size_t> order(table.shots());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](std::size_t left, std::size_t right) {
      return std::ranges::lexicographical_compare(table.row(left), table.row(right));
    });
    return order;
  };
  const std::vector<std::size_t> from = sorted(own);
  const std::vector<std::size_t> to = sorted(wanted);
  for (Row& row : rows) {
    const std::vector<Complex> before = row.small_outputs.amplitudes;
    for (std::size_t place = 0; place < to.size(); ++place)
      row.small_outputs.amplitudes[to[place]] = before[from[place]];
  }
}

/// Every shard has found the whole of them, unless they have shared the slices of the amplitudes.
SmallOutputs joined_small_outputs(const Members& members) {
  const NamedShard* first = members.front();
  SmallOutputs joined = first->result.only_row().small_outputs;
  for (const NamedShard* shard : std::span(members).subspan(1)) {
    if (record_in(shard).slicing != record_in(first).slicing) {
      throw InputError(
          fmt::format("{} and {} have cut the amplitudes into different slices, so their sums cannot be "
                      "added; run every shard "
                      "with the same --engine, --backend and --memory-limit, and the same version of Psifos",
                      first->name, shard->name));
    }
    if (record_in(first).slicing.empty() || !first->result.small_demand) continue;
    Row own = shard->result.only_row();
    reorder_amplitudes(shard->result.small_demand->basis_states, first->result.small_demand->basis_states,
                       {&own, 1});
    for (std::size_t place = 0; place < joined.amplitudes.size(); ++place)
      joined.amplitudes[place] += own.small_outputs.amplitudes[place];
  }
  return joined;
}

}  // namespace

Result merge(std::span<const NamedShard> shards, const Callbacks& callbacks,
             std::optional<std::uint64_t> memory) {
  const Members members = members_of(shards);
  const Result& first = members.front()->result;
  if (!first.convergence.empty()) return merged_convergence(members, callbacks, memory);
  const auto tick = [&] { callbacks.progress(0); };
  Result result = joined_run(members);
  result.is_sweep = first.is_sweep;
  if (result.is_sweep) result.rows.clear();
  result.registers = first.registers;
  result.parameters = first.parameters;
  result.caps = first.caps;
  result.small_demand = first.small_demand;
  for (const NamedShard* shard : members) {
    const Result& own = shard->result;
    require_same_small_outputs(members, shard);
    if (!result.is_sweep || own.rows.empty()) continue;
    result.rows.insert(result.rows.end(), own.rows.begin(), own.rows.end());
    if (own.small_demand && first.small_demand) {
      reorder_amplitudes(own.small_demand->basis_states, first.small_demand->basis_states,
                         std::span(result.rows).last(own.rows.size()));
    }
  }
  if (!result.is_sweep) {
    Row& row = result.only_row();
    if (first.shard->shots > 0) join_shots(members, row, tick);
    join_probabilities(members, row, memory ? *memory : machine::host().memory_bytes, tick);
    row.expectations = join_expectations(members);
    row.truncation_error = joined_truncation_error(members);
    row.truncation = joined_truncation(members);
    row.small_outputs = joined_small_outputs(members);
  }
  require_finite(result);
  note_differences(members, callbacks, result.plan);
  return result;
}

TallyResult merge(std::span<const NamedTallies> shards, const Callbacks& callbacks) {
  std::vector<NamedShard> runs;
  for (const NamedTallies& shard : shards) runs.push_back({shard.name, shard.result.run});
  const Members members = members_of(runs);
  const auto tallies_of = [&](const NamedShard* run) -> const Tallies& {
    return shards[run - runs.data()].result.tallies;
  };
  const Tallies& first = tallies_of(members.front());
  TallyResult result{{}, joined_run(members)};
  for (const NamedShard* run : members) {
    const Tallies& own = tallies_of(run);
    if (own.detector_counts.size() != first.detector_counts.size())
      refuse_mismatch(members, run, "detectors");
    if (own.observable_counts.size() != first.observable_counts.size())
      refuse_mismatch(members, run, "observables");
    result.tallies += own;
    keep_worse_truncation(result.run.only_row(), run->result.only_row());
  }
  note_differences(members, callbacks, result.run.plan);
  return result;
}

}  // namespace psifos::shard
