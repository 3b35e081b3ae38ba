#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "result/expectation.hpp"
#include "result/truncation.hpp"

namespace psifos {

/// A run with one angle shifted, and what it adds to the gradient.
struct ShiftedRun {
  struct Weight {
    std::size_t parameter = 0;
    double factor = 0;
  };

  std::vector<Weight> weights;
  std::vector<Expectation> found;  ///< One for each observable.
  Truncation truncation = {};      ///< A stored shard has only the worst of all its runs.
};

/// Gives each expectation its gradient. The runs are added in order, so that every merge rounds alike.
void sum_shifted_runs(std::span<const ShiftedRun> runs, std::size_t num_parameters,
                      std::span<Expectation> expectations);

}  // namespace psifos
