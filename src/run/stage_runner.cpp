#include "run/stage_runner.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/stopwatch.hpp"
#include "machine/profiling.hpp"
#include "run/product.hpp"
#include "run/stage_recovery.hpp"

namespace psifos {
namespace {

using plan::Stage;

/// Adds the time of a scope to a stage, less what other stages took meanwhile.
class StageTimer {
 public:
  StageTimer(Stage& stage, double& counted) : stage_(stage), counted_(counted), counted_before_(counted) {}
  StageTimer(const StageTimer&) = delete;
  StageTimer& operator=(const StageTimer&) = delete;

  ~StageTimer() {
    const double own = stopwatch_.seconds() - (counted_ - counted_before_);
    stage_.actual_seconds = stage_.actual_seconds.value_or(0) + own;
    counted_ += own;
  }

 private:
  Stage& stage_;
  double& counted_;
  double counted_before_;
  Stopwatch stopwatch_;
};

/// Where each of an input's qubits stands among the stage's.
std::vector<Qubit> places_in(const Stage& stage, const Stage& input) {
  std::vector<Qubit> places;
  const std::vector<Qubit>& all = stage.part->qubits;
  for (const Qubit qubit : input.part->qubits) {
    places.push_back(static_cast<Qubit>(std::ranges::lower_bound(all, qubit) - all.begin()));
  }
  return places;
}

}  // namespace

Supervision StageRunner::supervision_of(const Stage& stage) {
  const auto begin = [this, &stage](double gates, double branch_gates) {
    if (!replaying_) monitor_.begin_stage(stage.estimate().seconds, gates, branch_gates);
  };
  return {.begin = begin, .gates_done = [this](double gates) { monitor_.gates_done(gates); }};
}

Execution StageRunner::run_program(Stage& stage, const Request& request, const Supervision& supervision) {
  const auto marked = machine::mark_region("psifos::region", stage.engine->name());
  const StageTimer timer(stage, counted_seconds_);
  const Program& program = stage.program->get([&] {
    Region region = stage.region();
    region.initial = stage.inputs.empty() ? given_ : state_of_inputs(stage);
    StateContext context = spaces_.context(stage.placement, stage.host_memory, stage.part->tolerance);
    context.tick = [](double) {};  // The program may outlive this job.
    return stage.engine->prepare(region, context);
  });
  return std::move(program.run({&binding_, 1}, request, supervision).front());
}

void StageRunner::run_input(Stage& input, const std::function<void(State&)>& use) {
  const Execution execution = run_program(input, {.inspect = use}, supervision_of(input));
  input_error_ += execution.truncation_error;
  input_truncation_ = together(input_truncation_, execution.truncation);
}

std::shared_ptr<const InitialState> StageRunner::state_of_inputs(Stage& stage) {
  const auto supply = [this, &stage](const StateContext& context, const InitialState::Adopt& adopt) {
    const std::uint32_t num_qubits = stage.part->num_qubits();
    if (stage.inputs.size() == 1 && stage.inputs[0].part->num_qubits() == num_qubits) {
      return run_input(stage.inputs[0], [&](State& state) {
        const StageTimer timer(stage, counted_seconds_);
        adopt([&](const AmplitudeSink& sink) { state.amplitudes(sink); });
      });
    }
    std::vector<Factor> factors;
    for (Stage& input : stage.inputs) {
      Factor& factor = factors.emplace_back(Factor{places_in(stage, input), {}});
      run_input(input, [&](State& state) {
        factor.amplitudes.reserve(std::size_t{1} << factor.qubits.size());
        state.amplitudes([&](std::span<const Complex> piece) {
          factor.amplitudes.insert(factor.amplitudes.end(), piece.begin(), piece.end());
        });
      });
    }
    adopt([&](const AmplitudeSink& sink) { stream_product(num_qubits, factors, context, sink); });
  };
  return std::make_shared<const InitialState>(InitialState{.supply = supply});
}

Execution StageRunner::run(Stage& stage, const Request& request, std::uint64_t result_memory,
                           const checkpoint::Scope& scope) {
  Supervision supervision = supervision_of(stage);
  supervision.begin = [this, &stage](double gates, double branch_gates) {
    if (!std::exchange(replaying_, true)) monitor_.begin_stage(stage.estimate().seconds, gates, branch_gates);
  };
  ExecutorSettings& settings = supervision.settings;
  settings.state_memory = spaces_.memory_for_state(stage.placement, stage.host_memory);
  settings.result_memory = result_memory;
  settings.max_loop_turns = spaces_.options().limits.shot_turns;
  settings.max_branches = spaces_.options().limits.branches;
  settings.tick = [this](double share) { monitor_.branches_done(share); };
  // A replay runs the inputs again.
  settings.opening_error = [this] { return std::exchange(input_error_, 0); };
  settings.opening_truncation = [this] { return std::exchange(input_truncation_, {}); };

  const Succession succession = succession_for(stage, plan_, spaces_, settings.state_memory);
  if (succession.adopt) supervision.succession = &succession;
  if (scope) {
    settings.checkpoint = scope;
    settings.load_state = [&](const std::string& kind, checkpoint::Reader& in) {
      std::unique_ptr<State> state = load_state(stage, succession, kind, in, spaces_);
      if (!replaying_) note_change_of_engine(stage, kind, plan_);
      return state;
    };
  }
  return run_program(stage, request, supervision);
}

}  // namespace psifos
