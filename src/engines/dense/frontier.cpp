#include "engines/dense/frontier.hpp"

#include <algorithm>

namespace psifos::dense {
namespace {

int cost_within(std::span<const SetChoice> cones, Mask wires) {
  int cost = 0;
  for (const SetChoice& cone : cones) cost += (cone.wires & ~wires) == 0 ? cone.cost : 0;
  return cost;
}

/// Keeps `beam` sorted, best first, and no longer than `width`.
void offer(std::vector<SetChoice>& beam, std::size_t width, SetChoice choice) {
  const auto place =
      std::find_if(beam.begin(), beam.end(), [&](const SetChoice& kept) { return kept.cost < choice.cost; });
  beam.insert(place, choice);
  if (beam.size() > width) beam.pop_back();
}

}  // namespace

void Frontier::favour_finishing(int bonus) {
  bonuses_.resize(graph_.nodes().size());
  Mask unfinished = targets_;
  for (auto id = nodes_.rbegin(); unfinished != 0; ++id) {
    const Mask targets = graph_.nodes()[*id].targets;
    bonuses_[*id] = std::min(UINT8_MAX, bonus * std::popcount(targets & unfinished));
    unfinished &= ~targets;
  }
}

void Frontier::find_overtakable(std::size_t window) {
  cxs_ahead_.resize(graph_.nodes().size(), too_many);
  const auto ahead = [&](NodeId id) { return id == no_node ? 0 : cxs_ahead_[id]; };
  for (const NodeId id : first_nodes(window)) {
    const Node& node = graph_.nodes()[id];
    if (!node.is_cx()) continue;
    cxs_ahead_[id] = std::min<int>(too_many, 1 + ahead(node.control_writer) + ahead(node.target_writer));
  }
}

void Frontier::mark_overtaken(std::size_t window) {
  for (const NodeId id : first_nodes(window)) cones_[id] = overtaken;
}

std::vector<SetChoice> Frontier::cones(const SetLimits& limits, std::size_t window, Bars bars) {
  constexpr std::size_t most_cones = 256;
  std::vector<SetChoice> found;
  found.reserve(32);
  Mask open = targets_;
  for (const NodeId id : first_nodes(window)) {
    const Node& node = graph_.nodes()[id];
    cones_[id] = is_barred(node, bars) ? barred : node.targets | cone_of_inputs(node);
    const Mask wires = cones_[id] | limits.required;
    if (node.kind == Node::Kind::Term) continue;
    if ((wires & barred) != 0 || !limits.allow(wires)) {
      // The later nodes on its targets have larger cones still.
      if ((open &= ~node.targets) == 0) break;
      continue;
    }
    const int cost = node.cost() + (bonuses_.empty() ? 0 : bonuses_[id]);
    const auto same = std::find_if(found.rbegin(), found.rend(),
                                   [&](const SetChoice& cone) { return cone.wires == wires; });
    if (same != found.rend()) {
      same->cost += cost;
    } else if (found.size() < most_cones) {
      found.push_back({wires, cost});
    }
  }
  return found;
}

// A beam search: a set grows by one cone at a time, and competes only with others of its size.
SetChoice Frontier::best_set(const SetLimits& limits, Effort effort, Bars bars) {
  const std::vector<SetChoice> options = cones(limits, effort.window, bars);
  std::vector<std::vector<SetChoice>> beams(limits.size + 1);
  SetChoice best{limits.required, cost_within(options, limits.required)};
  beams[std::popcount(best.wires)].push_back(best);
  for (const std::vector<SetChoice>& beam : beams) {
    for (const SetChoice& parent : beam) {
      if (parent.cost > best.cost) best = parent;
      for (const SetChoice& option : options) {
        const Mask wires = parent.wires | option.wires;
        if (wires == parent.wires || !limits.allow(wires)) continue;
        std::vector<SetChoice>& larger = beams[std::popcount(wires)];
        if (std::any_of(larger.begin(), larger.end(),
                        [&](const SetChoice& kept) { return kept.wires == wires; }))
          continue;
        offer(larger, effort.beam, {wires, cost_within(options, wires)});
      }
    }
  }
  return best;
}

std::vector<NodeId> Frontier::ready(Mask wires, std::size_t window, Bars bars) {
  return ready_if(wires, window,
                  [&](const Node& node) { return (node.targets & ~wires) == 0 && !is_barred(node, bars); });
}

std::vector<NodeId> Frontier::take(std::vector<NodeId> ids) {
  if (ids.empty()) return ids;
  // Closing the gaps towards the back keeps this linear in the window, however many nodes follow.
  auto from =
      std::lower_bound(nodes_.begin() + static_cast<std::ptrdiff_t>(first_), nodes_.end(), ids.back());
  auto to = ++from;
  for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
    while (*--from != *id) *--to = *from;
    cones_[*id] = 0;
    if (!cxs_ahead_.empty()) cxs_ahead_[*id] = 0;
  }
  const auto front = nodes_.begin() + static_cast<std::ptrdiff_t>(first_);
  std::copy_backward(front, from, to);
  first_ += ids.size();
  return ids;
}

}  // namespace psifos::dense
