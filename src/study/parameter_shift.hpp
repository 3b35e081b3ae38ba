#pragma once

#include <span>
#include <vector>

#include "circuit/tangents.hpp"
#include "result/shifted_run.hpp"
#include "study/series.hpp"

namespace psifos {

/// Gradients from runs in which one gate at a time is turned further. The rules are exact, so it works on any
/// engine, with noise, and in dynamic circuits. All runs draw the same random numbers.
class ParameterShift {
 public:
  /// The arguments must outlive this.
  ParameterShift(const Task& task, const OpenCircuit& open, std::span<const GateDerivative> derivatives);

  /// With the one that is not shifted. Before `perform`, a gate in a loop counts once.
  std::size_t num_runs() const { return shifts_.size() + 1; }

  Result perform();

 private:
  /// The gradient gains `weight` times the slopes times the expectation with a tangent's gate put in.
  struct Shift {
    std::size_t gate = 0;
    const Tangent* tangent = nullptr;
    double angle = 0;
    double weight = 0;
    std::uint64_t turn = 0;  ///< From 1, for a gate in a loop.
  };

  std::uint64_t count_turns(const Gate* gate) const;
  void unroll_loops();
  ShiftedRun run_shifted(const Shift& shift, const Series& series, const Series::Turn& turn) const;

  const Task& task_;
  const OpenCircuit& open_;
  std::span<const GateDerivative> derivatives_;
  std::vector<Shift> shifts_;
};

}  // namespace psifos
