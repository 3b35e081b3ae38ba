#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/any_space.hpp"
#include "kernels/poll.hpp"

/// A sum of Pauli strings. A string has two bits for each qubit, 0 to 3 for I, X, Y and Z, and its *pattern*
/// is those of a step's qubits. A step takes each *source* pattern to a weighted sum of *images*. Sources
/// that share images form a *block*, so only strings that agree off the step's qubits and lie in one block
/// merge.
namespace psifos::kernels {

constexpr std::size_t words_in_string(std::uint32_t num_qubits) {
  return (std::size_t{num_qubits} + 31) / 32;
}

/// The string and its transposed copy, the coefficient, the hash, and the room that a step needs.
constexpr std::size_t bytes_for_term(std::uint32_t num_qubits) {
  return 8 * words_in_string(num_qubits) + num_qubits / 4 + 37;
}

/// Member `index` of sixteen numbers below 16.
PSIFOS_ON_ANY_SPACE unsigned nibble(std::uint64_t table, unsigned index) {
  return static_cast<unsigned>(table >> (4 * index)) & 15;
}

/// A step on two qubits, or on one, which is then named twice and has four patterns.
struct NarrowStep {
  /// What is left of a string if the cutoff drops all its other images, as it does for most.
  struct Decay {
    double own = 0;     ///< The weight of the image that is the source itself.
    double others = 0;  ///< The sizes of the other weights, added up.
    double other_squares = 0;
  };

  std::uint32_t qubits[2] = {};
  std::uint32_t moved = 0;    ///< A bit for each pattern that it changes; never the identity's.
  std::uint32_t merging = 0;  ///< A bit for each pattern whose block has other sources.
  std::uint64_t blocks = 0;   ///< Nibbles: each pattern's block, and its place among that block's sources.
  std::uint64_t places = 0;
  std::uint64_t sources[16] = {};  ///< Nibbles: each block's patterns.
  std::uint64_t images[16] = {};
  /// The sources and images for which each block has room: 2, 3, 4 or 16, or 1 if strings are only
  /// relabelled.
  std::uint32_t order = 1;
  std::uint32_t first_weight = 0;  ///< Its weights follow by block, source and image.
  Decay decays[16] = {};           ///< By pattern.
  bool applies_cutoff = true;
};

/// A step on up to 32 qubits. Strings whose pattern is no source stay as they are.
struct WideStep {
  struct Source {
    std::uint64_t pattern = 0;
    std::uint64_t first_weight = 0;  ///< It has one for each image of its block.
    std::uint32_t block = 0;
  };

  struct Block {
    std::uint64_t first_image = 0;
    std::uint32_t images = 0;
    std::uint32_t sources = 0;
  };

  std::vector<std::uint32_t> qubits;
  std::vector<Source> sources;  ///< By ascending pattern.
  std::vector<Block> blocks;
  std::vector<std::uint64_t> images;
  std::vector<double> weights;
};

/// What some steps did. None of it depends on the order of the terms, or on the threads.
struct PauliTally {
  std::size_t steps = 0;
  std::uint64_t touched = 0;  ///< How often a term was changed.
  std::uint64_t size = 0;     ///< Of the table after them.
  double dropped = 0;         ///< The sizes of the coefficients that were dropped, rounded up.
  double dropped_squares = 0;
};

/// A term's rank orders it by size. Its upper half is the coefficient's exponent and 21 further bits, and its
/// lower half a hash of the string, which settles ties in the same way everywhere.
PSIFOS_ON_ANY_SPACE std::uint64_t rank_of(std::uint64_t coefficient_bits, std::uint32_t hash) {
  return ((coefficient_bits << 1) + (std::uint64_t{1} << 31)) >> 32 << 32 | hash;
}

/// The bits of a number that no coefficient of this rank exceeds in size.
constexpr std::uint64_t bits_above_rank(std::uint64_t rank) {
  return ((rank >> 32) + 1) << 31;
}

constexpr std::size_t rank_bins = 1024;

struct PauliLimits {
  int threads = 1;
  std::uint64_t memory = UINT64_MAX;  ///< The table throws LimitError before it takes more.
  Poll poll = nullptr;
};

struct PauliTableShape {
  std::uint32_t num_qubits = 0;
  PauliLimits limits = {};
};

/// Distinct strings with coefficients that are not zero, in no particular order, in one space's memory. A sum
/// that is zero but for rounding is dropped, and not tallied. After an exception the table is of no use.
///
/// A *row* is a term as words: the bits of its coefficient, and then its string.
class PauliTable {
 public:
  virtual ~PauliTable() = default;

  virtual void set_limits(PauliLimits limits) = 0;

  virtual std::uint64_t size() const = 0;
  virtual void clear() = 0;

  /// Adds terms whose strings it does not hold yet.
  virtual void append(std::span<const std::uint64_t> rows) = 0;

  /// Fills `rows` from term number `first` on. Any call but this one may number the terms anew.
  virtual void read(std::uint64_t first, std::span<std::uint64_t> rows) = 0;

  /// Takes the first few steps, as many as suit the space, but none after one that leaves more than
  /// `most_terms`; nor may the table hold more at first. A changed term that is under the cutoff is dropped.
  /// The tallies last until the next call.
  virtual std::span<const PauliTally> apply(std::span<const NarrowStep> steps,
                                            std::span<const double> weights, double cutoff,
                                            std::uint64_t most_terms) = 0;

  /// The patterns that its strings have there, and the identity, in ascending order.
  virtual std::vector<std::uint64_t> patterns_on(std::span<const std::uint32_t> qubits) = 0;

  virtual PauliTally apply(const WideStep& step, double cutoff) = 0;

  /// Counts the terms in `rank_bins` bins of 2^shift ranks, from `lowest` on. The first and the last bin also
  /// take those that lie outside.
  virtual std::vector<std::uint64_t> count_ranks(std::uint64_t lowest, unsigned shift) = 0;

  virtual PauliTally drop_ranks_up_to(std::uint64_t highest) = 0;
};

}  // namespace psifos::kernels
