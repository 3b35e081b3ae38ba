#pragma once

#include "engines/stabilizer/frames/cost.hpp"
#include "execute/program.hpp"

namespace psifos::stabilizer {

/// What a region that frames can carry will cost, foreseen without compiling it.
struct FrameForecast {
  FrameCost cost;
  double translating = 0;    ///< In operations, besides the reference run.
  double circuit_bytes = 0;  ///< Of the region as a record circuit.
  bool has_formulas = false;

  /// The least that the host must have.
  double least_bytes() const { return circuit_bytes + cost.program_bytes + cost.block_bytes(); }
};

FrameForecast forecast_frames(const Region& region);

/// The request's shots, of a region that frames can carry.
Execution sample_frames(const RowRun& run);

}  // namespace psifos::stabilizer
