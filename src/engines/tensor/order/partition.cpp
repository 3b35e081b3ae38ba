#include "engines/tensor/order/partition.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <queue>
#include <tuple>
#include <utility>

namespace psifos::tensor::order {
namespace {

using Sides = std::vector<std::uint8_t>;

/// The nets at each vertex.
class Incidence {
 public:
  explicit Incidence(const Netlist& netlist)
      : starts_(netlist.vertex_weights.size() + 2), nets_(netlist.pins.size()) {
    for (const std::uint32_t pin : netlist.pins) ++starts_[pin + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (std::uint32_t net = 0; net < netlist.net_weights.size(); ++net) {
      for (const std::uint32_t pin : netlist.net(net)) nets_[starts_[pin + 1]++] = net;
    }
  }

  std::span<const std::uint32_t> operator[](std::uint32_t vertex) const {
    return std::span(nets_).subspan(starts_[vertex], starts_[vertex + 1] - starts_[vertex]);
  }

 private:
  std::vector<std::uint32_t> starts_;
  std::vector<std::uint32_t> nets_;
};

/// Pairs each vertex with the free neighbour that it is most tied to. Returns the number of pairs and
/// singles.
std::uint32_t match(const Netlist& netlist, const Incidence& nets, int heaviest, Dice& dice,
                    std::vector<std::uint32_t>& images) {
  constexpr std::size_t widest_net = 32;
  const std::vector<int>& weights = netlist.vertex_weights;
  std::vector<std::uint32_t> turns(weights.size());
  std::iota(turns.begin(), turns.end(), 0);
  dice.shuffle(turns);
  images.assign(weights.size(), Netlist::dropped);
  std::vector<double> ties(weights.size());
  std::vector<std::uint32_t> neighbours;
  std::uint32_t count = 0;
  for (const std::uint32_t vertex : turns) {
    if (images[vertex] != Netlist::dropped) continue;
    images[vertex] = count;
    neighbours.clear();
    for (const std::uint32_t net : nets[vertex]) {
      const auto pins = netlist.net(net);
      if (pins.size() > widest_net) continue;
      for (const std::uint32_t pin : pins) {
        if (images[pin] != Netlist::dropped || weights[pin] + weights[vertex] > heaviest) continue;
        neighbours.push_back(pin);
        ties[pin] += netlist.net_weights[net] / static_cast<double>((pins.size() - 1) * weights[pin]);
      }
    }
    if (!neighbours.empty())
      images[std::ranges::max(neighbours, {}, [&](std::uint32_t v) { return ties[v]; })] = count;
    for (const std::uint32_t neighbour : neighbours) ties[neighbour] = 0;
    ++count;
  }
  return count;
}

/// A bisection whose vertices can change sides.
class Cut {
 public:
  Cut(const Netlist& netlist, const Incidence& nets, Sides sides, int most_weight)
      : netlist_(netlist),
        nets_(nets),
        sides_(std::move(sides)),
        most_weight_(most_weight),
        pins_on_(netlist.net_weights.size()) {
    for (std::size_t vertex = 0; vertex < sides_.size(); ++vertex)
      weights_[sides_[vertex]] += netlist.vertex_weights[vertex];
    for (std::size_t net = 0; net < pins_on_.size(); ++net) {
      for (const std::uint32_t pin : netlist.net(net)) ++pins_on_[net][sides_[pin]];
      if (pins_on_[net][0] > 0 && pins_on_[net][1] > 0) weight_ += netlist.net_weights[net];
    }
  }

  const Sides& sides() const { return sides_; }
  double operations() const { return operations_; }

  /// Lower is better: the excess of the heavier side, the weight cut, and the heavier side.
  std::tuple<int, int, int> rank() const {
    const int heavier = std::max(weights_[0], weights_[1]);
    return {std::max(0, heavier - most_weight_), weight_, heavier};
  }

  /// Moves each vertex at most once, the most gainful first, and keeps the moves up to the best point.
  bool improve(Dice& dice) {
    queues_ = {};
    is_locked_.assign(sides_.size(), false);
    gains_.resize(sides_.size());
    for (std::uint32_t vertex = 0; vertex < sides_.size(); ++vertex) enqueue(vertex, gain_of(vertex), dice);
    const std::size_t patience = 10 + sides_.size() / 8;
    std::vector<std::uint32_t> moved;
    std::size_t kept = 0;
    for (auto best = rank(); moved.size() < kept + patience;) {
      const std::uint32_t vertex = next_move();
      if (vertex == Netlist::dropped) break;
      is_locked_[vertex] = true;
      update_neighbours(vertex, dice);
      flip(vertex);
      moved.push_back(vertex);
      if (rank() >= best) continue;
      best = rank();
      kept = moved.size();
    }
    for (const std::uint32_t vertex : std::span(moved).subspan(kept)) flip(vertex);
    return kept > 0;
  }

 private:
  /// The gain, a draw that breaks ties, and the vertex.
  using Move = std::tuple<int, std::uint32_t, std::uint32_t>;

  int gain_of(std::uint32_t vertex) const {
    int gain = 0;
    for (const std::uint32_t net : nets_[vertex]) {
      if (pins_on_[net][sides_[vertex]] == 1) gain += netlist_.net_weights[net];
      if (pins_on_[net][sides_[vertex] ^ 1] == 0) gain -= netlist_.net_weights[net];
    }
    return gain;
  }

