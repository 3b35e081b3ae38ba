#include "plan/stage.hpp"

#include <algorithm>
#include <cmath>

namespace psifos::plan {
namespace {

/// Adds what it takes to hold the inputs while the stage's own state is filled from them.
void add_hand_over(const Stage& stage, const Pricing& pricing, Estimate& estimate) {
  const Stage& first = stage.inputs.front();
  if (stage.inputs.size() == 1 && first.part->num_qubits() == stage.part->num_qubits()) {
    estimate.host_bytes += first.predicted.cpu.host_bytes;
    return;
  }
  double factors = 1;
  for (const Stage& input : stage.inputs) {
    estimate.host_bytes += std::exp2(input.part->num_qubits()) * sizeof(Complex);
    if (input.part->num_qubits() > 1) ++factors;
  }
  estimate.seconds += std::exp2(stage.part->num_qubits()) * factors * seconds_per_operation / pricing.threads;
}

}  // namespace

Region Stage::region() const {
  Region whole = part->region();
  whole.gates = gates.value_or(whole.gates);
  whole.paths = paths;
  whole.handed_over = !inputs.empty();
  if (!stops_early) return whole;
  return {.num_qubits = whole.num_qubits,
          .gates = whole.gates,
          .demand = {.amplitudes = true, .global_phase = whole.demand.global_phase}};
}

std::size_t Stage::num_gates() const {
  if (trial && !stops_early) return part->num_gates();
  if (trial) return part->gates.size() - std::min(part->gates.size(), trial->gates_left().size());
  const Region own = region();
  return own.gates.size() + own.dynamic_gates.size();
}

Estimate quote(const Stage& stage, bool on_gpu, Purpose purpose, const Spaces& spaces) {
  const Pricing pricing = spaces.pricing(on_gpu, purpose, stage.host_memory, stage.part->tolerance);
  Estimate estimate = stage.trial ? stage.trial->estimate(stage.region(), pricing)
                                  : stage.engine->estimate(stage.region(), pricing, nullptr);
  estimate.seconds *= spaces.correction(*stage.engine, purpose);
  if (!stage.inputs.empty()) add_hand_over(stage, pricing, estimate);
  return estimate;
}

Quotes quotes(const Stage& stage, Purpose purpose, const Spaces& spaces) {
  Quotes result{.cpu = quote(stage, false, purpose, spaces), .gpu = {}};
  if (stage.engine->traits().has_kernels) result.gpu = quote(stage, true, purpose, spaces);
  return result;
}

std::optional<std::string> obstacle(const Stage& stage, const Estimate& estimate, bool on_gpu,
                                    const Spaces& spaces) {
  return spaces.obstacle(estimate, on_gpu, stage.host_memory, stage.engine->traits().has_kernels);
}

void drop_trial_states(const Stage& root) {
  for_each_stage(root, [](const Stage& stage) {
    if (stage.trial && stage.trial->propagation() == nullptr && stage.trial->bytes() > 0)
      stage.trial->take_state();
  });
}

}  // namespace psifos::plan
