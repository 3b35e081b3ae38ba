#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "run/batch_job.hpp"
#include "study/angle_columns.hpp"
#include "study/study.hpp"

namespace psifos {

/// False where even pricing a batch of so many rows would be a waste, or `--batch` rules one out.
bool may_gain_from_batch(const Task& task, const OpenCircuit& open, std::size_t rows);

/// Runs of one circuit at many values of its inputs, as one batch, with all that the task's options ask for.
class BatchedRows {
 public:
  /// The plan of one row for generic angles, or null.
  using PlanRow = std::function<const GenericPlan*()>;

  /// For a job of `rows` rows. The task must give every input a value, and it and `open` must outlive this.
  BatchedRows(const Task& task, const OpenCircuit& open, std::size_t rows, const PlanRow& plan_row);

  /// Why the rows had better run alone; empty if they are to be a batch, which all that follows assumes.
  const std::string& objection() const { return objection_; }

  plan::Report report() const;
  const std::vector<Register>& registers() const { return job_->registers(); }
  std::size_t most_rows_at_once() const { return job_->most_rows_at_once(); }

  /// Sets the outputs of consecutive rows, whose inputs lie one after another. Returns the places of those
  /// that are irregular, in order, which the caller must run alone. Throws BatchAbandoned.
  std::vector<std::size_t> run(std::span<const double> inputs, std::size_t first_row, std::span<Row> rows,
                               const BatchJob::Tick& tick);

 private:
  std::size_t num_inputs_;
  bool gradients_;
  std::string objection_;
  std::unique_ptr<const AngleColumns> columns_;
  std::unique_ptr<BatchJob> job_;
};

}  // namespace psifos
