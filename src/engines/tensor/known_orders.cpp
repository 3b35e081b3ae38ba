#include "engines/tensor/known_orders.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace psifos::tensor {
namespace {

void write_graph(checkpoint::Writer& out, const order::Hypergraph& graph) {
  out.number(graph.tensors.size());
  for (const std::vector<std::uint32_t>& indices : graph.tensors) out.numbers(indices);
  out.numbers(graph.bits);
  out.numbers(graph.open);
  out.numbers(graph.chosen);
  out.number(graph.strings);
}

class KnownOrders {
 public:
  std::optional<order::Found> find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = orders_.find(key);
    return found == orders_.end() ? std::nullopt : std::optional(found->second);
  }

  void add(std::string key, const order::Found& found, std::uint64_t memory_limit) {
    const std::uint64_t most_bytes = std::min(std::uint64_t{16} << 20, memory_limit / 16);
    const std::scoped_lock lock(mutex_);
    if (bytes_ > most_bytes) {
      orders_.clear();
      bytes_ = 0;
    }
    bytes_ += 2 * sizeof found + key.size() + found.order.steps.size() * sizeof(order::Step);
    orders_.emplace(std::move(key), found);
    ++searches;
  }

  std::atomic<std::uint64_t> searches = 0;

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, order::Found> orders_;
  std::size_t bytes_ = 0;
};

KnownOrders& known_orders() {
  static KnownOrders known;
  return known;
}

}  // namespace

std::string digest_of(const order::Hypergraph& graph) {
  checkpoint::Writer out;
  write_graph(out, graph);
  return checkpoint::digest(out.bytes());
}

order::Found order_for(const order::Hypergraph& graph, const order::Goal& goal, const StateContext& context) {
  checkpoint::Writer key;
  write_graph(key, graph);
  key.number(goal.seed);
  for (const double value :
       {goal.peak, goal.least_slices, goal.prices.multiply_add, goal.prices.element, goal.prices.step,
        goal.operations_per_second, goal.most_operations, goal.seconds_to_beat, goal.most_bytes})
    key.real(value);
  if (std::optional<order::Found> known = known_orders().find(key.bytes())) return *std::move(known);
  const auto run = [&](std::size_t count, const std::function<void(std::size_t)>& task) {
    const auto wave = 2 * static_cast<std::size_t>(context.threads);
    for (std::size_t first = 0; first < count; first += wave) {
      context.host->run_loop("psifos::tensor::search",
                             static_cast<std::int64_t>(std::min(wave, count - first)), context.threads,
                             [&](std::int64_t offset) { task(first + static_cast<std::size_t>(offset)); });
      context.tick(0);
    }
  };
  order::Found found = order::find_order(graph, goal, {run, [&] { context.tick(0); }});
  known_orders().add(std::move(key).bytes(), found, context.memory_limit);
  return found;
}

std::uint64_t searches_made() {
  return known_orders().searches;
}

}  // namespace psifos::tensor
