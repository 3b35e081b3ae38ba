#pragma once

#include <optional>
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
    std::size_t number = 0;  ///< The tangent's, among those of all gates.
    double angle = 0;
    double weight = 0;
    std::uint64_t turn = 0;  ///< From 1, for a gate in a loop.
  };

  std::uint64_t count_turns(std::size_t gate) const;
  void unroll_loops();
  void run_shifted(const Shift& shift, const Series& series, const Series::Turn& turn, ShiftedRun& run) const;
  void read_run(checkpoint::Reader& in, ShiftedRun& run) const;

  /// The circuit at the task's inputs, with the gate of each tangent put in. Each of those has an input of
  /// its own, in the order of the shifts. Unset if a gate that is shifted lies within another operation.
  std::optional<Circuit> with_every_tangent() const;

  /// Makes the runs of the shifts from `first` on as one batch, and returns its plan; unset if they had
  /// better run alone.
  std::optional<plan::Report> run_as_batch(Series& series, std::size_t first,
                                           std::span<ShiftedRun> runs) const;

  const Task& task_;
  const OpenCircuit& open_;
  std::span<const GateDerivative> derivatives_;
  std::vector<Shift> shifts_;
};

}  // namespace psifos
