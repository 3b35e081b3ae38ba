#pragma once

#include <cstdint>

#include "checkpoint/stream.hpp"

namespace psifos::tensor {

/// Each of the engine's sections of a checkpoint begins with it.
constexpr std::uint64_t saved_version = 1;

inline void read_saved_version(checkpoint::Reader& in) {
  in.require(in.number() == saved_version, "its tensor-network work is of a later version");
}

}  // namespace psifos::tensor
