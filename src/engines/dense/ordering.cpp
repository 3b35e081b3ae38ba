#include "engines/dense/ordering.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace psifos::dense {
namespace {

/// Two sets of exchanges that make the permutation, since turning a cycle is reflecting it twice.
std::array<std::vector<int>, 2> reflections(std::span<const int> order) {
  std::array<std::vector<int>, 2> partners{std::vector<int>(order.size()), std::vector<int>(order.size())};
  Mask seen = 0;
  for (const int start : order) {
    std::vector<int> cycle;
    for (int position = start; !has(seen, position); position = order[position]) {
      seen |= bit(position);
      cycle.push_back(position);
    }
    const std::size_t length = cycle.size();
    for (std::size_t i = 0; i < length; ++i) {
      partners[0][cycle[i]] = cycle[(length - i) % length];
      partners[1][cycle[i]] = cycle[length - 1 - i];
    }
  }
  return partners;
}

}  // namespace

void reorder(kernels::Amplitudes& memory, Layout& layout, std::span<const int> order, Complex factor,
             const kernels::Poll& poll) {
  const std::array<std::vector<int>, 2> sweeps = reflections(order);
  for (const std::vector<int>& partners : sweeps) {
    const bool scales = &partners == &sweeps.back() && factor != 1.0;
    if (std::ranges::is_sorted(partners) && !scales) continue;
    memory.swap_bits(partners, scales ? factor : 1, poll);
    for (int position = 0; position < layout.bits(); ++position) {
      if (position < partners[position])
        layout.exchange(layout.wire_at(position), layout.wire_at(partners[position]));
    }
  }
}

}  // namespace psifos::dense
