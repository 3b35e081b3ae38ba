#pragma once

#include <span>
#include <vector>

#include "circuit/pauli.hpp"
#include "engines/mps/chain.hpp"
#include "engines/mps/router.hpp"

namespace psifos::mps {

/// Contracts each string from its first site to its last. Strings that begin alike share that part of the
/// work.
std::vector<double> expectations(Chain& chain, std::span<const Wire> wire_of,
                                 std::span<const PauliString> strings);

/// The operations, as the planner counts them, of sorted strings. `bonds` holds the bond after each rank.
double expectation_cost(std::span<const PauliString> strings, std::span<const Wire> wire_of,
                        const Router& router, std::span<const double> bonds);

}  // namespace psifos::mps
