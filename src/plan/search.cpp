#include "plan/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <limits>
#include <utility>

#include "engines/registry.hpp"
#include "plan/branch_counts.hpp"
#include "plan/rough_cost.hpp"
#include "plan/split.hpp"
#include "plan/upper_estimate.hpp"
#include "psifos/errors.hpp"

namespace psifos::plan {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

/// Looking further costs about this much, so a faster plan than that ends the search.
constexpr double search_seconds = 1e-3;
constexpr double search_seconds_per_gate = 4e-6;

/// A rehearsal this short is always made.
constexpr double free_rehearsal_seconds = 5e-3;

/// For all of a part's trials together.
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
/// An engine that cannot run on the space that `--backend` demands must gain more than this.
constexpr double backend_preference_seconds = 0.01;

constexpr std::string_view groups_apart = "groups apart";

std::shared_ptr<const Part> summarized(Part part) {
  summarize(part);
  return std::make_shared<const Part>(std::move(part));
}

/// A way of running the part, while the search is weighing it.
struct Proposal {
  Stage stage;
  std::string after = {};
  double input_seconds = 0;
  std::optional<std::string> refusal = {};
  bool deferred = false;  ///< Not yet asked whether it accepts the part.
  bool hopeless = false;
  bool follows_branches = true;
  bool needs_trial = false;  ///< It has no price until one is begun.

  double seconds = never;  ///< What is still to do, on the best space.
  SpaceKind best_space = SpaceKind::Cpu;
  /// For a trial: its budget so far, and by how much its last step raised the expected total.
  double budget = 0;
  double growth = 1;
  Proposal* hand_over = nullptr;

  bool in_trial() const { return stage.trial && !stage.trial->finished(); }
  /// Its trial compiles a sampler, in whole steps. Until it has, its price is only a guess.
  bool compiles() const { return stage.engine->kernel_family() == KernelFamily::Shots; }
  bool awaits_compiling() const { return in_trial() && compiles() && !refusal; }
  double spent() const { return stage.trial ? stage.trial->operations() * seconds_per_operation : 0; }

  /// The further a trial has to go, the longer its growth may last.
  double expected_seconds() const {
    if (!in_trial()) return seconds;
    return seconds * (seconds > 4 * spent() ? growth * growth : growth);
  }
};

class Search {
 public:
  Search(std::shared_ptr<const Part> part, std::uint64_t host_memory, const Exclusions& excluded,
         Spaces& spaces, double ceiling)
      : part_(std::move(part)),
        region_(part_->region()),
        host_memory_(host_memory),
        excluded_(excluded),
        spaces_(spaces),
        ceiling_(ceiling),
        named_(find_engine(spaces.options().engine)),
        purpose_(spaces.options().time_limit ? Purpose::Predict : Purpose::ChooseEngine) {}

  Choice run() {
    if (named_ != nullptr) {
      examine(proposals_.emplace_back(Proposal{.stage = stage_for(*named_)}));
    } else {
      for (const Engine* engine : engines()) add_direct(*engine);
    }
    rehearse_branches();
    explore();
    // Until now the GPU was taken on trust. If it lets the winner down, other ways have more to gain.
    if (const Proposal* proposal = winner();
        proposal != nullptr && proposal->best_space == SpaceKind::Gpu && !spaces_.gpu_probed()) {
      spaces_.probe_gpu();
      price_all();
      explore();
    }
    return conclude();
  }

 private:
  Stage stage_for(const Engine& engine) const {
    return {
        .part = part_, .engine = &engine, .host_memory = host_memory_, .count = branches_.rehearsed(engine)};
  }

  /// What the search holds a quote to be worth, which is more than its time where users want something else.
  double weighed_seconds(const Stage& stage, const Quote& quoted) const {
    if (obstacle(stage, quoted, spaces_)) return never;
    const Estimate& estimate = quoted.estimate;
    const bool elsewhere = spaces_.demanded().value_or(quoted.placement.kind) != quoted.placement.kind;
    return seconds_preferring_exact(estimate, part_->demand) + (elsewhere ? backend_preference_seconds : 0);
  }

