#pragma once

#include <cstddef>
#include <span>

#include "kernels/shots/squeezed_bytes.hpp"

namespace psifos {

/// Writes the part of `to` that `from[first]` to `from[end - 1]` stand for.
void expand_lines(std::span<std::byte> to, const kernels::SqueezedLines* from, std::size_t first,
                  std::size_t end);

}  // namespace psifos
