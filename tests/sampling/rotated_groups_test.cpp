#include "run/sampling/rotated_groups.hpp"

#include <gtest/gtest.h>

#include <string>

#include "formats/stim/stim.hpp"

namespace psifos {
namespace {

TEST(RotatedGroups, AreJoinedByGatesAndMeasurementsButNotByNoise) {
  const auto groups_with = [](const std::string& lines) {
    return count_rotated_groups(stim::to_record(stim::parse("T 0 1\nH 2\nCX 3 4\n" + lines, "text")));
  };
  EXPECT_EQ(groups_with(""), 2);
  EXPECT_EQ(groups_with("T 3 4"), 3);
  EXPECT_EQ(groups_with("DEPOLARIZE2(0.1) 0 1"), 2);
  EXPECT_EQ(groups_with("REPEAT 2 {\nCZ 0 3 4 1\n}"), 1);
  EXPECT_EQ(groups_with("MPP X0*Z2*Y1"), 1);
  EXPECT_EQ(groups_with("R_XX(0.1) 0 1"), 1);
}

}  // namespace
}  // namespace psifos
