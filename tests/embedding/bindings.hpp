#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

namespace psifos::test {

/// The CPUs that each thread of this process may use.
inline std::map<std::string, std::string> bindings() {
  std::map<std::string, std::string> masks;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(thread.path() / "status");
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with("Cpus_allowed")) masks[thread.path().filename()] += line;
    }
  }
  return masks;
}

}  // namespace psifos::test
