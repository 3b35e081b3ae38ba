#include "cli/command.hpp"

namespace psifos::cli {

Command run_command();
Command explain_command();
Command merge_command();
Command doctor_command();
Command calibrate_command();
Command reference_command();

std::span<const Command> commands() {
  static const std::vector<Command> all = {
      run_command(),    explain_command(),   merge_command(),
      doctor_command(), calibrate_command(), reference_command(),
  };
  return all;
}

}  // namespace psifos::cli
