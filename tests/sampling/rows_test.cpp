#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "formats/shot_formats.hpp"
#include "result/packed_rows.hpp"

namespace psifos {
namespace {

/// A row is its digits, lowest bit first.
using DigitRows = std::vector<std::string>;

DigitRows random_rows(std::mt19937& random, std::size_t count, std::size_t bits, double density) {
  std::bernoulli_distribution one(density);
  DigitRows rows(count, std::string(bits, '0'));
  for (std::string& row : rows) {
    for (char& digit : row) digit = one(random) ? '1' : '0';
  }
  return rows;
}

std::vector<std::byte> packed(const DigitRows& rows) {
  std::vector<std::byte> bytes;
  for (const std::string& row : rows) {
    for (std::size_t bit = 0; bit < row.size(); ++bit) {
      if (bit % 8 == 0) bytes.emplace_back();
      if (row[bit] == '1') bytes.back() |= std::byte{1} << (bit % 8);
    }
  }
  return bytes;
}

TEST(Rows, AnyColumnsAreSelectedAndNothingBeyondIsWritten) {
  std::mt19937 random(1);
  constexpr std::byte untouched{0xa5};
  for (int round = 0; round < 2000; ++round) {
    const std::size_t bits = 1 + random() % (round % 2 == 0 ? 20 : 200);
    const DigitRows rows = random_rows(random, random() % 20, bits, 0.5);
    std::vector<Columns> columns(1 + random() % 2);
    DigitRows wanted(rows.size());
    for (Columns& each : columns) {
      each.first = random() % 3 == 0 ? 0 : random() % bits;
      each.count = random() % (bits - each.first + 1);
      for (std::size_t row = 0; row < rows.size(); ++row)
        wanted[row] += rows[row].substr(each.first, each.count);
    }
    std::vector<std::byte> expected = packed(wanted);
    expected.insert(expected.end(), 8, untouched);
    std::vector<std::byte> selected(expected.size(), untouched);
    select_columns({packed(rows).data(), rows.size(), bits}, columns, selected.data());
    ASSERT_EQ(selected, expected) << "round " << round;
  }
}

TEST(Rows, ThoseWithoutAMarkedBitAreKeptInOrder) {
  std::mt19937 random(2);
  for (int round = 0; round < 500; ++round) {
    const std::size_t bits = 1 + random() % 640;
    DigitRows rows = random_rows(random, random() % 30, bits, 0.2);
    std::vector<std::byte> bytes = packed(rows);
    const std::size_t count = rows.size();
    // A mask may be wider than the rows.
    std::vector<std::uint64_t> mask(10);
    for (int mark = 0; mark < 3; ++mark) {
      const std::size_t bit = random() % bits;
      mask[bit / 64] |= std::uint64_t{1} << (bit % 64);
      std::erase_if(rows, [bit](const std::string& row) { return row[bit] == '1'; });
    }
    bytes.resize(drop_marked_rows(bytes.data(), count, bits, mask) * bytes_for(bits));
    ASSERT_EQ(bytes, packed(rows)) << "round " << round;
  }
}

std::string plainly_encoded(const DigitRows& rows, ShotFormat format) {
  std::string text;
  for (const std::string& row : rows) {
    std::string hits;
    std::string named = "shot";
    std::string runs(1, '\0');
    for (std::size_t bit = 0; bit < row.size(); ++bit) {
      if (row[bit] == '1') {
        hits.append(hits.empty() ? "" : ",").append(std::to_string(bit));
        named.append(" M").append(std::to_string(bit));
      } else {
        ++runs.back();
      }
      if (row[bit] == '1' || runs.back() == '\xff') runs += '\0';
    }
    if (format == ShotFormat::RunLengths) {
      text += runs;
    } else {
      text.append(format == ShotFormat::Digits ? row
                  : format == ShotFormat::Hits ? hits
                                               : named)
          .append("\n");
    }
  }
  return text;
}

TEST(Rows, AreEncodedAtAnyWidthAndDensity) {
  std::mt19937 random(3);
  for (const std::size_t bits : {0, 1, 7, 8, 9, 63, 64, 65, 254, 255, 256, 510, 1001}) {
    for (const double density : {0.0, 0.003, 0.5, 1.0}) {
      const DigitRows rows = random_rows(random, 128, bits, density);
      const std::vector<std::byte> bytes = packed(rows);
      const auto encoded = [&](ShotFormat format) {
        ShotEncoder::Buffers buffers;
        return std::string(ShotEncoder(format, {{0, bits}}, "M").encode({bytes.data(), 128, bits}, buffers));
      };
      for (const ShotFormat format :
           {ShotFormat::Digits, ShotFormat::RunLengths, ShotFormat::Hits, ShotFormat::NamedHits})
        ASSERT_EQ(encoded(format), plainly_encoded(rows, format)) << bits << " bits, density " << density;

      DigitRows transposed(2 * bits);
      for (std::size_t row = 0; row < rows.size(); ++row) {
        for (std::size_t bit = 0; bit < bits; ++bit) transposed[row / 64 * bits + bit] += rows[row][bit];
      }
      const std::string found = encoded(ShotFormat::Transposed);
      ASSERT_TRUE(std::ranges::equal(std::as_bytes(std::span(found)), packed(transposed))) << bits << " bits";
    }
  }
}

}  // namespace
}  // namespace psifos
