#include "engines/near_clifford/faults/draws.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <random>

namespace psifos::near_clifford::faults {
namespace {

TEST(Draws, AliasSlotsGiveEachWeightItsShare) {
  std::mt19937_64 random(1);
  for (const std::size_t size : {1, 2, 3, 64, 1000}) {
    std::vector<double> weights(size);
    for (double& weight : weights)
      weight = std::ldexp(static_cast<double>(1 + random() % 9), -static_cast<int>(random() % 25));
    const std::vector<kernels::AliasSlot> slots = alias_slots(weights);
    std::vector<double> shares(size);
    for (std::size_t slot = 0; slot < size; ++slot) {
      const double kept = static_cast<double>(slots[slot]) * 0x1p-64;
      shares[slot] += kept;
      shares.at(slots[slot] % (std::size_t{1} << std::bit_width(size))) += 1 - kept;
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (std::size_t slot = 0; slot < size; ++slot)
      EXPECT_NEAR(shares[slot] / static_cast<double>(size) * total / weights[slot], 1, 1e-7);
  }
}

TEST(Draws, CountsHaveTheMeanAndVarianceOfPoisson) {
  for (const double mean : {1e-12, 0.01, 1.0, 179.5, 3e5}) {
    const PoissonTable table = poisson_table(mean);
    double above_fewest = 0;
    double squares = 0;
    for (std::size_t i = 0; i < table.thresholds.size(); ++i) {
      const double reaching = static_cast<double>(0 - table.thresholds[i]) * 0x1p-64;
      above_fewest += reaching;
      squares += reaching * static_cast<double>(2 * i + 1);
    }
    EXPECT_NEAR((static_cast<double>(table.fewest) + above_fewest) / mean, 1, 1e-7);
    EXPECT_NEAR((squares - above_fewest * above_fewest) / mean, 1, 1e-7);
  }
}

}  // namespace
}  // namespace psifos::near_clifford::faults
