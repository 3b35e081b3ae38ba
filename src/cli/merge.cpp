#include "api/merge.hpp"

#include <fmt/core.h>

#include "api/sampling.hpp"
#include "base/same_file.hpp"
#include "base/text.hpp"
#include "cli/destination.hpp"
#include "cli/interrupt.hpp"
#include "cli/output.hpp"
#include "formats/tally_json.hpp"
#include "psifos/errors.hpp"

namespace psifos::cli {
namespace {

int merge_files(const Arguments& arguments) {
  const Options options = read_options(arguments);
  require_file_name(arguments, "output");
  std::vector<NamedShard> shards;
  std::vector<NamedTallies> tallies;
  for (const std::string& path : arguments.operands) {
    if (same_file(arguments.value("output"), path))
      throw InputError(fmt::format("--output is '{}', which is one of the files to merge", path));
    auto read = shard::parse_any(read_bytes(path, options.limits), path, options.limits);
    if (auto* result = std::get_if<Result>(&read)) {
      shards.push_back({path, std::move(*result)});
    } else {
      tallies.push_back({path, std::get<TallyResult>(std::move(read))});
    }
  }
  if (!shards.empty() && !tallies.empty()) {
    throw InputError(fmt::format("{} is a shard of `detect`, but {} is one of `run`", tallies.front().name,
                                 shards.front().name));
  }

  const OrderlyStop orderly_stop;
  Destination destination(arguments);
  const Callbacks callbacks{[](double) { check_interrupt(); },
                            [](const std::string& message) { report("warning", message); }};
  if (tallies.empty()) {
    destination.write(merge_shards(shards, callbacks), write_text, write_json);
  } else {
    const TallyResult merged = merge_tallies(tallies, callbacks);
    destination.write(
        merged.run, [&](const Result&, const TextSink& sink) { write_tallies_text(merged, sink); },
        [&](const Result&, const TextSink& sink) { write_tallies_json(merged, sink); });
  }
  return exit_status::done;
}

}  // namespace

Command merge_command() {
  Command command{
      "merge",
      "Join the results of a job's shards into what one job would give",
      {},
      merge_files,
      {"RESULT.json...", "", "What each `run` or `detect` with `--shard I/N` wrote, in any order", "", true}};
  for (const OptionDefinition& definition : option_table()) {
    if (definition.text.name == "limit") command.flags.push_back(definition.text);
  }
  add_output_flags(command);
  return command;
}

}  // namespace psifos::cli
