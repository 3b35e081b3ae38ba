#pragma once

#include <string>
#include <string_view>

#include "circuit/noise.hpp"
#include "psifos/limits.hpp"

namespace psifos {

/// The newest version of the noise file; docs/noise.md describes it.
constexpr int noise_format = 1;

/// Throws InputError with the entry, the value and the rule.
noise::Model parse_noise(std::string_view bytes, const std::string& name, const Limits& limits = {});

noise::Model read_noise_file(const std::string& path, const Limits& limits = {});

}  // namespace psifos
