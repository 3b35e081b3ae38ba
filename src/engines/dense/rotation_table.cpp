#include "engines/dense/rotation_table.hpp"

#include <array>
#include <cmath>

#include "engines/dense/basis.hpp"
#include "engines/dense/phase_table.hpp"

namespace psifos::dense {
namespace {

using ByParities = std::array<Complex, bit(Rotation::most_parities)>;

/// The cosine and sine that the kernel takes, for each value of the parities. A string with y factors Y sets
/// x[v] to (-i)^y (-1)^(signs . v) x[v ^ flips].
ByParities turns_of(const Rotation& rotation, const Basis& parities) {
  const Mask size = bit(static_cast<int>(parities.vectors().size()));
  std::array<double, bit(Rotation::most_parities)> angles{};
  for (const Rotation::Part& part : rotation.parts) {
    const Mask terms = parities.coordinates(part.signs);
    const double angle = std::popcount(part.signs & rotation.flips) % 4 < 2 ? part.angle : -part.angle;
    for (Mask entry = 0; entry < size; ++entry) angles[entry] += is_odd(entry & terms) ? -angle : angle;
  }
  ByParities turns;
  for (Mask entry = 0; entry < size; ++entry) turns[entry] = std::polar(1.0, -angles[entry] / 2);
  return turns;
}

/// Toggles bit `which` of the entries of all lanes or registers whose number is odd within `mask`.
void toggle_where_odd(std::span<Mask> entries, Mask mask, std::size_t which) {
  for (Mask number = 0; number < entries.size(); ++number)
    entries[number] |= Mask{is_odd(number & mask)} << which;
}

}  // namespace

void append_rotation(kernels::Pass& pass, const Shape& shape, const Addresses& addresses,
                     const Layout& layout, const Rotation& rotation) {
  Basis parities;
  for (const Rotation::Part& part : rotation.parts) parities.include(part.signs, Rotation::most_parities);
  const std::size_t count = parities.vectors().size();

  const Mask num_lanes = bit(shape.lane_bits);
  const Mask flips = layout.positions_of(rotation.flips) & pass.tile_mask;
  const int target = addresses.register_for(flips & ~(num_lanes - 1));
  const bool imaginary = !is_odd(rotation.parts.front().signs & rotation.flips);
  const std::size_t first = pass.instructions.size();
  pass.instructions.push_back(
      {.table = reserve_packed(pass.tables, shape.lane_bits, bit(static_cast<int>(count))),
       .slots = static_cast<std::uint32_t>(flips & (num_lanes - 1)),
       .code = static_cast<std::uint8_t>(kernels::Rotate + target),
       .shift = static_cast<std::uint8_t>(imaginary ? 1 : 0),
       .more = static_cast<std::uint16_t>(count)});

  std::array<Mask, bit(kernels::max_lane_bits)> by_lane{};
  std::array<Mask, 8> by_low_slot{};
  std::array<Mask, 8> by_high_slot{};
  for (std::size_t i = 0; i < count; ++i) {
    const SplitBits parity = addresses.split_parity(layout.positions_of(parities.vectors()[i]));
    pass.instructions.push_back({.mask = parity.context, .code = kernels::Rotate});
    toggle_where_odd(by_lane, parity.lanes, i);
    toggle_where_odd(by_low_slot, parity.registers % 8, i);
    toggle_where_odd(by_high_slot, parity.registers / 8, i);
  }
  kernels::Instruction& instruction = pass.instructions[first];
  for (std::size_t byte = 0; byte < 8; ++byte) {
    instruction.key |= by_low_slot[byte] << 8 * byte;
    instruction.mask |= by_high_slot[byte] << 8 * byte;
  }

  const ByParities turns = turns_of(rotation, parities);
  for (Mask entry = 0; entry < bit(static_cast<int>(count)); ++entry) {
    for (Mask lane = 0; lane < num_lanes; ++lane)
      set_packed(pass.tables, shape.lane_bits, instruction.table, entry, lane, turns[entry ^ by_lane[lane]]);
  }
}

}  // namespace psifos::dense
