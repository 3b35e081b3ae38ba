#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kernels/poll.hpp"

namespace psifos::kernels {

struct SqueezedLines;

/// Some shots of one job. A shot depends on `key` and its own number alone. The masks are as wide as a row,
/// or empty.
struct ShotRange {
  std::uint64_t key = 0;  ///< Random bits, not the user's seed itself.
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::span<const std::uint64_t> flips = {};  ///< XORed into every row, before anything looks at it.
  /// A shot with a 1 in any of these bits is discarded. Its row then has one there, and is otherwise
  /// undefined.
  std::span<const std::uint64_t> postselected = {};
};

/// Host memory with a row for each shot, lowest bit first. Whatever follows a row's bits is set to 0.
struct PackedRows {
  std::byte* data = nullptr;
  std::uint64_t bits = 0;     ///< Only this many of a row's first bits are written.
  std::size_t row_bytes = 0;  ///< They hold `bits`, and no whole word more.
  /// Writes some of `data` on all of the host's threads. With it, a GPU's rows arrive sooner.
  std::function<void(std::span<std::byte> to, const SqueezedLines* from)> expand = nullptr;
};

struct ShotTally {
  std::uint64_t discards = 0;
  std::uint64_t errors = 0;         ///< Kept shots with a 1 in any observable.
  std::vector<std::uint64_t> ones;  ///< For each bit of a row, in how many kept shots it is 1.
};

/// A compiled sampler on one space. One thread uses it at a time.
class ShotKernel {
 public:
  virtual ~ShotKernel() = default;

  virtual void draw(const ShotRange& shots, const PackedRows& rows, const Poll& poll) = 0;

  /// The observables are the bits from `first_observable` on.
  virtual ShotTally tally(const ShotRange& shots, std::uint64_t first_observable, const Poll& poll) = 0;
};

}  // namespace psifos::kernels
