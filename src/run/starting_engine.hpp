#pragma once

#include <memory>

#include "circuit/prepare.hpp"
#include "engines/engine.hpp"
#include "run/run.hpp"

namespace psifos {

/// The engine that runs `circuit` on a state vector, but starting from `initial`. Null if that is unset.
std::unique_ptr<const Engine> starting_engine(InitialState initial, const PreparedCircuit& circuit);

}  // namespace psifos
