#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernels/contractions.hpp"
#include "linalg/array.hpp"
#include "machine/solver.hpp"

namespace psifos::kernels {
class Module;
}

namespace psifos::linalg {

/// An index of two values, and the entries between them.
struct Leg {
  std::uint32_t index = 0;
  std::int64_t stride = 0;
};

/// Some tensors of one shape, its rows, in one space's memory. Copies share the entries.
struct BitTensor {
  std::shared_ptr<std::byte> entries;
  std::vector<Leg> legs = {};
  std::vector<std::int64_t> rows = {0};  ///< Where each begins.
  /// It stands for its entries times 2 to this power, which keeps them far from underflow.
  std::int64_t exponent = 0;
};

/// The powers of two that bring each of these magnitudes near the largest, none above `most`. Empty if they
/// are near it already. A zero stays as it is.
std::vector<int> levelling_powers(std::span<const double> magnitudes, int most);

/// Contracts tensors in pairs, on one space and in one precision. It serves one thread, and must outlive its
/// tensors. No result depends on the number of threads.
///
/// A step with much arithmetic for each entry is rearranged into matrices for BLAS or cuBLAS, if the node has
/// them. Any other goes to a kernel that reads its operands where they lie.
class Contractor {
 public:
  /// `space` is `host`, or a GPU's module. Freed blocks are kept for later tensors while all the blocks take
  /// no more than `memory`.
  Contractor(kernels::Module& host, kernels::Module& space, kernels::StepSettings settings, double memory);
  Contractor(const Contractor&) = delete;
  Contractor& operator=(const Contractor&) = delete;

  Precision precision() const { return settings_.precision; }

  std::shared_ptr<std::byte> upload(std::span<const Complex> entries);
  std::vector<Complex> download(const std::shared_ptr<std::byte>& entries, std::size_t count) const;

  /// Row by row. The operands have equally many, and `summed` lists indices of either. The result's legs
  /// ascend in stride and leave no gaps.
  BitTensor contract(BitTensor left, BitTensor right, std::span<const std::uint32_t> summed);

  /// Of a result that has been given legs for its rows. Brings its sections, one for each value of `indices`,
  /// to about the size of the largest. Returns the power of two that each was multiplied by, or nothing if
  /// they were alike.
  std::vector<int> level(const BitTensor& tensor, std::span<const std::uint32_t> indices);

 private:
  struct Shape;
  struct Matrices;

  std::shared_ptr<std::byte> allocate(std::size_t entries);
  BitTensor allocate(std::span<const std::uint32_t> indices, std::size_t rows);
  BitTensor rearranged(const BitTensor& tensor, std::span<const std::uint32_t> indices);
  Matrices as_matrices(const BitTensor& tensor, std::span<const std::uint32_t> rows,
                       std::span<const std::uint32_t> columns, std::span<const std::uint32_t> rest);

  bool suits_library(const Shape& shape, std::size_t rows);
  std::vector<std::uint32_t> put_off_sums(Shape& shape, std::size_t rows, bool highest) const;
  BitTensor by_kernel(const BitTensor& left, BitTensor right, const Shape& shape);
  BitTensor by_library(const BitTensor& left, const BitTensor& right, const Shape& shape);
  void keep_in_range(BitTensor& tensor, double largest);

  kernels::Module& host_;
  kernels::Tensors& tensors_;
  kernels::StepSettings settings_;
  std::size_t entry_bytes_;
  bool on_gpu_;
  std::optional<machine::Solver*> solver_;  ///< Unset until it is looked for, and null if there is none.
  std::unique_ptr<machine::Solver> gpu_solver_;

  double memory_left_;
  std::multimap<std::size_t, std::shared_ptr<kernels::TensorEntry>> spare_blocks_;  ///< By their bytes.
};

}  // namespace psifos::linalg
