#include "circuit/record/census.hpp"

#include <algorithm>
#include <numeric>

namespace psifos::record {
namespace {

struct Counter {
  Census& census;
  double turns = 1;
  bool conditional = false;

  void count(const Block& block) const {
    for (const Instruction& instruction : block) std::visit(*this, instruction);
  }

  void operator()(const Cliffords& cliffords) const {
    census.clifford_steps += turns * static_cast<double>(cliffords.steps.size());
    const auto paulis = std::ranges::count_if(cliffords.steps, &CliffordStep::is_pauli);
    count_if_conditional(static_cast<double>(cliffords.steps.size()) - static_cast<double>(paulis));
  }

  void operator()(const Rotation& /*rotation*/) const {
    census.rotations += turns;
    count_if_conditional(1);
  }

  void operator()(const Measurement& measurement) const {
    census.measurements += turns;
    count_if_conditional(1);
    if (!measurement.destination) census.records += turns;
    if (measurement.misreading > 0) count_noise(1, 1, measurement.misreading);
  }

  void operator()(const Reset& /*reset*/) const {
    census.resets += turns;
    count_if_conditional(1);
  }

  void operator()(const PauliNoise& noise) const {
    const double groups = static_cast<double>(noise.qubits.size()) / noise.width;
    double chance = 0;
    for (const PauliTerm& error : *noise.errors) chance += error.coefficient;
    count_noise(groups, noise.errors->size(), chance);
    if (noise.heralded) census.records += turns * groups;
  }

  void operator()(const Mixture& mixture) const {
    count_noise(1, mixture.bodies.size(),
                std::accumulate(mixture.probabilities.begin(), mixture.probabilities.end(), 0.0));
    for (const Block& body : mixture.bodies) Counter{census, turns, true}.count(body);
  }

  void operator()(const Store& store) const {
    count_terms(store.value);
    if (store.factor) count_terms(*store.factor);
    if (!store.destination) census.records += turns;
  }

  void operator()(const When& when) const {
    count_terms(when.condition);
    Counter{census, turns, true}.count(when.body);
  }

  void operator()(const Repeat& repeat) const {
    Counter{census, turns * static_cast<double>(repeat.turns), conditional}.count(repeat.body);
  }

  void operator()(const Detector& detector) const {
    count_terms(detector.parity);
    census.detectors += turns;
  }

  void operator()(const ObservablePart& part) const {
    count_terms(part.parity);
    census.observables = std::max(census.observables, part.index + 1);
    census.tracks_paulis = census.tracks_paulis || !part.tracked.empty();
  }

  void count_if_conditional(double operations) const {
    if (conditional) census.conditional_operations += turns * operations;
  }

  void count_noise(double sites, std::size_t outcomes, double chance) const {
    census.noise_sites += turns * sites;
    census.noise_outcomes += turns * sites * static_cast<double>(outcomes);
    census.expected_faults += turns * sites * chance;
  }

  void count_terms(const Parity& parity) const {
    census.classical_terms += turns * static_cast<double>(parity.lookbacks.size() + parity.variables.size());
    for (const std::uint64_t lookback : parity.lookbacks)
      census.longest_lookback = std::max(census.longest_lookback, lookback);
  }
};

Block noiseless(const Block& block) {
  Block result;
  for (const Instruction& instruction : block) {
    if (const auto* noise = std::get_if<PauliNoise>(&instruction)) {
      if (noise->heralded) result.insert(result.end(), noise->qubits.size() / noise->width, Store{});
    } else if (const auto* when = std::get_if<When>(&instruction)) {
      result.emplace_back(When{when->condition, noiseless(when->body)});
    } else if (const auto* repeat = std::get_if<Repeat>(&instruction)) {
      result.emplace_back(Repeat{noiseless(repeat->body), repeat->turns});
    } else if (!std::holds_alternative<Mixture>(instruction)) {
      if (auto* measurement = std::get_if<Measurement>(&result.emplace_back(instruction)))
        measurement->misreading = 0;
    }
  }
  return result;
}

}  // namespace

Census census_of(const Circuit& circuit) {
  Census census;
  Counter{census}.count(circuit.instructions);
  return census;
}

Circuit without_noise(const Circuit& circuit) {
  return {circuit.num_qubits, circuit.num_variables, noiseless(circuit.instructions)};
}

}  // namespace psifos::record
