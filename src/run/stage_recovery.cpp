#include "run/stage_recovery.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engines/registry.hpp"
#include "execute/initial_state.hpp"
#include "psifos/errors.hpp"

namespace psifos {

Succession succession_for(const plan::Stage& stage, plan::Plan& plan, const plan::Spaces& spaces,
                          std::uint64_t& state_memory) {
  if (stage.successor == nullptr) return {};
  // The GPU is never started for what may not happen.
  const Placement placement = spaces.placement(spaces.demanded().value_or(SpaceKind::Cpu));
  const StateEngine& successor = *stage.successor;
  const plan::Part& part = *stage.part;
  const Pricing pricing = spaces.pricing(placement, plan::Purpose::ChooseEngine, stage.host_memory, 0);
  Region region{.num_qubits = part.num_qubits(), .start = Start::HandedOver};
  const std::optional<Estimate> adopting = successor.estimate(region, pricing);
  if (!adopting || spaces.obstacle(successor, *adopting, placement, stage.host_memory)) return {};
  region.gates = part.gates;
  region.dynamic_gates = part.dynamic_gates;
  region.gate_weight = part.region().gate_weight;
  const double applying = successor.estimate(region, pricing).value().seconds - adopting->seconds;

  // Copies that wait on other branches must leave room for the successor.
  state_memory -= static_cast<std::uint64_t>(adopting->bytes[stage.placement.state_pool()]);
  auto adopt = [&, placement, noted = false](const AmplitudeSource& source) mutable {
    if (!std::exchange(noted, true)) {
      plan.add_note(fmt::format("a state of the {} engine outgrew its trial, and was handed over to {}",
                                stage.engine->name(), successor.name()));
    }
    const auto supply = [&](const StateContext&, const InitialState::Adopt& take) { take(source); };
    return successor.make_state(
        {.num_qubits = part.num_qubits(),
         .start = Start::HandedOver,
         .initial = std::make_shared<const InitialState>(InitialState{.supply = supply})},
        spaces.context(placement, stage.host_memory, 0));
  };
  constexpr double least_bytes = 0x1p20;
  return {
      .adopt = adopt,
      .max_bytes =
          std::min(std::max(adopting->bytes.total() / 4, least_bytes), static_cast<double>(state_memory) / 4),
      .operations_to_adopt = adopting->seconds / seconds_per_operation,
      .operations_per_gate = applying / seconds_per_operation / static_cast<double>(part.num_gates() + 1)};
}

bool has_more_room_on_host(const plan::Group& group, const plan::Spaces& spaces) {
  const plan::Stage& stage = group.stage();
  return stage.placement.kind == SpaceKind::Gpu && plan::grows_in_kernels(*stage.engine) &&
         spaces.device_memory() < stage.host_memory;
}

std::unique_ptr<State> load_state(const plan::Stage& stage, const Succession& succession,
                                  std::string_view kind, checkpoint::Reader& in, const plan::Spaces& spaces) {
  const bool has_succession = kind.starts_with(GrowingState::kind_prefix);
  if (has_succession) kind.remove_prefix(GrowingState::kind_prefix.size());
  const auto* engine = dynamic_cast<const StateEngine*>(find_engine(kind));
  const auto* planned = dynamic_cast<const StateEngine*>(stage.engine);
  const Region region{.num_qubits = stage.part->num_qubits()};
  if (engine == nullptr || planned == nullptr || engine->refusal(region) ||
      (engine->branching() == Branching::Mixed) != (planned->branching() == Branching::Mixed))
    in.fail("its state is of an engine that does not suit");

  const bool in_kernels = engine->kernel_family() == KernelFamily::Amplitudes;
  Placement placement;
  if (in_kernels) placement = spaces.placement(spaces.demanded().value_or(stage.placement.kind));
  // Only the plan knows whether the GPU has what a growing engine needs.
  if (engine == planned && plan::grows_in_kernels(*engine)) placement = stage.placement;
  if (engine != planned && in_kernels) {
    const auto estimate =
        engine->estimate(region, spaces.pricing(placement, plan::Purpose::Predict, stage.host_memory, 0));
    if (const auto obstacle =
            spaces.obstacle(*engine, estimate.value_or(Estimate()), placement, stage.host_memory))
      throw LimitError(fmt::format("its {} state {}", kind, *obstacle));
  }

  plan::drop_trial_states(stage);
  std::unique_ptr<State> state =
      engine->make_state(region, spaces.context(placement, stage.host_memory, stage.part->tolerance));
  if (has_succession) state = std::make_unique<GrowingState>(std::move(state), succession);
  Saveable* saveable = state->saveable();
  if (saveable == nullptr) in.fail("it holds a state that is never saved");
  saveable->load(in);
  return state;
}

void note_change_of_engine(const plan::Stage& stage, std::string_view kind, plan::Plan& plan) {
  if (kind != stage.engine->name() && !kind.starts_with(GrowingState::kind_prefix))
    plan.add_note(fmt::format("the checkpoint's state goes on in the {} engine", kind));
}

}  // namespace psifos
