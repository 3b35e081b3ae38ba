#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

/// The value of `--postselect`: "all", or numbers and ranges such as "0,4-7".
namespace psifos {

/// Throws InputError with what the text must be, as the options table asks.
void check_detector_list(std::string_view text);

/// A bit for each of a circuit's detectors; empty if the text names none. Throws InputError.
std::vector<std::uint64_t> postselected_detectors(std::string_view text, std::uint64_t detectors);

}  // namespace psifos
