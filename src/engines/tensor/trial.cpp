#include "engines/tensor/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/units.hpp"
#include "engines/tensor/contraction.hpp"
#include "engines/tensor/known_orders.hpp"
#include "engines/tensor/prices.hpp"
#include "engines/tensor/saved_version.hpp"
#include "execute/memory_cap.hpp"
#include "psifos/errors.hpp"

namespace psifos::tensor {
namespace {

/// To make a network and a first tree, for each gate; and to make it again and schedule it, for each tensor.
constexpr double seconds_to_look_at_gate = 4e-6;
constexpr double seconds_to_prepare_tensor = 1e-5;
constexpr double seconds_for_string_in_step = 2e-8;

/// A look is taken only if the best other way lasts this many times as long.
constexpr double first_look_caution = 25;
constexpr double later_look_caution = 8;
/// A network that has not been looked at is guessed to cost this share of one that has.
constexpr double share_of_unseen = 0.1;

/// On one core: no GPU would make that less than years.
constexpr double seconds_out_of_reach = 1e11;

/// For the first network. The later ones get ever less.
constexpr double brief_search_operations = 1e9;
constexpr double explaining_search_operations = 2e10;
constexpr std::size_t most_sliced_indices = 62;

double power_of_two_above(double value) {
  return std::exp2(std::ceil(std::log2(value)));
}

/// The memory is rounded, so that the order does not follow every change in what is free, and capped, so that
/// large nodes agree and a long contraction has slices to save.
order::Goal goal_for(double memory, SpaceKind space, Precision precision) {
  constexpr double most_on_host = 0x1p32;
  const double usable = std::clamp(0.9 * memory, 1.0, space == SpaceKind::Gpu ? 0x3p34 : most_on_host);
  const double unit = std::exp2(std::ilogb(usable) - 1);
  const double bytes = std::floor(usable / unit) * unit;
  return {.peak = bytes / entry_bytes(precision),
          .prices = search_prices(space, precision),
          .most_bytes = std::min(bytes, most_on_host)};
}

}  // namespace

OrderTrial::OrderTrial(const Region& region, StateContext context, double max_bytes)
    : SearchTrial(region, max_bytes), context_(std::move(context)) {}

Agenda& OrderTrial::agenda() {
  if (agenda_) return *agenda_;
  Agenda& made = agenda_.emplace(region_, static_cast<double>(context_.memory_limit));
  items_ = made.items();
  orders_.resize(items_.size());
  return made;
}

Precision OrderTrial::precision() const {
  return agenda_ && agenda_->has_tiny_results() ? Precision::Double : context_.precision;
}

std::uint64_t OrderTrial::bytes() const {
  std::size_t total = agenda_ ? static_cast<std::size_t>(agenda_->bytes()) : 0;
  for (const order::Found& found : orders_)
    total += sizeof found + found.order.steps.size() * sizeof(order::Step);
  return total;
}

void OrderTrial::work(const Budget& budget) {
  if (finished()) return;
  search_briefly(budget.operations * seconds_per_operation);
  look_at_more();
  searched_ = num_searched_ == items_.size();
}

/// The last passes of shots are the hardest.
void OrderTrial::look_at_more() {
  Agenda& all = agenda();
  const order::Prices prices = search_prices(SpaceKind::Cpu, precision());
  for (const std::size_t end = std::min(2 * hopes_.size() + 1, items_.size());
       hopes_.size() < end && !is_out_of_reach();) {
    const std::size_t item = items_.size() - 1 - hopes_.size();
    const std::shared_ptr<const Network> network = all.network(item);
    const order::Hypergraph& graph = network->graph;
    require_memory(context_, static_cast<double>(bytes()) + order::least_search_bytes(graph),
                   "the search for an order of contraction");
    hopes_.push_back(order::first_look(graph, prices).least_seconds *
                     static_cast<double>(items_[item].batches));
    hoped_seconds_ += hopes_.back();
    const double seconds = seconds_to_prepare_tensor * static_cast<double>(graph.tensors.size() + 1);
    looking_seconds_ += seconds;
    operations_ += seconds / seconds_per_operation;
    const double bytes =
        std::ldexp(static_cast<double>(sizeof(Complex) * graph.strings), static_cast<int>(graph.open.size()));
    // A slice's values, their sum and the result's own copy.
    results_bytes_ = items_[item].kind == Item::Kind::Pass ? std::max(results_bytes_, 2 * bytes)
                                                           : results_bytes_ + 3 * bytes;
    strings_bytes_ = std::max(strings_bytes_, bytes_to_tell_strings(graph));
    context_.tick(0);
  }
}

bool OrderTrial::is_out_of_reach() const {
  return !(hoped_seconds_ < seconds_out_of_reach);
}

double OrderTrial::bytes_beside_tensors() const {
  return static_cast<double>(bytes()) + results_bytes_ + strings_bytes_;
}

/// Its goals are rounded, so that the rows of a sweep have the same.
void OrderTrial::search_briefly(double seconds_to_beat) {
  const double memory = static_cast<double>(context_.memory_limit) - bytes_beside_tensors();
  for (; num_searched_ < hopes_.size(); ++num_searched_) {
    const std::size_t item = items_.size() - 1 - num_searched_;
    const auto batches = static_cast<double>(items_[item].batches);
    order::Goal goal = goal_for(memory, SpaceKind::Cpu, precision());
    goal.operations_per_second *= batches;
    goal.most_operations = brief_search_operations / static_cast<double>(std::bit_ceil(num_searched_ + 1));
    goal.seconds_to_beat = power_of_two_above(seconds_to_beat / batches);
    const order::Found& found = orders_[item] = order_for(agenda().network(item)->graph, goal, context_);
    const double seconds = goal.prices.of(found.cost);
    hoped_seconds_ += seconds * batches - hopes_[num_searched_];
    operations_ += found.operations;
  }
}

Estimate OrderTrial::guess(const Pricing& pricing) const {
  Estimate guessed{.reason = "its networks have not been looked at", .follows_branches = false};
  if (hopes_.empty()) {
    guessed.seconds =
        first_look_caution * seconds_to_look_at_gate * (region_.num_gates() + region_.num_qubits);
    return guessed;
  }
  const double unseen = static_cast<double>(items_.size()) / static_cast<double>(hopes_.size()) - 1;
  const double products = hoped_seconds_ * (1 + share_of_unseen * unseen) /
                          search_prices(SpaceKind::Cpu, precision()).multiply_add;
  guessed.seconds =
      products * prices_at(pricing).multiply_add + looking_seconds_ * (2 + later_look_caution * unseen);
  if (is_out_of_reach()) guessed.seconds = std::max(guessed.seconds, seconds_out_of_reach);
  guessed.reason = std::isfinite(products)
                       ? fmt::format("contracting looks like {:.0e} multiply-adds or more", products)
                       : "its network is far too entangled to contract";
  return guessed;
}

Estimate OrderTrial::estimate(const Region& /*region*/, const Pricing& pricing) const {
  if (!searched_) return guess(pricing);
  order::Cost all{.slices = 0};
  double host_seconds = looking_seconds_;
  double search_bytes = 0;
  for (std::size_t item = 0; item < items_.size(); ++item) {
    const order::Cost& cost = orders_[item].cost;
    const auto batches = static_cast<double>(items_[item].batches);
    search_bytes = std::max(search_bytes, orders_[item].bytes);
    all = {all.multiply_adds + batches * cost.multiply_adds,
           all.traffic + batches * cost.traffic,
           all.steps + batches * cost.steps,
           std::max(all.slices, cost.slices),
           std::max(all.largest, cost.largest),
           std::max(all.peak, cost.peak)};
    const std::uint64_t strings = items_[item].kind == Item::Kind::Pass ? region_.demand.shots
                                  : items_[item].kind == Item::Kind::Amplitudes
                                      ? region_.demand.small_outputs->basis_states.shots()
                                      : 0;
    host_seconds += seconds_for_string_in_step * static_cast<double>(strings) *
                    static_cast<double>(orders_[item].order.steps.size());
  }
  const bool is_widened = pricing.precision == Precision::Single && precision() == Precision::Double;
  const double entry = entry_bytes(is_widened ? Precision::Double : pricing.precision);
  Estimate found{.seconds = (is_widened ? 2 : 1) * prices_at(pricing).of(all) + host_seconds,
                 .follows_branches = false};
  found.bytes.host = bytes_beside_tensors();
  // A commitment slices again for the memory of its space, or fails.
  const Pool pool = pricing.placement.state_pool();
  const double room = static_cast<double>(pricing.memory_limit) - found.bytes[pool];
  found.bytes[pool] += std::min(all.peak * entry, committed_ ? HUGE_VAL : std::max(room, 0.0));
  // A search kept to the limit, beside the networks that had been made by then.
  found.bytes.host = std::max(found.bytes.host, std::min(static_cast<double>(bytes()) + search_bytes,
                                                         static_cast<double>(context_.memory_limit)));
  found.reason = fmt::format(
      "{} network{}: {:.2g} multiply-adds, a largest tensor of {}, {}{:.0f} slice{}{}{}", items_.size(),
      items_.size() == 1 ? "" : "s", all.multiply_adds, format_bytes(all.largest * entry),
      items_.size() > 1 && all.slices > 1 ? "up to " : "", all.slices, all.slices == 1 ? "" : "s",
      is_widened ? ", in double precision since single would underflow" : "",
      cut_short_ ? "; a run searches longer for a cheaper order" : "");
  return found;
}

double OrderTrial::memory_for_tensors() const {
  return static_cast<double>(context_.memory_limit) - (space_ == SpaceKind::Gpu ? 0 : bytes_beside_tensors());
}

/// The peak of an order that does not fit is where the search gave up, and says nothing of what would do.
void OrderTrial::require_fit(const order::Found& found, Precision precision) const {
  if (found.cost.peak * entry_bytes(precision) > memory_for_tensors()) {
    throw LimitError(fmt::format(
        "the tensor engine finds no way to slice its network into the {} of memory that is available",
        format_bytes(static_cast<double>(context_.memory_limit))));
  }
  if (found.order.sliced.size() > most_sliced_indices)
    throw LimitError(fmt::format("the tensor engine would need 2^{} slices", found.order.sliced.size()));
}

order::Found OrderTrial::order_in_double(std::size_t item) {
  const double bytes = orders_[item].cost.peak * entry_bytes(Precision::Double);
  if (bytes <= memory_for_tensors()) return orders_[item];
  // The other shards count on these slices.
  if (shard_ && items_[item].kind == Item::Kind::Amplitudes) {
    throw LimitError(
        "this shard's part of an amplitude is so small that single precision may have lost it, and its "
        "slices "
        "do not fit the memory in double; run all the shards with --precision double");
  }
  order::Found found = order_for(agenda().network(item)->graph,
                                 goal_for(memory_for_tensors(), space_, Precision::Double), context_);
  require_fit(found, Precision::Double);
  return found;
}

void OrderTrial::improve(std::size_t item, const Commitment& commitment) {
  // A GPU's node is taken to have this many cores to search on.
  constexpr double cores_beside_gpu = 16;
  const StateContext& context = commitment.context;
  const bool on_gpu = commitment.space == SpaceKind::Gpu;
  const bool is_shared = commitment.shard && items_[item].kind == Item::Kind::Amplitudes;
  order::Goal goal = goal_for(memory_for_tensors(), space_, precision());
  goal.operations_per_second *= (on_gpu ? cores_beside_gpu : 1) * std::sqrt(commitment.runs) *
                                static_cast<double>(items_[item].batches);
  if (is_shared) {
    // Every shard makes the same search, and equal shares need a few slices each.
    const std::uint32_t shards = commitment.shard->count;
    goal.operations_per_second /= shards;
    goal.least_slices = std::has_single_bit(shards) ? shards : 4.0 * shards;
  }
  if (!commitment.executes)
    goal.most_operations = explaining_search_operations / static_cast<double>(items_.size());

  // The brief search followed the other engines' prices, which shards need not agree on.
  order::Found& best = orders_[item];
  const bool will_do = searched_ && !is_shared && best.cost.peak <= goal.peak;
  const auto worth = [&](const order::Found& found) {
    return goal.prices.of(found.cost) * goal.operations_per_second;
  };
  if (will_do && worth(best) <= 4 * best.operations) return;
  order::Found found = order_for(agenda().network(item)->graph, goal, context);
  operations_ += found.operations / context.threads;  // From here on it is only reported.
  if (!will_do || (worth(found) < worth(best) && found.cost.peak <= goal.peak)) best = std::move(found);
  cut_short_ = cut_short_ || worth(best) > goal.most_operations;
}

void OrderTrial::commit(const Commitment& commitment) {
  context_ = commitment.context;
  space_ = commitment.space;
  while ((!agenda_ || hopes_.size() < items_.size()) && !is_out_of_reach()) look_at_more();
  if (is_out_of_reach()) throw LimitError("the tensor engine would take years to contract this network");
  const double peak = memory_for_tensors() / entry_bytes(precision());
  bool recalled = false;
  commitment.checkpoint.recall([&](checkpoint::Reader& in) { recalled = read_orders(in, peak); });
  if (!recalled) {
    for (std::size_t item = 0; item < items_.size(); ++item) {
      improve(item, commitment);
      require_fit(orders_[item], precision());
    }
    commitment.checkpoint.keep([&](checkpoint::Writer& out) { write_orders(out); });
  }
  searched_ = committed_ = true;
  shard_ = !items_.empty() && items_.front().kind == Item::Kind::Amplitudes ? commitment.shard : std::nullopt;
  sharing_ = shard_ ? label_of(0) : "";
}

std::string OrderTrial::label_of(std::size_t item, const order::Order& order) {
  checkpoint::Writer out;
  out.text(digest_of(agenda().network(item)->graph));
  out.numbers(order.sliced);
  return checkpoint::digest(out.bytes());
}

void OrderTrial::write_orders(checkpoint::Writer& out) {
  out.number(saved_version);
  out.number(items_.size());
  for (std::size_t item = 0; item < items_.size(); ++item) {
    checkpoint::Writer steps;
    order::write_order(steps, orders_[item].order);
    out.text(digest_of(agenda().network(item)->graph));
    out.text(steps.bytes());
  }
}

/// False, with nothing changed, if they are for other networks or need more memory than there is now.
bool OrderTrial::read_orders(checkpoint::Reader& in, double peak) {
  read_saved_version(in);
  const std::size_t count = in.count();
  std::vector<order::Found> stored;
  for (std::size_t item = 0; item < count; ++item) {
    const std::string digest = in.text();
    const std::string steps = in.text();
    if (count != items_.size()) continue;
    const std::shared_ptr<const Network> network = agenda().network(item);
    if (digest != digest_of(network->graph)) continue;
    checkpoint::Reader reader(steps, in.name());
    order::Order order = order::read_order(reader, network->graph);
    const order::Cost cost = order::cost_of(network->graph, order);
    if (cost.peak <= peak && order.sliced.size() <= most_sliced_indices)
      stored.push_back({std::move(order), cost});
  }
  if (stored.size() != items_.size()) return false;
  orders_ = std::move(stored);
  return true;
}

}  // namespace psifos::tensor
