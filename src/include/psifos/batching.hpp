#pragma once

#include <cstdint>

namespace psifos {

/// Whether the rows of a sweep, the runs of a gradient and noisy trajectories go side by side through one
/// schedule.
enum class Batching : std::uint8_t { Auto, Always, Never };

}  // namespace psifos
