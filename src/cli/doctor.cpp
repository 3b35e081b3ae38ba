#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/units.hpp"
#include "cli/command.hpp"
#include "cli/doctor_report.hpp"
#include "cli/output.hpp"
#include "machine/driver.hpp"
#include "machine/node_json.hpp"

namespace psifos::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr double default_seconds_per_step = 60;

std::string row(const std::string& label, const std::string& value) {
  return fmt::format("  {:<22} {}\n", label, value);
}

/// A row for each member, under its own name. Problems are left to the findings.
std::string rows(const Json& object) {
  constexpr std::string_view bytes = "_bytes";
  std::string text;
  for (const auto& member : object.items()) {
    std::string label = member.key();
    const Json& value = member.value();
    if (label == "problem") {
      text += row(label, value["code"]);
      continue;
    }
    std::string shown = value.is_string() ? value.get<std::string>() : value.dump();
    if (label.ends_with(bytes)) {
      label.resize(label.size() - bytes.size());
      shown = format_bytes(value.get<double>());
    }
    const bool is_variable = label.front() >= 'A' && label.front() <= 'Z';
    if (!is_variable) std::replace(label.begin(), label.end(), '_', ' ');
    text += row(label, shown.empty() ? "(empty)" : shown);
  }
  return text;
}

std::string section(const std::string& title, const std::string& body) {
  return fmt::format("\n{}\n{}", title, body.empty() ? "  none\n" : body);
}

std::string check_row(const Json& check) {
  const std::string place = check.contains("device") ? "device " + check["device"].dump() : "cpu";
  if (check["passed"] == false) return row(place, "failed: " + check["problem"].value("code", ""));
  return row(place, fmt::format("passed on {} ({})", check.value("space", ""), check.value("module", "")));
}

std::string to_text(const Json& report) {
  std::string text = fmt::format("Psifos {}\n", report.value("version", ""));
  text += section("Build", rows(report["build"]));
  text += section("Host", rows(report["host"]));
  text += section("Limits", rows(report["limits"]));
  text += section("Environment", rows(report["environment"]));
  for (Json module : report["modules"]) {
    const std::string name = module["name"];
    module.erase("name");
    text += section("Module " + name, rows(module));
  }
  text += section("BLAS and LAPACK", rows(report["lapack"]));
  if (!report["gpu_solver"].empty()) text += section("cuBLAS and cuSOLVER", rows(report["gpu_solver"]));
  text += section("NVIDIA driver", rows(report["driver"]));
  for (Json card : report["cards"]) {
    const std::string title = machine::describe_card(card.get<machine::Card>());
    for (const char* key : {"device", "name", "sm"}) card.erase(key);
    if (card["free_bytes"] == 0) card.erase("free_bytes");
    text += section("Card: " + title, rows(card));
  }

  std::string checks;
  for (const Json& check : report["checks"]) checks += check_row(check);
  text += section("Checks", checks);
  std::string findings;
  for (const Json& finding : report["findings"]) {
    findings += fmt::format("  {} [{}]: {}\n    fix: {}\n", finding.value("severity", ""),
                            finding.value("code", ""), finding.value("cause", ""), finding.value("fix", ""));
  }
  text += section("Findings", findings);

  if (report["healthy"] == false)
    return text + "\nNot healthy. docs/troubleshooting.md explains each finding.\n";
  return text + (report["gpu_present"] == true ? "\nHealthy.\n" : "\nHealthy. No NVIDIA GPU was found.\n");
}

int doctor(const Arguments& arguments) {
  Options options;
  if (arguments.has("time-limit")) set_option(options, "time-limit", arguments.value("time-limit"));
  const Json report = diagnose(options.time_limit.value_or(default_seconds_per_step));
  print(arguments.has("json") ? report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"
                              : to_text(report));
  return report["healthy"] == true ? exit_status::done : exit_status::device_failed;
}

}  // namespace

Command doctor_command() {
  return {"doctor",
          "Report on this build and node, and check a small circuit on the CPU and on each GPU",
          {{"json", "", "Print one JSON object, which `explain --machine` reads"},
           {"time-limit", "TIME", "How long each step may take before it counts as hung", "60s"}},
          doctor};
}

}  // namespace psifos::cli
