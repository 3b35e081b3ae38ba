#pragma once

#include <cstdint>

#include "execute/rates.hpp"
#include "kernels/batches.hpp"

namespace psifos::dense::batch {

using kernels::batches::Code;

/// How a code is to be run.
struct RunSettings {
  SpaceKind space = SpaceKind::Cpu;
  int threads = 1;
  std::uint64_t memory_limit = UINT64_MAX;
  std::size_t rows = 0;
  std::size_t gradients = 0;  ///< Of each row.
  bool in_pieces = false;     ///< Each row keeps its state between calls.
};

/// How many shots a kernel is asked for at once.
constexpr std::size_t shots_at_once = 1 << 16;

/// Enough to keep the space busy. It exceeds the memory limit only if the least possible room does.
kernels::batches::Room room_for(const Code& code, const RunSettings& settings);

double bytes_of(const Code& code, const RunSettings& settings, const kernels::batches::Room& room);

/// The time to bind, run and read all the rows once, at rates for double precision. It leaves out the host's
/// work on shots and probabilities.
double seconds_of(const Code& code, const RunSettings& settings, const SpaceRates& rates);

}  // namespace psifos::dense::batch
