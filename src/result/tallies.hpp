#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "result/result.hpp"

namespace psifos {

/// Raised when a key of the tallies' JSON changes its meaning or goes.
constexpr int tallies_format = 1;

/// What a circuit has. A sampler's row is its measurements, or its detectors and then its observables.
struct RecordSizes {
  std::uint32_t qubits = 0;
  std::uint64_t measurements = 0;
  std::uint64_t detectors = 0;
  std::uint64_t observables = 0;
};

/// Counts over shots of detectors and observables.
struct Tallies {
  std::uint64_t shots = 0;                          ///< Attempted.
  std::uint64_t discards = 0;                       ///< Shots in which a post-selected detector fired.
  std::uint64_t errors = 0;                         ///< Kept shots in which any observable flipped.
  std::vector<std::uint64_t> detector_counts = {};  ///< Over the kept shots, like the next.
  std::vector<std::uint64_t> observable_counts = {};

  /// Adds those of other shots of the same circuit.
  Tallies& operator+=(const Tallies& other);
  bool operator==(const Tallies&) const = default;

  /// Whether some shots could give these counts. Stored ones are held to that.
  bool is_consistent() const;
};

/// What `psifos detect --json` prints.
struct TallyResult {
  Tallies tallies;
  Result run;  ///< The seed, the plan, the times and a shard's record. It has no outputs.
};

struct NamedTallies {
  std::string name;  ///< For messages: as a rule, its file's.
  TallyResult result;
};

}  // namespace psifos
