#include "plan/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <limits>
#include <utility>

#include "circuit/nesting.hpp"
#include "plan/split.hpp"
#include "psifos/errors.hpp"

namespace psifos::plan {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

/// Looking further costs about this much, so a faster plan than that ends the search.
constexpr double search_seconds = 1e-3;
constexpr double search_seconds_per_gate = 4e-6;

constexpr double max_trial_operations = 2e9;
/// Of the best known time: what a trial may spend while most of its work still lies ahead.
constexpr double trial_share = 0.2;
constexpr double short_step_share = 0.05;
/// A trial is offered for hand-over once no more than this share of the gates is left.
constexpr double hand_over_share = 0.8;
/// An adopted state starts in no favourable layout, so a close call goes to a plan without a hand-over.
constexpr double hand_over_caution = 1.2;
/// Groups that run apart leave out this many qubits, so that together they take little memory.
constexpr std::uint32_t qubits_left_out = 5;
/// Under `--backend cuda`, an engine without kernels must gain more than this.
constexpr double cuda_preference_seconds = 0.01;

/// Probabilities and expectations are estimated from samples only where that gains more than this.
constexpr double exact_preference_seconds = 60;

constexpr std::string_view groups_apart = "groups apart";

struct Way {
  Stage stage;
  std::string after = {};
  double input_seconds = 0;
  std::optional<std::string> refusal = {};
  bool put_off = false;  ///< Not yet asked whether it accepts the part.

  double seconds = never;  ///< What is still to do, on the better space.
  bool on_gpu = false;
  /// For a trial: its budget so far, and by how much its last step raised the expected total.
  double budget = 0;
  double growth = 1;
  Way* hand_over = nullptr;

  bool open() const { return stage.trial && !stage.trial->finished(); }
  bool untried() const { return stage.engine->traits().grows && !stage.trial && !refusal; }
  double spent() const { return stage.trial ? stage.trial->operations() * seconds_per_operation : 0; }

  /// The time to expect. The further a trial has to go, the longer its growth may last.
  double outlook() const {
    if (!open()) return seconds;
    return seconds * (seconds > 4 * spent() ? growth * growth : growth);
  }
};

class Search {
 public:
  Search(std::shared_ptr<const Part> part, std::uint64_t host_memory, const Exclusions& excluded,
         Spaces& spaces, const Rehearse& rehearse, double ceiling, const Engine* only)
      : part_(std::move(part)),
        host_memory_(host_memory),
        excluded_(excluded),
        spaces_(spaces),
        rehearse_(rehearse),
        ceiling_(ceiling),
        only_(only),
        noisy_(count_of<Channel>(part_->dynamic) > 0),
        automatic_(only == nullptr && spaces.options().engine == "auto"),
        purpose_(spaces.options().time_limit ? Purpose::Predict : Purpose::ChooseEngine),
        paths_(part_->paths) {}

  Choice run() {
    for (const Engine* engine : only_ != nullptr ? std::span<const Engine* const>(&only_, 1) : engines()) {
      const bool suits = noisy_ || !engine->traits().for_noise;
      if ((automatic_ && suits) || engine == only_ || engine->traits().name == spaces_.options().engine)
        add_direct(*engine);
    }
    explore();
    // Until now the GPU was taken on trust. If it lets the winner down, other ways have more to gain.
    if (const Way* way = winner(); way != nullptr && way->on_gpu && !spaces_.gpu_probed()) {
      spaces_.probe_gpu();
      price_all();
      explore();
    }
    return conclude();
  }

 private:
  Stage stage_for(const Engine& engine) const {
    return {.part = part_, .engine = &engine, .host_memory = host_memory_, .paths = paths_};
  }

