#pragma once

#include <functional>
#include <span>
#include <variant>
#include <vector>

#include "circuit/clifford.hpp"
#include "engines/engine.hpp"

namespace psifos::stabilizer {

/// A measurement, with what it gave in the reference run.
struct Measurement {
  Qubit qubit = 0;
  Bit bit = 0;
  bool reference = false;
  ReadoutError error = {};
};

/// The strings of a Pauli channel, without the identity.
struct ErrorTable {
  std::vector<const PauliString*> strings;
  std::vector<double> cumulative;  ///< The running sums of their probabilities.
};

struct Noise {
  std::span<const Qubit> qubits;
  std::shared_ptr<const ErrorTable> errors;
};

/// Adds Z to half of the frames. It follows wherever Z has newly become a stabilizer.
struct Dephase {
  Qubit qubit = 0;
};

struct Feedback;

/// What some shots do and others do not. The reference run does none of it.
struct Branch {
  std::vector<CliffordStep> paulis;
  std::vector<Noise> noise;
  std::vector<Feedback> nested;
};

/// An `if` that holds only Paulis, Pauli channels and more feedback, or an assignment.
struct Feedback {
  const Operation* source = nullptr;
  std::vector<Bit> reads;
  Branch then_branch = {};
  Branch else_branch = {};
};

/// A region as it acts on a Pauli frame: the difference between one shot and a reference run.
/// It points into the region.
using FrameProgram =
    std::vector<std::variant<std::vector<CliffordStep>, Measurement, Dephase, Reset, Noise, Feedback>>;

/// Whether every shot of these Clifford operations stays a Pauli away from one reference run.
bool frames_can_carry(std::span<const Operation> operations);

/// Makes the reference run on a tableau.
FrameProgram compile_frames(const Region& region, const StateContext& context);

/// The same, but passes the program to `use` in pieces of a bounded size.
void stream_frames(const Region& region, const StateContext& context,
                   const std::function<void(const FrameProgram&)>& use);

}  // namespace psifos::stabilizer
