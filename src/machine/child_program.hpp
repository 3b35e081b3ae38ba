#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace psifos::machine {

struct ProgramEnd {
  std::string output;
  std::optional<int> status;  ///< As waitpid gives it. Unset in a process that ignores SIGCHLD.
};

enum class ErrorStream : std::uint8_t { Shared, Dropped };

/// Runs the program at arguments[0] to its end, and takes its standard output. Throws LimitError if it cannot
/// be started.
ProgramEnd run_program(std::vector<std::string> arguments, ErrorStream errors);

}  // namespace psifos::machine
