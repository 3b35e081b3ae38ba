#include "plan/share_small_outputs.hpp"

#include <algorithm>
#include <memory>
#include <set>

namespace psifos::plan {

std::vector<PauliFactor> factors_of(const SmallDemand& demand) {
  std::set<Qubit> qubits;
  for (const auto* list : {&demand.density_matrices, &demand.entropies}) {
    for (const Subsystem& subsystem : *list) qubits.insert(subsystem.begin(), subsystem.end());
  }
  std::vector<PauliFactor> factors;
  for (const Qubit qubit : qubits) {
    for (const Axis axis : {Axis::X, Axis::Y, Axis::Z}) factors.push_back({qubit, axis});
  }
  return factors;
}

void share_small_outputs(const SmallDemand& demand, std::span<Part> parts) {
  for (Part& part : parts) {
    SmallDemand own{.basis_states = ShotTable(demand.basis_states.shots(), part.num_qubits())};
    for (std::size_t row = 0; row < own.basis_states.shots(); ++row) {
      for (Qubit qubit = 0; qubit < part.num_qubits(); ++qubit)
        set_bit(own.basis_states.row(row), qubit, get_bit(demand.basis_states.row(row), part.qubits[qubit]));
    }
    bool concerned = own.has_amplitudes();
    const auto piece_of = [&](const Subsystem& subsystem) {
      Subsystem piece;
      for (const Qubit qubit : subsystem) {
        const auto place = std::ranges::lower_bound(part.qubits, qubit);
        if (place != part.qubits.end() && *place == qubit)
          piece.push_back(static_cast<Qubit>(place - part.qubits.begin()));
      }
      concerned = concerned || !piece.empty();
      return piece;
    };
    for (const Subsystem& subsystem : demand.density_matrices)
      own.density_matrices.push_back(piece_of(subsystem));
    for (const Subsystem& subsystem : demand.entropies) own.entropies.push_back(piece_of(subsystem));
    const bool has_other_use = wants_outcomes(part.demand) || part.demand.observables;
    part.demand.small_outputs =
        concerned || !has_other_use ? std::make_shared<const SmallDemand>(std::move(own)) : nullptr;
  }
}

}  // namespace psifos::plan
