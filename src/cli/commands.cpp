#include "cli/command.hpp"

namespace psifos::cli {

Command run_command();
Command explain_command();
Command sample_command();
Command detect_command();
Command merge_command();
Command doctor_command();
Command calibrate_command();
Command reference_command();

std::span<const Command> commands() {
  static const std::vector<Command> all = {
      run_command(),   explain_command(), sample_command(),    detect_command(),
      merge_command(), doctor_command(),  calibrate_command(), reference_command(),
  };
  return all;
}

Options read_options(const Arguments& arguments) {
  Options options;
  for (const OptionDefinition& definition : all_options()) {
    const auto given = arguments.flags.find(definition.text.name);
    if (given == arguments.flags.end()) continue;
    for (const std::string& value : given->second) set_option(options, definition.text.name, value);
  }
  return options;
}

}  // namespace psifos::cli
