#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>

#include "base/units.hpp"
#include "formats/sweep_table.hpp"
#include "result/saved_results.hpp"
#include "run/job.hpp"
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

/// A plan for generic angles serves any: the special ones, such as zero, can only make it wasteful.
std::optional<SharedPlan> share_plan(const Task& task, const OpenCircuit& open) {
  if (!open.has_fixed_structure() || needs_tomography(task)) return std::nullopt;
  if (task.options.gradient) return share_adjoint_plan(task, open);
  std::shared_ptr<const Job> job;
  try {
    job = std::make_shared<const Job>(task, prepare_for(task, open.generic()));
  } catch (const LimitError&) {
    return std::nullopt;  // The rows' own angles may fit, if they are Clifford.
  }
  if (!job->is_small() || !job->holds_for_any_angles()) return std::nullopt;
  const auto run = [job, &open](std::span<const double> parameters, std::uint32_t row,
                                const Callbacks& callbacks) {
    const auto bind = [&](Gate& gate) { open.bind(gate, parameters); };
    return Job(*job, {.bind = bind, .row = row}, callbacks).run();
  };
  return SharedPlan{job->report(), run};
}

class Sweep {
 public:
  explicit Sweep(const Task& task)
      : task_(task),
        table_(*task.inputs.sweep),
        rows_(shard::range_of(table_.num_rows, task.options.shard)),
        points_(points_of(inputs_of(table_, rows_, task), rows_.count, task.circuit.parameters.size())),
        series_(task, points_.size(), table_.num_rows) {}

  Result perform() && {
    // A long circuit is not small enough to share a plan, and opening it would unroll it.
    std::optional<OpenCircuit> open;
    if (!is_long(task_.circuit, task_.inputs.observables || task_.inputs.small_outputs))
      open.emplace(task_.circuit);
    Task first = task_of({0, task_.callbacks}, 0);
    if (open) naming_row(0, [&] { shared_ = share_plan(first, *open); });
    if (!shared_ && rows_.first > 0) {
      // Every shard reports the whole job's plan, and spreads its rows as that job would.
      first.executes = false;
      naming_row(0, [&] { result_.plan = perform_row(first).plan; });
    }
    result_.seconds.plan = stopwatch_.seconds();
    if (shared_) result_.plan = shared_->report;

    const auto body = [this](const Series::Turn& turn) {
      naming_row(rows_.first + turn.index, [&] { run_row(turn); });
    };
    if (!points_.empty()) {
      series_.run_first(body);
      check_memory();
    }
    series_.run_rest(result_.plan, body);

    result_.plan.notes.push_back(
        fmt::format("sweep of {} row{}: {}", table_.num_rows, table_.num_rows == 1 ? "" : "s",
                    shared_ ? "one plan serves them all"
                            : "each is planned for its own values; this is the first's plan"));
    series_.complete(result_.plan);
    if (!task_.executes) return std::move(result_);
    result_.rows = std::move(points_);
    result_.is_sweep = true;
    if (task_.options.shard) record_of(result_).rows = table_.num_rows;
    result_.seconds.execute = stopwatch_.seconds() - result_.seconds.plan;
    return std::move(result_);
  }

 private:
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

  void run_row(const Series::Turn& turn) {
    if (shared_ && !task_.executes) return;
    Row& point = points_[turn.index];
    Outputs& outputs = point;
    if (series_.recall(turn, [&](checkpoint::Reader& in) { outputs = read_outputs(in, points_.front()); }))
      return;
    const auto row = static_cast<std::uint32_t>(rows_.first + turn.index);
    Result own =
        shared_ ? shared_->run(point.parameters, row, turn.callbacks) : perform_row(task_of(turn, row));
    if (turn.index == 0) {
      result_.registers = std::move(own.registers);
      if (!shared_ && row == 0) result_.plan = std::move(own.plan);
      result_.seconds.plan += own.seconds.plan;
    }
    outputs = std::move(static_cast<Outputs&>(own.only_row()));
    series_.keep(turn, [&](checkpoint::Writer& out) { write_outputs(out, outputs); });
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
  std::vector<Row> points_;
  Series series_;
  std::optional<SharedPlan> shared_;
  Result result_;
};

}  // namespace

Result perform_sweep(const Task& task) {
  return Sweep(task).perform();
}

}  // namespace psifos
