#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "engines/mps/chain.hpp"
#include "execute/state.hpp"

namespace psifos::mps {

/// One wire of a matrix product state, and the bit of the result that its qubit fills, if any.
struct ReadSite {
  const Tensor* tensor = nullptr;  ///< Null for a loose wire.
  QubitState loose = {};
  std::optional<std::size_t> bit = {};
};

/// The loose wires of a state, and then the start of its chain, whose later tensors are all right isometries.
struct SiteView {
  const linalg::Algebra& algebra;
  std::span<const ReadSite> sites;
  std::size_t width = 0;  ///< The bits of a result.
  double state_bytes = 0;
};

/// How many tasks of `task_bytes` to run at once: one for each thread, if memory allows.
std::size_t tasks_at_once(const SiteView& readout, double task_bytes, const StateContext& context);

ShotTable sample(const SiteView& readout, const ShotRequest& request, const StateContext& context);

/// What one shot costs, allowing for certain outcomes and for the sharing near the start.
double sampling_cost(std::span<const ReadSite> sites);

void probabilities(const SiteView& readout, const OutcomeSink& sink, const StateContext& context);

/// These two need all of a state, with a bit for every site, in any form. Each amplitude is multiplied by
/// `factor`.
void amplitudes(const SiteView& readout, Complex factor, const AmplitudeSink& sink,
                const StateContext& context);
std::vector<Complex> chosen_amplitudes(const SiteView& readout, Complex factor, const ShotTable& basis_states,
                                       const StateContext& context);

}  // namespace psifos::mps
