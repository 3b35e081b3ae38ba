#include "cli/deck.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "psifos/errors.hpp"

namespace psifos::cli {
namespace {

std::string read_to_end(int descriptor) {
  std::string text;
  std::array<char, 4096> buffer{};
  while (true) {
    const ssize_t count = read(descriptor, buffer.data(), buffer.size());
    if (count > 0) text.append(buffer.data(), count);
    if (count == 0 || (count < 0 && errno != EINTR)) return text;
  }
}

/// What psifos-deck prints. Teuchos may bring a Kokkos of its own, which must stay out of this process.
std::string run_reader(std::string deck) {
  std::error_code ignored;
  std::string program =
      std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("psifos-deck");
  if (access(program.c_str(), X_OK) != 0) {
    throw InputError(fmt::format(
        "--params needs Teuchos, and this Psifos was built without it: there is no {}. Configure with "
        "-DPSIFOS_ENABLE_TEUCHOS=ON, or use flags",
        program));
  }
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0)
    throw LimitError(fmt::format("cannot start {}: {}", program, std::strerror(errno)));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  std::signal(SIGCHLD, SIG_DFL);
  const std::array<char*, 3> words{program.data(), deck.data(), nullptr};
  pid_t child = 0;
  const int failure = posix_spawn(&child, program.c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string printed = read_to_end(ends[0]);
  close(ends[0]);
  if (failure != 0) throw LimitError(fmt::format("cannot start {}: {}", program, std::strerror(failure)));

  int status = 0;
  if (waitpid(child, &status, 0) == child && status == 0) return printed;
  if (WIFEXITED(status) && WEXITSTATUS(status) == exit_status::bad_input) throw InputError(printed);
  throw InputError(fmt::format("{}: the deck could not be read, because {} {}", deck, program,
                               WIFSIGNALED(status)
                                   ? fmt::format("died of signal {}", WTERMSIG(status))
                                   : fmt::format("exited with status {}", WEXITSTATUS(status))));
}

/// A flag replaces all that the deck has for it; one that takes NAME=VALUE, only the value of that name.
bool overridden(const Arguments& given, const std::string& flag, const std::string& subject) {
  const auto replaces = [&](const std::string& value) { return value.starts_with(subject); };
  return given.has(flag) && std::ranges::any_of(given.flags.at(flag), replaces);
}

}  // namespace

Arguments with_deck(Arguments arguments) {
  if (!arguments.has("params")) return arguments;
  const std::string deck = arguments.value("params");
  if (deck.empty()) throw InputError("--params is '', but must be a file's name");
  if (deck == "-" && arguments.operands.front() == "-")
    throw InputError("--params and the circuit are both '-', but only one can be standard input");

  const Arguments given = arguments;
  std::istringstream settings(run_reader(deck));
  const auto next = [&](std::string& field) {
    return static_cast<bool>(std::getline(settings, field, '\0'));
  };
  for (std::string flag, value, subject; next(flag) && next(value) && next(subject);) {
    if (!overridden(given, flag, subject)) arguments.flags[flag].push_back(value);
  }
  return arguments;
}

}  // namespace psifos::cli
