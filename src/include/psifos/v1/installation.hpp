#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace psifos::v1 {

/// "0.1.0".
std::string version();

struct GateDescription {
  std::string name;
  std::uint32_t num_qubits = 0;
  std::uint32_t num_angles = 0;
  std::string description;
};

struct OptionDescription {
  std::string name;
  std::string help;
};

/// What Circuit::gate and set_option take.
std::vector<GateDescription> gates();
std::vector<OptionDescription> option_descriptions();

struct Finding {
  std::string severity;  ///< "error", "warning" or "note".
  std::string code;      ///< A heading of docs/troubleshooting.md.
  std::string cause;
  std::string fix;
};

struct Diagnosis {
  bool healthy = false;
  std::vector<Finding> findings;
  std::string json;  ///< The whole report, which Options::machine_path can name once it is in a file.
};

/// Checks the build and the node. A broken driver may crash or hang whoever loads it, so this starts the
/// installation's `psifos doctor` and waits for it. Throws Error if that gives no report.
Diagnosis doctor(double seconds_per_step = 60);

}  // namespace psifos::v1
