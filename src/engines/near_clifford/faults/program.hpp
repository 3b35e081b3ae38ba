#pragma once

#include "engines/near_clifford/faults/outcome_tables.hpp"

namespace psifos::near_clifford::faults {

struct PricedProgram {
  kernels::FaultProgram program;
  /// The likely time of a shot. The program's own, by which the kernel paces itself, may be longer.
  double nanoseconds = 0;
};

/// Lays a model and its tables out for the kernel.
PricedProgram program_of(const Model& model, const OutcomeTables& tables, bool even_odds, Effort& effort);

double table_bytes(const kernels::FaultProgram& program);

}  // namespace psifos::near_clifford::faults
