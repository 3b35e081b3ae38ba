#pragma once

#include "dense/spaces.hpp"

namespace psifos::test {

/// Runs a test on every module in both precisions, with the host's threads beside a GPU.
class OnEveryNetworkSpace : public OnEverySpace {
 protected:
  void SetUp() override {
    OnEverySpace::SetUp();
    if (!IsSkipped() && std::get<0>(GetParam()) == "cuda") context.host = &started_module("host");
  }

  bool on_gpu() const { return context.host != context.space; }
};

}  // namespace psifos::test
