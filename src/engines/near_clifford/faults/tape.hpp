#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <variant>
#include <vector>

#include "circuit/record/census.hpp"
#include "execute/compile_effort.hpp"

/// A tape is a circuit without loops or branches. Classical bits only apply Paulis and reverse rotations.
namespace psifos::near_clifford::faults {

/// A classical bit that is written once.
using Signal = std::uint32_t;

constexpr Signal never = 0;
constexpr Signal always = 1;

using PauliView = std::span<const PauliFactor>;

struct Gates {
  std::span<const CliffordStep> steps;
};

struct Rotate {
  PauliView axis;
  double angle = 0;
  Signal reversed = never;
};

struct Measure {
  PauliView observable;
  Signal outcome = never;
};

struct Feedback {
  PauliView pauli;
  Signal condition = never;
};

struct Errors {
  const record::PauliNoise* noise = nullptr;
  Signal first_herald = never;  ///< If there are heralds, each group has the next signal.
};

/// Sets at most one of some consecutive signals, each with its chance.
struct Choice {
  std::span<const double> chances;
  Signal first = never;
};

struct Xor {
  Signal left = never;
  Signal right = never;
  Signal result = never;
};

struct And {
  Signal left = never;
  Signal right = never;
  Signal result = never;
};

/// XORs a signal into a bit of the shot's row.
struct Report {
  Signal value = never;
  std::uint64_t bit = 0;
};

using TapeOperation = std::variant<Gates, Rotate, Measure, Feedback, Errors, Choice, Xor, And, Report>;

struct Tape {
  std::uint32_t num_qubits = 0;
  Signal num_signals = 2;
  std::uint64_t width = 0;      ///< The reported bits.
  std::uint64_t detectors = 0;  ///< The first of those, which post-selection may look at.
  std::vector<TapeOperation> operations = {};

  /// What operations point to, where that is not in the circuit.
  std::deque<PauliString> own_paulis = {};
  std::deque<std::vector<double>> own_chances = {};

  /// A row's signs follow its reported bits, from this word on.
  std::uint64_t first_sign_word() const { return words_for(width); }
};

/// The circuit outlives the tape. Throws LimitError if the tape would be too long.
Tape unroll(const record::Circuit& circuit, const record::Census& census, record::RowKind rows,
            Effort& effort);

}  // namespace psifos::near_clifford::faults
