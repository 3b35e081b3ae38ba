#pragma once

#include <cstdint>

namespace psifos {

/// What Psifos accepts before it refuses a job, so that a slip cannot exhaust time or memory.
/// docs/limits.md describes each.
struct Limits {
  std::uint64_t file_bytes = std::uint64_t{2} << 30;  ///< Any one file; a program with all that it includes.
  std::uint64_t qubits = 1'000'000;
  std::uint64_t bits = 16'000'000;            ///< Classical memory, and the elements of one array.
  std::uint64_t operations = 50'000'000;      ///< After gates, loops and subroutines are expanded.
  std::uint64_t nesting = 1'000;              ///< Brackets, operators, blocks, calls and includes.
  std::uint64_t loop_turns = 10'000'000;      ///< Unrolled turns and subroutine calls, in all.
  std::uint64_t expression_size = 1'000'000;  ///< Terms of an expression that is evaluated at run time.
  std::uint64_t shot_turns = 1'000'000;       ///< Turns of the loops that are not unrolled, in one shot.
  std::uint64_t branches = 1 << 20;           ///< Paths that probabilities and observables follow.
  std::uint64_t shots = 1'000'000'000'000;
};

}  // namespace psifos
