#pragma once

#include <filesystem>
#include <system_error>

namespace psifos {

/// Whether writing one would overwrite the other.
inline bool same_file(const std::filesystem::path& first, const std::filesystem::path& second) {
  namespace fs = std::filesystem;
  if (first.empty() || second.empty()) return false;
  std::error_code error;
  if (fs::exists(first, error) && !fs::is_regular_file(first, error)) return false;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(first, error), error);
  return !error && resolved == fs::weakly_canonical(fs::absolute(second, error), error);
}

}  // namespace psifos
