#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

namespace psifos::bench {

template <class Action>
double best_seconds(int repeats, const Action& action) {
  double best = HUGE_VAL;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    action();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

/// Prints members of a JSON object. Bytes count once as read and once as written.
inline void print_limits(double bytes_per_second, double in_single, double in_double) {
  std::printf(R"("bytes_per_second": %g, "multiply_adds_per_second": {"single": %g, "double": %g})",
              bytes_per_second, in_single, in_double);
}

}  // namespace psifos::bench
