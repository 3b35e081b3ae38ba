#pragma once

#include <fmt/core.h>

#include <string_view>

#include "base/memory_limit_error.hpp"
#include "execute/state.hpp"

namespace psifos {

/// Throws MemoryLimitError if `bytes` are over the memory limit. `what` names the thing that needs them.
inline void require_memory(const StateContext& context, double bytes, std::string_view what) {
  const auto limit = static_cast<double>(context.memory_limit);
  if (bytes <= limit) return;
  throw MemoryLimitError(fmt::format("{} needs {:.4g} MiB, but the memory limit is {:.4g} MiB", what,
                                     bytes / 0x1p20, limit / 0x1p20));
}

}  // namespace psifos
