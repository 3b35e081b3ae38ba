#include "formats/detector_list.hpp"

#include <fmt/core.h>

#include "base/number_ranges.hpp"
#include "base/text.hpp"
#include "circuit/bits.hpp"
#include "psifos/errors.hpp"

namespace psifos {
namespace {

constexpr const char* detector_list_rule = "all, or detectors' numbers and ranges with commas, such as 0,4-7";

}  // namespace

void check_detector_list(std::string_view text) {
  if (text != "all" && !number_ranges(text)) throw InputError(detector_list_rule);
}

std::vector<std::uint64_t> postselected_detectors(std::string_view text, std::uint64_t detectors) {
  if (text.empty() || (text == "all" && detectors == 0)) return {};
  const auto ranges = text == "all" ? std::vector<NumberRange>{{0, detectors - 1}} : number_ranges(text);
  if (!ranges)
    throw InputError(fmt::format("--postselect is {}, but must be {}", in_quotes(text), detector_list_rule));
  std::vector<std::uint64_t> mask(words_for(detectors));
  for (const NumberRange& range : *ranges) {
    if (range.last >= detectors) {
      throw InputError(fmt::format("--postselect names detector {}, but the circuit has {}, numbered from 0",
                                   range.last, detectors));
    }
    for (std::uint64_t detector = range.first; detector <= range.last; ++detector)
      set_bit(mask, detector, true);
  }
  return mask;
}

}  // namespace psifos