  void price(Way& way) const {
    way.seconds = never;
    way.on_gpu = false;
    if (way.refusal || way.put_off || way.untried()) return;
    const auto seconds_on = [&](bool on_gpu) {
      const Estimate estimate = quote(way.stage, on_gpu, purpose_, spaces_);
      if (obstacle(way.stage, estimate, on_gpu, spaces_)) return never;
      const bool inexact =
          estimate.samples_noise && (part_->demand.probabilities || part_->demand.observables);
      return estimate.seconds + (inexact ? exact_preference_seconds : 0);
    };
    way.seconds = seconds_on(false);
    const double start = spaces_.gpu_probed() ? 0 : spaces_.gpu_start_seconds(purpose_);
    if (!way.stage.engine->traits().has_kernels) {
      if (spaces_.options().backend == Backend::Cuda) way.seconds += cuda_preference_seconds;
    } else if (spaces_.gpu_possible() && way.seconds > start) {
      const double on_gpu = start + seconds_on(true);
      way.on_gpu = on_gpu < way.seconds;
      way.seconds = std::min(way.seconds, on_gpu);
    }
    way.seconds = (way.seconds + way.input_seconds) * (way.stage.inputs.empty() ? 1 : hand_over_caution);
  }

  void price_all() {
    for (Way& way : ways_) {
      way.stage.paths = paths_;
      price(way);
    }
  }

  template <class Filter>
  Way* best(const Filter& filter) {
    Way* found = nullptr;
    for (Way& way : ways_) {
      if (filter(way) && way.outlook() < (found != nullptr ? found->outlook() : never)) found = &way;
    }
    return found;
  }

  /// The best time that does not rest on an unfinished trial.
  double firm_seconds() {
    const Way* way = best([](const Way& other) { return !other.open(); });
    return way != nullptr ? std::min(way->seconds, ceiling_) : ceiling_;
  }

  /// A trial that was called off for costing too much does not win on its own word.
  Way* winner() {
    const double firm = firm_seconds();
    return best([&](const Way& way) { return !way.open() || !overspent(way, firm); });
  }

  /// Adds the ways that take work to find, if that may pay. A later call adds those that are still missing.
  void explore() {
    const auto gates = static_cast<double>(part_->num_gates());
    if (firm_seconds() <= search_seconds + search_seconds_per_gate * gates) return;
    for (Way& way : ways_) {
      if (std::exchange(way.put_off, false)) examine(way);
    }
    if (adopter_ != nullptr) {
      for (const Engine* engine : engines()) add_prefix(*engine);
      add_groups_apart();
    }
    start_trials();
    race();
  }

  bool has_way_after(std::string_view after) const {
    return std::ranges::any_of(ways_, [&](const Way& way) { return way.after == after; });
  }

  void add_direct(const Engine& engine) {
    Way& way = ways_.emplace_back(Way{.stage = stage_for(engine)});
    // An engine that builds on the adopter's kernels has to search for how, even to refuse.
    const EngineTraits traits = engine.traits();
    way.put_off =
        automatic_ && !noisy_ && traits.has_kernels && !traits.adopts && !excluded_.contains(&engine);
    if (!way.put_off) examine(way);
  }

  void examine(Way& way) {
    const Engine& engine = *way.stage.engine;
    const auto excluded = excluded_.find(&engine);
    if (excluded != excluded_.end()) {
      way.refusal = excluded->second;
    } else if (noisy_ && !engine.traits().takes_channels) {
      way.refusal = "it takes no noise channels; the density and trajectory engines do";
    } else {
      way.refusal = engine.refusal(part_->region());
    }
    price(way);
    if (automatic_ && engine.traits().adopts && !way.refusal) adopter_ = &engine;
  }

  /// The adopter's turn on what a prefix leaves, with no inputs yet, if that could gain enough.
  std::optional<Way> after_prefix(const Prefix& prefix) {
    if (std::ranges::find(prefix, true) == prefix.end()) return std::nullopt;
    Way way{.stage = stage_for(*adopter_)};
    way.stage.storage = std::make_shared<const std::vector<Gate>>(gates_after(*part_, prefix));
    way.stage.gates = *way.stage.storage;
    way.stage.inputs.push_back(stage_for(*adopter_));  // Stands in, so that a hand-over is priced.
    price(way);
    way.stage.inputs.clear();
    if (way.seconds >= firm_seconds()) return std::nullopt;
    return way;
  }

