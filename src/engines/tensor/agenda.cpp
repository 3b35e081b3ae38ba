#include "engines/tensor/agenda.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "circuit/observable_set.hpp"
#include "engines/tensor/underflow.hpp"
#include "result/subsystems.hpp"

namespace psifos::tensor {
namespace {

constexpr std::size_t most_open_indices = 24;

std::vector<Qubit> measured_qubits(const Region& region) {
  std::vector<Qubit> qubits;
  for (const Measure& measure : region.measurements) qubits.push_back(measure.qubit);
  std::ranges::sort(qubits);
  qubits.erase(std::unique(qubits.begin(), qubits.end()), qubits.end());
  return qubits;
}

std::uint64_t batches_for(std::uint64_t count, std::uint64_t at_once) {
  return (count + at_once - 1) / at_once;
}

}  // namespace

std::optional<std::string> obstacle_to_agenda(const Region& region) {
  if (const std::size_t count = region.demand.probabilities ? measured_qubits(region).size() : 0;
      count > most_open_indices)
    return fmt::format("it gives the probabilities of at most {} qubits, not {}", most_open_indices, count);
  if (!region.demand.small_outputs) return std::nullopt;
  std::size_t widest = 0;
  for (const Subsystem& qubits : region.demand.small_outputs->density_matrices)
    widest = std::max(widest, qubits.size());
  for (const Subsystem& qubits : region.demand.small_outputs->entropies)
    widest = std::max(widest, std::min(qubits.size(), region.num_qubits - qubits.size()));
  if (2 * widest <= most_open_indices) return std::nullopt;
  return fmt::format("it gives density matrices and entropies of at most {} qubits, not {}",
                     most_open_indices / 2, widest);
}

Agenda::Agenda(const Region& region, double memory)
    : demand_(region.demand), elements_(elements_of(region)), memory_(memory) {
  using enum Item::Kind;
  const auto add = [&](Item::Kind kind, std::size_t count, std::uint64_t batches = 1) {
    for (std::size_t number = 0; number < count; ++number) items_.push_back({kind, number, batches});
  };
  for (const Qubit qubit : measured_qubits(region)) measured_.push_back(wire_of()[qubit]);
  if (const SmallDemand* small = demand_.small_outputs.get()) {
    basis_states_ = ShotTable(small->basis_states.shots(), region.num_qubits);
    for (std::size_t row = 0; row < basis_states_.shots(); ++row) {
      for (Qubit qubit = 0; qubit < region.num_qubits; ++qubit)
        set_bit(basis_states_.row(row), wire_of()[qubit], get_bit(small->basis_states.row(row), qubit));
    }
    amplitudes_at_once_ = strings_that_fit(most_amplitudes_at_once, 0);
    add(Amplitudes, small->has_amplitudes() ? 1 : 0, batches_for(basis_states_.shots(), amplitudes_at_once_));
    add(DensityMatrix, small->density_matrices.size());
    add(Entropy, small->entropies.size());
  }
  add(Probabilities, demand_.probabilities ? 1 : 0);
  add(PauliString, demand_.observables ? demand_.observables->strings().size() : 0);
  if (demand_.shots > 0 && !measured_.empty()) {
    passes_ = passes_for(elements_, measured_);
    std::size_t widest = 0;
    for (std::size_t pass = 1; pass < passes_.list.size(); ++pass)
      widest = std::max(widest, passes_.list[pass].wires.size());
    shots_at_once_ = strings_that_fit(most_shots_at_once, widest);
    add(Pass, passes_.list.size(), batches_for(demand_.shots, shots_at_once_));
    // The first pass depends on no other, so it is contracted once.
    if (!passes_.list.empty()) items_[items_.size() - passes_.list.size()].batches = 1;
  }
  networks_.resize(items_.size());
}

/// No slicing makes a batch's result smaller, nor the few tensors of that size on the way to it.
std::uint64_t Agenda::strings_that_fit(std::uint64_t most, std::size_t open_wires) const {
  constexpr std::size_t copies = 8;
  const std::size_t lists = 100 + 10 * wire_of().size();
  const auto each = static_cast<double>(lists + (copies * sizeof(Complex) << open_wires));
  while (most > 1 && static_cast<double>(most) * each > (memory_ - bytes()) / 2) most /= 2;
  return most;
}

bool Agenda::has_tiny_results() const {
  const bool has_amplitudes = basis_states_.shots() > 0 || (!passes_.list.empty() && !passes_.by_marginals);
  return (has_amplitudes && wire_of().size() > 2 * most_typical_bits_in_single) ||
         (passes_.by_marginals && measured_.size() > most_typical_bits_in_single);
}

/// A wire on which all the strings agree needs no index.
Question Agenda::amplitudes_question() const {
  Question asked{.elements = elements_.list.size(),
                 .strings = std::min<std::uint64_t>(basis_states_.shots(), amplitudes_at_once_)};
  for (Wire wire = 0; wire < wire_of().size(); ++wire) {
    std::size_t ones = 0;
    for (std::size_t row = 0; row < basis_states_.shots(); ++row)
      ones += get_bit(basis_states_.row(row), wire) ? 1 : 0;
    asked.ends.push_back({wire, ones == 0                       ? Reading::Zero
                                : ones == basis_states_.shots() ? Reading::One
                                                                : Reading::Chosen});
  }
  return asked;
}

Question Agenda::question(const Item& item) const {
  Question asked{.doubled = true, .elements = elements_.list.size()};
  const auto add_pairs = [&](const Subsystem& qubits) {
    for (const Qubit qubit : qubits) asked.ends.push_back({wire_of()[qubit], Reading::Pair});
  };
  switch (item.kind) {
    case Item::Kind::Amplitudes:
      return amplitudes_question();
    case Item::Kind::Pass:
      return passes_.question(item.number, wire_of().size(), std::min(demand_.shots, shots_at_once_));
    case Item::Kind::Probabilities:
      for (const Wire wire : measured_) asked.ends.push_back({wire, Reading::Open});
      break;
    case Item::Kind::DensityMatrix:
      add_pairs(demand_.small_outputs->density_matrices[item.number]);
      break;
    case Item::Kind::Entropy:
      add_pairs(smaller_side(demand_.small_outputs->entropies[item.number], wire_of().size()));
      break;
    case Item::Kind::PauliString:
      for (const auto [qubit, axis] : demand_.observables->strings()[item.number])
        asked.ends.push_back({wire_of()[qubit], axis == Axis::X   ? Reading::X
                                                : axis == Axis::Y ? Reading::Y
                                                                  : Reading::Z});
      break;
  }
  return asked;
}

std::shared_ptr<const Network> Agenda::network(std::size_t item) {
  if (networks_[item]) return networks_[item];
  auto made = std::make_shared<const Network>(network_of(elements_, question(items_[item])));
  const double most_bytes = std::min(0x1p23, memory_ / 8);
  if (network_bytes_ + made->bytes() <= most_bytes) {
    network_bytes_ += made->bytes();
    networks_[item] = made;
  }
  return made;
}

double Agenda::bytes() const {
  constexpr double for_each_element = 400;
  return network_bytes_ + for_each_element * static_cast<double>(elements_.list.size());
}

}  // namespace psifos::tensor
