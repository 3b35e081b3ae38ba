#include "execute/spectrum.hpp"

#include <Eigen/Eigenvalues>

#include "execute/host_loops.hpp"

namespace psifos {
namespace {

/// Reflects the rows and columns from `first` on so that the row before them has one entry left there, and
/// returns that entry's size.
double reflect_trailing_block(Matrix& matrix, std::size_t first, const StateContext& context) {
  constexpr double negligible = 1e-100;
  constexpr std::size_t rows_at_once = 8;
  const std::size_t size = matrix.size() - first;
  std::vector<Complex> normal(size);
  double squares = 0;
  for (std::size_t index = 0; index < size; ++index) {
    normal[index] = std::conj(matrix(first - 1, first + index));
    squares += std::norm(normal[index]);
  }
  if (squares < negligible) return 0;
  const double length = std::sqrt(squares);
  const double scale = 1 / (squares + length * std::abs(normal[0]));
  normal[0] += std::polar(length, std::arg(normal[0]));

  const auto for_each_row = [&](const auto& body) {
    for_each_range(context, size, rows_at_once, 2 * static_cast<double>(size),
                   [&](std::size_t begin, std::size_t end) {
                     for (std::size_t row = begin; row < end; ++row) body(row, &matrix(first + row, first));
                   });
  };
  std::vector<Complex> image(size);
  for_each_row([&](std::size_t row, const Complex* entries) {
    Complex sum = 0;
    for (std::size_t column = 0; column < size; ++column) sum += entries[column] * normal[column];
    image[row] = scale * sum;
  });
  double overlap = 0;
  for (std::size_t index = 0; index < size; ++index)
    overlap += (std::conj(normal[index]) * image[index]).real();
  for (std::size_t index = 0; index < size; ++index) image[index] -= scale * overlap / 2 * normal[index];
  for_each_row([&](std::size_t row, Complex* entries) {
    const Complex own_normal = normal[row];
    const Complex own_image = image[row];
    for (std::size_t column = 0; column < size; ++column)
      entries[column] -= own_normal * std::conj(image[column]) + own_image * std::conj(normal[column]);
  });
  return length;
}

}  // namespace

// Householder's reduction is nearly all of the work, and Eigen's own can neither be shared nor stopped.
std::vector<double> spectrum(Matrix matrix, const StateContext& context) {
  const auto size = static_cast<Eigen::Index>(matrix.size());
  Eigen::VectorXd diagonal(size);
  Eigen::VectorXd beside(size - 1);
  for (Eigen::Index row = 0; row < size; ++row) {
    diagonal[row] = matrix(row, row).real();
    if (row + 1 < size) beside[row] = reflect_trailing_block(matrix, row + 1, context);
    context.tick(0);
  }
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  solver.computeFromTridiagonal(diagonal, beside, Eigen::EigenvaluesOnly);
  if (solver.info() != Eigen::Success)
    throw std::logic_error("the eigenvalues of a density matrix did not converge");
  return {solver.eigenvalues().begin(), solver.eigenvalues().end()};
}

}  // namespace psifos