  void price(Proposal& proposal) const {
    proposal.seconds = never;
    proposal.best_space = SpaceKind::Cpu;
    proposal.needs_trial = false;
    if (proposal.refusal || proposal.deferred) return;
    for (const SpaceKind kind : spaces_of(*proposal.stage.engine)) {
      const double start = spaces_.gpu_probed() ? 0 : spaces_.start_seconds(kind, purpose_);
      if (proposal.seconds <= start || (kind == SpaceKind::Gpu && !spaces_.gpu_possible())) continue;
      const std::optional<Quote> quoted = quote(proposal.stage, kind, purpose_, spaces_);
      proposal.needs_trial = !quoted;
      if (!quoted) return;
      proposal.follows_branches = quoted->estimate.follows_branches;
      if (const double seconds = start + weighed_seconds(proposal.stage, *quoted);
          seconds < proposal.seconds) {
        proposal.seconds = seconds;
        proposal.best_space = kind;
      }
    }
    proposal.seconds =
        (proposal.seconds + proposal.input_seconds) * (proposal.stage.inputs.empty() ? 1 : hand_over_caution);
  }

  void price_all() {
    for (Proposal& proposal : proposals_) {
      if (proposal.stage.part == part_) proposal.stage.count = branches_.rehearsed(*proposal.stage.engine);
      price(proposal);
    }
  }

  template <class Filter>
  Proposal* best(const Filter& filter) {
    Proposal* found = nullptr;
    for (Proposal& proposal : proposals_) {
      if (filter(proposal) &&
          proposal.expected_seconds() < (found != nullptr ? found->expected_seconds() : never))
        found = &proposal;
    }
    return found;
  }

  /// The best time that does not rest on an unfinished trial.
  double best_known_seconds() {
    const Proposal* proposal = best([](const Proposal& other) { return !other.in_trial(); });
    return proposal != nullptr ? std::min(proposal->seconds, ceiling_) : ceiling_;
  }

  /// A trial that was called off for costing too much does not win on its own word.
  Proposal* winner() {
    const double best_known = best_known_seconds();
    return best([&](const Proposal& proposal) {
      return !proposal.in_trial() || (!proposal.compiles() && !overspent(proposal, best_known));
    });
  }

  /// Adds the ways that take work to find, if that may pay. A later call adds those that are still missing.
  void explore() {
    const auto gates = static_cast<double>(part_->num_gates());
    if (best_known_seconds() <= search_seconds + search_seconds_per_gate * gates) return;
    examine_deferred();
    adopter_ = find_adopter();
    if (adopter_ != nullptr) {
      for (const Engine* engine : engines()) add_prefix(*engine);
      add_groups_apart();
    }
    start_trials();
    advance_trials();
    compile_what_is_left();
  }

  void examine_deferred() {
    for (Proposal& proposal : proposals_) {
      if (std::exchange(proposal.deferred, false)) examine(proposal);
    }
  }

  void learn(const Engine& engine, const Rehearsal& rehearsal) {
    const std::optional<std::string> excess = branches_.learn(engine, rehearsal);
    if (!excess) return;
    for (Proposal& proposal : proposals_) {
      if (proposal.refusal || !branches_.are_alike(*proposal.stage.engine, engine)) continue;
      proposal.hopeless = true;
      proposal.deferred = false;
      proposal.refusal = excess;
    }
  }

