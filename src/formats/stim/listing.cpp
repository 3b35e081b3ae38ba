#include "formats/stim/listing.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace psifos::stim {

std::uint32_t Listing::parameter_of(std::uint32_t sweep_bit) const {
  return static_cast<std::uint32_t>(std::ranges::lower_bound(sweep_bits, sweep_bit) - sweep_bits.begin());
}

record::PauliNoise as_one_channel(const ErrorChain& chain) {
  std::vector<PauliTerm> errors;
  std::vector<Qubit> qubits;
  double chance_of_none = 1;
  for (const PauliTerm& link : chain.links) {
    const double chance = chance_of_none * link.coefficient;
    chance_of_none *= 1 - link.coefficient;
    if (chance == 0 || link.string.empty()) continue;
    errors.push_back({chance, link.string});
    for (const PauliFactor& factor : link.string) qubits.push_back(factor.qubit);
  }
  std::sort(qubits.begin(), qubits.end());
  qubits.erase(std::unique(qubits.begin(), qubits.end()), qubits.end());
  for (PauliTerm& error : errors) {
    for (PauliFactor& factor : error.string)
      factor.qubit = static_cast<Qubit>(std::ranges::lower_bound(qubits, factor.qubit) - qubits.begin());
  }
  const auto width = static_cast<std::uint32_t>(qubits.size());
  return {std::make_shared<const std::vector<PauliTerm>>(std::move(errors)), width, std::move(qubits)};
}

std::vector<Gate> change_of_basis(PauliFactor factor, bool back) {
  if (factor.axis == Axis::Z) return {};
  const Gate hadamard{GateKind::H, {factor.qubit}};
  if (factor.axis == Axis::X) return {hadamard};
  if (back) return {hadamard, {GateKind::S, {factor.qubit}}};
  return {{GateKind::Sdg, {factor.qubit}}, hadamard};
}

Gate pauli_gate(PauliFactor factor) {
  return {std::array{GateKind::X, GateKind::Y, GateKind::Z}[static_cast<std::size_t>(factor.axis)],
          {factor.qubit}};
}

}  // namespace psifos::stim
