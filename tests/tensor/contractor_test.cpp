#include "linalg/contractor.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>

#include "support/random_circuits.hpp"
#include "tensor/spaces.hpp"

namespace psifos::test {
namespace {

/// How many indices lie on the left operand alone, on the right alone, and on both; and how many are summed.
struct StepShape {
  std::uint32_t left = 0;
  std::uint32_t right = 0;
  std::uint32_t both = 0;
  std::uint32_t summed = 0;
  std::uint32_t rows = 1;
  bool shuffled = true;
};

class Contractors : public OnEveryNetworkSpace {
 protected:
  /// A tensor, and its entries on the host.
  struct Operand {
    linalg::BitTensor tensor;
    std::vector<Complex> entries;

    /// Bit i of `values` is the value of index i.
    Complex at(std::size_t row, std::uint64_t values) const {
      std::int64_t place = tensor.rows[row];
      for (const linalg::Leg& leg : tensor.legs) place += (values >> leg.index & 1) != 0 ? leg.stride : 0;
      return entries[place];
    }
  };

  linalg::Contractor contractor_on(int threads) const {
    return {*context.host, *context.space, {context.precision, threads}, 1e8};
  }

  /// Its rows are taken at random from two.
  static Operand draw(linalg::Contractor& contractor, RandomCircuits& random,
                      std::vector<std::uint32_t> indices, const StepShape& shape, double scale) {
    const auto count = static_cast<std::uint32_t>(indices.size());
    const std::vector<Qubit> places = random.qubits(count, std::max(count, 1U));
    Operand operand{{}, std::vector<Complex>(std::size_t{std::min(shape.rows, 2U)} << count)};
    std::uint64_t state = random.below(1000);
    for (Complex& entry : operand.entries) {
      state = state * 6364136223846793005U + 1442695040888963407U;
      entry = {scale * (static_cast<double>(state >> 54) / 512 - 1),
               scale * (static_cast<double>(state >> 44 & 1023) / 512 - 1)};
    }
    operand.tensor = {contractor.upload(operand.entries), {}, {}};
    for (std::uint32_t bit = 0; bit < count; ++bit)
      operand.tensor.legs.push_back({indices[bit], std::int64_t{1} << (shape.shuffled ? places[bit] : bit)});
    for (std::uint32_t row = 0; row < shape.rows; ++row)
      operand.tensor.rows.push_back(std::int64_t{random.below(std::min(shape.rows, 2U))} << count);
    return operand;
  }

