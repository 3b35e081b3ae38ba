#pragma once

#include <cstdint>
#include <vector>

#include "psifos/v1/circuit.hpp"

namespace psifos::test {

struct Case {
  v1::Circuit circuit;
  std::vector<v1::Complex> state;  ///< What the reference simulator makes of it.
};

/// Random gates that leave some qubits alone and end in SWAPs, on `start` or, if that is empty, on |0...0>.
Case random_case(std::uint32_t num_qubits, std::uint64_t seed, std::vector<v1::Complex> start = {});

}  // namespace psifos::test