  /// Takes one shot on each engine whose price depends much on the branches, if that costs little beside what
  /// is at stake.
  void rehearse_branches() {
    if (!branches_.may_be_rehearsed()) return;
    for (Proposal& proposal : proposals_) {
      const auto* engine = dynamic_cast<const StateEngine*>(proposal.stage.engine);
      const bool priced = !proposal.refusal && !proposal.deferred && !proposal.needs_trial;
      if (engine == nullptr || !priced || !proposal.follows_branches || !branches_.are_guessed(*engine))
        continue;
      const auto estimate_for = [&](const BranchCount& count) {
        return estimate_with(proposal.stage, count, purpose_, spaces_);
      };
      const Estimate one_path = estimate_for({1, part_->usual.turns});
      const double most = estimate_for(part_->most).seconds;
      if (most <= 2 * one_path.seconds || one_path.bytes.host > trial_bytes()) continue;
      if (one_path.seconds > free_rehearsal_seconds) examine_deferred();
      const Proposal* rival = best([&](const Proposal& other) { return &other != &proposal; });
      const double rival_seconds = rival != nullptr ? rival->seconds : never;
      const double at_stake = most > rival_seconds ? rival_seconds : estimate_for(part_->usual).seconds;
      const double allowed = std::clamp(trial_share * at_stake, free_rehearsal_seconds,
                                        max_trial_operations * seconds_per_operation);
      if (one_path.seconds >= std::min(allowed, rival_seconds)) continue;
      const StateContext context = spaces_.context({}, host_memory_, part_->tolerance);
      if (const auto rehearsal = rehearse_on(*engine, region_, context, allowed / one_path.seconds)) {
        learn(*engine, *rehearsal);
        price_all();
      }
    }
  }

  bool has_proposal_after(std::string_view after) const {
    return std::ranges::any_of(proposals_, [&](const Proposal& proposal) { return proposal.after == after; });
  }

  void add_direct(const Engine& engine) {
    const Candidacy candidacy = engine.candidacy(region_);
    if (candidacy == Candidacy::Never) return;
    Proposal& proposal = proposals_.emplace_back(Proposal{.stage = stage_for(engine)});
    proposal.deferred = candidacy == Candidacy::IfOthersAreSlow && !excluded_.contains(&engine) &&
                        !engine.beyond_repertoire(region_);
    if (!proposal.deferred) examine(proposal);
  }

  void examine(Proposal& proposal) {
    const Engine& engine = *proposal.stage.engine;
    const auto excluded = excluded_.find(&engine);
    proposal.refusal = excluded != excluded_.end() ? excluded->second : engine.refusal(region_);
    price(proposal);
  }

  /// The first engine that could finish the part from a state that another has made.
  const StateEngine* find_adopter() const {
    if (named_ != nullptr || region_.start != Start::Zero) return nullptr;
    Region rest = region_;
    rest.start = Start::HandedOver;
    for (const Proposal& proposal : proposals_) {
      const auto* engine = dynamic_cast<const StateEngine*>(proposal.stage.engine);
      if (engine != nullptr && !proposal.refusal && !engine->refusal(rest)) return engine;
    }
    return nullptr;
  }

  static bool can_hand_over(const Engine& engine) {
    return engine.repertoire().outputs.contains(Output::StateVector);
  }

  /// The adopter's turn on what a prefix leaves, with no inputs yet, if that could gain enough.
  std::optional<Proposal> after_prefix(Division& division) {
    Proposal proposal{.stage = stage_for(*adopter_)};
    if (division.dynamic) {
      proposal.stage.part = summarized({.qubits = part_->qubits,
                                        .num_bits = part_->num_bits,
                                        .bits = part_->bits,
                                        .gates = std::move(division.gates),
                                        .dynamic = *std::move(division.dynamic),
                                        .measurements = part_->measurements,
                                        .parameters = part_->parameters,
                                        .demand = part_->demand,
                                        .tolerance = part_->tolerance,
                                        .dynamic_gates = {}});
      proposal.stage.count.reset();
    } else {
      proposal.stage.storage = std::make_shared<const std::vector<Gate>>(std::move(division.gates));
      proposal.stage.gates = *proposal.stage.storage;
    }
    // Stands in, so that a hand-over is priced.
    proposal.stage.inputs.emplace_back(stage_for(*adopter_)).predicted.emplace_back();
    price(proposal);
    proposal.stage.inputs.clear();
    if (proposal.seconds >= best_known_seconds()) return std::nullopt;
    return proposal;
  }

