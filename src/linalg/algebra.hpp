#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "kernels/module.hpp"
#include "linalg/array.hpp"
#include "machine/solver.hpp"

namespace psifos::linalg {

using kernels::Adjoint;

/// A row-major matrix in one space's memory. Copies share the entries, so only its maker writes to them.
struct Tensor {
  std::shared_ptr<Complex> entries;
  std::size_t rows = 0;
  std::size_t columns = 0;

  std::size_t size() const { return rows * columns; }

  /// The same entries, regrouped.
  Tensor with_rows(std::size_t count) const { return {entries, count, size() / count}; }
  Tensor with_columns(std::size_t count) const { return {entries, size() / count, count}; }

  Tensor some_rows(std::size_t first, std::size_t count) const {
    return {{entries, entries.get() + first * columns}, count, columns};
  }

  kernels::MatrixView view() const { return {entries.get(), rows, columns, columns}; }

  /// From this entry on, as a copy reads or writes it.
  kernels::Window window(std::size_t row = 0, std::size_t column = 0) const {
    return {entries.get() + row * columns + column, columns};
  }
  kernels::Window transposed_window() const { return {entries.get(), 1, columns}; }
};

/// The factors of one product.
struct Factors {
  Tensor left;
  Tensor right;
};

/// Makes and multiplies tensors on one space. No result depends on the number of threads.
class Algebra {
 public:
  /// `space` is `host`, or a GPU's module.
  Algebra(kernels::Module& host, kernels::Module& space, int threads);

  bool on_gpu() const { return gpu_solver_ != nullptr; }
  int threads() const { return threads_; }
  kernels::Tensors& kernels() const { return *kernels_; }
  machine::Solver& solver() const;

  /// The same, with the host for its space.
  Algebra on_host() const { return {*host_, *host_, threads_}; }

  /// Calls `body` for 0 to count - 1: side by side on the host, and in turn for a GPU.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& body) const;

  Tensor uninitialised(std::size_t rows, std::size_t columns) const;
  Tensor zeros(std::size_t rows, std::size_t columns) const;

  /// Uninitialised, and fit to be factored: see Solver.
  Tensor workspace(std::size_t rows, std::size_t columns) const;

  Tensor upload(std::span<const Complex> entries, std::size_t rows) const;
  Array download(const Tensor& tensor) const;

  /// A tensor of another algebra's, which is copied only if that has another space.
  Tensor adopt(const Tensor& tensor, const Algebra& from) const;

  void copy(const kernels::Copy& copy) const { kernels_->copy(copy, threads_); }

  /// A new tensor of what a copy reads.
  Tensor gather(kernels::Copy copy) const;

  Tensor scaled(const Tensor& tensor, double factor) const;
  Tensor scaled_rows(const Tensor& tensor, std::span<const double> factors) const;

  /// Multiplies each group of as many rows as a square matrix has by that matrix.
  Tensor transformed(const Array& matrix, const Tensor& tensor) const;

  Tensor product(const Tensor& left, const Tensor& right, Adjoint adjoint = Adjoint::Neither) const;

  /// Several at once keep more threads busy.
  std::vector<Tensor> products(std::span<const Factors> factors, Adjoint adjoint = Adjoint::Neither) const;

  /// The squared norm of each row.
  std::vector<double> row_weights(const Tensor& tensor) const;
  double weight(const Tensor& tensor) const;

  std::vector<Complex> diagonal(const Tensor& square) const;

 private:
  Tensor begin_product(const Tensor& left, const Tensor& right, Adjoint adjoint,
                       std::vector<kernels::Product>& panels) const;
  void multiply(std::span<const kernels::Product> panels) const;

  kernels::Module* host_;
  kernels::Tensors* kernels_;
  std::shared_ptr<machine::Solver> gpu_solver_;
  int threads_;
};

}  // namespace psifos::linalg
