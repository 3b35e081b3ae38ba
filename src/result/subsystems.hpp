#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "circuit/pauli.hpp"
#include "result/small_outputs.hpp"

/// The density matrices of a few qubits, and their entropies.
namespace psifos {

/// Of the 4^n Pauli strings on n qubits. Digit i of `number`, in base 4, is I, X, Y or Z on `qubits[i]`.
PauliString numbered_string(std::span<const Qubit> qubits, std::size_t number);

/// The density matrix in which those strings have these expectations.
Matrix matrix_from_expectations(std::span<const double> expectations);

/// In bits. Weights below zero, which come from rounding or truncation, are left out.
double entropy_of(std::span<const double> weights);

/// How far an entropy of so many qubits can be from that of a state within `distance` in trace distance.
double entropy_error(double entropy, std::size_t num_qubits, double distance);

/// The qubits themselves or all the others, whichever are fewer. In a pure state both have the same weights.
Subsystem smaller_side(std::span<const Qubit> qubits, std::size_t num_qubits);

}  // namespace psifos
