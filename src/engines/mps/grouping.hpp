#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engines/mps/chain.hpp"

/// Finds blocks that a chain can apply together. It looks at the chain's bonds, and never at the threads.
namespace psifos::mps {

/// A block's matrix with its highest bit on site `first`. Its wires are at neighbouring sites from there on.
Array in_site_order(const Chain& chain, const Array& matrix, std::span<const Wire> wires, std::size_t first);

/// Unset unless the block is a unitary gate on two neighbouring sites.
std::optional<PairGate> as_pair_gate(const Chain& chain, const Fusion& fusion, const GateBlock& block);

/// If the first block is a pair gate that is worth a thread, brings every other that waits for no block to
/// the front too, the dearest first, and returns their gates. Otherwise it returns none, and changes nothing.
std::vector<PairGate> gather_layer(const Chain& chain, const Fusion& fusion, std::span<GateBlock> blocks);

/// Leading blocks on two wires, all of which one wire controls. Each has a spoke.
struct Fan {
  Wire hub = 0;
  std::vector<Spoke> spokes;
};

/// Unset if there is none, or if the wires had better travel to meet.
std::optional<Fan> leading_fan(const Chain& chain, std::span<const std::uint32_t> ranks, const Fusion& fusion,
                               std::span<const GateBlock> blocks);

}  // namespace psifos::mps
