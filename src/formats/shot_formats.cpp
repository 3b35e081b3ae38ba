#include "formats/shot_formats.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <stdexcept>
#include <utility>

#include "circuit/bits.hpp"

namespace psifos {
namespace {

constexpr std::uint64_t longest_run = 255;
constexpr std::string_view shot_prefix = "shot";
constexpr std::size_t most_digits = 20;

/// Each byte as eight characters, lowest bit first.
constexpr auto digits_of_bytes = [] {
  std::array<std::array<char, 8>, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte) {
    for (std::size_t bit = 0; bit < 8; ++bit) table[byte][bit] = ((byte >> bit) & 1) != 0 ? '1' : '0';
  }
  return table;
}();

template <class Visit>
void for_each_one(RowsView rows, std::uint64_t row, const Visit& visit) {
  for (std::size_t index = 0; index < words_for(rows.bits); ++index) {
    for (std::uint64_t word = rows.word(row, index); word != 0; word &= word - 1)
      visit(64 * index + std::countr_zero(word));
  }
}

std::size_t count_ones(RowsView rows) {
  std::size_t ones = 0;
  for (std::size_t offset = 0; offset < rows.size_bytes(); offset += 8) {
    if (const std::uint64_t word = rows.load(offset)) ones += std::popcount(word);
  }
  return ones;
}

/// With room for the writers that run past their end.
std::size_t most_bytes(ShotFormat format, RowsView rows) {
  if (format == ShotFormat::Digits) return rows.count * (rows.bits + 1) + 8;
  if (format == ShotFormat::Transposed) return rows.count / 8 * rows.bits;
  if (format == ShotFormat::RunLengths) return count_ones(rows) + rows.count * (rows.bits / longest_run + 1);
  return count_ones(rows) * (std::to_string(rows.bits).size() + 2) + rows.count * (shot_prefix.size() + 1) +
         most_digits;
}

char* write_digits(RowsView rows, char* out) {
  const std::byte* next = rows.data;
  for (std::uint64_t row = 0; row < rows.count; ++row) {
    for (std::uint64_t bit = 0; bit < rows.bits; bit += 8)
      std::memcpy(out + bit, digits_of_bytes[std::to_integer<std::size_t>(*next++)].data(), 8);
    out += rows.bits;
    *out++ = '\n';
  }
  return out;
}

/// Each byte is the number of zeros before a 1, and every row is taken to end with a further 1.
char* write_run_lengths(RowsView rows, char* out) {
  for (std::uint64_t row = 0; row < rows.count; ++row) {
    std::uint64_t next = 0;
    const auto run_up_to = [&](std::uint64_t bit) {
      for (; bit - next >= longest_run; next += longest_run) *out++ = static_cast<char>(longest_run);
      *out++ = static_cast<char>(bit - next);
      next = bit + 1;
    };
    for_each_one(rows, row, run_up_to);
    run_up_to(rows.bits);
  }
  return out;
}

/// Swaps the two quarters that lie off the diagonal, in ever smaller squares.
void transpose_square(std::array<std::uint64_t, 64>& square) {
  std::uint64_t low = UINT32_MAX;
  for (std::size_t half = 32; half > 0; half /= 2, low ^= low << half) {
    for (std::size_t corner = 0; corner < square.size(); corner += 2 * half) {
      for (std::size_t row = corner; row < corner + half; ++row) {
        const std::uint64_t differing = ((square[row] >> half) ^ square[row + half]) & low;
        square[row] ^= differing << half;
        square[row + half] ^= differing;
      }
    }
  }
}

char* write_transposed(RowsView rows, char* out) {
  if (rows.count % shots_transposed_together != 0) throw std::logic_error("ptb64 takes 64 shots at a time");
  std::array<std::uint64_t, shots_transposed_together> square{};
  for (std::uint64_t first = 0; first < rows.count; first += square.size()) {
    for (std::size_t index = 0; index < words_for(rows.bits); ++index) {
      for (std::size_t row = 0; row < square.size(); ++row) square[row] = rows.word(first + row, index);
      transpose_square(square);
      const std::size_t bytes = 8 * std::min<std::uint64_t>(64, rows.bits - 64 * index);
      std::memcpy(out, square.data(), bytes);
      out += bytes;
    }
  }
  return out;
}

}  // namespace

ShotFormat shot_format_named(std::string_view name) {
  return static_cast<ShotFormat>(std::ranges::find(shot_format_names, name) - shot_format_names.begin());
}

ShotEncoder::ShotEncoder(ShotFormat format, std::vector<Columns> columns, std::string letters)
    : format_(format),
      columns_(std::move(columns)),
      letters_(std::move(letters)),
      width_(width_of(columns_)) {}

bool ShotEncoder::takes_as_they_are(std::uint64_t bits) const {
  return format_ == ShotFormat::Bytes && is_whole_row(columns_, bits);
}

std::optional<double> ShotEncoder::bytes_for_shots(std::uint64_t shots) const {
  const auto times = [shots](std::uint64_t each) {
    return static_cast<double>(shots) * static_cast<double>(each);
  };
  if (format_ == ShotFormat::Digits) return times(width_ + 1);
  if (format_ == ShotFormat::Bytes) return times(bytes_for(width_));
  if (format_ == ShotFormat::Transposed) return times(width_) / 8;
  return std::nullopt;
}

std::string_view ShotEncoder::encode(RowsView rows, Buffers& buffers) const {
  if (!is_whole_row(columns_, rows.bits)) {
    buffers.selected.resize(rows.count * bytes_for(width_));
    select_columns(rows, columns_, buffers.selected.data());
    rows = {buffers.selected.data(), rows.count, width_};
  }
  if (format_ == ShotFormat::Bytes) return {reinterpret_cast<const char*>(rows.data), rows.size_bytes()};
  buffers.encoded.resize(std::max(buffers.encoded.size(), most_bytes(format_, rows)));
  char* const out = buffers.encoded.data();
  if (format_ == ShotFormat::Digits) return {out, write_digits(rows, out)};
  if (format_ == ShotFormat::RunLengths) return {out, write_run_lengths(rows, out)};
  if (format_ == ShotFormat::Transposed) return {out, write_transposed(rows, out)};
  return {out, write_hits(rows, out)};
}

char* ShotEncoder::write_hits(RowsView rows, char* out) const {
  const bool named = format_ == ShotFormat::NamedHits;
  for (std::uint64_t row = 0; row < rows.count; ++row) {
    const char* const line = out;
    if (named) out = std::copy(shot_prefix.begin(), shot_prefix.end(), out);
    std::size_t kind = 0;
    std::uint64_t first_of_kind = 0;
    for_each_one(rows, row, [&](std::uint64_t bit) {
      if (named) {
        while (bit - first_of_kind >= columns_[kind].count) first_of_kind += columns_[kind++].count;
        *out++ = ' ';
        *out++ = letters_[kind];
      } else if (out != line) {
        *out++ = ',';
      }
      out = std::to_chars(out, out + most_digits, bit - first_of_kind).ptr;
    });
    *out++ = '\n';
  }
  return out;
}

}  // namespace psifos
