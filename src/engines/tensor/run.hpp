#pragma once

#include "engines/tensor/trial.hpp"
#include "execute/program.hpp"

namespace psifos::tensor {

/// Contracts the networks of a committed trial, and makes the row's outputs of them.
Execution contract_all(OrderTrial& trial, const RowRun& run);

}  // namespace psifos::tensor
