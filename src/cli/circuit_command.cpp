#include "cli/circuit_command.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <utility>
#include <vector>

#include "base/same_file.hpp"
#include "cli/deck.hpp"
#include "cli/interrupt.hpp"
#include "cli/output.hpp"
#include "formats/circuit_file.hpp"
#include "machine/machine.hpp"
#include "psifos/errors.hpp"

namespace psifos::cli {

void check_paths(const Arguments& arguments, const Options& options) {
  std::vector<std::pair<std::string, std::string_view>> inputs = {
      {arguments.operands.front(), "the circuit"},
      {options.sweep_path, "the table of --sweep"},
      {arguments.value("params"), "the deck of --params"},
      {options.noise_path, "the file of --noise"},
      {options.machine_path, "the report of --machine"}};
  for (const std::string& observable : options.observables) {
    if (observable.starts_with('@')) inputs.emplace_back(observable.substr(1), "an observable's file");
  }
  for (const std::string& amplitude : options.amplitudes) {
    if (amplitude.starts_with('@')) inputs.emplace_back(amplitude.substr(1), "the file of --amplitude");
  }
  std::vector<const char*> earlier_flags;
  for (const char* flag : {"output", "state", "out", "obs_out"}) {
    require_file_name(arguments, flag);
    const std::string path = arguments.value(flag);
    for (const auto& [input, what] : inputs) {
      if (same_file(path, input))
        throw InputError(fmt::format("--{} is '{}', which would overwrite {}", flag, path, what));
    }
    if (const std::filesystem::path file = path; file.extension() == ".checkpoint" &&
                                                 !options.checkpoint_path.empty() &&
                                                 same_file(file, options.checkpoint_path / file.filename()))
      throw InputError(
          fmt::format("--{} is '{}', which is a name for the files of --checkpoint", flag, path));
    for (const char* other : earlier_flags) {
      if (same_file(path, arguments.value(other)))
        throw InputError(fmt::format("--{} and --{} are both '{}'", other, flag, path));
    }
    earlier_flags.push_back(flag);
  }
}

Callbacks callbacks_drawing(ProgressLine& line) {
  const auto progress = [&line](double done) {
    check_interrupt();
    line.update(done);
  };
  const auto warning = [&line](const std::string& message) {
    line.erase();
    report("warning", message);
  };
  return {progress, warning, stop_requested};
}

Command circuit_command(std::string_view name, std::string_view summary, int (*run)(const Arguments&)) {
  Command command{
      name,
      summary,
      {},
      run,
      {"FILE", "", "A circuit in OpenQASM 2 or 3, or in Stim's or qsim's format; - is standard input"}};
  for (const OptionDefinition& definition : option_table()) command.flags.push_back(definition.text);
  command.flags.push_back(deck_flag());
  add_output_flags(command);
  return command;
}

int perform(const CircuitAction& action, const Arguments& given) {
  const Stopwatch stopwatch;
  const Arguments arguments = with_deck(given);
  const Options options = read_options(arguments);
  check_paths(arguments, options);
  if (!options.checkpoint_path.empty()) catch_stop_requests();
  if (options.threads) machine::limit_host_pool(*options.threads);
  const Deadline deadline = deadline_of(options, stopwatch.seconds());
  const Circuit circuit = read_circuit(arguments.operands.front(), options.format, options.limits, deadline);
  const double parse_seconds = stopwatch.seconds();

  const OrderlyStop orderly_stop;
  Destination destination(arguments, deadline);
  ProgressLine line;
  Callbacks callbacks = callbacks_drawing(line);
  callbacks.deliver = [&](Result& result) {
    line.erase();
    result.seconds.parse = parse_seconds;
    result.seconds.total = stopwatch.seconds();
    destination.write(result, action.write_text, action.write_json);
  };
  action.compute(circuit, options, callbacks, {.seconds_spent = parse_seconds});
  return exit_status::done;
}

}  // namespace psifos::cli
