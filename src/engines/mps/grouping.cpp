#include "engines/mps/grouping.hpp"

#include <algorithm>

#include "engines/mps/router.hpp"

namespace psifos::mps {
namespace {

/// The search for a layer spends at most about a tenth of its first gate's cost.
constexpr double cost_for_each_block_read = 100;

/// A fan that is sparser than this gives way to a traveller, if the next gates may need that too.
constexpr std::size_t sites_for_each_spoke = 3;

std::optional<std::size_t> site_of_pair(const Chain& chain, const GateBlock& block) {
  if (block.wires.size() != 2 || chain.is_loose(block.wires[0]) || chain.is_loose(block.wires[1])) return {};
  const auto [low, high] = std::minmax({chain.site_of(block.wires[0]), chain.site_of(block.wires[1])});
  return low + 1 == high ? std::optional(low) : std::nullopt;
}

double pair_cost(const Chain& chain, std::size_t site) {
  return factoring_cost(real(chain.at(site).rows), 2 * real(chain.at(site + 1).columns), false);
}

/// Unset unless the block is unitary, and leaves the hub's value as it is.
std::optional<Spoke> as_spoke(const Fusion& fusion, const GateBlock& block, Wire hub) {
  const Array matrix = fusion.matrix(block);
  const std::size_t hub_bit = block.wires[0] == hub ? 0 : 1;
  Spoke spoke{block.wires[1 - hub_bit], {Array(2, 2), Array(2, 2)}};
  for (std::size_t out = 0; out < 4; ++out) {
    for (std::size_t in = 0; in < 4; ++in) {
      if ((out >> hub_bit & 1) == (in >> hub_bit & 1)) {
        spoke.matrices[in >> hub_bit & 1](out >> (1 - hub_bit) & 1, in >> (1 - hub_bit) & 1) =
            matrix(out, in);
      } else if (matrix(out, in) != 0.0) {
        return {};
      }
    }
  }
  return is_unitary(matrix) ? std::optional(std::move(spoke)) : std::nullopt;
}

/// A loose wire often stays out of the chain, which only a gate at a time finds out.
Fan fan_around(Wire hub, const Chain& chain, const Fusion& fusion, std::span<const GateBlock> blocks) {
  Fan fan{hub, {}};
  if (chain.is_loose(hub) &&
      std::norm(chain.loose_state(hub)[0] * chain.loose_state(hub)[1]) < negligible_probability)
    return fan;
  for (const GateBlock& block : blocks) {
    if (block.wires.size() != 2 || (block.wires[0] != hub && block.wires[1] != hub)) break;
    if (chain.is_loose(block.wires[block.wires[0] == hub ? 1 : 0])) break;
    std::optional<Spoke> spoke = as_spoke(fusion, block, hub);
    if (!spoke) break;
    fan.spokes.push_back(std::move(*spoke));
  }
  return fan;
}

}  // namespace

Array in_site_order(const Chain& chain, const Array& matrix, std::span<const Wire> wires, std::size_t first) {
  std::vector<std::size_t> places;
  places.reserve(wires.size());
  for (const Wire wire : wires) places.push_back(first + wires.size() - 1 - chain.site_of(wire));
  return with_bits_moved(matrix, places);
}

std::optional<PairGate> as_pair_gate(const Chain& chain, const Fusion& fusion, const GateBlock& block) {
  const std::optional<std::size_t> site = site_of_pair(chain, block);
  if (!site) return {};
  const Array matrix = fusion.matrix(block);
  if (!is_unitary(matrix)) return {};
  return PairGate{*site, in_site_order(chain, matrix, block.wires, *site)};
}

std::vector<PairGate> gather_layer(const Chain& chain, const Fusion& fusion, std::span<GateBlock> blocks) {
  const std::optional<std::size_t> first_site = site_of_pair(chain, blocks.front());
  if (!first_site || pair_cost(chain, *first_site) < least_cost_to_share) return {};
  const auto readable = static_cast<std::size_t>(pair_cost(chain, *first_site) / cost_for_each_block_read);
  std::vector<std::pair<PairGate, std::size_t>> ready;  // With the places of their blocks.
  std::vector<bool> busy(chain.num_wires());
  std::size_t idle = chain.wires().size();
  for (std::size_t place = 0; place < std::min(blocks.size(), readable) && idle >= 2; ++place) {
    const GateBlock& block = blocks[place];
    if (std::ranges::none_of(block.wires, [&](Wire wire) { return busy[wire]; })) {
      if (std::optional<PairGate> gate = as_pair_gate(chain, fusion, block))
        ready.emplace_back(std::move(*gate), place);
    }
    if (ready.empty()) return {};
    for (const Wire wire : block.wires) {
      if (!busy[wire] && !chain.is_loose(wire)) --idle;
      busy[wire] = true;
    }
  }
  if (ready.size() < 2) return {};

  const auto passed = blocks.first(ready.back().second + 1);
  std::ranges::stable_sort(ready, std::greater<>(),
                           [&](const auto& one) { return pair_cost(chain, one.first.site); });
  std::vector<GateBlock> reordered;
  std::vector<PairGate> gates;
  for (auto& [gate, place] : ready) {
    reordered.push_back(std::exchange(passed[place], {}));
    gates.push_back(std::move(gate));
  }
  for (GateBlock& block : passed) {
    if (!block.gates.empty()) reordered.push_back(std::move(block));
  }
  std::ranges::move(reordered, passed.begin());
  return gates;
}

std::optional<Fan> leading_fan(const Chain& chain, std::span<const std::uint32_t> ranks, const Fusion& fusion,
                               std::span<const GateBlock> blocks) {
  const std::vector<Wire>& wires = blocks.front().wires;
  if (wires.size() != 2) return {};
  const auto shares = [&](Wire wire) {
    return blocks.size() > 1 && std::ranges::find(blocks[1].wires, wire) != blocks[1].wires.end();
  };
  const auto distance = [&](Wire a, Wire b) -> std::size_t {
    return std::max(ranks[a], ranks[b]) - std::min(ranks[a], ranks[b]);
  };
  // Neighbours meet for nothing, unless theirs is the first gate of a wider fan.
  const bool are_near = site_of_pair(chain, blocks.front()) || distance(wires[0], wires[1]) == 1;
  const bool may_widen = (shares(wires[0]) || shares(wires[1])) && blocks[1].wires.size() == 2 &&
                         distance(blocks[1].wires[0], blocks[1].wires[1]) > 1;
  if (are_near && !may_widen) return {};

  Fan fan = fan_around(wires[0], chain, fusion, blocks);
  if (Fan other = fan_around(wires[1], chain, fusion, blocks); other.spokes.size() > fan.spokes.size())
    fan = std::move(other);
  if (fan.spokes.size() < (are_near ? 2 : 1)) return {};
  std::uint32_t low = ranks[fan.hub];
  std::uint32_t high = low;
  const auto coming = blocks.subspan(fan.spokes.size());
  bool goes_on = is_used_soon(fan.hub, coming);
  for (const Spoke& spoke : fan.spokes) {
    low = std::min(low, ranks[spoke.wire]);
    high = std::max(high, ranks[spoke.wire]);
    goes_on = goes_on || is_used_soon(spoke.wire, coming);
  }
  if (goes_on && sites_for_each_spoke * fan.spokes.size() < high - low) return {};
  return fan;
}

}  // namespace psifos::mps
