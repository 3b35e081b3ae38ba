#pragma once

#include "dense/spaces.hpp"
#include "machine/machine.hpp"

namespace psifos::test {

/// Runs a test on every module. Tensors have one precision.
class OnEveryTensorSpace : public OnEverySpace {
 public:
  static auto all() {
    return ::testing::Combine(::testing::ValuesIn(module_names()), ::testing::Values(Precision::Double));
  }

 protected:
  void SetUp() override {
    OnEverySpace::SetUp();
    if (!IsSkipped() && std::get<0>(GetParam()) == "cuda") context.host = &started_module("host");
  }
};

}  // namespace psifos::test
