#pragma once

#include <cstdint>

#include "execute/estimate.hpp"
#include "execute/rates.hpp"
#include "kernels/shots/frames.hpp"

namespace psifos::stabilizer {

/// What drawing shots as frames takes, whether it is counted in a program or foreseen from a region.
struct FrameCost {
  double slots = 0;
  double width = 0;
  double instructions = 0;      ///< That a block runs.
  double word_nanoseconds = 0;  ///< That their operations take a core, for each 64 shots of a block.
  double program_bytes = 0;

  /// See FrameProgram::slot_words. Seeded shots depend on it, so it follows from the sizes above alone.
  std::uint32_t slot_words() const;
  double block_bytes() const;
  double block_nanoseconds() const;

  /// It leaves out compiling, and the memory that takes the rows.
  Estimate estimate(double shots, bool tallied, const Pricing& pricing) const;
};

FrameCost cost_of(const kernels::FrameProgram& program);

}  // namespace psifos::stabilizer
