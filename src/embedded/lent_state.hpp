#pragma once

#include <memory>

#include "engines/dense/dense.hpp"

/// Dense states over an application's memory, which holds 2^num_qubits amplitudes in the qubits' order.
namespace psifos::embedded {

/// A state that works in `memory`, from what that holds if it is `filled` and otherwise from |0...0>. One
/// that is smaller than a tile works on a copy.
std::unique_ptr<dense::StateVector> state_in(void* memory, bool filled, std::uint32_t num_qubits,
                                             const StateContext& context);

/// Leaves in `memory` the amplitudes of a state that `state_in` made with the same arguments.
void give_back(dense::StateVector& state, void* memory, std::uint32_t num_qubits,
               const StateContext& context);

/// Throws InputError unless the norm is 1 but for rounding.
void require_unit_norm(dense::StateVector& state);

}  // namespace psifos::embedded
