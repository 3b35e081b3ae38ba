#include "shard/membership.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "psifos/errors.hpp"

namespace psifos::shard {
namespace {

void append(std::string& list, std::string_view separator, std::string_view item) {
  list.append(list.empty() ? "" : separator).append(item);
}

/// Ascending numbers, written as `sbatch --array` takes them: "1,4-7".
class NumberList {
 public:
  void add(std::uint64_t first, std::uint64_t end) {
    if (first == end) return;
    size_ += end - first;
    if (!runs_.empty() && runs_.back().first + runs_.back().count == first) {
      runs_.back().count += end - first;
    } else {
      runs_.push_back({first, end - first});
    }
  }

  std::uint64_t size() const { return size_; }

  std::string text() const {
    std::string text;
    for (const Range& run : runs_) {
      append(text, ",", std::to_string(run.first));
      if (run.count > 1) text += fmt::format("-{}", run.first + run.count - 1);
    }
    return text;
  }

 private:
  std::vector<Range> runs_;
  std::uint64_t size_ = 0;
};

std::string value_in(const Facts& facts, const std::string& name) {
  const auto found = facts.find(name);
  return found == facts.end() ? "not recorded" : found->second;
}

Facts identity_of(const NamedShard& shard) {
  Facts identity = record_in(&shard).job;
  identity["--seed"] = std::to_string(shard.result.seed);
  identity["number of shards"] = std::to_string(record_in(&shard).place.count);
  return identity;
}

std::string contrast(const Facts& own, const Facts& usual) {
  // A digest would tell the reader nothing.
  static const Facts digested = {
      {"circuit", "its circuit, or a file that it includes, is another"},
      {"--noise", "its --noise is another"},
      {"--observable", "its --observable is another"},
      {"--postselect", "its --postselect names other detectors"},
      {"small outputs", "it asks for other amplitudes, density matrices or entropies"},
      {"--sweep", "its --sweep table is another"}};
  Facts names = own;
  names.insert(usual.begin(), usual.end());
  std::string text;
  for (const auto& entry : names) {
    const std::string& name = entry.first;
    if (value_in(own, name) == value_in(usual, name)) continue;
    append(text, "; ",
           digested.contains(name)
               ? digested.at(name)
               : fmt::format("its {} is {}, not {}", name, value_in(own, name), value_in(usual, name)));
  }
  return text;
}

/// The job is the one that most shards belong to, so that the odd one is blamed wherever it stands.
void refuse_foreign(std::span<const NamedShard> shards) {
  std::map<Facts, std::size_t> votes;
  for (const NamedShard& shard : shards) ++votes[identity_of(shard)];
  if (votes.size() == 1) return;
  const NamedShard& typical = *std::ranges::max_element(
      shards, {}, [&](const NamedShard& shard) { return votes[identity_of(shard)]; });
  const Facts usual = identity_of(typical);
  std::string message;
  for (const NamedShard& shard : shards) {
    if (identity_of(shard) == usual) continue;
    const Shard place = record_in(&shard).place;
    append(message, "\n",
           fmt::format("{} is shard {}/{} of a different job from {}: {}", shard.name, place.index,
                       place.count, typical.name, contrast(identity_of(shard), usual)));
  }
  throw InputError(message);
}

void refuse_gaps_and_repeats(const Members& members) {
  const std::uint32_t count = record_in(members.front()).place.count;
  std::string message;
  NumberList missing;
  std::uint64_t next = 0;
  for (std::size_t place = 0; place < members.size(); ++place) {
    const std::uint32_t index = record_in(members[place]).place.index;
    if (index < next) {
      append(message, "\n",
             fmt::format("shard {}/{} is repeated: it is both {} and {}", index, count,
                         members[place - 1]->name, members[place]->name));
    } else {
      missing.add(next, index);
    }
    next = index + 1;
  }
  missing.add(next, count);
  if (missing.size() == 1)
    append(message, "\n", fmt::format("shard {}/{} is missing", missing.text(), count));
  if (missing.size() > 1)
    append(message, "\n", fmt::format("shards {} of {} are missing", missing.text(), count));
  if (!message.empty()) throw InputError(message);
}

void refuse_other_shapes(const Members& members) {
  const NamedShard* first = members.front();
  const auto same_register = [](const Register& left, const Register& right) {
    return left.name == right.name && left.first == right.first && left.size == right.size;
  };
  for (const NamedShard* shard : members) {
    const Record& record = record_in(shard);
    if (record.shots != record_in(first).shots) refuse_mismatch(members, shard, "shots");
    if (record.rows != record_in(first).rows) refuse_mismatch(members, shard, "rows");
    if (shard->result.parameters != first->result.parameters) refuse_mismatch(members, shard, "inputs");
    const bool idle = shard->result.rows.empty();
    if (!idle && !std::ranges::equal(shard->result.registers, first->result.registers, same_register))
      refuse_mismatch(members, shard, "registers");
  }
}

/// Each region's "ENGINE on BACKEND".
std::string engines_of(const plan::Report& plan) {
  std::string text;
  std::set<std::string> listed;
  for (const plan::RegionReport& region : plan.regions) {
    const std::string entry = fmt::format("{} on {}", region.engine, region.backend);
    if (listed.insert(entry).second) append(text, ", ", entry);
  }
  if (!plan.gradient_method.empty()) append(text, ", ", plan.gradient_method);
  return text;
}

bool same_regions(const plan::Report& left, const plan::Report& right) {
  return std::ranges::equal(left.regions, right.regions,
                            [](const plan::RegionReport& one, const plan::RegionReport& other) {
                              return one.group == other.group && one.qubits == other.qubits &&
                                     one.gates == other.gates && one.engine == other.engine;
                            });
}

/// "A in shards 0-2, but B in shard 3"; empty if `describe` gives all the same.
template <class Describe>
std::string variety(const Members& members, const Describe& describe) {
  std::vector<std::string> order;
  std::map<std::string, NumberList> users;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const std::string value = describe(members[index]);
    if (!users.contains(value)) order.push_back(value);
    users[value].add(index, index + 1);
  }
  std::string text;
  if (order.size() == 1) return text;
  for (const std::string& value : order) {
    const NumberList& list = users[value];
    append(text, ", but ", fmt::format("{} in shard{} {}", value, list.size() == 1 ? "" : "s", list.text()));
  }
  return text;
}

}  // namespace

