#include "engines/near_clifford/faults/columns.hpp"

#include <utility>

namespace psifos::near_clifford::faults {
namespace {

std::uint32_t hash_of(BitsView column) {
  std::uint64_t hash = 0;
  for (const ColumnWord& each : column) {
    for (const std::uint64_t part : {each.word, each.bits}) {
      hash = (hash ^ part) * 0x9e3779b97f4a7c15;
      hash ^= hash >> 32;
    }
  }
  return static_cast<std::uint32_t>(hash * 0x9e3779b97f4a7c15 >> 32);
}

std::uint64_t highest_bit(BitsView column) {
  return 64 * column.back().word + std::bit_width(column.back().bits) - 1;
}

}  // namespace

ColumnId ColumnSet::intern(BitsView column) {
  if (column.empty()) return 0;
  effort_->spend(30 + 4 * static_cast<double>(column.size()));
  const std::uint32_t hash = hash_of(column);
  std::size_t at = hash & (slots_.size() - 1);
  for (; slots_[at].id != 0; at = (at + 1) & (slots_.size() - 1)) {
    if (slots_[at].hash == hash && std::ranges::equal((*this)[slots_[at].id], column)) return slots_[at].id;
  }
  // Where a fault flips all that follows it, the table grows as the square of the circuit, and gains little.
  constexpr std::size_t ample_words = 1 << 22;
  constexpr std::size_t long_column = 32;
  if (words_.size() > std::max(ample_words, long_column * size()))
    throw LimitError("each fault flips too much of a shot for a table of them");
  // Vectors double as they grow, and the program gets a copy.
  effort_->hold(96 + 3 * static_cast<double>(column.size_bytes()), "the table of faults");
  const ColumnId id = size();
  slots_[at] = {hash, id};
  words_.insert(words_.end(), column.begin(), column.end());
  starts_.push_back(words_.size());
  if (2 * std::size_t{id} > slots_.size()) grow();
  return id;
}

void ColumnSet::grow() {
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
    if (slot.id == 0) continue;
    std::size_t at = slot.hash & (slots_.size() - 1);
    while (slots_[at].id != 0) at = (at + 1) & (slots_.size() - 1);
    slots_[at] = slot;
  }
}

bool ColumnSpan::add(BitsView column) {
  SparseBits rest = remainder(column);
  if (rest.empty()) return false;
  const std::uint64_t pivot = highest_bit(rest);
  by_highest_bit_.emplace(pivot, std::move(rest));
  return true;
}

SparseBits ColumnSpan::remainder(BitsView column) const {
  SparseBits rest = copy_of(column);
  while (!rest.empty()) {
    const auto found = by_highest_bit_.find(highest_bit(rest));
    if (found == by_highest_bit_.end()) break;
    effort_.spend(40 + 4 * static_cast<double>(rest.size()));
    xor_into(rest, found->second);
  }
  return rest;
}

}  // namespace psifos::near_clifford::faults
