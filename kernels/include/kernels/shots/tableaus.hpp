#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/shots/tableau_frame.hpp"

namespace psifos::kernels {
namespace tableau {

struct Step {
  enum class Kind : std::uint8_t { X, Z, H, S, CX, CZ, Swap };

  Kind kind = Kind::X;
  std::uint32_t first = 0;
  std::uint32_t second = 0;
};

/// An instruction's range is of `terms` unless another table is named. Those of a Pauli are rows. Those of a
/// parity are twice a lookback, or twice the address of a bit and 1.
enum class Op : std::uint8_t {
  Steps,    ///< A range of `steps`.
  Rotate,   ///< `value` and `other` are the cosine and sine of half the angle.
  Measure,  ///< Writes to `target`. `value` is the hazard of misreading.
  Reset,    ///< The Pauli is a Z.
  Noise,   ///< A range of `sites`, whose hazards are `value` in all and start from `other`. Goes to `target`.
  Herald,  ///< The same for one site. It records whether that had an error, and goes on.
  Hold,    ///< Keeps a parity for the next StoreAnd.
  Store,   ///< Writes a parity to `target`.
  StoreAnd,  ///< Writes its AND with the one that is held.
  Detect,    ///< Reports a parity.
  Observe,   ///< Adds a parity to observable `target`.
  Branch,    ///< Goes to `target` if a parity is 1.
  Jump,
  Loop,  ///< Goes back to `target` until it has been met `value` times, as word `first` of the memory counts.
};

/// As a `target`: the end of the record, and no address.
constexpr std::uint32_t to_record = UINT32_MAX;

struct alignas(16) Instruction {
  Op op = Op::Jump;
  std::uint8_t power = 0;  ///< Of a Pauli.
  bool inverted = false;
  std::uint32_t first = 0;
  std::uint32_t end = 0;
  std::uint32_t target = 0;
  double value = 0;
  double other = 0;
};

/// As Site::qubits: the site's errors are code.
constexpr std::uint32_t runs_code = UINT32_MAX;

/// A place where an error may happen. Its *hazard* is minus the logarithm of the chance that none does.
struct Site {
  double hazard_so_far = 0;  ///< Its own, and that of the earlier sites of its instruction.
  std::uint32_t first_error = 0;
  std::uint32_t end_error = 0;
  std::uint32_t qubits = 0;  ///< Where they start in `terms`.
};

struct SiteError {
  double share_so_far = 0;  ///< Of the site's errors, this one included.
  /// The terms of a Pauli, whose qubits are positions among the site's; or, in `first`, where its code
  /// starts.
  std::uint32_t first = 0;
  std::uint32_t end = 0;
};

/// The sizes of what a shot holds.
struct Layout {
  std::uint32_t num_qubits = 0;
  std::uint32_t words = 1;              ///< See Frame.
  std::uint32_t largest_dimension = 0;  ///< A shot that passes it makes the kernel throw.
  /// Classical memory begins with the latest bits of the record, in a ring whose size is a power of two.
  std::uint32_t ring_bits = 64;
  std::uint32_t memory_words = 1;
  std::uint32_t finish = 0;  ///< All shots run the instructions before this one. Conditional code follows it.
  bool reports_record = true;  ///< Or else what Detect reports, and then the observables.
  std::uint64_t first_observable = 0;
  bool even_odds = false;
  /// How many shots make a block, and so run side by side on a GPU. At most `widest_block`.
  std::uint32_t block_shots = 1;

  PSIFOS_ON_ANY_SPACE std::size_t amplitudes() const { return std::size_t{1} << largest_dimension; }
  PSIFOS_ON_ANY_SPACE std::size_t rows() const { return 2 * std::size_t{num_qubits} + 1; }
  PSIFOS_ON_ANY_SPACE std::size_t frame_words() const { return 2 * rows() * words; }

  std::size_t bytes() const {
    return sizeof(Amplitude) * amplitudes() + 8 * (frame_words() + memory_words) + 2 * rows();
  }
};

constexpr std::uint32_t widest_block = 32;

}  // namespace tableau

/// Code that each shot interprets, on a tableau::Frame and a tableau::Vector of its own.
struct TableauProgram {
  tableau::Layout layout;
  std::uint64_t width = 0;
  double nanoseconds = 0;  ///< For a shot, on one core.
  std::vector<tableau::Instruction> code;
  std::vector<tableau::Step> steps;
  std::vector<std::uint32_t> terms;
  std::vector<tableau::Site> sites;
  std::vector<tableau::SiteError> errors;
};

}  // namespace psifos::kernels
