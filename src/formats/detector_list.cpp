#include "formats/detector_list.hpp"

#include <fmt/core.h>

#include <charconv>
#include <optional>

#include "base/text.hpp"
#include "circuit/bits.hpp"
#include "psifos/errors.hpp"

namespace psifos {
namespace {

constexpr const char* detector_list_rule = "all, or detectors' numbers and ranges with commas, such as 0,4-7";

struct DetectorRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

std::optional<std::vector<DetectorRange>> detector_ranges(std::string_view text) {
  const char* next = text.data();
  const char* const end = next + text.size();
  const auto read = [&](std::uint64_t& number) {
    const std::from_chars_result found = std::from_chars(next, end, number);
    next = found.ptr;
    return found.ec == std::errc();
  };
  const auto skip = [&](char mark) {
    const bool there = next != end && *next == mark;
    if (there) ++next;
    return there;
  };
  std::vector<DetectorRange> ranges;
  do {
    DetectorRange& range = ranges.emplace_back();
    if (!read(range.first)) return std::nullopt;
    range.last = range.first;
    if (skip('-') && (!read(range.last) || range.last < range.first)) return std::nullopt;
  } while (skip(','));
  if (next != end) return std::nullopt;
  return ranges;
}

}  // namespace

void check_detector_list(std::string_view text) {
  if (text != "all" && !detector_ranges(text)) throw InputError(detector_list_rule);
}

std::vector<std::uint64_t> postselected_detectors(std::string_view text, std::uint64_t detectors) {
  if (text.empty() || (text == "all" && detectors == 0)) return {};
  const auto ranges = text == "all" ? std::vector<DetectorRange>{{0, detectors - 1}} : detector_ranges(text);
  if (!ranges)
    throw InputError(fmt::format("--postselect is {}, but must be {}", in_quotes(text), detector_list_rule));
  std::vector<std::uint64_t> mask(words_for(detectors));
  for (const DetectorRange& range : *ranges) {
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
