#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>

#include "base/units.hpp"
#include "formats/sweep_table.hpp"
#include "result/saved_results.hpp"
#include "run/job.hpp"
#include "study/batched_rows.hpp"
#include "study/series.hpp"
#include "study/study.hpp"

namespace psifos {
namespace {

/// The values of all inputs, for each of `rows` in turn: the table's, and `--param`'s for the rest.
SharedValues inputs_of(const SweepTable& table, shard::Range rows, const Task& task) {
  const std::vector<std::string>& inputs = task.circuit.parameters;
  if (table.names == inputs) return table.values.part(rows.first * inputs.size(), rows.count * inputs.size());
  std::map<std::string_view, std::size_t> columns;
  for (const std::string& name : table.names) columns.emplace(name, columns.size());
  std::vector<double> point(inputs.size());
  std::vector<std::size_t> input_of(columns.size());
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (const auto column = columns.find(inputs[input]); column != columns.end()) {
      input_of[column->second] = input;
    } else {
      point[input] = task.options.parameters.at(inputs[input]);
    }
  }
  std::vector<double> values;
  values.reserve(rows.count * inputs.size());
  for (std::size_t row = rows.first; row < rows.first + rows.count; ++row) {
    const std::span<const double> given = table.row(row);
    for (std::size_t column = 0; column < given.size(); ++column) point[input_of[column]] = given[column];
    values.insert(values.end(), point.begin(), point.end());
  }
  return SharedValues(std::move(values));
}

std::vector<Row> points_of(const SharedValues& inputs, std::size_t rows, std::size_t width) {
  std::vector<Row> points;
  points.reserve(rows);
  while (points.size() < rows) points.push_back({{}, inputs.part(points.size() * width, width)});
  return points;
}

double bytes_of(const Outputs& outputs) {
  std::size_t words = 0;
  if (outputs.shots) words += outputs.shots->shots() * words_for(outputs.shots->width());
  if (outputs.probabilities)
    words += outputs.probabilities->size() * (words_for(outputs.probabilities->width()) + 1);
  for (const Expectation& each : outputs.expectations)
    words += sizeof(Expectation) / sizeof(double) + each.gradient.size() + each.gradient_errors.size();
  words += 2 * outputs.small_outputs.amplitudes.size() + outputs.small_outputs.entropies.size();
  for (const Matrix& matrix : outputs.small_outputs.density_matrices) words += 2 * matrix.entries().size();
  return static_cast<double>(words) * sizeof(double);
}

class Sweep {
 public:
  explicit Sweep(const Task& task)
      : task_(task),
        table_(*task.inputs.sweep),
        rows_(shard::range_of(table_.num_rows, task.options.shard)),
        inputs_(inputs_of(table_, rows_, task)),
        points_(points_of(inputs_, rows_.count, task.circuit.parameters.size())),
        series_(task, points_.size(), table_.num_rows),
        first_(task_of({0, task.callbacks}, 0)) {
    // A long circuit is not small enough to share a plan, and opening it would unroll it.
    if (!is_long(task.circuit, task.inputs.observables || task.inputs.small_outputs))
      open_.emplace(task.circuit);
  }

  Result perform() && {
    const std::string objection = open_ ? perform_as_batch() : "the circuit is long";
    if (!objection.empty()) perform_row_by_row(objection);
    if (!task_.executes) return std::move(result_);
    result_.rows = std::move(points_);
    result_.is_sweep = true;
    if (task_.options.shard) record_of(result_).rows = table_.num_rows;
    result_.seconds.execute = stopwatch_.seconds() - result_.seconds.plan;
    return std::move(result_);
  }

 private:
  /// Returns why it did not, if so.
  std::string perform_as_batch() {
    std::unique_ptr<BatchedRows> batch;
    naming_row(0, [&] {
      batch = std::make_unique<BatchedRows>(first_, *open_, table_.num_rows, [&] { return generic_plan(); });
    });
    if (!batch->objection().empty()) return batch->objection();
    result_.seconds.plan = stopwatch_.seconds();
    const std::size_t width = task_.circuit.parameters.size();
    const auto make = [&](std::size_t first, std::size_t count, const Series::Tick& tick) {
      const std::vector<std::size_t> irregular =
          batch->run(inputs_.part(first * width, count * width), rows_.first + first,
                     std::span(points_).subspan(first, count), tick);
      const Callbacks callbacks{[&](double) { tick(1); }, task_.callbacks.warning};
      for (const std::size_t place : irregular)
        naming_row(rows_.first + first + place, [&] { run_alone({first + place, callbacks}); });
      if (first == 0) check_memory();
    };
    try {
      series_.run_together(
          0, {batch->report().estimated_seconds, batch->most_rows_at_once(), make,
              [&](std::size_t index, checkpoint::Reader& in) { read_row(index, in); },
              [&](std::size_t index, checkpoint::Writer& out) { write_outputs(out, points_[index]); }});
    } catch (const BatchAbandoned& error) {
      return error.what();
    }
    result_.registers = batch->registers();
    result_.plan = batch->report();
    if (task_.executes) result_.plan.actual_seconds = stopwatch_.seconds();
    add_note("one plan serves them all, as one batch");
    return "";
  }

