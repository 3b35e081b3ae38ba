#include "run/sampling/shot_source.hpp"

#include <fmt/core.h>

#include <string>
#include <utility>

#include "base/final_limit_error.hpp"
#include "base/units.hpp"
#include "circuit/record/census.hpp"
#include "machine/profiling.hpp"
#include "run/sampling/batched_shots.hpp"
#include "run/sampling/kernel_shots.hpp"
#include "run/sampling/rotated_groups.hpp"

namespace psifos {
namespace {

/// Its estimates are the rougher, so it must promise this much.
constexpr double general_planner_margin = 2;

/// Planning takes milliseconds for a few qubits, but the trials of a wide circuit may take seconds.
bool general_planner_may_win(const record::Circuit& circuit, double seconds, std::uint64_t shots) {
  constexpr double least_seconds_a_shot = 1e-6;
  constexpr std::uint32_t few_qubits = 24;
  if (seconds < least_seconds_a_shot * static_cast<double>(shots)) return false;
  const bool is_wide = circuit.num_qubits > few_qubits;
  if (seconds < (is_wide ? 10 : 0.02)) return false;
  const record::Census census = record::census_of(circuit);
  // A wide trajectory takes longer than this, so the planner could only split the circuit or compile it
  // again.
  constexpr double trajectory_seconds = 1e-3;
  if (is_wide && census.noise_sites > 0 && seconds < trajectory_seconds * static_cast<double>(shots))
    return count_rotated_groups(circuit) > 1;
  return census.rotations > 0;
}

std::string refusals_of(const KernelShots& samplers) {
  std::string text;
  for (const plan::CandidateReport& each : samplers.candidates())
    text += fmt::format("\n  {} on {}: {}", each.engine, each.backend, each.reason);
  return text;
}

}  // namespace

std::unique_ptr<ShotSource> choose_shot_source(const CircuitForms& forms, const Options& options,
                                               const machine::Hardware& hardware, const ShotDemand& demand,
                                               const ShotWatch& watch) {
  const auto marked = machine::mark_region("psifos::plan");
  auto samplers = std::make_unique<KernelShots>(forms, options, hardware, demand, watch);
  const bool suits = samplers->has_sampler();
  if (suits && (demand.even_odds || options.engine != "auto" ||
                !general_planner_may_win(*forms.recorded, samplers->fixed_seconds(), demand.shots)))
    return samplers;
  const std::string refusals = suits ? "" : refusals_of(*samplers);
  if (demand.even_odds) throw LimitError("no sampler suits the circuit" + refusals);

  std::unique_ptr<BatchedShots> general;
  try {
    const ShotWatch quiet{watch.reached, [](const std::string&) {}};
    general = std::make_unique<BatchedShots>(forms, options, hardware, demand.shots, suits ? quiet : watch);
  } catch (const FinalLimitError&) {
    throw;
  } catch (const LimitError& error) {
    if (suits) return samplers;
    if (refusals.empty()) throw;
    throw LimitError(fmt::format("no sampler suits the circuit{}\nand {}", refusals, error.what()));
  } catch (const InputError& error) {
    if (suits) return samplers;
    if (refusals.empty()) throw;
    throw LimitError(fmt::format("no sampler suits the circuit{}\nand other engines cannot be given it: {}",
                                 refusals, error.what()));
  }
  if (suits && !(general_planner_margin * general->fixed_seconds() < samplers->fixed_seconds())) {
    samplers->add_note(fmt::format("batches of ordinary runs would take about {}",
                                   format_seconds(general->report(demand.shots).estimated_seconds)));
    return samplers;
  }
  general->list_samplers(samplers->candidates(), forms.refusal);
  return general;
}

}  // namespace psifos