  /// Compares some entries with plain sums, and returns all.
  std::vector<Complex> check(const StepShape& shape, int threads = 2, double scale = 1) {
    SCOPED_TRACE(fmt::format("{} left, {} right, {} both, {} summed, {} rows", shape.left, shape.right,
                             shape.both, shape.summed, shape.rows));
    RandomCircuits random(shape.left + 32 * shape.summed);
    linalg::Contractor contractor = contractor_on(threads);
    const std::uint32_t kept = shape.left + shape.right + shape.both;
    std::vector<std::uint32_t> summed;
    for (std::uint32_t index = 0; index < shape.summed; ++index) summed.push_back(kept + index);
    std::vector<std::uint32_t> on_left = summed;
    std::vector<std::uint32_t> on_right = summed;
    for (std::uint32_t index = 0; index < kept; ++index) {
      if (index < shape.left || index >= shape.left + shape.right) on_left.push_back(index);
      if (index >= shape.left) on_right.push_back(index);
    }
    const Operand left = draw(contractor, random, on_left, shape, scale);
    const Operand right = draw(contractor, random, on_right, shape, scale);
    Operand result{contractor.contract(left.tensor, right.tensor, summed), {}};
    EXPECT_EQ(result.tensor.legs.size(), kept);
    result.entries = contractor.download(result.tensor.entries, std::size_t{shape.rows} << kept);
    const double unit = std::ldexp(1 / (scale * scale), static_cast<int>(result.tensor.exponent));
    for (std::uint32_t sample = 0; sample < std::clamp(4096U >> shape.summed, 2U, 64U); ++sample) {
      const std::uint32_t row = random.below(shape.rows);
      const std::uint64_t values = random.below(1U << kept);
      Complex sum = 0;
      for (std::uint64_t term = 0; term < std::uint64_t{1} << shape.summed; ++term)
        sum += left.at(row, values | term << kept) * right.at(row, values | term << kept);
      EXPECT_LE(std::abs(result.at(row, values) * unit - sum / (scale * scale)),
                tolerance * std::exp2(shape.summed / 2.0));
    }
    return result.entries;
  }
};

TEST_P(Contractors, StepsOfAnyShapeAgreeWithPlainSums) {
  RandomCircuits random(1);
  for (int trial = 0; trial < 60; ++trial) {
    check({random.below(10), random.below(7), random.below(3), random.below(5),
           1 + random.below(2) * random.below(5), random.below(3) > 0});
  }
}

TEST_P(Contractors, LongSumsGoInChunksAndInTwoSteps) {
  for (const StepShape& shape :
       {StepShape{8, 2, 0, 8}, {9, 0, 1, 7, 3}, {5, 1, 0, 12}, {0, 0, 0, 17}, {2, 1, 2, 13, 2}})
    check(shape);
}

TEST_P(Contractors, StepsWithMuchArithmeticGoToTheLibrary) {
  const std::uint32_t more = on_gpu() ? 3 : 0;
  for (const bool shuffled : {true, false}) {
    check({8 + more, 6 + more, 1, 8, 2, shuffled});
    check({4 + more, 4 + more, 1, 13, 1, shuffled});
  }
}

TEST_P(Contractors, ResultsFarFromOneAreRescaled) {
  const double scale = context.precision == Precision::Single ? 0x1p-40 : 0x1p-300;
  for (const StepShape& shape : {StepShape{2, 1, 1, 2}, {9, 3, 0, 2, 3}, {8, 6, 1, 8}}) {
    for (const double each : {scale, 1 / scale}) {
      double largest = 0;
      for (const Complex entry : check(shape, 2, each))
        largest = std::max({largest, std::abs(entry.real()), std::abs(entry.imag())});
      EXPECT_TRUE(largest >= 1 && largest < 2) << largest;
    }
  }
}

TEST_P(Contractors, LevellingScalesEachSectionUpToTheLargest) {
  for (const auto& [bits, section_bits] : {std::pair{1U, 1U}, {5U, 2U}, {15U, 3U}, {13U, 10U}}) {
    RandomCircuits random(bits);
    linalg::Contractor contractor = contractor_on(2);
    const std::vector<std::uint32_t> indices = random.qubits(section_bits, bits);
    // The first section is the largest, and some are zero.
    std::vector<int> expected(std::size_t{1} << section_bits);
    for (std::size_t section = 1; section < expected.size(); ++section)
      expected[section] = section % 5 == 2 ? 0 : static_cast<int>(10 + random.below(80));
    std::vector<Complex> level(std::size_t{1} << bits);
    std::vector<Complex> uneven = level;
    const std::size_t peak = random.below(level.size());
    for (std::size_t place = 0; place < level.size(); ++place) {
      std::size_t section = 0;
      std::size_t from_peak = place ^ peak;
      for (std::size_t bit = 0; bit < indices.size(); ++bit) {
        section |= (place >> indices[bit] & 1) << bit;
        from_peak &= ~(std::size_t{1} << indices[bit]);
      }
      if (section % 5 != 2) level[place] = {random.below(8) / 16.0, from_peak == 0 ? -1.5 : 0.25};
      uneven[place] = level[place] * std::ldexp(1.0, -expected[section]);
    }
    linalg::BitTensor tensor{contractor.upload(uneven)};
    for (std::uint32_t bit = 0; bit < bits; ++bit) tensor.legs.push_back({bit, std::int64_t{1} << bit});
    EXPECT_EQ(contractor.level(tensor, indices), expected);
    EXPECT_TRUE(contractor.download(tensor.entries, level.size()) == level);
    EXPECT_TRUE(contractor.level(tensor, indices).empty());
  }
}

TEST_P(Contractors, NoBitDependsOnTheThreads) {
  for (const StepShape& shape : {StepShape{12, 3, 1, 3}, {9, 6, 0, 8}, {0, 0, 0, 16}})
    EXPECT_TRUE(check(shape, 1) == check(shape, 3));
}

INSTANTIATE_TEST_SUITE_P(On, Contractors, Contractors::all(), Contractors::name);

}  // namespace
}  // namespace psifos::test