  void add_prefix(const Engine& engine) {
    const GateFilter accepts = engine.prefix_gates();
    if (accepts == nullptr) return;
    if (excluded_.contains(&engine) || has_proposal_after(engine.name())) return;
    if (!engine.refusal(region_)) return;
    std::optional<Division> division = divide(*part_, accepts);
    if (!division) return;
    std::optional<Proposal> proposal = after_prefix(*division);
    if (!proposal) return;
    Proposal first{.stage = stage_for(engine)};
    first.stage.part = summarized(std::move(division->prefix));
    first.stage.count.reset();
    if (engine.refusal(first.stage.region())) return;
    proposal->after = engine.name();
    add_input(*proposal, first);
    price(proposals_.emplace_back(std::move(*proposal)));
  }

  void add_input(Proposal& proposal, Proposal& first) const {
    price(first);
    first.stage.predicted = quotes(first.stage, Purpose::Predict, spaces_);
    proposal.input_seconds = first.seconds;
    proposal.stage.inputs = {first.stage};
  }

  void add_groups_apart() {
    if (part_->num_qubits() <= 2 * qubits_left_out || has_proposal_after(groups_apart)) return;
    std::optional<Division> division =
        divide(*part_, keeping_groups_within(part_->num_qubits(), part_->num_qubits() - qubits_left_out));
    if (!division) return;
    std::optional<Proposal> proposal = after_prefix(*division);
    if (!proposal) return;
    std::vector<Part> groups = factorize(std::move(division->prefix));
    const std::uint64_t share = host_memory_ / (2 * groups.size());
    for (Part& group : groups) {
      Choice choice = choose(summarized(std::move(group)), share, excluded_, spaces_);
      if (!choice.stage) return;
      proposal->input_seconds += choice.seconds;
      proposal->stage.inputs.push_back(std::move(*choice.stage));
    }
    proposal->after = groups_apart;
    price(proposals_.emplace_back(std::move(*proposal)));
  }

  /// Rounded, so that where a trial stops does not follow every change in the free memory.
  double trial_bytes() const {
    constexpr double share = 0.25;
    return share * static_cast<double>(std::bit_floor(host_memory_));
  }

  void start_trials() {
    for (Proposal& proposal : proposals_) {
      if (!proposal.needs_trial) continue;
      try {
        const StateContext context = spaces_.context({}, host_memory_, part_->tolerance);
        proposal.stage.trial = proposal.stage.engine->begin_trial(region_, context, trial_bytes());
        if (!proposal.compiles()) ++trials_;
      } catch (const LimitError& error) {
        proposal.refusal = error.what();
      }
      price(proposal);
    }
  }

  static bool overspent(const Proposal& proposal, double best_known) {
    return proposal.spent() > trial_share * best_known && proposal.seconds > proposal.spent();
  }

  /// A state that has just grown may have reached its size, which is worth a short step to find out.
  static bool deserves_step(const Proposal& proposal, double best_known) {
    const bool short_step = 2 * proposal.budget * seconds_per_operation < short_step_share * best_known;
    return proposal.in_trial() && !overspent(proposal, best_known) &&
           (short_step ? proposal.seconds : proposal.expected_seconds()) < best_known;
  }

