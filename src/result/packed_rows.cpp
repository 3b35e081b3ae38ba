#include "result/packed_rows.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "circuit/bits.hpp"

namespace psifos {

static_assert(std::endian::native == std::endian::little, "rows are read a word at a time");

namespace {

/// So many bits fit a word at any place within a byte.
constexpr std::uint64_t bits_in_piece = 56;

/// For columns that begin a byte, as detectors do.
void copy_bytes_of_rows(RowsView rows, Columns columns, std::byte* selected) {
  const std::size_t bytes = bytes_for(columns.count);
  const auto last = static_cast<std::byte>(0xffU >> (8 * bytes - columns.count));
  for (std::uint64_t row = 0; row < rows.count; ++row, selected += bytes) {
    const std::byte* const from = rows.data + row * rows.row_bytes() + columns.first / 8;
    std::memcpy(selected, from, bytes - 1);
    selected[bytes - 1] = from[bytes - 1] & last;
  }
}

/// For few columns, as observables are. Leaves the last rows, and returns how many it has done.
std::uint64_t copy_piece_of_rows(RowsView rows, Columns columns, std::byte* selected) {
  const std::size_t bytes = bytes_for(columns.count);
  const std::uint64_t mask = (std::uint64_t{1} << columns.count) - 1;
  // Whole words are read and written, which reach up to seven rows further.
  const std::uint64_t count = rows.count - std::min<std::uint64_t>(rows.count, 7);
  for (std::uint64_t row = 0; row < count; ++row) {
    std::uint64_t word = 0;
    std::memcpy(&word, rows.data + row * rows.row_bytes() + columns.first / 8, 8);
    word = (word >> (columns.first % 8)) & mask;
    std::memcpy(selected + row * bytes, &word, 8);
  }
  return count;
}

void join_columns(RowsView rows, std::span<const Columns> columns, std::byte* selected) {
  const std::byte* const end = selected + rows.count * bytes_for(width_of(columns));
  for (std::uint64_t row = 0; row < rows.count; ++row) {
    std::uint64_t pending = 0;
    std::uint64_t held = 0;
    for (const Columns& each : columns) {
      for (std::uint64_t done = 0; done < each.count; done += bits_in_piece) {
        const std::uint64_t first = each.first + done;
        const std::uint64_t length = std::min(bits_in_piece, each.count - done);
        const std::uint64_t loaded = rows.load(row * rows.row_bytes() + first / 8) >> (first % 8);
        pending |= (loaded & ((std::uint64_t{1} << length) - 1)) << held;
        held += length;
        // A whole word is quicker to write, and what follows overwrites its end.
        if (end - selected >= 8) {
          std::memcpy(selected, &pending, 8);
        } else {
          std::memcpy(selected, &pending, end - selected);
        }
        selected += held / 8;
        pending >>= held / 8 * 8;
        held %= 8;
      }
    }
    if (held > 0) ++selected;
  }
}

}  // namespace

std::uint64_t width_of(std::span<const Columns> columns) {
  std::uint64_t width = 0;
  for (const Columns& each : columns) width += each.count;
  return width;
}

bool is_whole_row(std::span<const Columns> columns, std::uint64_t bits) {
  std::uint64_t next = 0;
  for (const Columns& each : columns) {
    if (each.count > 0 && each.first != next) return false;
    next += each.count;
  }
  return next == bits;
}

void select_columns(RowsView rows, std::span<const Columns> columns, std::byte* selected) {
  const std::uint64_t width = width_of(columns);
  if (width == 0) return;
  const Columns widest = *std::ranges::max_element(columns, {}, &Columns::count);
  if (widest.count < width || (width > bits_in_piece && widest.first % 8 != 0))
    return join_columns(rows, columns, selected);
  if (width > bits_in_piece) return copy_bytes_of_rows(rows, widest, selected);
  const std::uint64_t done = copy_piece_of_rows(rows, widest, selected);
  join_columns(rows.part(done, rows.count), columns, selected + done * bytes_for(width));
}

std::uint64_t drop_marked_rows(std::byte* rows, std::uint64_t count, std::uint64_t bits,
                               std::span<const std::uint64_t> mask) {
  const RowsView view{rows, count, bits};
  std::size_t words = std::min(words_for(bits), mask.size());
  while (words > 0 && mask[words - 1] == 0) --words;
  const std::size_t row_bytes = view.row_bytes();
  // Moving a short row in vain costs less than a branch that cannot be predicted.
  const bool moves_all = row_bytes <= 64;
  std::uint64_t kept = 0;
  for (std::uint64_t row = 0; row < count; ++row) {
    std::uint64_t marked = 0;
    for (std::size_t word = 0; word < words; ++word) marked |= view.word(row, word) & mask[word];
    if (moves_all || marked == 0) std::memmove(rows + kept * row_bytes, rows + row * row_bytes, row_bytes);
    kept += marked == 0 ? 1 : 0;
  }
  return kept;
}

}  // namespace psifos
