#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engines/mps/chain.hpp"

namespace psifos::mps {

/// Decides where wires sit in a chain.
///
/// Each wire has a rank, and sites are in order of rank but for a few travellers. A traveller moves to meet
/// its partners and returns once the coming blocks no longer use it. It at most doubles the bonds that it
/// has passed, and a wire that meets many others in turn makes one journey for all of them.
class Router {
 public:
  explicit Router(std::vector<std::uint32_t> ranks) : ranks_(std::move(ranks)) {}

  std::uint32_t rank(Wire wire) const { return ranks_[wire]; }

  /// The lowest and the highest rank among some wires, or zeros for none.
  std::pair<std::uint32_t, std::uint32_t> extent(std::span<const Wire> wires) const;

  /// Reorders the leading blocks that share no wire into one sweep that starts near the centre, and returns
  /// how many they are.
  std::size_t sort_layer(const Chain& chain, std::span<GateBlock> blocks) const;

  /// Gives a wire a site, if it is loose.
  void link(Chain& chain, Wire wire);

  /// Brings wires to neighbouring sites, in any order, and returns the first of those.
  std::size_t gather(Chain& chain, std::span<const Wire> wires, std::span<const GateBlock> coming);

  /// The end of some gathered wires that is nearer to the coming blocks.
  Side heading(std::span<const Wire> wires, std::span<const GateBlock> coming) const;

  void save(checkpoint::Writer& out) const;
  void load(checkpoint::Reader& in);

 private:
  bool travels(Wire wire) const;
  std::size_t home_site(const Chain& chain, Wire wire, std::size_t near) const;
  void recall_travellers(Chain& chain, std::span<const Wire> needed, std::span<const GateBlock> coming);
  void send(Chain& chain, Wire wire, std::size_t site);

  std::vector<std::uint32_t> ranks_;
  std::vector<Wire> travellers_;
};

}  // namespace psifos::mps
