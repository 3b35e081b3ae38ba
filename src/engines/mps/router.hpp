#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engines/mps/chain.hpp"

namespace psifos::mps {

/// Whether one of the next few blocks on several wires has this one.
bool is_used_soon(Wire wire, std::span<const GateBlock> coming);

/// Decides where wires sit in a chain.
///
/// Each wire has a rank, and sites are in order of rank but for a few travellers. A traveller moves to meet
/// its partners and returns once the coming blocks no longer use it. It at most doubles the bonds that it
/// has passed, and a wire that meets many others in turn makes one journey for all of them.
class Router {
 public:
  explicit Router(std::vector<std::uint32_t> ranks) : ranks_(std::move(ranks)) {}

  std::uint32_t rank(Wire wire) const { return ranks_[wire]; }
  std::span<const std::uint32_t> ranks() const { return ranks_; }

  /// The lowest and the highest rank among some wires, or zeros for none.
  std::pair<std::uint32_t, std::uint32_t> extent(std::span<const Wire> wires) const;

  /// Reorders the leading blocks that share no wire into one sweep that starts near the chain's focus, and
  /// returns how many they are.
  std::size_t sort_layer(const Chain& chain, std::span<GateBlock> blocks) const;

  /// Gives a wire a site, if it is loose.
  void link(Chain& chain, Wire wire);

  /// Brings wires to neighbouring sites, in any order, and returns the first of those.
  std::size_t gather(Chain& chain, std::span<const Wire> wires, std::span<const GateBlock> coming);

  /// Sends home every traveller that is not needed now, but for the one that will soon be needed most.
  void recall_travellers(Chain& chain, std::span<const Wire> needed, std::span<const GateBlock> coming);

  void save(checkpoint::Writer& out) const;
  void load(checkpoint::Reader& in);

 private:
  bool travels(Wire wire) const;
  std::size_t home_site(const Chain& chain, Wire wire, std::size_t near) const;
  void send(Chain& chain, Wire wire, std::size_t site);

  std::vector<std::uint32_t> ranks_;
  std::vector<Wire> travellers_;
};

}  // namespace psifos::mps
