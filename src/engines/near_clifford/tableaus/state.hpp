#pragma once

#include <cstdint>
#include <memory>

#include "execute/state.hpp"

namespace psifos::near_clifford {

/// |0...0> as a Clifford frame times a vector on the active coordinates. It lives on the host, in double
/// precision. With `keeps_phase` it gives chosen amplitudes. A Matrix gate need not be unitary. It is
/// Saveable, as "near-clifford".
std::unique_ptr<State> make_state(std::uint32_t num_qubits, const StateContext& context,
                                  bool keeps_phase = false);

}  // namespace psifos::near_clifford
