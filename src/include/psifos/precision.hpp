#pragma once

#include <cstdint>

namespace psifos {

enum class Precision : std::uint8_t { Double, Single };

}  // namespace psifos
