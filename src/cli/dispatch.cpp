#include "cli/dispatch.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <utility>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "psifos/errors.hpp"

namespace psifos::cli {
namespace {

std::string help_line(std::string_view term, std::string_view meaning) {
  return fmt::format("  {:<22} {}\n", term, meaning);
}

std::string overview() {
  std::string text = "Psifos simulates quantum circuits.\n\nUsage: psifos COMMAND [ARGUMENT...]\n\n";
  for (const Command& command : commands()) {
    text += help_line(command.name, command.summary);
  }
  return text + "\n" + help_line("-h, --help", "Print this help, or after a command, its own") +
         help_line("--version", "Print the version");
}

std::string help(const Command& command) {
  const std::string_view operand = command.operand.name;
  std::string text = fmt::format(
      "{}.\n\nUsage: psifos {}{}{}{}\n\n", command.summary, command.name, operand.empty() ? "" : " ",
      command.operand_is_optional ? fmt::format("[{}]", operand) : std::string(operand),
      command.flags.empty() ? "" : " [FLAG...]");
  if (!operand.empty()) text += help_line(operand, command.operand.help);
  for (const OptionText& flag : command.flags) {
    const std::string when_unset =
        flag.when_unset.empty() ? "" : fmt::format(" (default: {})", flag.when_unset);
    text += help_line(fmt::format("--{} {}", flag.name, flag.value), flag.help + when_unset);
  }
  return text + help_line("-h, --help", "Print this help");
}

[[noreturn]] void refuse(const Command& command, std::string_view fault) {
  throw InputError(fmt::format("{}; see 'psifos {} --help'", fault, command.name));
}

/// Throws CLI::ParseError, which is also how a call for help arrives.
Arguments parse(const Command& command, int argc, const char* const* argv) {
  CLI::App parser;
  parser.allow_extras();
  for (const OptionText& flag : command.flags) {
    const std::string name = fmt::format("--{}", flag.name);
    CLI::Option* option = flag.value.empty() ? parser.add_flag(name)->disable_flag_override()
                                             : parser.add_option(name)->type_name(std::string(flag.value));
    option->take_all();
  }
  parser.parse(argc, argv);

  Arguments arguments;
  for (const OptionText& flag : command.flags) {
    const std::vector<std::string>& values = parser.get_option(fmt::format("--{}", flag.name))->results();
    if (values.empty()) continue;
    // Otherwise `--state --json` would write a file of that name.
    if (values.back().starts_with("--")) refuse(command, fmt::format("--{} needs a value", flag.name));
    // The last value wins, so that a wrapper's flags can be overridden.
    const std::string last = flag.value.empty() ? "true" : values.back();
    arguments.flags.emplace(flag.name, flag.repeats ? values : std::vector{last});
  }
  const bool takes_operand = !command.operand.name.empty();
  bool flags_ended = false;
  for (const std::string& word : parser.remaining()) {
    if (word == "--" && !std::exchange(flags_ended, true)) continue;
    if (!flags_ended && word.size() > 1 && word[0] == '-')
      refuse(command, fmt::format("unknown flag '{}'", word));
    if (!takes_operand || (!arguments.operands.empty() && !command.operand.repeats))
      refuse(command, fmt::format("unexpected argument '{}'", word));
    arguments.operands.push_back(word);
  }
  if (takes_operand && arguments.operands.empty() && !command.operand_is_optional)
    refuse(command, fmt::format("{} is missing", command.operand.name));
  return arguments;
}

int print_and_finish(const std::string& text) {
  print(text);
  return exit_status::done;
}

}  // namespace

int dispatch(int argc, const char* const* argv) {
  if (argc < 2) throw InputError("a command is missing, as in 'psifos run FILE'; see 'psifos --help'");
  const std::string_view name = argv[1];
  if (name == "--help" || name == "-h") return print_and_finish(overview());
  if (name == "--version") return print_and_finish("psifos " PSIFOS_VERSION "\n");
  const auto command = std::ranges::find(commands(), name, &Command::name);
  if (command == commands().end()) {
    throw InputError(
        fmt::format("'{}' is not a command, as in 'psifos run FILE'; see 'psifos --help'", name));
  }

  Arguments arguments;
  try {
    arguments = parse(*command, argc - 1, argv + 1);
  } catch (const CLI::CallForHelp&) {
    return print_and_finish(help(*command));
  } catch (const CLI::ParseError& error) {
    refuse(*command, error.what());
  }
  return command->run(arguments);
}

}  // namespace psifos::cli
