#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "execute/state.hpp"

namespace psifos::near_clifford {

/// |0...0> as a Clifford frame times a vector on the active coordinates. It lives on the host, in double
/// precision, and gives no amplitudes. A Matrix gate need not be unitary. It is Saveable, as "near-clifford".
std::unique_ptr<State> make_state(std::uint32_t num_qubits, const StateContext& context);

/// What such a state needs for some gates.
struct Forecast {
  std::uint32_t peak_dimension = 0;
  std::uint32_t final_dimension = 0;
  double operations = 0;  ///< See `seconds_per_operation`.
  double bytes = 0;       ///< At the peak.
};

/// Follows the frame alone through gates whose angles hold values. It stops as soon as the active dimension
/// passes `largest_dimension`.
Forecast forecast(std::uint32_t num_qubits, std::span<const Gate> gates, std::uint32_t largest_dimension = 48);

}  // namespace psifos::near_clifford
