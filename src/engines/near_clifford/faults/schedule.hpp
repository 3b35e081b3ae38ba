#pragma once

#include <cstdint>
#include <vector>

#include "engines/near_clifford/faults/effects.hpp"
#include "engines/near_clifford/faults/steps.hpp"

namespace psifos::near_clifford::faults {

/// A bit that has a column: a coin, the outcome of a step, or a gauge. Symbol 0 is 1 in every shot.
using Symbol = std::uint32_t;

/// A stabilizer just before an activation. As an error it does nothing, so its column may be added to others
/// to clear the activation's sign in them.
struct Gauge {
  std::uint64_t sign = 0;
  std::uint32_t column = 0;
};

/// The steps that a tape takes on the dense vector when it has no noise or feedback, and each measurement
/// leaves the state of its outcome 0. What the other outcomes add is an error that a symbol brings. Each
/// `column` here is a symbol.
struct Schedule {
  /// The symbol brings the error of Effects::of_row, just after that operation.
  struct Error {
    std::uint32_t operation;
    Symbol symbol;
    std::uint32_t row;
  };

  /// The symbol flips the result of a Measure or an And, or the sign of a Rotate.
  struct Flip {
    std::uint32_t operation;
    Symbol symbol;
  };

  std::vector<Step> steps;
  std::vector<Symbol> coins;
  std::vector<Gauge> gauges;  ///< In the order of the steps.
  Symbol num_symbols = 1;
  std::vector<Error> errors;  ///< By operation, like `flips`.
  std::vector<Flip> flips;
};

/// Moves measurements early and rotations late, to keep the dense vector small. The more shots there are, the
/// more orders it tries. Throws LimitError if the vector would be too large.
Schedule schedule_of(const Tape& tape, const Steering& steering, const SamplerRequest& request,
                     Effort& effort);

}  // namespace psifos::near_clifford::faults