  /// Always steps the trial that looks cheapest, until none looks cheaper than a way whose cost is known.
  void advance_trials() {
    const double time_share = 0.25 * spaces_.time_for_plan().value_or(never) / seconds_per_operation;
    const double total = std::min(max_trial_operations, time_share);
    const double share = total / std::max(trials_, 1);
    while (true) {
      const double best_known = best_known_seconds();
      Proposal* next = best([&](const Proposal& proposal) { return deserves_step(proposal, best_known); });
      if (next == nullptr) return;
      if (next->compiles()) {
        step_compiling(*next);
        continue;
      }
      // Each is sure of its share. One that grows within reason may then have what the others have left.
      if (next->budget >= share && refuse_runaway(*next)) continue;
      const double max_budget = next->budget < share ? share : next->budget + total - trial_budgets_;
      if (next->budget >= share && max_budget < 1.01 * next->budget) return;
      // A step looks through all the gates that are left, so it is never much shorter than that takes.
      const double least =
          std::max(1e3 * static_cast<double>(part_->gates.size() + part_->dynamic_gates.size()),
                   std::clamp(best_known / seconds_per_operation / 128, 1e4, 2e6));
      const double budget = std::min(std::max(2 * next->budget, least), max_budget);
      trial_budgets_ += budget - std::exchange(next->budget, budget);
      step(*next);
    }
  }

  /// The sampler has to beat the best known way on the CPU, so that whether it is made does not follow the
  /// GPU.
  void step_compiling(Proposal& proposal) {
    const Proposal* rival = best([](const Proposal& other) { return !other.in_trial(); });
    double seconds = rival != nullptr ? rival->seconds : never;
    if (rival != nullptr && rival->best_space != SpaceKind::Cpu)
      seconds =
          std::max(seconds, quote(rival->stage, SpaceKind::Cpu, purpose_, spaces_).value().estimate.seconds);
    const int threads = spaces_.pricing({}, purpose_, host_memory_, 0).threads;
    proposal.budget = threads * std::min(seconds, ceiling_) / seconds_per_operation;
    step(proposal);
    proposal.budget = 0;
    proposal.growth = 1;
  }

  /// The other trials may have used their budget while they still looked cheaper.
  void compile_what_is_left() {
    for (Proposal& proposal : proposals_) {
      while (proposal.awaits_compiling() &&
             (proposal.seconds < best_known_seconds() || best_known_seconds() == never))
        step_compiling(proposal);
    }
  }

  void step(Proposal& proposal) {
    const double total_before = proposal.spent() + proposal.seconds;
    try {
      proposal.stage.trial->step(proposal.budget);
    } catch (const LimitError& error) {
      for (Proposal* failed : {&proposal, proposal.hand_over}) {
        if (failed != nullptr)
          *failed = {
              .stage = stage_for(*failed->stage.engine), .after = failed->after, .refusal = error.what()};
      }
      return;
    }
    proposal.stage.gates = proposal.stage.trial->gates_left();
    if (const std::optional<Rehearsal> rehearsal = proposal.stage.trial->rehearsal()) {
      learn(*proposal.stage.engine, *rehearsal);
      offer_hand_over(proposal);
      price_all();
    } else {
      price(proposal);
      offer_hand_over(proposal);
    }
    proposal.growth = proposal.seconds < never
                          ? std::clamp((proposal.spent() + proposal.seconds) / total_before, 1.0, 4.0)
                          : 1;
  }

  /// The adopter takes over where the trial now stands, so that its work is kept.
  void offer_hand_over(Proposal& trial) {
    if (!can_hand_over(*trial.stage.engine)) return;
    const auto gates_left = static_cast<double>(trial.stage.trial->gates_left().size());
    const bool far_enough = gates_left < hand_over_share * static_cast<double>(part_->gates.size());
    if (adopter_ == nullptr || (!far_enough && trial.hand_over == nullptr)) return;
    if (trial.hand_over == nullptr)
      trial.hand_over = &proposals_.emplace_back(Proposal{.stage = stage_for(*adopter_)});
    Proposal& proposal = *trial.hand_over;
    proposal.after = trial.stage.engine->name();
    proposal.stage.gates = trial.stage.gates;
    Proposal first{.stage = trial.stage};
    first.stage.gates = std::span<const Gate>();
    first.stage.stops_early = true;
    add_input(proposal, first);
    price(proposal);
  }

