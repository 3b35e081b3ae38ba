#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "circuit/circuit.hpp"
#include "circuit/pauli.hpp"
#include "formats/sweep_table.hpp"
#include "machine/hardware.hpp"
#include "psifos/options.hpp"
#include "run/inputs.hpp"

namespace psifos {

/// The caller's memory for the state before the final measurements.
struct StateBuffer {
  void* data = nullptr;  ///< Complex numbers of `precision`. It may be null for `explain`.
  std::size_t size = 0;
  Precision precision = Precision::Double;
  bool untouched = false;  ///< Its pages still count as free, so the plan must leave room for them.
};

/// What a front end gives a run from memory, unchecked. Options can name most of it as text or files instead.
/// What it points to must outlive the run.
struct RunRequest {
  std::vector<Observable> observables = {};  ///< A term's factors may come in any order.
  std::shared_ptr<const noise::Model> noise = nullptr;
  std::optional<SweepTable> sweep = {};
  bool one_row_is_no_sweep = false;  ///< A `sweep` of one row then only gives the inputs their values.
  std::optional<std::span<const Complex>> initial_state = {};
  std::optional<StateBuffer> final_state = {};
  double seconds_spent = 0;  ///< Of the time limit, in reading the circuit.
  /// An embedding's own hardware, and the states that it keeps there.
  Inputs embedded = {};
  /// None, or weights by row and observable. A row's first expectation then carries the gradient of their
  /// weighted sum, which may take one backward pass in all, and the others carry none.
  SharedValues cotangents = {};
};

/// Joins the request with what the options name, and checks the whole against the circuit. This is the only
/// place where a run's inputs are put together. Throws InputError.
Inputs assemble_inputs(const Circuit& circuit, Options& options, RunRequest request);

/// Below 2^53, so that any JSON reader gets it back.
std::uint64_t random_seed();

/// Passes each distinct warning on once.
std::function<void(const std::string&)> once_each(std::function<void(const std::string&)> warn);

/// In place of std::bad_alloc.
[[noreturn]] void throw_out_of_memory();

/// Throws InputError unless a state of so many qubits has this length.
void check_length(std::string_view what, std::size_t length, std::uint32_t num_qubits);

}  // namespace psifos
