#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/random.hpp"
#include "circuit/gate.hpp"
#include "result/distribution.hpp"
#include "result/shots.hpp"

namespace psifos {

/// `offset`, plus `scale` times a row's value in `column`. It is a constant if the scale is zero.
struct AffineAngle {
  std::uint32_t column = 0;
  double scale = 0;
  double offset = 0;
};

/// How the gates of a static region depend on a table of numbers, of which each row makes one run.
struct BatchShape {
  std::size_t rows = 0;
  std::size_t columns = 0;
  /// One for each of a gate's angles; none if it keeps those that it has.
  std::function<std::span<const AffineAngle>(const Gate&)> angles_of;
  bool gradients = false;  ///< Of each expectation, by each column.
  bool weighted = false;   ///< A row has only one gradient: that of the sum of its expectations with weights.
};

/// Consecutive rows of that table.
struct BatchRows {
  std::size_t count = 0;
  std::span<const double> values;        ///< By row, then column.
  std::span<const RandomStream> random;  ///< For each row, as Request::random would be, if shots are drawn.
  std::span<const double> weights = {};  ///< By row, then observable, if the shape is `weighted`.
};

/// What the region's demand asks for, as Execution has it. Each list goes by row first.
struct BatchExecution {
  std::vector<double> expectations;  ///< Then by observable.
  std::vector<double> gradients;     ///< Then by observable unless `weighted`, then by column.
  std::vector<ShotTable> shots;
  std::vector<Distribution> probabilities;
};

/// A static region that is scheduled once, and then runs many rows side by side. A row's results depend on
/// neither its neighbours nor the number of threads.
class BatchProgram {
 public:
  virtual ~BatchProgram() = default;

  /// `tick` is told the share of the rows that is done, and throws to stop the run.
  virtual BatchExecution run(const BatchRows& rows, const std::function<void(double)>& tick) = 0;
};

}  // namespace psifos
