#pragma once

#include <span>
#include <vector>

#include "circuit/gate.hpp"

namespace psifos::dense {

/// Up to this many qubits, applying a gate takes less time than scheduling it.
constexpr int most_tiny_qubits = 6;

/// The amplitudes after applying bound gates to |0...0>, one by one on the calling thread.
std::vector<Complex> tiny_state(int num_qubits, std::span<const Gate> gates);

}  // namespace psifos::dense
