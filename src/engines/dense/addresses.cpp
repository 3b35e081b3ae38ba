#include "engines/dense/addresses.hpp"

#include <algorithm>

namespace psifos::dense {
namespace {

int rank_in(Mask set, int member) {
  return std::popcount(set & (bit(member) - 1));
}

/// Each higher bit of an offset in scratch also moves to other banks, in a pattern of its own, so that every
/// stage can find bits that spread its threads over all banks.
Mask swizzled(int rank, int bank_bits) {
  if (bank_bits == 0 || rank < bank_bits) return bit(rank);
  const Mask patterns = bit(bank_bits) - 1;
  return bit(rank) | (patterns - static_cast<Mask>(rank - bank_bits) % patterns);
}

}  // namespace

Addresses::Addresses(const PassPlan& plan, const Shape& shape, kernels::Pass& pass)
    : plan_(plan), shape_(shape), pass_(pass) {
  pass.bits = plan.before.bits();
  pass.bits_before = plan.bits_before;
  pass.tile_mask = plan.before.positions_of(plan.tile);
  for_bits(pass.tile_mask & ~(bit(shape.lane_bits) - 1), [&](int position) {
    read_[position] = bit(position);
    in_scratch_[position] = swizzled(rank_in(pass.tile_mask, position) - shape.lane_bits, shape.bank_bits);
    written_[position] = bit(plan.after.position_of(plan.exchanged.wire_at(position)));
  });
  for (const Mask wires : plan.slants) {
    const int position = plan.before.position_of(std::countr_zero(wires));
    read_[position] = written_[position] = plan.before.positions_of(wires);
  }
}

kernels::PassStage Addresses::begin(const StagePlan& stage) {
  const bool first = &stage == &plan_.stages.front();
  const bool last = &stage == &plan_.stages.back();
  registers_ = stage.registers;
  flips_ = stage.flips;
  if (flips_.empty()) for_bits(registers_, [&](int position) { flips_.push_back(bit(position)); });
  order_group_bits(first, last);
  const int group_bits = static_cast<int>(group_positions_.size());
  for_bits((bit(pass_.bits) - 1) & ~pass_.tile_mask,
           [&](int position) { context_bit_[position] = group_bits + rank_in(~pass_.tile_mask, position); });
  for (int i = 0; i < group_bits; ++i) context_bit_[group_positions_[i]] = i;

  kernels::PassStage encoded;
  encoded.from = addressing(first ? read_ : in_scratch_);
  encoded.to = !first && !last ? encoded.from : addressing(last ? written_ : in_scratch_);
  return encoded;
}

/// Neighbouring threads differ in the group's lowest bits, which should be the lowest bits of the state when
/// they access it, and should pick different banks otherwise.
void Addresses::order_group_bits(bool first, bool last) {
  group_positions_.clear();
  for_bits(pass_.tile_mask & ~registers_ & ~(bit(shape_.lane_bits) - 1),
           [&](int position) { group_positions_.push_back(position); });
  if (last) {
    std::ranges::sort(group_positions_, {}, [&](int position) { return written_[position]; });
  } else if (!first && shape_.bank_bits > 0) {
    std::vector<Mask> basis;
    for (int& position : group_positions_) {
      Mask banks = in_scratch_[position] & (bit(shape_.bank_bits) - 1);
      for (const Mask vector : basis) banks = std::min(banks, banks ^ vector);
      if (banks == 0) continue;
      std::swap(position, group_positions_[basis.size()]);
      basis.push_back(banks);
    }
  }
}

kernels::Addressing Addresses::addressing(const Vectors& vectors) {
  kernels::Addressing result;
  for (std::size_t j = 0; j < flips_.size(); ++j)
    for_bits(flips_[j], [&](int position) { result.slot[j] ^= vectors[position]; });
  result.groups = pass_.offsets.size();
  pass_.offsets.resize(result.groups + bit(static_cast<int>(group_positions_.size())));
  Mask* offsets = &pass_.offsets[result.groups];
  std::size_t known = 1;
  for (const int position : group_positions_) {
    const Mask offset = vectors[position];
    for (std::size_t group = 0; group < known; ++group) offsets[known + group] = offsets[group] ^ offset;
    known *= 2;
  }
  return result;
}

int Addresses::register_for(Mask flips) const {
  return static_cast<int>(std::ranges::find(flips_, flips) - flips_.begin());
}

SplitBits Addresses::split(Mask positions) const {
  SplitBits parts{.lanes = positions & (bit(shape_.lane_bits) - 1)};
  for (std::size_t j = 0; j < flips_.size(); ++j) parts.registers |= Mask{is_odd(positions & flips_[j])} << j;
  for_bits(positions & ~parts.lanes & ~registers_,
           [&](int position) { parts.context |= bit(context_bit_[position]); });
  return parts;
}

SplitBits Addresses::split_parity(Mask positions) const {
  Mask in_tile_terms = positions;
  if (!plan_.slants.empty()) {
    in_tile_terms &= ~pass_.tile_mask;
    for_bits(pass_.tile_mask,
             [&](int position) { in_tile_terms |= Mask{is_odd(positions & read_[position])} << position; });
  }
  return split(in_tile_terms);
}

}  // namespace psifos::dense
