#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engines/mps/chain.hpp"

/// What a chain says of some of its wires. Both work on a copy of it, which must have been settled.
namespace psifos::mps {

/// The first wire is the lowest bit of an index.
Matrix reduced_density_matrix(Chain chain, std::span<const Wire> wires);

/// The squared Schmidt values between some wires and all the others. It moves those wires to an end of the
/// chain, and drops nothing on the way.
std::vector<double> schmidt_weights(Chain chain, std::span<const Wire> wires);

/// How many exchanges that takes.
std::size_t exchanges_to_an_end(const Chain& chain, std::span<const Wire> wires);

}  // namespace psifos::mps
