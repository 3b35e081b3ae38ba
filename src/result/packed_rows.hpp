#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

/// Shots as the kernels write them: each a row of whole bytes, lowest bit first, with no gap between rows.
namespace psifos {

constexpr std::size_t bytes_for(std::uint64_t bits) {
  return (bits + 7) / 8;
}

struct RowsView {
  const std::byte* data = nullptr;
  std::uint64_t count = 0;
  std::uint64_t bits = 0;  ///< In a row. Those that fill its last byte are 0.

  std::size_t row_bytes() const { return bytes_for(bits); }
  std::size_t size_bytes() const { return count * row_bytes(); }

  RowsView part(std::uint64_t first, std::uint64_t most) const {
    return {data + first * row_bytes(), std::min(most, count - first), bits};
  }

  /// The eight bytes from `offset`, with zeros past the last row.
  std::uint64_t load(std::size_t offset) const {
    std::uint64_t value = 0;
    if (offset + sizeof value <= size_bytes()) {
      std::memcpy(&value, data + offset, sizeof value);
    } else {
      std::memcpy(&value, data + offset, size_bytes() - offset);
    }
    return value;
  }

  /// The bits of a row from 64 * `index`, which is below `bits`.
  std::uint64_t word(std::uint64_t row, std::size_t index) const {
    const std::uint64_t value = load(row * row_bytes() + 8 * index);
    const std::uint64_t left = bits - 64 * index;
    return left >= 64 ? value : value & ((std::uint64_t{1} << left) - 1);
  }
};

/// Neighbouring bits of a row.
struct Columns {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

std::uint64_t width_of(std::span<const Columns> columns);

/// Whether a row of `bits` is those columns as they stand.
bool is_whole_row(std::span<const Columns> columns, std::uint64_t bits);

/// Writes rows that have those columns side by side.
void select_columns(RowsView rows, std::span<const Columns> columns, std::byte* selected);

/// Moves to the front the rows that have no 1 in `mask`, and returns their number.
std::uint64_t drop_marked_rows(std::byte* rows, std::uint64_t count, std::uint64_t bits,
                               std::span<const std::uint64_t> mask);

}  // namespace psifos
