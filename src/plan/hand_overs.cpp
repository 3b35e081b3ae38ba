#include "plan/hand_overs.hpp"

#include <algorithm>
#include <utility>

#include "engines/registry.hpp"
#include "plan/capped_cost.hpp"

namespace psifos::plan {
namespace {

/// A trial is offered for hand-over once no more than this share of the gates is left.
constexpr double hand_over_share = 0.8;
/// Groups that run apart leave out this many qubits, so that together they take little memory.
constexpr std::uint32_t qubits_left_out = 5;

constexpr std::string_view groups_apart = "groups apart";

std::shared_ptr<const Part> summarized(Part part) {
  summarize(part);
  return std::make_shared<const Part>(std::move(part));
}

bool can_hand_over(const Engine& engine) {
  return engine.repertoire().outputs.contains(Output::StateVector);
}

}  // namespace

void HandOvers::add_prefixes() {
  adopter_ = find_adopter();
  if (adopter_ == nullptr) return;
  for (const Engine* engine : engines()) add_prefix(*engine);
  add_groups_apart();
}

/// The first engine that could finish the part from a state that another has made.
const StateEngine* HandOvers::find_adopter() const {
  if (proposals_.named() != nullptr || proposals_.region().start != Start::Zero) return nullptr;
  Region rest = proposals_.region();
  rest.start = Start::HandedOver;
  for (const Proposal& proposal : proposals_) {
    const auto* engine = dynamic_cast<const StateEngine*>(proposal.stage.engine);
    if (engine != nullptr && !proposal.refusal && !engine->refusal(rest)) return engine;
  }
  return nullptr;
}

bool HandOvers::has_proposal_after(std::string_view after) const {
  return std::ranges::any_of(proposals_, [&](const Proposal& proposal) { return proposal.after == after; });
}

/// The adopter's turn on what a prefix leaves, with no inputs yet, if that could gain enough.
std::optional<Proposal> HandOvers::after_prefix(Division& division) const {
  const Part& part = proposals_.part();
  Proposal proposal{.stage = proposals_.stage_for(*adopter_)};
  if (division.dynamic) {
    proposal.stage.part = summarized({.qubits = part.qubits,
                                      .num_bits = part.num_bits,
                                      .bits = part.bits,
                                      .gates = std::move(division.gates),
                                      .dynamic = *std::move(division.dynamic),
                                      .measurements = part.measurements,
                                      .parameters = part.parameters,
                                      .demand = part.demand,
                                      .tolerance = part.tolerance,
                                      .dynamic_gates = {}});
    proposal.stage.count.reset();
  } else {
    proposal.stage.storage = std::make_shared<const std::vector<Gate>>(std::move(division.gates));
    proposal.stage.gates = *proposal.stage.storage;
  }
  // Stands in, so that a hand-over is priced.
  proposal.stage.inputs.emplace_back(proposals_.stage_for(*adopter_)).predicted.emplace_back();
  proposals_.price(proposal);
  proposal.stage.inputs.clear();
  if (proposal.seconds >= proposals_.best_known_seconds()) return std::nullopt;
  return proposal;
}

void HandOvers::add_prefix(const Engine& engine) {
  const GateFilter accepts = engine.prefix_gates();
  if (accepts == nullptr) return;
  if (excluded_.contains(&engine) || has_proposal_after(engine.name())) return;
  if (!engine.refusal(proposals_.region())) return;
  std::optional<Division> division = divide(proposals_.part(), accepts);
  if (!division) return;
  std::optional<Proposal> proposal = after_prefix(*division);
  if (!proposal) return;
  Proposal first{.stage = proposals_.stage_for(engine)};
  first.stage.part = summarized(std::move(division->prefix));
  first.stage.count.reset();
  if (engine.refusal(first.stage.region())) return;
  proposal->after = engine.name();
  add_input(*proposal, first);
  proposals_.price(proposals_.add(std::move(*proposal)));
}

void HandOvers::add_input(Proposal& proposal, Proposal& first) const {
  proposals_.price(first);
  first.stage.predicted = quotes(first.stage, Purpose::Predict, proposals_.spaces());
  proposal.input_seconds = first.seconds;
  proposal.stage.inputs = {first.stage};
}

void HandOvers::add_groups_apart() {
  const std::uint32_t num_qubits = proposals_.part().num_qubits();
  if (num_qubits <= 2 * qubits_left_out || has_proposal_after(groups_apart)) return;
  std::optional<Division> division =
      divide(proposals_.part(), keeping_groups_within(num_qubits, num_qubits - qubits_left_out));
  if (!division) return;
  std::optional<Proposal> proposal = after_prefix(*division);
  if (!proposal) return;
  std::vector<Part> groups = factorize(std::move(division->prefix));
  const std::uint64_t share = proposals_.host_memory() / (2 * groups.size());
  for (Part& group : groups) {
    Choice choice = choose(summarized(std::move(group)), share, excluded_, proposals_.spaces());
    if (!choice.stage) return;
    proposal->input_seconds += choice.seconds;
    proposal->stage.inputs.push_back(std::move(*choice.stage));
  }
  proposal->after = groups_apart;
  proposals_.price(proposals_.add(std::move(*proposal)));
}

void HandOvers::offer_after(Proposal& trial) {
  const Engine& engine = *trial.stage.engine;
  if (adopter_ == nullptr || !can_hand_over(engine)) return;
  if (is_truncated(trial.stage, proposals_.spaces().caps())) {
    if (trial.hand_over == nullptr) return;
    *trial.hand_over = {.stage = proposals_.stage_for(*adopter_),
                        .after = std::string(engine.name()),
                        .refusal = "a cap has truncated the state, which this engine alone keeps exact"};
    return;
  }
  const auto gates_left = static_cast<double>(trial.stage.trial->gates_left().size());
  if (trial.hand_over == nullptr) {
    if (gates_left >= hand_over_share * static_cast<double>(proposals_.part().gates.size())) return;
    trial.hand_over = &proposals_.add({.stage = proposals_.stage_for(*adopter_)});
  }
  Proposal& proposal = *trial.hand_over;
  proposal.after = engine.name();
  proposal.stage.gates = trial.stage.gates;
  Proposal first{.stage = trial.stage};
  first.stage.gates = std::span<const Gate>();
  first.stage.stops_early = true;
  add_input(proposal, first);
  proposals_.price(proposal);
}

const StateEngine* HandOvers::successor_of(const Proposal& chosen) const {
  // One rehearsed shot does not show what the others will meet.
  const bool may_outgrow = chosen.in_trial() || (chosen.stage.trial && !proposals_.part().dynamic.empty());
  return may_outgrow && can_hand_over(*chosen.stage.engine) ? adopter_ : nullptr;
}

}  // namespace psifos::plan
