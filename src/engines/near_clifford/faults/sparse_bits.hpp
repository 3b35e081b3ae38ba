#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/shots/faults.hpp"

namespace psifos::near_clifford::faults {

using kernels::ColumnWord;

/// A set of bit numbers, as its words that are not 0, in ascending order.
using SparseBits = std::vector<ColumnWord>;
using BitsView = std::span<const ColumnWord>;

inline ColumnWord single_bit(std::uint64_t bit) {
  return {bit / 64, std::uint64_t{1} << (bit % 64)};
}

/// `sum` is neither of the others.
inline void assign_xor(SparseBits& sum, BitsView left, BitsView right) {
  sum.clear();
  auto a = left.begin();
  auto b = right.begin();
  while (a != left.end() && b != right.end()) {
    if (a->word < b->word) {
      sum.push_back(*a++);
    } else if (b->word < a->word) {
      sum.push_back(*b++);
    } else {
      if (a->bits != b->bits) sum.push_back({a->word, a->bits ^ b->bits});
      ++a, ++b;
    }
  }
  for (; a != left.end(); ++a) sum.push_back(*a);
  for (; b != right.end(); ++b) sum.push_back(*b);
}

inline void xor_into(SparseBits& sum, BitsView other) {
  if (other.empty()) return;
  thread_local SparseBits spare;
  assign_xor(spare, sum, other);
  sum = spare;
}

inline void toggle(SparseBits& sum, std::uint64_t bit) {
  const ColumnWord word = single_bit(bit);
  xor_into(sum, {&word, 1});
}

inline void xor_into_row(std::span<std::uint64_t> row, BitsView column) {
  for (const ColumnWord& each : column) row[each.word] ^= each.bits;
}

inline SparseBits sparse_bits_of(std::span<const std::uint64_t> row) {
  SparseBits bits;
  for (std::uint64_t word = 0; word < row.size(); ++word) {
    if (row[word] != 0) bits.push_back({word, row[word]});
  }
  return bits;
}

inline BitsView from_word(BitsView bits, std::uint64_t word) {
  return {std::ranges::lower_bound(bits, word, {}, &ColumnWord::word), bits.end()};
}

inline BitsView before_word(BitsView bits, std::uint64_t word) {
  return bits.first(bits.size() - from_word(bits, word).size());
}

inline SparseBits copy_of(BitsView bits) {
  return {bits.begin(), bits.end()};
}

inline bool has_bit(BitsView bits, std::uint64_t bit) {
  const BitsView rest = from_word(bits, bit / 64);
  return !rest.empty() && rest[0].word == bit / 64 && ((rest[0].bits >> (bit % 64)) & 1) != 0;
}

inline std::size_t count_bits(BitsView bits) {
  std::size_t count = 0;
  for (const ColumnWord& each : bits) count += std::popcount(each.bits);
  return count;
}

template <class Visit>
void for_each_bit(BitsView bits, const Visit& visit) {
  for (const ColumnWord& each : bits) {
    for (std::uint64_t left = each.bits; left != 0; left &= left - 1)
      visit(64 * each.word + static_cast<std::uint64_t>(std::countr_zero(left)));
  }
}

}  // namespace psifos::near_clifford::faults