Members members_of(std::span<const NamedShard> shards) {
  if (shards.empty()) throw InputError("there is no shard to merge");
  Members members;
  for (const NamedShard& shard : shards) {
    if (!shard.result.shard) throw InputError(shard.name + " is not a shard: it was made without --shard");
    members.push_back(&shard);
  }
  refuse_foreign(shards);
  std::ranges::stable_sort(members, {}, [](const NamedShard* shard) { return record_in(shard).place.index; });
  refuse_gaps_and_repeats(members);
  refuse_other_shapes(members);
  return members;
}

void refuse_mismatch(const Members& members, const NamedShard* shard, std::string_view what) {
  throw InputError(fmt::format("{} and {} claim the same job, but their {} do not match: one is damaged",
                               members.front()->name, shard->name, what));
}

bool planned_alike(const Members& members) {
  return std::ranges::all_of(members, [&](const NamedShard* shard) {
    return same_regions(shard->result.plan, members.front()->result.plan);
  });
}

std::optional<std::string> differences(const Members& members) {
  std::string text;
  const auto add = [&](std::string_view subject, const std::string& values) {
    if (!values.empty()) append(text, "; ", fmt::format("{}: {}", subject, values));
  };
  add("plan", variety(members, [](const NamedShard* shard) { return engines_of(shard->result.plan); }));
  if (text.empty()) {
    add("plan", variety(members, [&](const NamedShard* shard) {
          const bool same = same_regions(shard->result.plan, members.front()->result.plan);
          return std::string(same ? "one set of regions" : "other regions");
        }));
  }
  Facts names;
  for (const NamedShard* shard : members)
    names.insert(record_in(shard).build.begin(), record_in(shard).build.end());
  for (const auto& entry : names) {
    add(entry.first, variety(members, [&](const NamedShard* shard) {
          return value_in(record_in(shard).build, entry.first);
        }));
  }
  if (text.empty()) return std::nullopt;
  return fmt::format(
      "the shards differed ({}), so this is an equally valid sample, but may not be the one that a single "
      "job gives",
      text);
}

}  // namespace psifos::shard
