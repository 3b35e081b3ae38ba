#pragma once

#include <array>
#include <vector>

#include "engines/dense/stage_planner.hpp"
#include "kernels/amplitudes/pass.hpp"

namespace psifos::dense {

/// Bits of an index, told apart by where a stage holds them, and numbered as the kernel does.
struct SplitBits {
  Mask lanes = 0;
  Mask registers = 0;
  Mask context = 0;
};

/// Where each stage of a pass finds its amplitudes. Every address is a linear function of the index over
/// GF(2), so a CX within the tile only changes that function.
class Addresses {
 public:
  /// Writes the pass's sizes, and later its offsets.
  Addresses(const PassPlan& plan, const Shape& shape, kernels::Pass& pass);

  /// Does a CX between two stages. The arguments are bits of the index.
  void move(int control, int target) { in_scratch_[control] ^= in_scratch_[target]; }

  /// The rest is about the stage that was last begun.
  kernels::PassStage begin(const StagePlan& stage);

  /// The register bit that flips exactly these bits of the index.
  int register_for(Mask flips) const;

  SplitBits split(Mask positions) const;

  /// What the parity of these bits of the index changes with.
  SplitBits split_parity(Mask positions) const;

 private:
  using Vectors = std::array<Mask, max_wires>;

  void order_group_bits(bool first, bool last);
  kernels::Addressing addressing(const Vectors& vectors);

  const PassPlan& plan_;
  const Shape& shape_;
  kernels::Pass& pass_;
  /// What each bit of a tile XORs into an offset.
  Vectors read_ = {};
  Vectors in_scratch_ = {};
  Vectors written_ = {};

  Mask registers_ = 0;
  std::vector<Mask> flips_;
  std::vector<int> group_positions_;
  std::array<int, max_wires> context_bit_ = {};
};

}  // namespace psifos::dense
