#pragma once

#include <functional>
#include <memory>

#include "execute/initial_state.hpp"
#include "execute/program.hpp"
#include "plan/plan.hpp"
#include "run/monitor.hpp"

namespace psifos {

/// Runs one group's stages as programs, handing each state on, and records in each how long it took.
class StageRunner {
 public:
  /// `given` is the state that the circuit starts from; null for |0...0>.
  StageRunner(plan::Plan& plan, const plan::Spaces& spaces, Monitor& monitor, const Binding& binding,
              std::shared_ptr<const InitialState> given)
      : plan_(plan), spaces_(spaces), monitor_(monitor), binding_(binding), given_(std::move(given)) {}

  /// Runs a group's last stage, and through it those that it takes over from.
  Execution run(plan::Stage& stage, const Request& request, std::uint64_t result_memory,
                const checkpoint::Scope& scope);

 private:
  Execution run_program(plan::Stage& stage, const Request& request, const Supervision& supervision);
  Supervision supervision_of(const plan::Stage& stage);

  /// The product of the states that the stage's inputs make.
  std::shared_ptr<const InitialState> state_of_inputs(plan::Stage& stage);
  void run_input(plan::Stage& input, const std::function<void(State&)>& use);

  plan::Plan& plan_;
  const plan::Spaces& spaces_;
  Monitor& monitor_;
  const Binding& binding_;
  std::shared_ptr<const InitialState> given_;
  double counted_seconds_ = 0;  ///< Credited to some stage, so that no other counts them again.
  double input_error_ = 0;
  Truncation input_truncation_;
  bool replaying_ = false;  ///< The stages have run once, and progress has counted them.
};

}  // namespace psifos
