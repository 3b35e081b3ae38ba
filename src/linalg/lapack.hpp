#pragma once

#include "machine/solver.hpp"

/// BLAS and LAPACK on the host. The library is loaded by the first call, starts no threads, and may be called
/// from several at once. Each call throws LimitError if none can be loaded.
namespace psifos::linalg::lapack {

/// Loading the library, in the planner's operations.
constexpr double load_cost = 5e6;

machine::Solver& solver();

enum class Method : std::uint8_t { DivideAndConquer, QrIteration };

/// Solver::singular_basis. Divide and conquer is faster, but now and then fails to converge; QR iteration is
/// then used in its place.
std::vector<double> singular_basis(const kernels::MatrixView& matrix, const kernels::MatrixView& basis,
                                   Method method);

}  // namespace psifos::linalg::lapack
