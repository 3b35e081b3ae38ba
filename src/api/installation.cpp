#include "psifos/v1/installation.hpp"

#include <fmt/core.h>

#include "api/option_table.hpp"
#include "base/json_document.hpp"
#include "circuit/gate_table.hpp"
#include "machine/child_process.hpp"
#include "machine/module_files.hpp"
#include "psifos/errors.hpp"

namespace psifos::v1 {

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
  for (const OptionDefinition& option : all_options())
    list.push_back({std::string(option.text.name), option.text.help});
  return list;
}

Diagnosis doctor(double seconds_per_step) {
  const std::string seconds = fmt::format("{}", seconds_per_step);
  Options checked;
  set_option(checked, "time-limit", seconds);
  const std::string program = machine::installation_prefix() + "/bin/psifos";
  const machine::ChildEnd end = machine::run_program({program, "doctor", "--json", "--time-limit", seconds},
                                                     machine::ErrorStream::Kept);
  if (end.output.empty())
    throw Error(fmt::format("{} doctor gave no report: it {}", program, end.description()));
  Diagnosis diagnosis;
  diagnosis.json = end.output;

  const nlohmann::json report = parse_json(diagnosis.json, program + " doctor");
  diagnosis.healthy = report.value("healthy", false);
  for (const nlohmann::json& each : report.value("findings", nlohmann::json::array())) {
    diagnosis.findings.push_back(
        {each.value("severity", ""), each.value("code", ""), each.value("cause", ""), each.value("fix", "")});
  }
  return diagnosis;
}

}  // namespace psifos::v1
