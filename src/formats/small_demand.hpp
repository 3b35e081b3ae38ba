#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "psifos/options.hpp"
#include "result/small_outputs.hpp"

namespace psifos {

/// Such a matrix takes 256 MiB.
constexpr std::size_t widest_density_matrix = 12;

/// What `--amplitude`, `--density-matrix` and `--entropy` ask of a circuit; null if nothing. A basis state
/// that is named again counts once. Throws InputError.
std::shared_ptr<const SmallDemand> read_small_demand(const Options& options, std::uint32_t num_qubits);

/// As `--amplitude` takes it.
std::string basis_state_text(const ShotTable& basis_states, std::size_t row);

/// As `--entropy` takes it: "0,4-7".
std::string subsystem_text(const Subsystem& qubits);

}  // namespace psifos
