#pragma once

#include <vector>

#include "circuit/matrix.hpp"

namespace psifos {

/// The eigenvalues of a Hermitian matrix, in ascending order.
std::vector<double> spectrum(const Matrix& hermitian);

}  // namespace psifos