  void add_prefix(const Engine& engine) {
    if (engine.traits().grows || engine.traits().has_kernels) return;
    if (excluded_.contains(&engine) || has_way_after(engine.traits().name)) return;
    if (!engine.refusal(part_->region())) return;
    const Prefix prefix = longest_prefix(*part_, [&](const Gate& gate) { return engine.accepts(gate); });
    std::optional<Way> way = after_prefix(prefix);
    if (!way) return;
    Way first{.stage = stage_for(engine)};
    first.stage.part = std::make_shared<const Part>(prefix_part(*part_, prefix));
    if (engine.refusal(first.stage.region())) return;
    way->after = engine.traits().name;
    add_input(*way, first);
    price(ways_.emplace_back(std::move(*way)));
  }

  void add_input(Way& way, Way& first) const {
    price(first);
    first.stage.predicted = quotes(first.stage, Purpose::Predict, spaces_);
    way.input_seconds = first.seconds;
    way.stage.inputs = {first.stage};
  }

  void add_groups_apart() {
    if (part_->num_qubits() <= 2 * qubits_left_out || has_way_after(groups_apart)) return;
    const Prefix prefix = prefix_in_groups(*part_, part_->num_qubits() - qubits_left_out);
    std::optional<Way> way = after_prefix(prefix);
    if (!way) return;
    std::vector<Part> groups = factorize(prefix_part(*part_, prefix));
    const std::uint64_t share = host_memory_ / (2 * groups.size());
    for (Part& group : groups) {
      Choice choice =
          choose(std::make_shared<const Part>(std::move(group)), share, excluded_, spaces_, rehearse_);
      if (!choice.stage) return;
      way->input_seconds += choice.seconds;
      way->stage.inputs.push_back(std::move(*choice.stage));
    }
    way->after = groups_apart;
    price(ways_.emplace_back(std::move(*way)));
  }

  /// Rounded, so that where a trial stops does not follow every change in the free memory.
  double trial_bytes() const {
    constexpr double share = 0.25;
    return share * static_cast<double>(std::bit_floor(host_memory_));
  }

  void start_trials() {
    for (Way& way : ways_) {
      if (!way.untried()) continue;
      try {
        const StateContext context = spaces_.context(false, host_memory_, part_->tolerance);
        way.stage.trial = std::make_shared<Trial>(*way.stage.engine, part_, context, trial_bytes());
        price(way);
      } catch (const LimitError& error) {
        way.refusal = error.what();
      }
    }
  }

  static bool overspent(const Way& way, double firm) {
    return way.spent() > trial_share * firm && way.seconds > way.spent();
  }

  /// A state that has just grown may have reached its size, which is worth a short step to find out.
  static bool deserves_step(const Way& way, double firm) {
    const bool short_step = 2 * way.budget * seconds_per_operation < short_step_share * firm;
    return way.open() && !overspent(way, firm) && (short_step ? way.seconds : way.outlook()) < firm;
  }

  /// Always steps the trial that looks cheapest, until none looks cheaper than a way whose cost is known.
  void race() {
    const double time_share = 0.25 * spaces_.time_for_plan().value_or(never) / seconds_per_operation;
    const double max_budget = std::min(max_trial_operations, time_share);
    while (true) {
      const double firm = firm_seconds();
      Way* next = best([&](const Way& way) { return deserves_step(way, firm); });
      if (next == nullptr) return;
      if (next->budget >= max_budget) {
        if (refuse_runaway(*next)) continue;
        return;
      }
      // A step looks through all the gates that are left, so it is never much shorter than that takes.
      const double least = std::max(1e3 * static_cast<double>(part_->num_gates()),
                                    std::clamp(firm / seconds_per_operation / 128, 1e4, 2e6));
      next->budget = std::min(std::max(2 * next->budget, least), max_budget);
      step(*next);
    }
  }

  void step(Way& way) {
    const double total_before = way.spent() + way.seconds;
    try {
      way.stage.trial->step(way.budget, rehearse_);
    } catch (const LimitError& error) {
      for (Way* failed : {&way, way.hand_over}) {
        if (failed != nullptr)
          *failed = {
              .stage = stage_for(*failed->stage.engine), .after = failed->after, .refusal = error.what()};
      }
      return;
    }
    way.stage.gates = way.stage.trial->gates_left();
    if (const std::optional<double> paths = way.stage.trial->paths()) {
      paths_ = *paths;
      offer_hand_over(way);
      price_all();
    } else {
      price(way);
      offer_hand_over(way);
    }
    way.growth = way.seconds < never ? std::clamp((way.spent() + way.seconds) / total_before, 1.0, 4.0) : 1;
  }

