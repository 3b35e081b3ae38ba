#pragma once

#include "circuit/matrix.hpp"

namespace psifos {

Matrix adjoint(const Matrix& matrix);

/// Whether no entry of U U^dagger is further than `tolerance` from the identity's.
bool is_unitary(const Matrix& matrix, double tolerance);

/// Raises each eigenvalue exp(i a), with a in (-pi, pi], to exp(i a power). A matrix that is not unitary
/// has only whole powers from 0 up; any other throws InputError.
Matrix principal_power(const Matrix& matrix, double power);

}  // namespace psifos
