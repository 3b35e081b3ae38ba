#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "api/sampling.hpp"
#include "cli/circuit_command.hpp"
#include "cli/deck.hpp"
#include "cli/interrupt.hpp"
#include "cli/output.hpp"
#include "formats/circuit_file.hpp"
#include "formats/plan_writers.hpp"
#include "formats/tally_json.hpp"
#include "machine/machine.hpp"
#include "psifos/errors.hpp"

namespace psifos::cli {
namespace {

/// Makes the circuit the one operand, wherever Stim's command would find it.
Arguments with_circuit_as_operand(Arguments arguments) {
  if (arguments.has("in") && !arguments.operands.empty()) {
    throw InputError(fmt::format("the circuit is both '{}' and --in '{}'; keep one",
                                 arguments.operands.front(), arguments.value("in")));
  }
  if (arguments.operands.empty()) arguments.operands = {arguments.has("in") ? arguments.value("in") : "-"};
  return arguments;
}

Options sampling_options(Arguments arguments, RowKind rows) {
  const bool no_shots = arguments.value("shots") == "0";
  if (no_shots) arguments.flags.erase("shots");
  Options options = read_options(arguments);
  if (no_shots) options.shots = 0;
  // As Stim's command does, `dets` shows the observables unasked.
  const bool placed = options.append_observables || !options.obs_out_path.empty();
  if (rows == RowKind::Parities && options.out_format == "dets" && !placed)
    options.prepend_observables = true;
  // What Stim's command could have been given is a Stim circuit. Any other file is read as `run` reads it.
  const std::string& path = arguments.operands.front();
  const bool as_for_run = rows == RowKind::Measurements && !arguments.has("in") && path != "-";
  if (as_for_run && options.format == "auto" && !names_its_format(path)) options.format = "qasm";
  return options;
}

void explain_on_standard_error(const Result& result) {
  write_all(STDERR_FILENO, fmt::format("Seed: {}\n{}", result.seed, plan::to_text(result.plan)));
}

int sample_rows(const Arguments& given, RowKind rows) {
  const Stopwatch stopwatch;
  const Arguments arguments = with_deck(with_circuit_as_operand(given));
  const Options options = sampling_options(arguments, rows);
  const bool wants_json = arguments.has("json") || arguments.has("output");
  if (wants_json && rows == RowKind::Measurements && !arguments.has("plan"))
    throw InputError("`sample` has JSON only for --plan; `run` gives counts, and `detect` tallies");
  check_paths(arguments, options);
  if (!options.checkpoint_path.empty()) catch_stop_requests();
  if (options.threads) machine::limit_host_pool(*options.threads);
  SamplingRequest request{
      read_sampling_source(arguments.operands.front(), options, deadline_of(options, stopwatch.seconds())),
      rows};
  request.seconds_spent = stopwatch.seconds();
  request.gives_flips = arguments.has("skip_reference_sample");

  const OrderlyStop orderly_stop;
  Destination destination(arguments);
  ProgressLine line;
  const Callbacks callbacks = callbacks_drawing(line);
  if (arguments.has("plan")) {
    const bool tallied = wants_json && rows == RowKind::Parities;
    const double parse_seconds = request.seconds_spent;
    Result planned = explain_sampling(std::move(request), options, tallied, callbacks);
    planned.seconds.parse = parse_seconds;
    planned.seconds.total = stopwatch.seconds();
    line.erase();
    destination.write(
        planned, [](const Result& result, const TextSink& sink) { sink(plan::to_text(result.plan)); },
        write_plan_json);
    return exit_status::done;
  }

  const auto write_tallies = [&](const TallyResult& result) {
    line.erase();
    const auto write = [&](const Result& /*run*/, const TextSink& sink) { write_tallies_json(result, sink); };
    destination.write(result.run, write, write);
  };
  if (!wants_json && options.out_path.empty()) widen_pipe();
  const bool shares_terminal = isatty(STDOUT_FILENO) != 0;
  const auto print_shots = [&](std::string_view bytes) {
    if (shares_terminal) line.erase();
    print(bytes);
  };
  const Result result = wants_json ? tally_shots(std::move(request), options, callbacks, write_tallies).run
                                   : write_shots(std::move(request), options, callbacks, print_shots);
  line.erase();
  if (arguments.has("explain")) explain_on_standard_error(result);
  return exit_status::done;
}

Command sampling_command(std::string_view name, std::string_view summary, Use use,
                         int (*run)(const Arguments&)) {
  Command command{name, summary, {}, run, {"FILE", "", "The circuit; without it or --in, standard input"},
                  true};
  command.flags.push_back({"in", "FILE", "The circuit, as Stim's command names it"});
  for (const OptionDefinition& definition : option_table(use)) {
    OptionText& flag = command.flags.emplace_back(definition.text);
    if (flag.name == "shots") flag.when_unset = "1";
    if (flag.name == "seed") flag.when_unset = "drawn at random; --explain prints it";
    if (flag.name == "max-bond" || flag.name == "cutoff") flag.help.erase(flag.help.find(';'));
    if (flag.name == "machine") flag.help.replace(0, flag.help.find(':'), "With --plan");
  }
  command.flags.push_back(deck_flag());
  command.flags.push_back({"plan", "", "Print the plan, and draw no shot"});
  command.flags.push_back({"explain", "", "Print the seed and the plan on standard error at the end"});
  return command;
}

}  // namespace

Command sample_command() {
  Command command = sampling_command(
      "sample", "Write each shot's measurements, as `stim sample` does", Use::Sample,
      [](const Arguments& arguments) { return sample_rows(arguments, RowKind::Measurements); });
  command.flags.push_back({"json", "", "With --plan: print it as one JSON object"});
  command.flags.push_back({"skip_loop_folding", "", "Accepted for Stim's sake, and changes nothing"});
  command.flags.push_back({"skip_reference_sample", "",
                           "Write how each shot of a Clifford circuit differs from one without noise"});
  return command;
}

Command detect_command() {
  Command command = sampling_command(
      "detect", "Write each shot's detection events, as `stim detect` does, or count them", Use::Detect,
      [](const Arguments& arguments) { return sample_rows(arguments, RowKind::Parities); });
  command.flags.push_back({"json", "", "Print tallies as one JSON object, in place of the shots"});
  command.flags.push_back({"output", "FILE", "Write the tallies to a file, and print them only with --json"});
  return command;
}

}  // namespace psifos::cli