  void enqueue(std::uint32_t vertex, int gain, Dice& dice) {
    gains_[vertex] = gain;
    queues_[sides_[vertex]].emplace(gain, static_cast<std::uint32_t>(dice.bits()), vertex);
    operations_ += 80;
  }

  /// A side may be overfilled by one vertex, so that an even bisection can still trade them.
  std::uint32_t next_move() {
    const Move* best = nullptr;
    for (const int side : {0, 1}) {
      auto& queue = queues_[side];
      const auto is_stale = [&](const Move& move) {
        return is_locked_[std::get<2>(move)] || gains_[std::get<2>(move)] != std::get<0>(move);
      };
      while (!queue.empty() && is_stale(queue.top())) queue.pop();
      if (queue.empty() || weights_[side ^ 1] > most_weight_) continue;
      if (best == nullptr || queue.top() > *best) best = &queue.top();
    }
    return best == nullptr ? Netlist::dropped : std::get<2>(*best);
  }

  void update_neighbours(std::uint32_t vertex, Dice& dice) {
    const std::uint8_t from = sides_[vertex];
    for (const std::uint32_t net : nets_[vertex]) {
      const int leaving = pins_on_[net][from];
      const int joining = pins_on_[net][from ^ 1];
      const int for_those_left = (joining == 0 ? 1 : 0) + (leaving == 2 ? 1 : 0);
      const int for_those_joined = -(leaving == 1 ? 1 : 0) - (joining == 1 ? 1 : 0);
      if (for_those_left == 0 && for_those_joined == 0) continue;
      for (const std::uint32_t pin : netlist_.net(net)) {
        const int change = sides_[pin] == from ? for_those_left : for_those_joined;
        if (change != 0 && !is_locked_[pin])
          enqueue(pin, gains_[pin] + change * netlist_.net_weights[net], dice);
      }
    }
  }

  void flip(std::uint32_t vertex) {
    weight_ -= gain_of(vertex);
    const std::uint8_t from = sides_[vertex];
    sides_[vertex] ^= 1;
    weights_[from] -= netlist_.vertex_weights[vertex];
    weights_[from ^ 1] += netlist_.vertex_weights[vertex];
    for (const std::uint32_t net : nets_[vertex]) {
      --pins_on_[net][from];
      ++pins_on_[net][from ^ 1];
    }
    operations_ += 10 * static_cast<double>(nets_[vertex].size());
  }

  const Netlist& netlist_;
  const Incidence& nets_;
  Sides sides_;
  int most_weight_;
  std::array<int, 2> weights_ = {};
  std::vector<std::array<int, 2>> pins_on_;
  int weight_ = 0;
  std::vector<int> gains_;
  std::vector<bool> is_locked_;
  std::array<std::priority_queue<Move>, 2> queues_;
  double operations_ = 0;
};

}  // namespace

Netlist Netlist::mapped(std::span<const std::uint32_t> images, std::uint32_t count) const {
  Netlist image;
  image.vertex_weights.resize(count);
  for (std::size_t vertex = 0; vertex < images.size(); ++vertex) {
    if (images[vertex] != dropped) image.vertex_weights[images[vertex]] += vertex_weights[vertex];
  }
  std::vector<std::size_t> seen_in(count, SIZE_MAX);
  for (std::size_t number = 0; number < net_weights.size(); ++number) {
    for (const std::uint32_t pin : net(number)) {
      if (images[pin] != dropped && std::exchange(seen_in[images[pin]], number) != number)
        image.pins.push_back(images[pin]);
    }
    if (image.pins.size() < image.net_starts.back() + 2) {
      image.pins.resize(image.net_starts.back());
    } else {
      image.net_starts.push_back(static_cast<std::uint32_t>(image.pins.size()));
      image.net_weights.push_back(net_weights[number]);
    }
  }
  return image;
}

std::vector<std::uint8_t> bisect(const Netlist& netlist, double imbalance, Dice& dice, double& operations) {
  constexpr std::size_t coarse_enough = 24;
  const std::size_t size = netlist.vertex_weights.size();
  const int total = std::accumulate(netlist.vertex_weights.begin(), netlist.vertex_weights.end(), 0);
  const int most_weight =
      std::clamp(static_cast<int>(total * (1 + imbalance) / 2), (total + 1) / 2, total - 1);
  const Incidence nets(netlist);
  operations += 500 + 30 * static_cast<double>(netlist.pins.size());

  std::vector<Sides> starts;
  std::vector<std::uint32_t> images;
  const std::size_t count = size > coarse_enough ? match(netlist, nets, total / 10, dice, images) : size;
  if (count < size - size / 10) {
    const Sides coarse =
        bisect(netlist.mapped(images, static_cast<std::uint32_t>(count)), imbalance, dice, operations);
    Sides& sides = starts.emplace_back();
    for (const std::uint32_t image : images) sides.push_back(coarse[image]);
  } else {
    // Refining grows the lighter side from its one vertex.
    starts.assign(total > static_cast<int>(coarse_enough) ? 4 : 1, Sides(size));
    for (Sides& sides : starts) sides[dice.below(size)] = 1;
  }

  Sides best;
  std::tuple<int, int, int> best_rank;
  for (Sides& sides : starts) {
    Cut cut(netlist, nets, std::move(sides), most_weight);
    while (cut.improve(dice)) continue;
    operations += cut.operations();
    if (!best.empty() && cut.rank() >= best_rank) continue;
    best = cut.sides();
    best_rank = cut.rank();
  }
  return best;
}

}  // namespace psifos::tensor::order
