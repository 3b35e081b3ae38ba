#include "engines/tensor/order/search.hpp"

#include <algorithm>
#include <exception>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "engines/tensor/order/greedy.hpp"
#include "engines/tensor/order/trials.hpp"

namespace psifos::tensor::order {
namespace {

/// A tree takes memory and time with the square of its leaves, so a larger network is first merged greedily.
constexpr std::size_t most_leaves = 2048;
/// In all the trees of a round.
constexpr double most_words = 0x1p24;
/// The best trees, which go on to the next round.
constexpr std::size_t most_elite = 3;

/// No contraction at a higher price will be run.
constexpr double longest_seconds = 1e9;

/// The least price that more search might reach, from the best after anneals of `sweeps`. On lattices, a
/// greedy tree's multiply-adds can be the square of the best tree's, and the gap closes as the anneals get
/// longer.
double hoped_seconds(const Hypergraph& graph, const Cost& cost, const Prices& prices, double sweeps) {
  const double slack = std::min(0.55, 0.07 + 20 / (sweeps + 40));
  const double bits_saved = slack * rough_log2(std::clamp(cost.multiply_adds, 1.0, 0x1p1000));
  const double fixed = prices.step * static_cast<double>(graph.tensors.size() - 1);
  return fixed + (prices.of(cost) - fixed) / two_to(static_cast<std::int64_t>(bits_saved));
}

Found greedy_order(Merger merger) {
  Dice dice(0);
  double operations = merge_greedily(merger, {}, dice);
  operations += merge_the_rest(merger) + 500 * static_cast<double>(merger.steps().size());
  Order order = scheduled(merger.graph(), merger.steps(), {});
  const Cost cost = cost_of(merger.graph(), order);
  return {std::move(order), cost, operations};
}

double words_of_a_tree(const Merger& merger) {
  double bits = 0;
  for (const std::uint32_t tensor : merger.live()) bits += static_cast<double>(merger.extent(tensor).bits());
  // An index has two holders or more, and a tree has two nodes for each leaf.
  return static_cast<double>(merger.num_live()) * bits / 64;
}

/// What it takes to follow a whole network's merges, and to schedule and price them.
double bytes_of_a_pass(const Hypergraph& graph) {
  std::size_t legs = 0;
  for (const std::vector<std::uint32_t>& indices : graph.tensors) legs += indices.size();
  return static_cast<double>(360 * graph.tensors.size() + 100 * graph.bits.size() + 40 * legs);
}

/// The search has a pass of its own, and the best trees so far. A trial has a pass, a tree and a copy of
/// that.
double bytes_of_a_round(const Hypergraph& graph, double words, std::size_t trials) {
  const double tree = 8 * words + 64 * static_cast<double>(graph.tensors.size());
  return static_cast<double>(1 + trials) * (bytes_of_a_pass(graph) + 2 * tree) + (most_elite - 1) * tree;
}

/// Runs rounds of trials, each with more effort than the last, for as long as they promise to pay. A trial's
/// dice depend only on its place in its round.
class Search {
 public:
  Search(const Hypergraph& graph, const Goal& goal, const Workers& workers)
      : graph_(graph),
        goal_(goal),
        workers_(workers),
        dice_(goal.seed),
        seconds_to_beat_(std::min(goal.seconds_to_beat, longest_seconds)) {}

  Found run() && {
    Merger start(graph_);
    const bool absorbs = graph_.tensors.size() > exact_pieces;
    if (absorbs) operations_ += absorb_small_tensors(start);
    best_ = greedy_order(start);
    operations_ += best_.operations;
    if (start.num_live() > most_leaves) {
      // All that these merges leave may be held at once.
      const auto bits =
          static_cast<std::int64_t>(rough_log2(std::clamp(goal_.peak / (2 * most_leaves), 1.0, 0x1p20)));
      operations_ += merge_greedily(start, {.tensors_left = most_leaves, .most_bits = bits}, dice_);
    }
    run_rounds(start);
    // An index that was summed in absorbing cannot be sliced.
    if (!meets_goal() && absorbs && graph_.tensors.size() <= most_leaves) run_rounds(Merger(graph_));
    best_.operations = operations_;
    best_.bytes = bytes_;
    return std::move(best_);
  }

 private:
  struct Round {
    std::size_t trials = 1;
    double sweeps = 16;
  };

  auto rank(const Cost& cost) const {
    return std::tuple(std::max(cost.peak, goal_.peak), -std::min(cost.slices, goal_.least_slices),
                      goal_.prices.of(cost));
  }
  bool meets_goal() const { return best_.cost.peak <= goal_.peak && best_.cost.slices >= goal_.least_slices; }
  bool is_hopeless() const {
    return !(hoped_seconds(graph_, best_.cost, goal_.prices, sweeps_done_) < seconds_to_beat_);
  }

  /// What the next round may spend.
  double allowance() const {
    const double seconds = goal_.prices.of(best_.cost);
    const double fixed = goal_.prices.step * static_cast<double>(graph_.tensors.size() - 1);
    // While another way is cheaper, the whole search may be wasted.
    const double saving = hope_ * (seconds <= seconds_to_beat_ ? seconds - fixed : 0.05 * seconds_to_beat_);
    return std::min(goal_.most_operations - operations_, goal_.operations_per_second * saving);
  }

