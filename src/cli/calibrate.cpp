#include "plan/calibrate.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/command.hpp"
#include "cli/output.hpp"

namespace psifos::cli {
namespace {

constexpr std::string_view option_names[] = {"backend", "threads", "device", "memory-limit"};

std::string rates_text(std::string_view space, const plan::RatesByPrecision& both) {
  std::string text = fmt::format("{}\n", space);
  for (const Precision precision : {Precision::Double, Precision::Single}) {
    const SpaceRates& rates = both.at(precision);
    text +=
        fmt::format("  {}: {:.2g} amplitudes and {:.2g} multiply-adds a second\n",
                    precision == Precision::Double ? "double" : "single", rates.amplitudes, rates.operations);
  }
  const double start = both.double_precision.start_seconds;
  return start > 0 ? text + fmt::format("  starts in {:.2f} s\n", start) : text;
}

int calibrate(const Arguments& arguments) {
  Options options;
  for (const std::string_view name : option_names) {
    if (arguments.has(name)) set_option(options, name, arguments.value(name));
  }
  const auto [key, path, calibration] = plan::calibrate_and_save(
      options, [](double) {}, [](const std::string& message) { report("note", message); });

  if (arguments.has("json")) {
    print(plan::calibration_json(key, calibration));
    return exit_status::done;
  }
  std::string text = rates_text(key, calibration.host);
  for (const auto& [name, rates] : calibration.cards) text += rates_text(name, rates);
  for (const auto& [name, factor] : calibration.engine_factors) {
    text += fmt::format("The {} engine takes {:.2f} times its built-in estimate\n", name, factor);
  }
  print(text + fmt::format("Saved in {}\n", path.string()));
  return exit_status::done;
}

}  // namespace

Command calibrate_command() {
  std::vector<OptionText> flags = {{"json", "", "Print what was saved"}};
  for (const OptionDefinition& option : option_table()) {
    if (std::ranges::find(option_names, option.text.name) != std::end(option_names))
      flags.push_back(option.text);
  }
  return {"calibrate", "Measure this node's speed, for the planner's estimates and its choice of CPU or GPU",
          flags, calibrate};
}

}  // namespace psifos::cli
