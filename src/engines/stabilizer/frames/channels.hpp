#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <vector>

#include "kernels/shots/frames.hpp"

namespace psifos::stabilizer {

/// One error of a channel, and the positions among an operation's slots that it flips.
struct SlotError {
  double chance = 0;
  std::vector<std::uint32_t> flips;

  auto operator<=>(const SlotError&) const = default;
};

/// Writes a program's channels, each only once.
class ChannelTable {
 public:
  explicit ChannelTable(kernels::FrameProgram& program) : program_(program) {}

  /// There is at least one error, and each has a chance and flips one of `slots` positions or more.
  std::uint32_t index_of(const std::vector<SlotError>& errors, std::size_t slots);

 private:
  kernels::FrameProgram& program_;
  std::map<std::vector<SlotError>, std::uint32_t> indices_;
};

/// What one operation of the channel costs a core for 64 shots.
double nanoseconds_for_word(const kernels::FrameChannel& channel);

}  // namespace psifos::stabilizer
