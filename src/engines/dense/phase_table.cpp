#include "engines/dense/phase_table.hpp"

#include <algorithm>
#include <random>
#include <unordered_map>

namespace psifos::dense {
namespace {

/// Gathers scattered bits with one multiplication, since a GPU has no instruction for that.
struct PerfectHash {
  std::uint64_t key = 0;
  int bits = 0;

  int shift() const { return bits == 0 ? 63 : 64 - bits; }
  std::size_t operator()(Mask value) const { return value * key >> shift(); }
};

PerfectHash find_hash(Mask mask) {
  if (mask == 0) return {};
  const int top = static_cast<int>(std::bit_width(mask));
  const int span = top - std::countr_zero(mask);
  std::mt19937_64 keys(mask);
  for (int bits = std::popcount(mask); bits < span; ++bits) {
    for (int attempt = 0; attempt < 48; ++attempt) {
      const PerfectHash hash{top <= 32 ? keys() << 32 : keys(), bits};
      std::vector<bool> used(bit(bits));
      bool collides = false;
      for_subsets(mask, [&](Mask value) {
        collides = collides || used[hash(value)];
        used[hash(value)] = true;
      });
      if (!collides) return hash;
    }
  }
  return {bit(64 - top), span};
}

PerfectHash hash_for(Mask mask) {
  constexpr std::size_t most_remembered = 1 << 14;
  thread_local std::unordered_map<Mask, PerfectHash> known;
  if (known.size() > most_remembered) known.clear();
  const auto [place, is_new] = known.try_emplace(mask);
  if (is_new) place->second = find_hash(mask);
  return place->second;
}

void write_table(kernels::Pass& pass, int lane_bits, kernels::Instruction& instruction,
                 std::span<const TablePhase> phases) {
  const PerfectHash hash = hash_for(instruction.mask);
  instruction.key = hash.key;
  instruction.shift = static_cast<std::uint8_t>(hash.shift());
  instruction.table = reserve_packed(pass.tables, lane_bits, bit(hash.bits));
  const Mask num_lanes = bit(lane_bits);
  for_subsets(instruction.mask, [&](Mask context) {
    Complex common = 1;
    std::array<Complex, 1 << kernels::max_lane_bits> by_lane;
    std::fill_n(by_lane.begin(), num_lanes, 1);
    for (const TablePhase& term : phases) {
      if (!term.context.holds(context)) continue;
      if (term.lanes.mask == 0) {
        common *= term.phase;
        continue;
      }
      for_subsets((num_lanes - 1) & ~term.lanes.mask,
                  [&](Mask rest) { by_lane[rest | term.lanes.value] *= term.phase; });
    }
    for (Mask lane = 0; lane < num_lanes; ++lane) {
      set_packed(pass.tables, lane_bits, instruction.table, hash(context), lane, common * by_lane[lane]);
    }
  });
}

}  // namespace

std::uint32_t reserve_packed(std::vector<double>& reals, int lane_bits, std::size_t entries) {
  const std::size_t size = 2 * bit(lane_bits);
  const std::size_t offset = (reals.size() + size - 1) / size * size;
  reals.resize(offset + entries * size);
  return static_cast<std::uint32_t>(offset);
}

void set_packed(std::vector<double>& reals, int lane_bits, std::uint32_t offset, std::size_t entry, Mask lane,
                Complex value) {
  const std::size_t real = offset + (entry << (lane_bits + 1)) + lane;
  reals[real] = value.real();
  reals[real + bit(lane_bits)] = value.imag();
}

void append_with_phases(kernels::Pass& pass, int lane_bits, kernels::Instruction instruction,
                        std::span<TablePhase> phases) {
  // Neighbouring bits share a table, so that most tables change only from one tile to the next.
  std::stable_sort(phases.begin(), phases.end(),
                   [](const TablePhase& a, const TablePhase& b) { return a.context.mask < b.context.mask; });
  const std::size_t first = pass.instructions.size();
  while (!phases.empty()) {
    instruction.mask = 0;
    std::size_t count = 0;
    while (count < phases.size() &&
           std::popcount(instruction.mask | phases[count].context.mask) <= widest_table) {
      instruction.mask |= phases[count++].context.mask;
    }
    write_table(pass, lane_bits, instruction, phases.first(count));
    pass.instructions.push_back(instruction);
    phases = phases.subspan(count);
  }
  pass.instructions[first].more = static_cast<std::uint16_t>(pass.instructions.size() - first - 1);
}

}  // namespace psifos::dense
