// The fuzz targets under a small seeded mutator, for a build without libFuzzer.

#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <random>

#include "fuzz/target.hpp"

namespace psifos::fuzz {
namespace {

class Mutator {
 public:
  explicit Mutator(const Target& target) : seeds_(target.seeds()), words_(dictionary(target)) {}

  std::string next() {
    std::string text = one_of(seeds_);
    for (std::size_t changes = 1 + below(3); changes > 0 && !text.empty(); --changes) change(text);
    return text;
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  const std::string& one_of(const std::vector<std::string>& all) { return all[below(all.size())]; }

  void change(std::string& text) {
    const std::size_t at = below(text.size());
    const std::string& other = one_of(seeds_);
    const std::size_t length = 1 + below(12);
    const auto word_end =
        std::find_if_not(text.begin() + at, text.end(), [](unsigned char c) { return std::isalnum(c) != 0; });
    switch (below(6)) {
      case 0:
        text[at] = static_cast<char>(text[at] ^ (1 << below(8)));
        break;
      case 1:
        text.erase(at, length);
        break;
      case 2:
        text.insert(at, other, below(other.size()), length);
        break;
      case 3:
        text.resize(at);
        break;
      default:
        text.replace(text.begin() + at, word_end, one_of(words_));
    }
  }

  std::vector<std::string> seeds_;
  std::vector<std::string> words_;
  std::mt19937_64 random_{1};
};

class Fuzz : public ::testing::TestWithParam<std::size_t> {};

TEST_P(Fuzz, DamagedInputIsReadOrRefused) {
  const Target target = all_targets().at(GetParam());
  for (const std::string& seed : target.seeds())
    EXPECT_NO_THROW(target.read(seed)) << ::testing::PrintToString(seed);

  Mutator mutator(target);
  std::size_t accepted = 0;
  for (std::size_t turn = 0; turn < target.quick_turns; ++turn) {
    const std::string input = mutator.next();
    ASSERT_NO_THROW(accepted += feed(target, input) ? 1 : 0) << ::testing::PrintToString(input);
  }
  // Otherwise the mutations either reach nothing or change nothing.
  EXPECT_GT(accepted, target.quick_turns / 200);
  EXPECT_LT(accepted, target.quick_turns * 9 / 10);
}

INSTANTIATE_TEST_SUITE_P(Of, Fuzz, ::testing::Range<std::size_t>(0, all_targets().size()),
                         [](const auto& number) { return all_targets().at(number.param).name; });

}  // namespace
}  // namespace psifos::fuzz
