#include "result/tallies.hpp"

#include <algorithm>
#include <functional>

namespace psifos {

Tallies& Tallies::operator+=(const Tallies& other) {
  const auto add = [](std::vector<std::uint64_t>& sums, const std::vector<std::uint64_t>& counts) {
    sums.resize(std::max(sums.size(), counts.size()));
    std::transform(counts.begin(), counts.end(), sums.begin(), sums.begin(), std::plus());
  };
  shots += other.shots;
  discards += other.discards;
  errors += other.errors;
  add(detector_counts, other.detector_counts);
  add(observable_counts, other.observable_counts);
  return *this;
}

bool Tallies::is_consistent() const {
  if (discards > shots || errors > shots - discards) return false;
  const auto exceeds = [](const std::vector<std::uint64_t>& counts, std::uint64_t most) {
    return std::ranges::any_of(counts, [most](std::uint64_t count) { return count > most; });
  };
  std::uint64_t unexplained = errors;
  for (const std::uint64_t count : observable_counts) unexplained -= std::min(unexplained, count);
  return unexplained == 0 && !exceeds(detector_counts, shots - discards) &&
         !exceeds(observable_counts, errors);
}

}  // namespace psifos
