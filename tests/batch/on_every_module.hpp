#pragma once

#include <algorithm>
#include <string>

#include "dense/spaces.hpp"
#include "execute/rates.hpp"

namespace psifos::test {

/// Batches always compute in double precision, so there is one test for each module.
class OnEveryModule : public ::testing::TestWithParam<std::string> {
 public:
  static std::string name(const ::testing::TestParamInfo<std::string>& info) {
    std::string text = info.param;
    std::ranges::replace(text, '-', '_');
    return text;
  }

 protected:
  void SetUp() override {
    if (GetParam() == "cuda") PSIFOS_NEED_GPU();
    context.space = &started_module(GetParam());
    context.host = GetParam() == "cuda" ? &started_module(module_names().front()) : context.space;
    context.threads = 2;
  }

  Pricing pricing() const {
    constexpr SpaceRates rates{0, 1e-6, 1e9, 1e10, 1e9, 1e9};
    return {.host = rates,
            .space = rates,
            .placement = {context.space_kind()},
            .memory_limit = context.memory_limit,
            .batching = context.batching};
  }

  StateContext context;
};

}  // namespace psifos::test
