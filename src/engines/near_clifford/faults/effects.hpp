#pragma once

#include <cstdint>
#include <vector>

#include "engines/near_clifford/faults/sparse_bits.hpp"
#include "engines/near_clifford/faults/tape.hpp"

namespace psifos::near_clifford::faults {

/// Walks a tape from its end, and knows the *effect* of each error at the point that it has reached: the
/// reported bits and the signs that the error flips. A rotation that matters has a sign, and an And has one
/// for each input.
class Effects {
 public:
  Effects(const Tape& tape, Effort& effort);

  /// Of the error that anticommutes with that row of a stabilizer::Tableau, and with no other.
  BitsView of_row(std::size_t row) const { return rows_[row]; }
  BitsView of_error(Qubit qubit, Axis axis) const;  ///< X or Z.
  SparseBits of_error(PauliView pauli) const;
  BitsView of_signal(Signal signal) const { return signals_[signal]; }

  /// The bit of the row that the next sign gets.
  std::uint64_t next_sign() const { return next_sign_; }

  void step_back(const TapeOperation& operation);

 private:
  void undo(const Gates& gates);
  void undo(const Rotate& rotate);
  void undo(const Measure& measure);
  void undo(const Feedback& feedback);
  void undo(const Errors& errors);
  void undo(const Choice& choice);
  void undo(const Xor& gate);
  void undo(const And& gate);
  void undo(const Report& report);

  void add(SparseBits& sum, BitsView more);
  void add_to_errors_against(PauliView pauli, BitsView effect);
  void add_to_signal(Signal signal, BitsView effect);
  void forget(SparseBits& effect);

  Effort& effort_;
  std::vector<SparseBits> rows_;
  std::vector<SparseBits> signals_;
  std::uint64_t next_sign_;
  double words_held_ = 0;
};

/// What the order of a tape's operations must respect, and what a closed form needs to know.
struct Steering {
  static constexpr std::uint32_t none = UINT32_MAX;

  /// By operation; empty for a tape without a Rotate or an And. The row's bit with the operation's first
  /// sign, or `none` where the operation changes nothing that is reported.
  std::vector<std::uint32_t> signs;
  /// By operation. For a Measure or an And, the signs that its result flips. For a Rotate, the effect of its
  /// axis, for as long as `axes_commute`.
  std::vector<SparseBits> effects;
  std::uint64_t row_bits = 0;  ///< Signs included.
  bool axes_commute = true;    ///< No rotation's axis flips a sign, and no And matters.
};

Steering steering_of(const Tape& tape, Effort& effort);

}  // namespace psifos::near_clifford::faults