  /// Asked only of a trial that has had its share of the budget, since early growth often levels off.
  bool refuse_runaway(Proposal& proposal) const {
    const auto growth = proposal.stage.trial->runaway_growth(static_cast<double>(host_memory_));
    if (named_ != nullptr || !growth) return false;
    proposal.hopeless = true;
    proposal.refusal = fmt::format("{}, far too fast for the memory; --engine {} runs it regardless", *growth,
                                   proposal.stage.engine->name());
    price(proposal);
    return true;
  }

  Candidate describe(Proposal& proposal) const {
    Candidate candidate{.engine = proposal.stage.engine,
                        .after = proposal.after,
                        .refusal = proposal.refusal,
                        .hopeless = proposal.hopeless};
    if (proposal.refusal) return candidate;
    proposal.stage.predicted = quotes(proposal.stage, Purpose::Predict, spaces_);
    double input_seconds = 0;
    for (const Stage& input : proposal.stage.inputs)
      for_each_stage(input,
                     [&](const Stage& stage) { input_seconds += stage.predicted.front().estimate.seconds; });
    for (Quote& each : proposal.stage.predicted) {
      if (proposal.in_trial())
        each.estimate.reason += "; the trial stopped early, so the time is a lower bound";
      candidate.quotes.emplace_back(each).estimate.seconds += input_seconds;
    }
    return candidate;
  }

  std::optional<UpperEstimate> upper_estimate(const Proposal& chosen) const {
    const Stage& stage = chosen.stage;
    if (chosen.in_trial()) {
      const auto successor = std::ranges::find_if(proposals_, [&](const Proposal& other) {
        return other.stage.engine == stage.successor && other.after.empty() && other.seconds < never;
      });
      return upper_for_growth(stage, successor != proposals_.end() ? &successor->stage : nullptr);
    }
    if (stage.part->dynamic.empty() || !chosen.follows_branches) return std::nullopt;
    return upper_for_branches(stage, stage.part == part_ ? branches_.most(*stage.engine) : stage.part->most,
                              spaces_);
  }

  Choice conclude() {
    Choice choice;
    Proposal* chosen = winner();
    for (Proposal& proposal : proposals_) {
      if (proposal.needs_trial)
        proposal.refusal = "not tried, since a trial would cost more than it could save";
      if (proposal.awaits_compiling())
        proposal.refusal = "not compiled, since it looks slower than another way";
      if (proposal.deferred) proposal.refusal = "not priced, since that would cost more than it could save";
      choice.candidates.push_back(describe(proposal));
    }
    if (chosen == nullptr) return choice;
    for (std::size_t index = 0; index < proposals_.size(); ++index) {
      choice.candidates[index].chosen = &proposals_[index] == chosen;
    }
    const Proposal* other = best([&](const Proposal& proposal) {
      return !proposal.in_trial() && proposal.stage.engine != chosen->stage.engine;
    });
    if (other != nullptr) choice.runner_up_seconds = other->seconds;
    // One rehearsed shot does not show what the others will meet.
    if (chosen->stage.trial && can_hand_over(*chosen->stage.engine) &&
        (chosen->in_trial() || !part_->dynamic.empty()))
      chosen->stage.successor = adopter_;
    chosen->stage.upper = upper_estimate(*chosen);
    choice.seconds = chosen->seconds;
    choice.stage = std::move(chosen->stage);
    return choice;
  }

  std::shared_ptr<const Part> part_;
  Region region_;
  std::uint64_t host_memory_;
  const Exclusions& excluded_;
  Spaces& spaces_;
  double ceiling_;
  const Engine* named_;  ///< Null if the planner may choose.
  Purpose purpose_;
  BranchCounts branches_{*part_, spaces_.options()};
  int trials_ = 0;
  double trial_budgets_ = 0;
  const StateEngine* adopter_ = nullptr;  ///< Null where nothing may be handed over.
  std::deque<Proposal> proposals_;
};

}  // namespace

Choice choose(const std::shared_ptr<const Part>& part, std::uint64_t host_memory, const Exclusions& excluded,
              Spaces& spaces, double ceiling) {
  return Search(part, host_memory, excluded, spaces, ceiling).run();
}

}  // namespace psifos::plan
