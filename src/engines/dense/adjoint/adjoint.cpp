#include "engines/dense/adjoint/adjoint.hpp"

#include <fmt/core.h>

#include <cmath>

#include "circuit/observable_set.hpp"
#include "engines/dense/adjoint/descent.hpp"
#include "engines/dense/dense.hpp"
#include "engines/dense/estimate.hpp"

namespace psifos::adjoint {
namespace {

/// In multiply-adds for each amplitude of the doubled state.
constexpr double operations_per_string = 5;
constexpr double operations_per_image_term = 3;
constexpr double sweeps_per_round = 3;
constexpr double seconds_to_schedule_round = 3e-5;

}  // namespace

std::optional<std::string> obstacle(const Region& region) {
  if (region.start != Start::Zero) return "the adjoint method starts from |0...0>";
  if (!region.dynamic.empty()) return "the adjoint method cannot undo a dynamic circuit";
  if (region.num_qubits < dense::max_qubits) return std::nullopt;
  return fmt::format("two state vectors of {} qubits need 2^{} amplitudes, and the most is 2^{}",
                     region.num_qubits, region.num_qubits + 1, dense::max_qubits);
}

Estimate estimate(const Region& region, const Pricing& pricing) {
  const ObservableSet& observables = *region.demand.observables;
  const std::vector<Round> rounds =
      backward_rounds(region.num_qubits, region.gates, region.demand.gradient->tangents_of);
  const SpaceRates& rates = pricing.space;
  const double amplitudes = std::exp2(region.num_qubits + 1);

  Estimate cost = dense::estimate({.num_qubits = region.num_qubits + 1, .gates = region.gates}, pricing);
  cost.seconds *= 3;  // Forward on one half, and back on both.
  for (const Round& round : rounds) {
    cost.seconds +=
        seconds_to_schedule_round + sweeps_per_round * (rates.pass_seconds + amplitudes / rates.amplitudes) +
        static_cast<double>(round.strings.size()) * operations_per_string * amplitudes / rates.operations;
  }
  cost.seconds *= static_cast<double>(observables.size());
  for (std::size_t index = 0; index < observables.size(); ++index) {
    const auto terms = static_cast<double>(observables.terms(index).size());
    cost.seconds += terms * operations_per_image_term * amplitudes / rates.operations;
  }
  cost.reason = fmt::format("adjoint method: two states of 2^{} amplitudes, taken back in {} round{}",
                            region.num_qubits, rounds.size(), rounds.size() == 1 ? "" : "s");
  return cost;
}

Execution run_row(const RowRun& run) {
  const Region& region = run.region;
  const std::size_t passes = 2 * region.demand.observables->size();
  run.supervision.begin(static_cast<double>(passes * region.gates.size()), 0);
  const Derivatives& derivatives = *region.demand.gradient;
  Descent descent(region, derivatives.tangents_of, derivatives.num_parameters, run.context);
  const checkpoint::Scope scope = run.supervision.settings.checkpoint / "descent";
  if (scope) descent.expect_saving();
  const checkpoint::Attachment attachment(scope, descent);
  return {.shots = {}, .probabilities = Distribution(), .expectations = descent.finish()};
}

}  // namespace psifos::adjoint
