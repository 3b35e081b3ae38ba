#pragma once

#include "engines/near_clifford/faults/outcome_tables.hpp"

namespace psifos::near_clifford::faults {

/// Lays a model and its tables out for the kernel.
kernels::FaultProgram program_of(const Model& model, const OutcomeTables& tables, bool even_odds,
                                 Effort& effort);

double table_bytes(const kernels::FaultProgram& program);

}  // namespace psifos::near_clifford::faults
