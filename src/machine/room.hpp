#pragma once

#include <cstddef>

/// Trials of what other libraries take without a way to fail: OpenMP ends the process if it cannot make a
/// thread, and OpenBLAS tries for ever to map its buffer.
namespace psifos::machine {

/// Whether this much more memory can be mapped now.
bool can_map(std::size_t bytes);

/// Throws AllocationError unless a host module can be loaded, and a pool of this many threads started.
void require_room_for_pool(int threads);

}  // namespace psifos::machine
