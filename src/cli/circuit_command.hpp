#pragma once

#include <string_view>

#include "api/run.hpp"
#include "cli/command.hpp"
#include "cli/destination.hpp"
#include "cli/progress.hpp"

/// What the commands that take a circuit share: a circuit and options in, a result out.
namespace psifos::cli {

/// A slip of the shell's completion must not cost the user an input. Throws InputError.
void check_paths(const Arguments& arguments, const Options& options);

/// They draw on the line, which must outlive them, and pass on the signals.
Callbacks callbacks_drawing(ProgressLine& line);

/// A command that takes a circuit's file, the options table's flags, --json and --output.
Command circuit_command(std::string_view name, std::string_view summary, int (*run)(const Arguments&));

/// What such a command does with its circuit, and how it shows the result.
struct CircuitAction {
  decltype(run)* compute;
  Writer write_text;
  Writer write_json;
};

/// Returns the exit status.
int perform(const CircuitAction& action, const Arguments& given);

}  // namespace psifos::cli