  void perform_row_by_row(const std::string& objection) {
    const GenericPlan* shared = nullptr;
    naming_row(0, [&] { shared = shared_plan(); });
    if (shared == nullptr && rows_.first > 0) {
      // Every shard reports the whole job's plan, and spreads its rows as that job would.
      Task planned = first_;
      planned.executes = false;
      naming_row(0, [&] { result_.plan = perform_row(planned).plan; });
    }
    result_.seconds.plan = stopwatch_.seconds();
    if (shared != nullptr) result_.plan = shared->report;

    const auto body = [&](const Series::Turn& turn) {
      if (shared != nullptr && !task_.executes) return;
      if (series_.recall(turn, [&](checkpoint::Reader& in) { read_row(turn.index, in); })) return;
      naming_row(rows_.first + turn.index, [&] { run_alone(turn); });
      series_.keep(turn, [&](checkpoint::Writer& out) { write_outputs(out, points_[turn.index]); });
    };
    if (!points_.empty()) {
      series_.run_first(body);
      check_memory();
    }
    series_.run_rest(result_.plan, body);
    add_note(shared != nullptr ? "one plan serves them all"
                               : "each is planned for its own values; this is the first's plan");
    result_.plan.notes.push_back("the rows are no batch: " + objection);
    series_.complete(result_.plan);
  }

  void add_note(std::string_view way) {
    result_.plan.notes.push_back(
        fmt::format("sweep of {} row{}: {}", table_.num_rows, table_.num_rows == 1 ? "" : "s", way));
  }

  /// The first call makes it, and is on the calling thread.
  const GenericPlan* generic_plan() {
    if (open_ && !has_tried_generic_) {
      generic_ = plan_generic_row(first_, *open_);
      has_tried_generic_ = true;
    }
    return generic_ ? &*generic_ : nullptr;
  }

  const GenericPlan* shared_plan() {
    const GenericPlan* generic = generic_plan();
    return generic != nullptr && generic->serves_every_row() ? generic : nullptr;
  }

  template <class Step>
  void naming_row(std::size_t row, const Step& step) const {
    const auto message = [&](const Error& error) {
      if (task_.options.sweep_path.empty())
        return fmt::format("{}\nfor row {} of the sweep, counting from 0", error.what(), row);
      return fmt::format("{}\nfor the row on line {} of {}", error.what(), table_.lines[row],
                         task_.options.sweep_path);
    };
    try {
      step();
    } catch (const InputError& error) {
      throw InputError(message(error));
    } catch (const LimitError& error) {
      throw LimitError(message(error));
    }
  }

  Task task_of(const Series::Turn& turn, std::uint32_t row) const {
    Task task = series_.task_for(turn, task_.circuit);
    task.inputs.row = row;
    for (std::size_t column = 0; column < table_.names.size(); ++column)
      task.options.parameters[table_.names[column]] = table_.row(row)[column];
    return task;
  }

  void read_row(std::size_t index, checkpoint::Reader& in) {
    static_cast<Outputs&>(points_[index]) = read_outputs(in, points_.front());
  }

  void run_alone(const Series::Turn& turn) {
    Row& point = points_[turn.index];
    const auto row = static_cast<std::uint32_t>(rows_.first + turn.index);
    const GenericPlan* shared = shared_plan();
    Result own = shared != nullptr ? shared->run(point.parameters, row, turn.callbacks)
                                   : perform_row(task_of(turn, row));
    if (turn.index == 0) {
      result_.registers = std::move(own.registers);
      if (shared == nullptr && row == 0) result_.plan = std::move(own.plan);
      result_.seconds.plan += own.seconds.plan;
    }
    static_cast<Outputs&>(point) = std::move(static_cast<Outputs&>(own.only_row()));
  }

  void check_memory() const {
    const double bytes = bytes_of(points_.front()) * static_cast<double>(points_.size());
    if (bytes <= static_cast<double>(series_.host_memory())) return;
    throw LimitError(fmt::format(
        "the results of {} rows need about {} of memory, and {} is available; split the table, "
        "or ask for less",
        points_.size(), format_bytes(bytes), format_bytes(static_cast<double>(series_.host_memory()))));
  }

  const Task& task_;
  Stopwatch stopwatch_;
  const SweepTable& table_;
  shard::Range rows_;  ///< All, or a shard's share.
  SharedValues inputs_;
  std::vector<Row> points_;
  Series series_;
  Task first_;  ///< Of the table's first row.
  std::optional<OpenCircuit> open_;
  bool has_tried_generic_ = false;
  std::optional<GenericPlan> generic_;
  Result result_;
};

}  // namespace

std::optional<GenericPlan> plan_generic_row(const Task& task, const OpenCircuit& open) {
  if (!open.has_fixed_structure() || needs_tomography(task)) return std::nullopt;
  if (task.options.gradient) return plan_generic_adjoint(task, open);
  GenericPlan generic;
  try {
    generic.job = std::make_shared<const Job>(task, prepare_for(task, open.generic()));
  } catch (const LimitError&) {
    return std::nullopt;  // The rows' own angles may fit, if they are Clifford.
  }
  if (!generic.job->is_small() || !generic.job->holds_for_any_angles()) return generic;
  generic.run = [job = generic.job, &open](std::span<const double> parameters, std::uint32_t row,
                                           const Callbacks& callbacks) {
    const auto bind = [&](Gate& gate) { open.bind(gate, parameters); };
    return Job(*job, {.bind = bind, .row = row}, callbacks).run();
  };
  generic.report = generic.job->report();
  return generic;
}

Result perform_sweep(const Task& task) {
  return Sweep(task).perform();
}

}  // namespace psifos
