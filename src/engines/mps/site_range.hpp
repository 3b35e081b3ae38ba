#pragma once

#include <algorithm>
#include <cstddef>

namespace psifos::mps {

/// Neighbouring sites of a chain, which stay the same ones as others come and go.
struct SiteRange {
  std::size_t first = 0;
  std::size_t end = 0;

  bool empty() const { return first >= end; }
  std::size_t size() const { return empty() ? 0 : end - first; }
  bool meets(SiteRange other) const { return !empty() && other.first < end && first < other.end; }

  /// Grows to hold the other, and the sites between.
  void include(SiteRange other) {
    *this = empty() ? other : SiteRange{std::min(first, other.first), std::max(end, other.end)};
  }

  void follow_insertion(std::size_t site) {
    if (site <= first) ++first;
    if (site < end) ++end;
    if (empty()) *this = {};
  }

  void follow_removal(std::size_t site) {
    if (site < first) --first;
    if (site < end) --end;
  }
};

}  // namespace psifos::mps
