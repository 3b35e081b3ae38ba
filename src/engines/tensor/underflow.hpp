#pragma once

#include <cstddef>

/// When single precision will do.
///
/// A tensor's entries can differ by more than a float's range, and no scaling prevents that. But what the
/// rest of a network multiplies an entry by is itself an amplitude of a circuit, with projectors for the
/// tensor's gates. So underflow costs about 2^-86 at most in the units of the result, and only a tiny result
/// suffers.
namespace psifos::tensor {

/// A result that is smaller is found again in double precision.
constexpr double least_trusted_in_single = 0x1p-50;

/// Where typical results are below 2 to minus this, double precision is used from the start. Shots need no
/// second try then, since those that underflow could touch hardly ever occur.
constexpr std::size_t most_typical_bits_in_single = 40;

}  // namespace psifos::tensor
