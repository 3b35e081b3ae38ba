#include "cli/job.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

#include "cli/deck.hpp"
#include "cli/interrupt.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "formats/qasm/qasm.hpp"
#include "machine/machine.hpp"
#include "psifos/errors.hpp"

namespace psifos::cli {
namespace {

namespace fs = std::filesystem;

Options read_options(const Arguments& arguments) {
  Options options;
  for (const OptionDefinition& definition : option_table()) {
    const auto given = arguments.flags.find(definition.text.name);
    if (given == arguments.flags.end()) continue;
    for (const std::string& value : given->second) set_option(options, definition.text.name, value);
  }
  return options;
}

/// A slip of the shell's completion must not cost the user an input.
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
  for (const char* flag : {"output", "state"}) {
    require_file_name(arguments, flag);
    const std::string path = arguments.value(flag);
    for (const auto& [input, what] : inputs) {
      if (same_file(path, input))
        throw InputError(fmt::format("--{} is '{}', which would overwrite {}", flag, path, what));
    }
  }
  if (same_file(arguments.value("output"), arguments.value("state"))) {
    throw InputError(fmt::format("--output and --state are both '{}'", arguments.value("state")));
  }
}

void compute(const Job& job, const Circuit& circuit, const Options& options,
             const std::function<void(Result&)>& write) {
  ProgressLine line;
  const auto progress = [&](double done) {
    check_interrupt();
    line.update(done);
  };
  const auto warning = [&](const std::string& message) {
    line.erase();
    report("warning", message);
  };
  const auto deliver = [&](Result& result) {
    line.erase();
    write(result);
  };
  job.compute(circuit, options, {progress, warning, stop_requested, deliver});
}

}  // namespace

bool same_file(const fs::path& first, const fs::path& second) {
  if (first.empty() || second.empty()) return false;
  std::error_code error;
  if (fs::exists(first, error) && !fs::is_regular_file(first, error)) return false;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(first, error), error);
  return !error && resolved == fs::weakly_canonical(fs::absolute(second, error), error);
}

void require_file_name(const Arguments& arguments, std::string_view flag) {
  const std::string path = arguments.value(flag);
  if (arguments.has(flag) && (path.empty() || path == "-"))
    throw InputError(fmt::format("--{} is '{}', but must be a file's name", flag, path));
}

void add_output_flags(Command& command) {
  command.flags.push_back({"json", "", "Print the result as one JSON object"});
  command.flags.push_back({"output", "FILE", "Write the JSON to a file, and print it only with --json"});
}

Command circuit_command(std::string_view name, std::string_view summary, int (*run)(const Arguments&)) {
  Command command{name, summary, {}, run, {"FILE", "", "An OpenQASM 2 or 3 circuit; - is standard input"}};
  for (const OptionDefinition& definition : option_table()) command.flags.push_back(definition.text);
  command.flags.push_back(
      {"params", "DECK", "Take options from a Teuchos deck in XML or YAML; flags override it"});
  add_output_flags(command);
  return command;
}

Destination::Destination(const Arguments& arguments) : json_(arguments.has("json")) {
  if (arguments.has("output")) file_.emplace(arguments.value("output"));
}

void Destination::write(const Result& result, const Writer& write_text, const Writer& write_json) {
  if (file_) {
    write_json(result, [&](std::string_view text) {
      check_interrupt();
      file_->write(text);
    });
    file_->commit();
  }
  const auto to_standard_output = [](std::string_view text) {
    check_interrupt();
    print(text);
  };
  if (json_) {
    write_json(result, to_standard_output);
  } else if (!file_) {
    write_text(result, to_standard_output);
  }
}

int perform(const Job& job, const Arguments& given) {
  const Stopwatch stopwatch;
  const Arguments arguments = with_deck(given);
  const Options options = read_options(arguments);
  check_paths(arguments, options);
  if (!options.checkpoint_path.empty()) catch_stop_requests();
  if (options.threads) machine::limit_host_pool(*options.threads);
  const Circuit circuit = read_qasm_file(arguments.operands.front(), options.limits);
  const double parse_seconds = stopwatch.seconds();

  const OrderlyStop orderly_stop;
  Destination destination(arguments);
  compute(job, circuit, options, [&](Result& result) {
    result.seconds.parse = parse_seconds;
    result.seconds.total = stopwatch.seconds();
    destination.write(result, job.write_text, job.write_json);
  });
  return exit_status::done;
}

}  // namespace psifos::cli
