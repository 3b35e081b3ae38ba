#pragma once

#include <nlohmann/json_fwd.hpp>

#include "machine/module_files.hpp"

/// The steps of `psifos doctor` that load foreign code, and so run in child processes. Each fills in an
/// entry of the report as far as it gets, and then throws ProblemError or another Error.
namespace psifos::cli {

using Json = nlohmann::ordered_json;

void inspect_module(Json& entry, const machine::ModuleFile& file);

/// Adds "library", "cuda_version" and "cards".
void inspect_driver(Json& entry);

/// Adds the "library" that serves as BLAS and LAPACK.
void inspect_lapack(Json& entry);

/// Adds the files that serve as "cublas" and "cusolver".
void inspect_gpu_solver(Json& entry);

/// Runs small circuits in both precisions and verifies the results.
void check_host(Json& entry);

/// The same on a card. It adds "card", with the memory that was free.
void check_card(Json& entry, int device);

}  // namespace psifos::cli
