#include "run/sampling/squeezed_rows.hpp"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace psifos {
namespace {

using kernels::SqueezedLines;

TEST(SqueezedRows, ComeBackWholeAtAnyAddressAndTouchNothingElse) {
  std::mt19937_64 random(1);
  for (std::size_t offset = 0; offset < 70; ++offset) {
    std::vector<std::byte> memory(4 * SqueezedLines::bytes, std::byte{0xee});
    std::vector<std::byte> expected = memory;
    const std::span to = std::span(memory).subspan(offset, 1 + random() % (3 * SqueezedLines::bytes));
    const std::size_t lead = SqueezedLines::lead_of(to.data());
    std::vector<SqueezedLines> squeezed(SqueezedLines::count_for(to));
    for (std::size_t number = 0; number < squeezed.size(); ++number) {
      for (std::size_t at = 0, used = 0; at < SqueezedLines::bytes; ++at) {
        const auto value =
            static_cast<unsigned char>(random() % (1 + offset % 9) == 0 ? 1 + random() % 255 : 0);
        const std::size_t place = number * SqueezedLines::bytes + at;
        if (place >= lead && place - lead < to.size()) expected[offset + place - lead] = std::byte{value};
        if (value == 0) continue;
        squeezed[number].masks[at / 64] |= std::uint64_t{1} << (at % 64);
        squeezed[number].values[used++] = value;
      }
    }
    expand_lines(to, squeezed.data(), 1, squeezed.size());
    expand_lines(to, squeezed.data(), 0, 1);
    EXPECT_TRUE(memory == expected) << "offset " << offset;
  }
}

}  // namespace
}  // namespace psifos
