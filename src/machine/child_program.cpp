#include "machine/child_program.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "psifos/errors.hpp"

namespace psifos::machine {
namespace {

[[noreturn]] void cannot_start(const std::string& program, int error) {
  throw LimitError(fmt::format("cannot start {}: {}", program, std::generic_category().message(error)));
}

std::string read_to_end(int descriptor) {
  std::string text;
  std::array<char, 4096> buffer{};
  while (true) {
    const ssize_t count = read(descriptor, buffer.data(), buffer.size());
    if (count > 0) text.append(buffer.data(), count);
    if (count == 0 || (count < 0 && errno != EINTR)) return text;
  }
}

}  // namespace

ProgramEnd run_program(std::vector<std::string> arguments, ErrorStream errors) {
  std::vector<char*> words(arguments.size() + 1);
  for (std::size_t index = 0; index < arguments.size(); ++index) words[index] = arguments[index].data();
  const std::string& program = arguments.at(0);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) cannot_start(program, errno);

  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, ends[1], STDOUT_FILENO);
  if (errors == ErrorStream::Dropped)
    posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawn(&child, program.c_str(), &streams, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  close(ends[1]);
  ProgramEnd end{read_to_end(ends[0]), std::nullopt};
  close(ends[0]);
  if (error != 0) cannot_start(program, error);

  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child) end.status = status;
  return end;
}

}  // namespace psifos::machine
