#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plan/batch_plan.hpp"
#include "psifos/errors.hpp"
#include "run/readout_errors.hpp"
#include "run/task.hpp"

namespace psifos {

/// The GPU has failed a batch that the CPU cannot take over. The rows can still run alone.
class BatchAbandoned : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A static circuit, planned as a batch, and what it takes to run rows of a table through it.
class BatchJob {
 public:
  using Tick = std::function<void(double share)>;
  using ForRows = std::function<void(std::size_t first, std::size_t end)>;

  /// `task` must outlive the job. `circuit` has generic angles, and `shape` is as batch_layouts_for takes it.
  /// The caller spends `seconds_for_row` on making a row of the table.
  BatchJob(const Task& task, PreparedCircuit circuit, const BatchShape& shape, double seconds_for_row,
           const plan::BatchPlan::PlanRow& plan_row);

  /// Why the rows had better run alone; empty if they are to be a batch, which all that follows assumes.
  const std::string& objection() const { return objection_; }

  plan::Report report() const;
  const std::vector<Register>& registers() const { return registers_; }

  /// How many rows to give `run` at a time, so that their outputs stay within the plan's memory.
  std::size_t most_rows_at_once() const { return most_rows_at_once_; }

  /// Sets the outputs of consecutive rows, of which `table` has the values. Gradients are by its columns.
  void run(std::span<const double> table, std::size_t first_row, std::span<Row> rows, const Tick& tick);

  /// Shares `count` rows among the host's threads, if there is enough work in them.
  void in_blocks(std::size_t count, double seconds_each, const ForRows& body) const;

 private:
  class Joiner;

  std::vector<BatchExecution> run_groups(std::span<const double> table, std::size_t first_row,
                                         std::size_t count, const Tick& tick);
  std::vector<double> weights_for(std::size_t group, std::size_t first_row, std::size_t count) const;

  const Task& task_;
  std::size_t num_columns_;
  std::uint32_t num_bits_;
  std::vector<Register> registers_;
  Demand demand_;
  bool gradients_;
  ReadoutErrors readout_;
  plan::Spaces spaces_;
  std::string objection_;
  std::size_t most_rows_at_once_ = 1;
  double seconds_to_join_row_ = 0;
  std::unique_ptr<plan::BatchPlan> plan_;
  bool has_started_ = false;
  std::vector<std::unique_ptr<BatchProgram>> programs_;  ///< By group.
  std::vector<double> actual_seconds_;                   ///< Likewise.
};

}  // namespace psifos
