#pragma once

#include <span>
#include <vector>

#include "checkpoint/stream.hpp"
#include "engines/cut/schedule.hpp"

/// A cut and its steps, as a checkpoint holds them.
namespace psifos::cut {

void write_partition(checkpoint::Writer& out, const Partition& partition);
Partition read_partition(checkpoint::Reader& in, std::uint32_t num_qubits);

void write_steps(checkpoint::Writer& out, std::span<const Step> steps);
std::vector<Step> read_steps(checkpoint::Reader& in, const Partition& partition);

}  // namespace psifos::cut
