#include "engines/mps/router.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_set>

namespace psifos::mps {
namespace {

/// How many blocks on several wires are read to choose who travels, and who may stay away from home.
constexpr std::size_t travel_horizon = 16;
constexpr std::size_t stay_horizon = 4;

bool holds(std::span<const Wire> wires, Wire wire) {
  return std::ranges::find(wires, wire) != wires.end();
}

int uses(Wire wire, std::span<const GateBlock> coming, std::size_t horizon) {
  int count = 0;
  for (const GateBlock& block : coming.first(std::min(coming.size(), 4 * horizon))) {
    if (block.wires.size() < 2) continue;
    if (holds(block.wires, wire)) ++count;
    if (--horizon == 0) break;
  }
  return count;
}

}  // namespace

bool Router::travels(Wire wire) const {
  return holds(travellers_, wire);
}

std::pair<std::uint32_t, std::uint32_t> Router::extent(std::span<const Wire> wires) const {
  if (wires.empty()) return {0, 0};
  const auto [low, high] = std::ranges::minmax(wires, {}, [&](Wire wire) { return ranks_[wire]; });
  return {ranks_[low], ranks_[high]};
}

std::size_t Router::sort_layer(const Chain& chain, std::span<GateBlock> blocks) const {
  std::unordered_set<Wire> used;
  const auto overlaps = [&](const GateBlock& block) {
    return !std::ranges::all_of(block.wires, [&](Wire wire) { return used.insert(wire).second; });
  };
  const std::span layer(blocks.begin(), std::ranges::find_if(blocks, overlaps));
  if (layer.size() <= 2) return layer.size();
  const auto lowest = [&](const GateBlock& block) { return extent(block.wires).first; };
  std::ranges::stable_sort(layer, {}, lowest);
  if (!chain.wires().empty() &&
      2 * ranks_[chain.wires()[chain.focus()]] > lowest(layer.front()) + lowest(layer.back())) {
    std::ranges::reverse(layer);
  }
  return layer.size();
}

/// The gap nearest to gap `near` in which a wire is in order with all that do not travel. Gap i lies before
/// site i.
std::size_t Router::home_site(const Chain& chain, Wire wire, std::size_t near) const {
  const auto sites = chain.wires();
  std::size_t gap = near;
  for (std::size_t site = near; site-- > 0;) {
    if (travels(sites[site])) continue;
    if (ranks_[sites[site]] < ranks_[wire]) break;
    gap = site;
  }
  for (std::size_t site = near; site < sites.size(); ++site) {
    if (travels(sites[site])) continue;
    if (ranks_[sites[site]] > ranks_[wire]) break;
    gap = site + 1;
  }
  return gap;
}

void Router::link(Chain& chain, Wire wire) {
  std::erase_if(travellers_, [&](Wire traveller) { return chain.is_loose(traveller); });
  if (chain.is_loose(wire)) chain.link(wire, home_site(chain, wire, chain.focus()));
}

void Router::send(Chain& chain, Wire wire, std::size_t site) {
  if (chain.site_of(wire) != site && !travels(wire)) travellers_.push_back(wire);
  while (chain.site_of(wire) < site) chain.exchange(chain.site_of(wire));
  while (chain.site_of(wire) > site) chain.exchange(chain.site_of(wire) - 1);
}

void Router::recall_travellers(Chain& chain, std::span<const Wire> needed,
                               std::span<const GateBlock> coming) {
  std::vector<Wire> idle = travellers_;
  std::erase_if(idle, [&](Wire wire) { return holds(needed, wire); });
  const auto busiest =
      std::ranges::max_element(idle, {}, [&](Wire wire) { return uses(wire, coming, travel_horizon); });
  if (busiest != idle.end() && is_used_soon(*busiest, coming)) idle.erase(busiest);
  for (const Wire wire : idle) {
    const std::size_t gap = home_site(chain, wire, chain.site_of(wire));
    send(chain, wire, gap > chain.site_of(wire) ? gap - 1 : gap);
    std::erase(travellers_, wire);
  }
}

bool is_used_soon(Wire wire, std::span<const GateBlock> coming) {
  return uses(wire, coming, stay_horizon) > 0;
}

std::size_t Router::gather(Chain& chain, std::span<const Wire> wires, std::span<const GateBlock> coming) {
  for (const Wire wire : wires) link(chain, wire);
  recall_travellers(chain, wires, coming);

  std::vector<Wire> row(wires.begin(), wires.end());
  std::ranges::sort(row, {}, [&](Wire wire) { return chain.site_of(wire); });
  if (chain.site_of(row.back()) - chain.site_of(row.front()) >= row.size()) {
    // The others come to the wire that is at home, is least used next, and is nearest to them.
    const auto restlessness = [&](Wire wire) {
      std::size_t distance = 0;
      for (const Wire other : row) {
        const auto [low, high] = std::minmax({chain.site_of(wire), chain.site_of(other)});
        distance += high - low;
      }
      return std::tuple(travels(wire), uses(wire, coming, travel_horizon), distance);
    };
    const auto host = static_cast<std::size_t>(std::ranges::min_element(row, {}, restlessness) - row.begin());
    for (std::size_t i = host; i-- > 0;) send(chain, row[i], chain.site_of(row[i + 1]) - 1);
    for (std::size_t i = host + 1; i < row.size(); ++i) send(chain, row[i], chain.site_of(row[i - 1]) + 1);
  }
  return chain.site_of(row.front());
}

}  // namespace psifos::mps
