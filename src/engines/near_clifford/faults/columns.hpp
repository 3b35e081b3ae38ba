#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "engines/near_clifford/faults/sparse_bits.hpp"
#include "execute/compile_effort.hpp"

namespace psifos::near_clifford::faults {

/// The number of a column in a ColumnSet. The empty one has 0.
using ColumnId = std::uint32_t;

/// Holds each distinct column once.
class ColumnSet {
 public:
  explicit ColumnSet(Effort& effort) : effort_(&effort) {}

  /// It ends the life of earlier views, so `column` must not be one.
  ColumnId intern(BitsView column);

  BitsView operator[](ColumnId id) const {
    return {words_.data() + starts_[id], words_.data() + starts_[id + 1]};
  }
  ColumnId size() const { return static_cast<ColumnId>(starts_.size() - 1); }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    ColumnId id = 0;
  };

  void grow();

  Effort* effort_;
  std::vector<ColumnWord> words_;
  std::vector<std::size_t> starts_ = {0, 0};
  std::vector<Slot> slots_ = std::vector<Slot>(64);
};

/// The XORs of some columns, in echelon form.
class ColumnSpan {
 public:
  explicit ColumnSpan(Effort& effort) : effort_(effort) {}

  bool contains(BitsView column) const { return remainder(column).empty(); }

  /// False if it was there already.
  bool add(BitsView column);

 private:
  SparseBits remainder(BitsView column) const;

  Effort& effort_;
  std::map<std::uint64_t, SparseBits> by_highest_bit_;
};

}  // namespace psifos::near_clifford::faults
