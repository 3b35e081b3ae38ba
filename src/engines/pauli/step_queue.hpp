#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "engines/pauli/steps.hpp"
#include "kernels/paulis.hpp"

namespace psifos::pauli {

/// The next steps on one or two qubits, in the kernels' form.
///
/// It follows which codes the strings may have on each qubit. So it leaves out the steps that lie outside the
/// light cone, and knows a step to be a relabelling if it is one on the patterns that can occur. Steps that
/// follow one another on the same two qubits become one.
class StepQueue {
 public:
  /// For each qubit, a bit for each code that a string may have there.
  using Codes = std::vector<std::uint8_t>;

  explicit StepQueue(std::uint32_t num_qubits);

  /// Empties it, for strings that have these codes at this step.
  void restart(std::size_t position, Codes codes);

  /// The first step that has not been taken, and the codes before it.
  std::size_t position() const { return position_; }
  Codes codes() const;

  /// Takes in some further steps, if none is waiting. It stops before a wider step that a string may meet,
  /// and returns false if that is the very next.
  bool refill(std::span<const Step> steps, TransferCache& transfers);

  std::span<const kernels::NarrowStep> waiting() const { return std::span(queued_).subspan(taken_); }
  std::span<const double> weights() const { return weights_; }

  /// Notes that some of those that wait have been taken.
  void pop(std::size_t count);

  /// Notes that the wider step has been taken.
  void pass(const Step& wide);

 private:
  class Product;

  /// What is needed to tell where the propagation stands before a queued step.
  struct Origin {
    std::size_t position = 0;
    std::array<std::uint8_t, 2> codes = {};
  };

  void push(std::array<Qubit, 2> qubits, const Product& product);

  Codes codes_;  ///< After the queued steps, which end at `end_`.
  std::size_t end_ = 0;
  std::size_t position_ = 0;
  std::size_t taken_ = 0;
  std::vector<kernels::NarrowStep> queued_;
  std::vector<Origin> origins_;
  std::vector<double> weights_;
};

/// Of a qubit that no string involves.
constexpr std::uint8_t identity_only = 1;

}  // namespace psifos::pauli
