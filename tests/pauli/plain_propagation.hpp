#pragma once

#include "circuit/pauli.hpp"
#include "execute/region.hpp"
#include "result/truncation.hpp"

namespace psifos::test {

struct PlainOutcome {
  double value = 0;
  double dropped = 0;
  double dropped_squares = 0;
  std::uint64_t most_terms = 0;
};

/// Takes distinct strings, none of them the identity, through one step at a time in a vector of all 4^n. It
/// fuses no steps, so it drops what the engine does only if no two in a row are on the same pair of qubits.
PlainOutcome propagate_plainly(const Region& region, const Observable& observable, const Caps& caps);

}  // namespace psifos::test
