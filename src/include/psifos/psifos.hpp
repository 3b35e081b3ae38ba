#pragma once

/// The C++ API of Psifos, which needs C++17. docs/library.md is its manual.
///
/// Later releases only add to namespace v1: functions, and members at the end of a struct. Whatever breaks a
/// rule throws one of the types in errors.hpp. Nothing prints, exits or handles a signal.
#include "psifos/errors.hpp"
#include "psifos/options.hpp"
#include "psifos/v1/circuit.hpp"
#include "psifos/v1/expression.hpp"
#include "psifos/v1/installation.hpp"
#include "psifos/v1/result.hpp"
#include "psifos/v1/sampler.hpp"
#include "psifos/v1/simulator.hpp"

namespace psifos {
using namespace v1;  // NOLINT(google-build-using-namespace): the current version is the default.
}
