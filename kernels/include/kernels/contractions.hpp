#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/poll.hpp"
#include "psifos/precision.hpp"

/// Steps on tensors whose indices have two values each. A result has no gaps: index i is bit i of an entry's
/// place, and the rows follow each other. Strides and offsets count complex entries.
namespace psifos::kernels {

/// A copy with the indices in another order.
struct Permutation {
  const void* from = nullptr;
  void* to = nullptr;                     ///< It may be `from` if no entry moves.
  std::span<const std::int64_t> strides;  ///< In `from`, of each index. Zero repeats the entries.
  std::span<const std::int64_t> rows;     ///< Where each begins in `from`.
  double factor = 1;
};

/// An index's strides in the two operands. Zero where it does not lie.
struct StridePair {
  std::int64_t left = 0;
  std::int64_t right = 0;
};

/// A sum of products of two tensors, which are read where they lie. It is fastest if the result's lowest
/// `Contractions::run_bits` indices lie on the left operand alone, in the order that they have there.
struct Contraction {
  const void* left = nullptr;
  const void* right = nullptr;
  void* result = nullptr;
  std::span<const StridePair> kept;
  std::span<const StridePair> summed;
  std::span<const StridePair> rows;  ///< Where each begins.
};

/// A tensor, cut into a section for each value of some of its indices.
struct Sections {
  void* entries = nullptr;
  std::span<const std::int64_t> between;  ///< The strides of those indices, from a section's lowest bit on.
  std::span<const std::int64_t> within;   ///< Those of the others, ascending.
};

/// How a step is run.
struct StepSettings {
  Precision precision = Precision::Double;
  int threads = 1;
  Poll poll = nullptr;
};

/// Several threads may call it at once. No result depends on the threads, and spans are in the host's memory.
class Contractions {
 public:
  static constexpr int run_bits = 8;

  virtual ~Contractions() = default;

  /// With fewer such indices than this, each entry of a result is summed on its own.
  virtual int least_run_bits() const = 0;

  virtual void permute(const Permutation& permutation, const StepSettings& settings) = 0;

  /// Returns the result's `largest_part`.
  virtual double contract(const Contraction& contraction, const StepSettings& settings) = 0;

  /// The largest magnitude of a real or an imaginary part.
  virtual double largest_part(const void* entries, std::int64_t count, const StepSettings& settings) = 0;

  /// The `largest_part` of each section.
  virtual std::vector<double> largest_parts(const Sections& sections, const StepSettings& settings) = 0;

  /// Multiplies each section by its own factor.
  virtual void scale(const Sections& sections, std::span<const double> factors,
                     const StepSettings& settings) = 0;
};

}  // namespace psifos::kernels
