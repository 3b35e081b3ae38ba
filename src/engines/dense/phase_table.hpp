#pragma once

#include <span>
#include <vector>

#include "engines/dense/algebra.hpp"
#include "kernels/amplitudes/pass.hpp"

namespace psifos::dense {

/// A phase on the lanes and the contexts (see kernels/amplitudes/pass.hpp) that meet two conditions.
struct TablePhase {
  Condition lanes;
  Condition context;
  Complex phase;
};

/// A table has an entry for every value of the context bits that its phases depend on.
constexpr int widest_table = 6;

/// Appends `entries` packed coefficients, all zero, and returns the offset of the first.
std::uint32_t reserve_packed(std::vector<double>& reals, int lane_bits, std::size_t entries);

/// Writes one lane of the packed coefficient number `entry` from `offset`.
void set_packed(std::vector<double>& reals, int lane_bits, std::uint32_t offset, std::size_t entry, Mask lane,
                Complex value);

/// Appends `instruction`, and any more that it takes, so that its factor `f` is the product of `phases`.
void append_with_phases(kernels::Pass& pass, int lane_bits, kernels::Instruction instruction,
                        std::span<TablePhase> phases);

}  // namespace psifos::dense
