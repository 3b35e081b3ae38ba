#include "linalg/algebra.hpp"

#include <algorithm>
#include <numeric>

#include "linalg/lapack.hpp"
#include "machine/gpu_solver.hpp"

namespace psifos::linalg {
namespace {

/// Some rows of a product's result, with the factors that make them.
kernels::Product panel_of(kernels::Product product, std::size_t first, std::size_t rows) {
  product.result.data += first * product.result.stride;
  product.result.rows = rows;
  if (product.adjoint == Adjoint::Left) {
    product.left.data += first;
    product.left.columns = rows;
  } else {
    product.left.data += first * product.left.stride;
    product.left.rows = rows;
  }
  return product;
}

}  // namespace

Algebra::Algebra(kernels::Module& host, kernels::Module& space, int threads)
    : host_(&host), kernels_(&space.tensors()), threads_(threads) {
  if (kernels_->stream() != nullptr) gpu_solver_ = machine::make_gpu_solver(*kernels_);
}

machine::Solver& Algebra::solver() const {
  return on_gpu() ? *gpu_solver_ : lapack::solver();
}

void Algebra::for_each(std::size_t count, const std::function<void(std::size_t)>& body) const {
  if (count <= 1 || threads_ == 1 || on_gpu()) {
    for (std::size_t index = 0; index < count; ++index) body(index);
    return;
  }
  host_->parallel_for(static_cast<std::int64_t>(count), threads_,
                      [&](std::int64_t index) { body(static_cast<std::size_t>(index)); });
}

Tensor Algebra::uninitialised(std::size_t rows, std::size_t columns) const {
  return {kernels_->allocate(rows * columns), rows, columns};
}

Tensor Algebra::zeros(std::size_t rows, std::size_t columns) const {
  Tensor tensor = uninitialised(rows, columns);
  kernels_->zero(tensor.view(), threads_);
  return tensor;
}

Tensor Algebra::workspace(std::size_t rows, std::size_t columns) const {
  return {kernels_->allocate((rows + 1) * (columns + 1)), rows, columns};
}

Tensor Algebra::upload(std::span<const Complex> entries, std::size_t rows) const {
  Tensor tensor = uninitialised(rows, entries.size() / rows);
  kernels_->upload(tensor.entries.get(), entries.data(), entries.size_bytes());
  return tensor;
}

Array Algebra::download(const Tensor& tensor) const {
  Array array(tensor.rows, tensor.columns);
  kernels_->download(array.entries.data(), tensor.entries.get(), tensor.size() * sizeof(Complex));
  return array;
}

Tensor Algebra::adopt(const Tensor& tensor, const Algebra& from) const {
  if (tensor.size() == 0 || (!on_gpu() && !from.on_gpu()) || kernels_ == from.kernels_) return tensor;
  return upload(from.download(tensor).entries, tensor.rows);
}

Tensor Algebra::gather(kernels::Copy copy) const {
  Tensor tensor = uninitialised(copy.rows, copy.columns);
  copy.to = tensor.window();
  this->copy(copy);
  return tensor;
}

Tensor Algebra::scaled(const Tensor& tensor, double factor) const {
  return gather(
      {.from = tensor.window(), .to = {}, .rows = tensor.rows, .columns = tensor.columns, .factor = factor});
}

Tensor Algebra::scaled_rows(const Tensor& tensor, std::span<const double> factors) const {
  return gather({.from = tensor.window(),
                 .to = {},
                 .rows = tensor.rows,
                 .columns = tensor.columns,
                 .row_factors = factors});
}

Tensor Algebra::transformed(const Array& matrix, const Tensor& tensor) const {
  Tensor result = uninitialised(tensor.rows, tensor.columns);
  kernels_->transform(matrix.entries, matrix.rows, tensor.view(), result.view(), threads_);
  return result;
}

/// Does a small product at once, and adds a large one to `panels`. Their sizes follow from the shapes alone.
Tensor Algebra::begin_product(const Tensor& left, const Tensor& right, Adjoint adjoint,
                              std::vector<kernels::Product>& panels) const {
  constexpr std::size_t fewest_rows = 64;
  constexpr std::size_t most_panels = 16;
  constexpr std::size_t worth_sharing = std::size_t{1} << 20;
  Tensor result = uninitialised(adjoint == Adjoint::Left ? left.columns : left.rows,
                                adjoint == Adjoint::Right ? right.rows : right.columns);
  const kernels::Product product{left.view(), right.view(), result.view(), adjoint};
  const std::size_t multiplications = result.size() * product.inner();
  if (static_cast<double>(multiplications) <= largest_plain_product) {
    kernels_->multiply(product);
    return result;
  }
  const std::size_t count =
      on_gpu() ? 1
               : std::clamp(std::min({result.rows / fewest_rows, 1 + result.rows / (2 * fewest_rows),
                                      multiplications / worth_sharing}),
                            std::size_t{1}, most_panels);
  for (std::size_t panel = 0; panel < count; ++panel) {
    const std::size_t first = panel * result.rows / count;
    panels.push_back(panel_of(product, first, (panel + 1) * result.rows / count - first));
  }
  return result;
}

void Algebra::multiply(std::span<const kernels::Product> panels) const {
  if (!panels.empty()) for_each(panels.size(), [&](std::size_t panel) { solver().multiply(panels[panel]); });
}

Tensor Algebra::product(const Tensor& left, const Tensor& right, Adjoint adjoint) const {
  std::vector<kernels::Product> panels;
  Tensor result = begin_product(left, right, adjoint, panels);
  multiply(panels);
  return result;
}

std::vector<Tensor> Algebra::products(std::span<const Factors> factors, Adjoint adjoint) const {
  std::vector<kernels::Product> panels;
  std::vector<Tensor> results;
  results.reserve(factors.size());
  for (const auto& [left, right] : factors) results.push_back(begin_product(left, right, adjoint, panels));
  multiply(panels);
  return results;
}

std::vector<double> Algebra::row_weights(const Tensor& tensor) const {
  std::vector<double> weights(tensor.rows);
  kernels_->row_weights(tensor.view(), weights, threads_);
  return weights;
}

double Algebra::weight(const Tensor& tensor) const {
  const std::vector<double> weights = row_weights(tensor);
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

std::vector<Complex> Algebra::diagonal(const Tensor& square) const {
  const kernels::Window from{square.entries.get(), 0, square.columns + 1};
  return download(gather({.from = from, .to = {}, .rows = 1, .columns = square.rows})).entries;
}

}  // namespace psifos::linalg