  /// The adopter takes over where the trial now stands, so that its work is kept.
  void offer_hand_over(Way& trial) {
    if (trial.stage.engine->traits().propagates) return;
    const auto gates_left = static_cast<double>(trial.stage.trial->gates_left().size());
    const bool far_enough = gates_left < hand_over_share * static_cast<double>(part_->gates.size());
    if (adopter_ == nullptr || (!far_enough && trial.hand_over == nullptr)) return;
    if (trial.hand_over == nullptr) trial.hand_over = &ways_.emplace_back(Way{.stage = stage_for(*adopter_)});
    Way& way = *trial.hand_over;
    way.after = trial.stage.engine->traits().name;
    way.stage.gates = trial.stage.gates;
    Way first{.stage = trial.stage};
    first.stage.gates = std::span<const Gate>();
    first.stage.stops_early = true;
    add_input(way, first);
    price(way);
  }

  /// Asked only of a trial that has had its whole budget, since early growth often levels off.
  bool refuse_runaway(Way& way) const {
    const auto growth = way.stage.trial->runaway_growth(static_cast<double>(host_memory_));
    if (!automatic_ || !growth) return false;
    way.refusal = fmt::format("{}, far too fast for the memory; --engine {} runs it regardless", *growth,
                              way.stage.engine->traits().name);
    price(way);
    return true;
  }

  Candidate describe(Way& way) const {
    Candidate candidate{.engine = way.stage.engine, .after = way.after, .refusal = way.refusal};
    if (way.refusal) return candidate;
    way.stage.predicted = quotes(way.stage, Purpose::Predict, spaces_);
    if (way.open())
      way.stage.predicted.cpu.reason += "; the trial stopped early, so the time is a lower bound";
    Quotes total = way.stage.predicted;
    for (const Stage& input : way.stage.inputs) {
      for_each_stage(input, [&](const Stage& stage) {
        total.cpu.seconds += stage.predicted.cpu.seconds;
        if (total.gpu) total.gpu->seconds += stage.predicted.cpu.seconds;
      });
    }
    candidate.quotes = total;
    return candidate;
  }

  Choice conclude() {
    Choice choice;
    Way* chosen = winner();
    for (Way& way : ways_) {
      if (way.untried()) way.refusal = "not tried, since a trial would cost more than it could save";
      if (way.put_off) way.refusal = "not priced, since that would cost more than it could save";
      choice.candidates.push_back(describe(way));
    }
    if (chosen == nullptr) return choice;
    for (std::size_t index = 0; index < ways_.size(); ++index) {
      choice.candidates[index].chosen = &ways_[index] == chosen;
    }
    const Way* other =
        best([&](const Way& way) { return !way.open() && way.stage.engine != chosen->stage.engine; });
    if (other != nullptr) choice.runner_up_seconds = other->seconds;
    // One rehearsed shot does not show what the others will meet.
    if (chosen->stage.trial && (chosen->open() || !part_->dynamic.empty()))
      chosen->stage.successor = adopter_;
    choice.seconds = chosen->seconds;
    choice.stage = std::move(chosen->stage);
    return choice;
  }

  std::shared_ptr<const Part> part_;
  std::uint64_t host_memory_;
  const Exclusions& excluded_;
  Spaces& spaces_;
  const Rehearse& rehearse_;
  double ceiling_;
  const Engine* only_;
  bool noisy_;
  bool automatic_;
  Purpose purpose_;
  double paths_;
  const Engine* adopter_ = nullptr;  ///< Null where nothing may be handed over.
  std::deque<Way> ways_;
};

}  // namespace

Choice choose(const std::shared_ptr<const Part>& part, std::uint64_t host_memory, const Exclusions& excluded,
              Spaces& spaces, const Rehearse& rehearse, double ceiling, const Engine* only) {
  return Search(part, host_memory, excluded, spaces, rehearse, ceiling, only).run();
}

}  // namespace psifos::plan
