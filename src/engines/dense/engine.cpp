#include "engines/dense/engine.hpp"

#include "engines/dense/adjoint/adjoint.hpp"
#include "engines/dense/batch/rows.hpp"
#include "engines/dense/dense.hpp"
#include "engines/dense/estimate.hpp"
#include "engines/dense/initial.hpp"
#include "engines/dense/rates.hpp"
#include "engines/dense/tiny_circuits.hpp"

namespace psifos::dense {
namespace {

class DenseEngine final : public StateEngine {
 public:
  std::string_view name() const override { return "dense"; }
  std::optional<KernelFamily> kernel_family() const override { return KernelFamily::Amplitudes; }
  bool keeps_idle_qubits() const override { return true; }

  Repertoire repertoire() const override {
    return {.outputs = {Output::Shots, Output::Probabilities, Output::Expectations, Output::Gradients,
                        Output::StateVector, Output::ChosenAmplitudes, Output::Subsystems},
            .starts = {Start::Zero, Start::Given, Start::HandedOver},
            .compact_regions = true};
  }

  std::optional<std::string> obstacle(const Region& region) const override {
    return region.demand.gradient ? adjoint::obstacle(region) : obstacle_to_width(region.num_qubits);
  }

  std::optional<Estimate> estimate(const Region& region, const Pricing& pricing) const override {
    return region.demand.gradient ? adjoint::estimate(region, pricing) : dense::estimate(region, pricing);
  }

  std::unique_ptr<State> make_state(const Region& region, const StateContext& context) const override {
    return opening_state(region, context);
  }

  std::unique_ptr<Program> prepare(const Region& region, const StateContext& context) const override {
    if (region.demand.gradient) return row_by_row(region, context, adjoint::run_row);
    return row_by_row(region, context, [this](const RowRun& run) { return run_row(run); });
  }

  std::optional<Estimate> estimate_batch(const Region& region, const BatchShape& shape,
                                         const Pricing& pricing) const override {
    return batch::estimate_rows(region, shape, pricing);
  }

  std::unique_ptr<BatchProgram> prepare_batch(const Region& region, const BatchShape& shape,
                                              const StateContext& context) const override {
    return batch::prepare_rows(region, shape, context);
  }

  std::optional<SpaceRates> measure_rates(const StateContext& context) const override {
    return dense::measure_rates(context);
  }

 private:
  Execution run_row(const RowRun& run) const {
    if (run.request.shots_alone() && is_tiny(run.region)) {
      return run_sampler(run, [&](std::uint64_t first, std::uint64_t count) {
        return sample_tiny(run.region, run.context, run.request.random, first, count);
      });
    }
    const InitialState* initial = run.region.initial.get();
    if (initial == nullptr || !initial->receives_final_state())
      return run_branches(run, state_maker(), branching_in(run.context.precision));
    Request in_place = run.request;
    in_place.inspect = [&](State& state) {
      give_back(dynamic_cast<StateVector&>(state), *initial->lent, run.region.num_qubits, run.context);
    };
    return run_branches(run.asking(in_place), state_maker(), branching_in(run.context.precision));
  }
};

}  // namespace

const StateEngine& engine() {
  static const DenseEngine instance;
  return instance;
}

}  // namespace psifos::dense
