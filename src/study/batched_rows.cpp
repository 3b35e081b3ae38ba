#include "study/batched_rows.hpp"

#include <cstdint>

#include "circuit/observable_set.hpp"
#include "run/job.hpp"

namespace psifos {
namespace {

std::string objection_to_task(const Task& task, const OpenCircuit& open, std::size_t rows) {
  if (task.options.batch == Batching::Never) return "--batch never rules it out";
  if (!may_gain_from_batch(task, open, rows)) return "one row of this size would gain nothing";
  if (!open.has_fixed_structure())
    return "inputs steer the circuit, or share an angle with a classical variable";
  if (task.inputs.initial_state) return "a batch starts from |0...0>";
  if (!task.observables_alone && (task.inputs.small_outputs || wants_state(task.options, task.inputs)))
    return "a batch gives no amplitudes, density matrices or entropies";
  return "";
}

}  // namespace

bool may_gain_from_batch(const Task& task, const OpenCircuit& open, std::size_t rows) {
  constexpr std::uint32_t widest_lone_row = 11;
  constexpr std::size_t longest_lone_row = 3000;
  if (task.options.batch != Batching::Auto) return task.options.batch == Batching::Always;
  return rows > 1 ||
         (task.circuit.num_qubits <= widest_lone_row && open.generic().operations.size() <= longest_lone_row);
}

BatchedRows::BatchedRows(const Task& task, const OpenCircuit& open, std::size_t rows, const PlanRow& plan_row)
    : num_inputs_(task.circuit.parameters.size()),
      gradients_(task.options.gradient),
      objection_(objection_to_task(task, open, rows)) {
  if (!objection_.empty()) return;
  columns_ = std::make_unique<const AngleColumns>(open);
  objection_ = columns_->obstacle();
  if (!objection_.empty()) return;
  const BatchShape shape{.rows = rows,
                         .columns = columns_->num_columns(),
                         .angles_of = [this](const Gate& gate) { return columns_->angles_of(gate); },
                         .gradients = gradients_,
                         .weighted = task.inputs.cotangents.size() > rows};
  const auto work_of_row = [&]() -> std::optional<plan::RowWork> {
    const GenericPlan* generic = plan_row();
    if (generic == nullptr) return std::nullopt;
    return plan::RowWork(generic->job->plan(), generic->serves_every_row());
  };
  job_ = std::make_unique<BatchJob>(task, prepare_for(task, open.generic()), shape,
                                    columns_->seconds_for_row() * (gradients_ ? 3 : 1), work_of_row);
  objection_ = job_->objection();
}

plan::Report BatchedRows::report() const {
  plan::Report made = job_->report();
  if (gradients_) name_adjoint(made);
  return made;
}

std::vector<std::size_t> BatchedRows::run(std::span<const double> inputs, std::size_t first_row,
                                          std::span<Row> rows, const BatchJob::Tick& tick) {
  if (columns_->suit_as_table(inputs)) {
    job_->run(inputs, first_row, rows, tick);
    return {};
  }
  const std::size_t width = columns_->num_columns();
  std::vector<double> table(rows.size() * width);
  std::vector<std::uint8_t> is_regular(rows.size());
  const auto fill = [&](std::size_t row, AngleColumns::Scratch& scratch) {
    return columns_->fill(inputs.subspan(row * num_inputs_, num_inputs_),
                          std::span(table).subspan(row * width, width), scratch);
  };
  job_->in_blocks(rows.size(), columns_->seconds_for_row(), [&](std::size_t first, std::size_t end) {
    AngleColumns::Scratch scratch;
    for (std::size_t row = first; row < end; ++row) is_regular[row] = fill(row, scratch) ? 1 : 0;
  });
  job_->run(table, first_row, rows, tick);

  const bool pulls_back = gradients_ && !columns_->columns_are_inputs();
  job_->in_blocks(pulls_back ? rows.size() : 0, 2 * columns_->seconds_for_row(),
                  [&](std::size_t first, std::size_t end) {
                    AngleColumns::Scratch scratch;
                    for (std::size_t row = first; row < end; ++row) {
                      if (!fill(row, scratch)) continue;
                      for (Expectation& each : rows[row].expectations) {
                        if (!each.gradient.empty() && !columns_->pull_back(each.gradient, scratch))
                          is_regular[row] = 0;
                      }
                    }
                  });
  std::vector<std::size_t> irregular;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (is_regular[row] == 0) irregular.push_back(row);
  }
  return irregular;
}

}  // namespace psifos
