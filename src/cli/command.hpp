#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/option_table.hpp"

namespace psifos::cli {

namespace exit_status {
constexpr int done = 0;
constexpr int bug = 1;
constexpr int bad_input = 2;
constexpr int over_limit = 3;
constexpr int device_failed = 4;
constexpr int write_failed = 74;
constexpr int stopped = 75;
constexpr int interrupted = 130;
}  // namespace exit_status

/// What the user gave a command.
struct Arguments {
  std::vector<std::string> operands;
  /// The values of each flag that was given, by its name without dashes. A switch has "true".
  std::map<std::string, std::vector<std::string>, std::less<>> flags;

  bool has(std::string_view name) const { return flags.contains(name); }

  /// Empty if the flag was not given.
  std::string value(std::string_view name) const { return has(name) ? flags.find(name)->second.back() : ""; }
};

/// A subcommand. Each has a file of its own, and a line in commands.cpp.
struct Command {
  std::string_view name;
  std::string_view summary;
  std::vector<OptionText> flags;
  /// Returns the exit status, or throws one of the errors of psifos/errors.hpp.
  int (*run)(const Arguments& arguments);
  /// The argument that is not a flag, if the command needs one; or more, if it repeats.
  OptionText operand = {};
  bool operand_is_optional = false;
};

std::span<const Command> commands();

/// From those flags that are in the table of options.
Options read_options(const Arguments& arguments);

}  // namespace psifos::cli
