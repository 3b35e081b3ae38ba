#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "circuit/matrix.hpp"
#include "engines/dense/batch/frame.hpp"
#include "execute/batch_program.hpp"

namespace psifos::dense::batch {

using kernels::batches::Factor;
using kernels::batches::StepKind;

/// A step that has no place in a pass yet.
struct Draft {
  StepKind kind = StepKind::Mix;
  Masks qubits[2] = {};  ///< The second is a Pair's. A rotation's first is its whole string.
  std::vector<Factor> factors = {};
};

/// A circuit as steps, in an order in which they may run.
struct Drafts {
  Frame frame;  ///< At the end.
  int bits = 0;
  std::vector<Draft> steps = {};
  std::vector<double> matrices = {};
  std::vector<std::size_t> section_ends = {};  ///< No pass has steps from both sides of one.
};

/// Turns operations into steps, and fuses those on one qubit. It never looks at a row's values.
class Drafter {
 public:
  explicit Drafter(std::uint32_t num_qubits);

  const Frame& frame() const { return drafts_.frame; }
  std::size_t num_steps() const { return drafts_.steps.size(); }

  /// What follows has this place. A row may leave out what is `optional`, so that must not change the frame.
  void move_to(std::uint32_t place, bool optional) {
    place_ = place;
    optional_ = optional;
  }

  bool may_change_frame() const { return !optional_; }
  void cx(Qubit control, Qubit target);
  void swap(Qubit first, Qubit second);
  void pauli(const PauliFactor& pauli) { drafts_.frame.apply(pauli); }

  /// exp(-i angle string / 2), for a string on distinct qubits in any order.
  void rotate(const PauliString& string, AffineAngle angle);

  /// Gives a matrix a number, by which steps and events name it.
  std::uint32_t store(const Matrix& matrix);

  /// Applies a stored matrix to one qubit or two.
  void multiply(std::span<const Qubit> qubits, std::uint32_t matrix);

  void end_section();
  Drafts finish() &&;

 private:
  /// Where the next factor on a qubit may go.
  struct Wire {
    std::optional<std::size_t> step = {};
    bool takes_only_diagonal = false;  ///< Since that step, the qubit has served as a control.
    std::vector<Factor> waiting = {};  ///< Diagonal factors, for the next step.
  };

  void fuse(Qubit qubit, const Factor& factor);
  void close(Qubit qubit);

  Drafts drafts_;
  std::vector<Wire> wires_;
  std::uint32_t place_ = 0;
  bool optional_ = false;
};

}  // namespace psifos::dense::batch
