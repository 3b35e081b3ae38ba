#pragma once

#include <algorithm>
#include <string>

#include "dense/spaces.hpp"
#include "execute/sampler.hpp"
#include "kernels/shots.hpp"
#include "support/compare.hpp"
#include "support/record_reference.hpp"

namespace psifos::test {

/// Runs a test of samplers on every module. A program that uses it links psifos_test_modules.
class OnEveryShotSpace : public ::testing::TestWithParam<std::string> {
 public:
  static auto all() { return ::testing::ValuesIn(module_names()); }

  static std::string name(const ::testing::TestParamInfo<ParamType>& info) {
    std::string text = info.param;
    std::replace(text.begin(), text.end(), '-', '_');
    return text;
  }

 protected:
  void SetUp() override {
    if (GetParam() == "cuda") PSIFOS_NEED_GPU();
  }

  static std::unique_ptr<kernels::ShotKernel> load(const Sampler& sampler, int threads = 2) {
    return started_module(GetParam()).load(sampler.program(), threads, std::uint64_t{1} << 30);
  }

  static ShotTable draw(const Sampler& sampler, const kernels::ShotRange& shots, int threads = 2) {
    ShotTable table(shots.count, sampler.width());
    const kernels::PackedRows rows{reinterpret_cast<std::byte*>(table.row(0).data()), table.width(),
                                   table.row(0).size_bytes()};
    load(sampler, threads)->draw(shots, rows, nullptr);
    return table;
  }

  /// Whether the sampler's shots follow the distribution.
  static ::testing::AssertionResult follows(const Sampler& sampler, const Probabilities& expected,
                                            std::uint64_t key, std::uint64_t shots = 4000) {
    return counts_agree(counts_of(draw(sampler, {.key = key * 0x2545f4914f6cdd1d, .count = shots})),
                        expected);
  }
};

}  // namespace psifos::test
