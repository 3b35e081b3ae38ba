#include "engines/near_clifford/faults/families.hpp"

#include <map>
#include <utility>

namespace psifos::near_clifford::faults {

std::vector<Family> families_of(const Model& model, Effort& effort) {
  std::vector<Family> families;
  ColumnSet shapes(effort);
  std::map<std::pair<ColumnId, double>, std::size_t> numbers;
  SparseBits shape;
  for (ColumnId id = 0; id < model.noise.rates.size(); ++id) {
    const double rate = model.noise.rates[id];
    if (rate == 0) continue;
    const BitsView column = model.columns[id];
    if (count_bits(column) > std::size(kernels::ShortColumn().bits)) {
      families.push_back({copy_of(column), rate, {0}});
      continue;
    }
    const std::uint64_t shift = 64 * column[0].word + std::countr_zero(column[0].bits);
    shape.clear();
    for_each_bit(column, [&](std::uint64_t bit) { toggle(shape, bit - shift); });
    const auto [found, is_new] = numbers.try_emplace({shapes.intern(shape), rate}, families.size());
    if (is_new) families.push_back({shape, rate});
    families[found->second].shifts.push_back(static_cast<std::uint32_t>(shift));
    effort.spend(150);
  }
  return families;
}

}  // namespace psifos::near_clifford::faults
