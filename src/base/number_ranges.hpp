#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace psifos {

struct NumberRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

/// From a list such as "0,4-7". Unset if the text is none.
inline std::optional<std::vector<NumberRange>> number_ranges(std::string_view text) {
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
  std::vector<NumberRange> ranges;
  do {
    NumberRange& range = ranges.emplace_back();
    if (!read(range.first)) return std::nullopt;
    range.last = range.first;
    if (skip('-') && (!read(range.last) || range.last < range.first)) return std::nullopt;
  } while (skip(','));
  if (next != end) return std::nullopt;
  return ranges;
}

}  // namespace psifos