  void run_rounds(const Merger& start) {
    const double words = words_of_a_tree(start);
    if (is_hopeless() || words > most_words || (meets_goal() && allowance() < best_.operations)) return;
    if (bytes_of_a_round(graph_, words, 1) > goal_.most_bytes) return;
    const Trials trials(start, goal_);
    const double sweep = trials.network().pass_operations();
    const double most_sweeps = 2e8 / sweep;
    auto most_trials = static_cast<std::size_t>(std::clamp(most_words / (words + 1), 1.0, 64.0));
    while (bytes_of_a_round(graph_, words, most_trials) > goal_.most_bytes) --most_trials;
    std::vector<Candidate> elite;
    hope_ = 1;
    for (Round round;;) {
      const double before = operations_;
      bytes_ = std::max(bytes_, bytes_of_a_round(graph_, words, round.trials));
      run_round(trials, round, elite);
      const double each_sweep = (operations_ - before) / (static_cast<double>(round.trials) * round.sweeps);
      if (is_hopeless() || hope_ < 1e-3 || (!meets_goal() && round.sweeps >= 128)) return;

      // Long anneals gain more than many short ones, so rounds widen only as far as cores need.
      Round next{round.trials, std::min(2 * round.sweeps, most_sweeps)};
      if (round.trials < 16 || next.sweeps == most_sweeps)
        next.trials = std::min(2 * round.trials, most_trials);
      const double affordable = allowance() / (each_sweep * static_cast<double>(next.trials));
      if (affordable < next.sweeps / 3) return;
      round = {next.trials, std::min(next.sweeps, affordable)};
    }
  }

  void run_round(const Trials& trials, Round round, std::vector<Candidate>& elite) {
    // Bisecting takes as long as some hundreds of sweeps.
    const bool bisects = round.sweeps >= 100;
    const auto sweeps = static_cast<std::size_t>(round.sweeps);
    const std::size_t refined = elite.empty() ? 0 : (3 * round.trials + 4) / 8;
    std::vector<std::uint64_t> seeds(round.trials);
    for (std::uint64_t& seed : seeds) seed = dice_.bits();
    std::vector<std::optional<Candidate>> made(round.trials);
    for_each_task(round.trials, [&](std::size_t trial) {
      const auto origin = bisects && trial % 4 != 0 ? Trials::Origin::Bisection : Trials::Origin::Greedy;
      made[trial] = trial < refined ? trials.refined(elite[trial % elite.size()], sweeps, Dice(seeds[trial]))
                                    : trials.fresh(origin, sweeps, Dice(seeds[trial]));
    });

    // A refined tree takes only its parent's place, so that the elite stay unlike each other.
    const std::size_t parents = elite.size();
    for (std::size_t trial = 0; trial < round.trials; ++trial) {
      operations_ += made[trial]->operations;
      if (trial >= refined) {
        elite.push_back(std::move(*made[trial]));
      } else if (rank(made[trial]->cost) < rank(elite[trial % parents].cost)) {
        elite[trial % parents] = std::move(*made[trial]);
      }
    }
    std::ranges::stable_sort(elite, {}, [&](const Candidate& candidate) { return rank(candidate.cost); });
    while (elite.size() > most_elite) elite.pop_back();

    const double seconds_before = goal_.prices.of(best_.cost);
    if (rank(elite.front().cost) < rank(best_.cost))
      best_ = {elite.front().order, elite.front().cost, best_.operations};
    const double seconds = goal_.prices.of(best_.cost);
    hope_ = 0.6 * hope_ + 0.4 * (seconds < seconds_before ? 1 - seconds / seconds_before : 0);
    sweeps_done_ = std::max(sweeps_done_, round.sweeps);
  }

  template <class Task>
  void for_each_task(std::size_t count, const Task& task) const {
    if (!workers_.run) {
      for (std::size_t number = 0; number < count; ++number) {
        if (workers_.tick) workers_.tick();
        task(number);
      }
      return;
    }
    if (workers_.tick) workers_.tick();
    std::vector<std::exception_ptr> failures(count);
    workers_.run(count, [&](std::size_t number) {
      try {
        task(number);
      } catch (...) {
        failures[number] = std::current_exception();
      }
    });
    for (const std::exception_ptr& failure : failures) {
      if (failure) std::rethrow_exception(failure);
    }
  }

  const Hypergraph& graph_;
  const Goal& goal_;
  const Workers& workers_;
  Dice dice_;
  double seconds_to_beat_;
  Found best_;
  double operations_ = 0;
  double bytes_ = bytes_of_a_pass(graph_);
  double sweeps_done_ = 0;
  double hope_ = 1;  ///< The share of the price that the next round may save, to judge by the last ones.
};

}  // namespace

double least_search_bytes(const Hypergraph& graph) {
  return bytes_of_a_pass(graph);
}

FirstLook first_look(const Hypergraph& graph, const Prices& prices) {
  Merger merger(graph);
  Dice dice(0);
  absorb_small_tensors(merger);
  merge_greedily(merger, {}, dice);
  merge_the_rest(merger);
  const Cost cost = cost_of(graph, {merger.steps(), 0, {}});
  return {prices.of(cost), hoped_seconds(graph, cost, prices, 0)};
}

Found find_order(const Hypergraph& graph, const Goal& goal, const Workers& workers) {
  return Search(graph, goal, workers).run();
}

}  // namespace psifos::tensor::order
