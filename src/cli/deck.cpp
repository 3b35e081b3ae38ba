#include "cli/deck.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <new>
#include <sstream>

#include "machine/child_process.hpp"
#include "psifos/errors.hpp"

namespace psifos::cli {
namespace {

/// What psifos-deck prints. Teuchos may bring a Kokkos of its own, which must stay out of this process.
std::string run_reader(const std::string& deck, const Arguments& given) {
  std::error_code ignored;
  const std::string program =
      std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("psifos-deck");
  if (access(program.c_str(), X_OK) != 0) {
    throw InputError(fmt::format(
        "--params needs Teuchos, and this Psifos was built without it: there is no {}. Configure with "
        "-DPSIFOS_ENABLE_TEUCHOS=ON, or use flags",
        program));
  }
  std::vector<std::string> words = {program, deck};
  if (const auto limits = given.flags.find("limit"); limits != given.flags.end())
    words.insert(words.end(), limits->second.begin(), limits->second.end());
  std::signal(SIGCHLD, SIG_DFL);
  const machine::ChildEnd end = machine::run_program(words, machine::ErrorStream::Shared);
  if (end.exited_with(0)) return end.output;
  if (end.exited_with(exit_status::bad_input)) throw InputError(end.output);
  if (end.exited_with(exit_status::over_limit)) throw std::bad_alloc();
  throw InputError(
      fmt::format("{}: the deck could not be read, because {} {}", deck, program, end.description()));
}

/// A flag replaces all that the deck has for it; one that takes NAME=VALUE, only the value of that name.
bool overridden(const Arguments& given, const std::string& flag, const std::string& subject) {
  const auto replaces = [&](const std::string& value) { return value.starts_with(subject); };
  return given.has(flag) && std::ranges::any_of(given.flags.at(flag), replaces);
}

}  // namespace

OptionText deck_flag() {
  return {"params", "DECK", "Take options from a Teuchos deck in XML or YAML; flags override it"};
}

Arguments with_deck(Arguments arguments) {
  if (!arguments.has("params")) return arguments;
  const std::string deck = arguments.value("params");
  if (deck.empty()) throw InputError("--params is '', but must be a file's name");
  if (deck == "-" && arguments.operands.front() == "-")
    throw InputError("--params and the circuit are both '-', but only one can be standard input");

  const Arguments given = arguments;
  std::istringstream settings(run_reader(deck, given));
  const auto next = [&](std::string& field) {
    return static_cast<bool>(std::getline(settings, field, '\0'));
  };
  for (std::string flag, value, subject; next(flag) && next(value) && next(subject);) {
    if (!overridden(given, flag, subject)) arguments.flags[flag].push_back(value);
  }
  return arguments;
}

}  // namespace psifos::cli
