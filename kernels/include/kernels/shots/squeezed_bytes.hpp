#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace psifos::kernels {

/// Some cache lines without their zero bytes. Detection events are mostly 0, so in this form they cross from
/// a GPU several times faster.
struct alignas(64) SqueezedLines {
  static constexpr std::size_t line_bytes = 64;
  static constexpr std::size_t lines = 128;
  static constexpr std::size_t bytes = lines * line_bytes;

  std::uint64_t masks[lines];  ///< Which bytes of each line are not 0.
  unsigned char values[bytes];

  /// The first line is the one in which the destination starts, this many bytes before it.
  static std::size_t lead_of(const std::byte* destination) {
    return reinterpret_cast<std::uintptr_t>(destination) % line_bytes;
  }

  static std::size_t count_for(std::span<const std::byte> destination) {
    return (lead_of(destination.data()) + destination.size() + bytes - 1) / bytes;
  }
};

}  // namespace psifos::kernels
