#include "circuit/spectrum.hpp"

#include <Eigen/Eigenvalues>

namespace psifos {

std::vector<double> spectrum(const Matrix& hermitian) {
  const auto size = static_cast<Eigen::Index>(hermitian.size());
  // Eigen reads by columns, and so sees the transpose, which has the same eigenvalues.
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(
      Eigen::Map<const Eigen::MatrixXcd>(hermitian.entries().data(), size, size), Eigen::EigenvaluesOnly);
  return {solver.eigenvalues().begin(), solver.eigenvalues().end()};
}

}  // namespace psifos
