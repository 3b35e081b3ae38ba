#include "plan/stage.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace psifos::plan {
namespace {

/// Adds what it takes to hold the inputs while the stage's own state is filled from them.
void add_hand_over(const Stage& stage, const Pricing& pricing, Estimate& estimate) {
  const Stage& first = stage.inputs.front();
  if (stage.inputs.size() == 1 && first.part->num_qubits() == stage.part->num_qubits()) {
    estimate.bytes.host += first.predicted.front().estimate.bytes.host;
    const Quote* on_gpu = quote_on(first.predicted, SpaceKind::Gpu);
    if (on_gpu != nullptr && pricing.placement.kind == SpaceKind::Gpu && grows_in_kernels(*first.engine))
      estimate.bytes.device += on_gpu->estimate.bytes.device;
    return;
  }
  double factors = 1;
  for (const Stage& input : stage.inputs) {
    estimate.bytes.host += std::exp2(input.part->num_qubits()) * sizeof(Complex);
    if (input.part->num_qubits() > 1) ++factors;
  }
  estimate.seconds += std::exp2(stage.part->num_qubits()) * factors * seconds_per_operation / pricing.threads;
}

bool is_host_only(const Stage& stage, Purpose purpose, const Spaces& spaces) {
  const std::optional<KernelFamily> family = stage.engine->kernel_family();
  if (!family) return true;
  const bool may_lack_library = grows_in_kernels(*stage.engine) && spaces.demanded() == SpaceKind::Gpu;
  if (family != KernelFamily::Shots && !may_lack_library) return false;
  const std::optional<Quote> on_gpu = quote(stage, SpaceKind::Gpu, purpose, spaces);
  return !on_gpu || !on_gpu->estimate.obstacle.empty();
}

}  // namespace

Region Stage::region() const {
  Region whole = part->region(count.value_or(part->usual));
  whole.gates = gates.value_or(whole.gates);
  whole.trial = trial.get();
  if (!inputs.empty()) whole.start = Start::HandedOver;
  if (!stops_early) return whole;
  return {.num_qubits = whole.num_qubits,
          .gates = whole.gates,
          .demand = {.amplitudes = true, .global_phase = whole.demand.global_phase},
          .trial = whole.trial};
}

std::size_t Stage::num_gates() const {
  if (trial && !stops_early) return part->num_gates();
  if (trial) return part->gates.size() - std::min(part->gates.size(), trial->gates_left().size());
  return region().gates.size() + (stops_early ? 0 : part->num_dynamic_gates);
}

const Quote* quote_on(const Quotes& quotes, SpaceKind kind) {
  const auto found = std::ranges::find(quotes, kind, [](const Quote& each) { return each.placement.kind; });
  return found == quotes.end() ? nullptr : &*found;
}

std::optional<Quote> quote(const Stage& stage, SpaceKind kind, Purpose purpose, const Spaces& spaces) {
  Pricing pricing = spaces.pricing(spaces.placement(kind), purpose, stage.host_memory, stage.part->tolerance);
  std::optional<Estimate> estimate = stage.engine->estimate(stage.region(), pricing);
  if (!estimate) return std::nullopt;
  // An engine's factor is measured on the CPU.
  if (kind == SpaceKind::Cpu || !estimate->obstacle.empty())
    estimate->seconds *= spaces.correction(*stage.engine, purpose);
  if (!stage.inputs.empty()) add_hand_over(stage, pricing, *estimate);
  return Quote{std::move(pricing.placement), *std::move(estimate),
               kind == SpaceKind::Cpu && is_host_only(stage, purpose, spaces)};
}

Estimate estimate_with(Stage stage, const BranchCount& count, Purpose purpose, const Spaces& spaces) {
  stage.count = count;
  return quote(stage, SpaceKind::Cpu, purpose, spaces).value().estimate;
}

Quotes quotes(const Stage& stage, Purpose purpose, const Spaces& spaces) {
  Quotes all;
  all.reserve(spaces_of(*stage.engine).size());
  for (const SpaceKind kind : spaces_of(*stage.engine))
    all.push_back(quote(stage, kind, purpose, spaces).value());
  return all;
}

std::optional<std::string> obstacle(const Stage& stage, const Quote& quote, const Spaces& spaces) {
  return spaces.obstacle(*stage.engine, quote.estimate, quote.placement, stage.host_memory, quote.host_only);
}

void drop_trial_states(const Stage& root) {
  for_each_stage(root, [](const Stage& stage) {
    if (stage.trial) stage.trial->release_memory();
  });
}

}  // namespace psifos::plan
