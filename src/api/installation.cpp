#include "psifos/v1/installation.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "circuit/gate_table.hpp"
#include "formats/json_document.hpp"
#include "machine/module_files.hpp"
#include "psifos/errors.hpp"
#include "run/option_table.hpp"

namespace psifos::v1 {
namespace {

[[noreturn]] void cannot_start(const std::string& program, int error) {
  throw Error(fmt::format("cannot start {}: {}", program, std::generic_category().message(error)));
}

/// What a program writes to standard output. It shares none of the caller's standard streams.
std::string output_of(std::vector<std::string> arguments) {
  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t index = 0; index < arguments.size(); ++index) pointers[index] = arguments[index].data();
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) cannot_start(arguments[0], errno);

  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawn(&child, pointers[0], &streams, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  close(ends[1]);

  std::string text;
  std::array<char, 4096> piece{};
  while (true) {
    const ssize_t length = read(ends[0], piece.data(), piece.size());
    if (length > 0) text.append(piece.data(), length);
    if (length == 0 || (length < 0 && errno != EINTR)) break;
  }
  close(ends[0]);
  if (error != 0) cannot_start(arguments[0], error);
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return text;
}

}  // namespace

std::string version() {
  return PSIFOS_VERSION;
}

std::vector<GateDescription> gates() {
  std::vector<GateDescription> list;
  for (const GateDefinition& gate : gate_table()) {
    list.push_back(
        {std::string(gate.name), gate.num_qubits, gate.num_parameters, std::string(gate.description)});
  }
  return list;
}

std::vector<OptionDescription> option_descriptions() {
  std::vector<OptionDescription> list;
  for (const OptionDefinition& option : option_table())
    list.push_back({std::string(option.text.name), option.text.help});
  return list;
}

Diagnosis doctor(double seconds_per_step) {
  const std::string seconds = fmt::format("{}", seconds_per_step);
  Options checked;
  set_option(checked, "time-limit", seconds);
  const std::string program = machine::installation_prefix() + "/bin/psifos";
  Diagnosis diagnosis;
  diagnosis.json = output_of({program, "doctor", "--json", "--time-limit", seconds});
  if (diagnosis.json.empty())
    throw Error(fmt::format("{} doctor gave no report; run it to see why", program));

  const nlohmann::json report = parse_json(diagnosis.json, program + " doctor");
  diagnosis.healthy = report.value("healthy", false);
  for (const nlohmann::json& each : report.value("findings", nlohmann::json::array())) {
    diagnosis.findings.push_back(
        {each.value("severity", ""), each.value("code", ""), each.value("cause", ""), each.value("fix", "")});
  }
  return diagnosis;
}

}  // namespace psifos::v1
