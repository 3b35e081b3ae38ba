#include "engines/tensor/engine.hpp"

#include "engines/tensor/run.hpp"

namespace psifos::tensor {
namespace {

Execution contract_row(const RowRun& run) {
  // The planner's trial has the angles that it was begun with. Rows without one find their orders known.
  std::optional<OrderTrial> own;
  OrderTrial& trial = run.region.trial != nullptr ? dynamic_cast<OrderTrial&>(*run.region.trial)
                                                  : own.emplace(run.region, run.context, 0);
  if (!trial.is_committed()) {
    trial.commit({.context = run.context,
                  .space = run.context.space_kind(),
                  .checkpoint = run.supervision.settings.checkpoint / "orders"});
  }
  return contract_all(trial, run);
}

class TensorEngine final : public Engine {
 public:
  std::string_view name() const override { return "tensor"; }

  Repertoire repertoire() const override {
    return {.outputs = {Output::Shots, Output::Probabilities, Output::Expectations, Output::ChosenAmplitudes,
                        Output::Subsystems},
            .noise_channels = true};
  }

  std::optional<KernelFamily> kernel_family() const override { return KernelFamily::Tensors; }
  Candidacy candidacy(const Region& /*region*/) const override { return Candidacy::IfOthersAreSlow; }

  std::optional<std::string> obstacle(const Region& region) const override {
    if (std::optional<std::string> found = obstacle_to_elements(region)) return found;
    return obstacle_to_agenda(region);
  }

  std::optional<Estimate> estimate(const Region& region, const Pricing& pricing) const override {
    if (region.trial == nullptr) return std::nullopt;
    return region.trial->estimate(region, pricing);
  }

  std::unique_ptr<Trial> begin_trial(const Region& region, const StateContext& context,
                                     double max_bytes) const override {
    return std::make_unique<OrderTrial>(region, context, max_bytes);
  }

  std::unique_ptr<Program> prepare(const Region& region, const StateContext& context) const override {
    return row_by_row(region, context, contract_row);
  }
};

}  // namespace

const Engine& engine() {
  static const TensorEngine instance;
  return instance;
}

}  // namespace psifos::tensor
