#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

/// The readers, as libFuzzer and the quick test feed them. docs/testing.md says how to run both.
namespace psifos::fuzz {

struct Target {
  std::string name;
  /// Throws InputError or LimitError to refuse the bytes. Any other exception is a fault.
  std::function<void(std::string_view bytes)> read;
  /// Inputs that are not refused.
  std::function<std::vector<std::string>()> seeds;
  /// Worth trying, besides the seeds' own words.
  std::vector<std::string> words = {};
  std::size_t quick_turns = 20'000;
};

/// OpenQASM, Stim's and qsim's circuits, observables, tables and noise files.
std::vector<Target> text_targets();

/// Shard results and checkpoints.
std::vector<Target> stored_targets();

std::vector<Target> all_targets();

/// Returns whether the reader accepted the bytes.
bool feed(const Target& target, std::string_view bytes);

/// The words of the target and of its seeds, and numbers and characters at the edges.
std::vector<std::string> dictionary(const Target& target);

/// For what must hold of anything that a reader accepts.
inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("a reader broke its promise: ") + promise);
}

}  // namespace psifos::fuzz
