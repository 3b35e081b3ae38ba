#pragma once

#include <span>
#include <vector>

#include "engines/dense/batch/frame.hpp"

/// What a batch's code reads of each row's last state.
namespace psifos::dense::batch {

using kernels::batches::Code;

struct WeightedString {
  double weight = 1;
  SignedString string;
};

/// Lets the last pass read the observables, if it holds all that their strings join, and rewrites the strings
/// for that. Nothing else may then be read.
void read_in_last_pass(Code& code, std::span<std::vector<WeightedString>> observables);

void add_observable(Code& code, std::vector<WeightedString> terms);

/// Lists the factors that depend on each column.
void add_gradients(Code& code);

/// Shots invert the cumulative distribution in the qubits' own order, as those of one dense state do.
void add_shots(Code& code, const Frame& frame);

/// A row's marginals then come in order of the outcomes of distinct `qubits`, with as many for each.
void add_marginals(Code& code, const Frame& frame, std::span<const Qubit> qubits);

}  // namespace psifos::dense::batch
