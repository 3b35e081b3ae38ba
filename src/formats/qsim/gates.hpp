#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "circuit/gate.hpp"

namespace psifos::qsim {

struct GateType {
  std::string_view name;
  std::uint32_t num_qubits = 0;
  std::uint32_t num_angles = 0;

  /// With qsim's global phase.
  Gate (*make)(std::span<const Qubit> qubits, std::span<const double> angles) = nullptr;
};

std::span<const GateType> gate_types();

}  // namespace psifos::qsim
