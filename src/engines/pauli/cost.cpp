#include "engines/pauli/cost.hpp"

#include <algorithm>
#include <cmath>

namespace psifos::pauli {
namespace {

constexpr double operations_to_call = 300;
constexpr double operations_to_compile_step = 700;
constexpr double operations_to_search_term = 0.05;
constexpr double operations_to_relabel = 4;
constexpr double operations_to_mix = 25;

/// A step's kernels take a further thread for so many operations, which then does this share of one's work.
constexpr double operations_for_thread = 6e4;
constexpr double share_of_further_thread = 0.4;

/// A step only queues its three kernels, which takes less time than one pass that is waited for.
constexpr double gpu_passes_for_call = 0.5;
/// On a GPU an operation takes about as long as reading and writing this many double amplitudes.
constexpr double gpu_amplitudes_for_operation = 0.75;
constexpr double gpu_passes_to_allocate = 100;

}  // namespace

double Effort::operations() const {
  return host + operations_to_call * calls + table;
}

Effort effort_of_steps(double steps, double size, double bytes, double touched, bool only_relabels) {
  // Merging reads terms from all over the table, which takes longer once that has outgrown the cache.
  const double slowdown = bytes <= 0x1p21 ? 1 : 1 + 0.08 * std::log2(bytes / 0x1p21);
  const double each = only_relabels ? operations_to_relabel : operations_to_mix;
  return {.host = operations_to_compile_step * steps,
          .calls = 1,
          .table = slowdown * (operations_to_search_term * steps * size + each * touched)};
}

Effort effort_of_usual_step(double size, double bytes) {
  constexpr double share_touched = 0.5;
  return effort_of_steps(1, size, bytes, share_touched * size, false);
}

Estimate price(const Effort& effort, double bytes, double held, const Pricing& pricing) {
  if (pricing.placement.kind == SpaceKind::Cpu) {
    const double threads = std::clamp<double>(
        effort.table / std::max(effort.calls, 1.0) / operations_for_thread, 1, pricing.threads);
    const Effort shared{effort.host, effort.calls,
                        effort.table / (1 + share_of_further_thread * (threads - 1))};
    return {.seconds = shared.operations() * seconds_per_operation, .bytes = {.host = bytes}};
  }
  const double amplitudes =
      gpu_amplitudes_for_operation * effort.table * (pricing.precision == Precision::Single ? 2 : 1);
  const double passes = gpu_passes_for_call * effort.calls + (effort.calls > 0 ? gpu_passes_to_allocate : 0);
  return {.seconds = effort.host * seconds_per_operation + passes * pricing.space.pass_seconds +
                     amplitudes / pricing.space.amplitudes + held / pricing.space.copied_bytes,
          .bytes = {.host = held, .device = bytes}};
}

}  // namespace psifos::pauli
