#include "run/inputs.hpp"

#include "execute/initial_state.hpp"

namespace psifos {

bool wants_state(const Options& options, const Inputs& inputs) {
  return !options.state_path.empty() || inputs.final_state ||
         (inputs.initial_state && inputs.initial_state->receives_final_state());
}

std::uint64_t shots_to_draw(const Options& options, const Inputs& inputs) {
  constexpr std::uint64_t default_shots = 1024;
  const bool other_output =
      options.probabilities || wants_state(options, inputs) || inputs.observables || inputs.small_outputs;
  return options.shots.value_or(other_output ? 0 : default_shots);
}

}  // namespace psifos
