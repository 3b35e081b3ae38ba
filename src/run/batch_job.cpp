#include "run/batch_job.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/stopwatch.hpp"
#include "circuit/footprint.hpp"
#include "circuit/observable_set.hpp"
#include "engines/registry.hpp"
#include "machine/profiling.hpp"
#include "result/outcomes.hpp"
#include "run/recombine.hpp"

namespace psifos {
namespace {

using plan::BatchGroup;
using plan::BatchLayout;

/// For the outputs of the rows that run at one time. Joining so much takes under a tenth of a second.
constexpr double most_bytes_at_once = 0x1p25;

Demand demand_of_batch(const Task& task) {
  if (task.observables_alone) return {.observables = task.inputs.observables};
  return {.shots = shots_to_draw(task.options, task.inputs),
          .probabilities = task.options.probabilities,
          .observables = task.inputs.observables};
}

/// Assignments matter only to the outcomes.
bool is_static_for(const PreparedCircuit& circuit, const Demand& demand) {
  return std::ranges::all_of(circuit.dynamic, [&](const Operation& operation) {
    return !plan::wants_outcomes(demand) && footprint(operation).qubits.empty();
  });
}

std::size_t num_observables(const Demand& demand) {
  return demand.observables ? demand.observables->size() : 0;
}

/// What the programs give for a row, at most, and its outcomes once they are joined.
double bytes_for_row(const BatchLayout& layout, std::uint32_t num_bits) {
  const auto words_each = static_cast<double>(words_for(num_bits));
  double words = 0;
  double outcomes = 1;
  for (const BatchGroup& group : layout.groups) {
    const Demand& demand = group.part.demand;
    const auto observables = static_cast<double>(num_observables(demand));
    const double gradients = group.shape.weighted ? 1 : group.shape.gradients ? observables : 0;
    words += observables + gradients * static_cast<double>(group.shape.columns) +
             static_cast<double>(demand.shots) * words_each;
    if (demand.probabilities) outcomes *= std::exp2(group.part.measurements.size());
  }
  return sizeof(double) * (words + outcomes * (words_each + 1));
}

std::vector<double> own_columns(const BatchGroup& group, std::span<const double> table, std::size_t rows,
                                std::size_t width) {
  std::vector<double> values;
  values.reserve(rows * group.columns.size());
  for (std::size_t row = 0; row < rows; ++row) {
    for (const std::uint32_t column : group.columns) values.push_back(table[row * width + column]);
  }
  return values;
}

}  // namespace

/// Makes each row's outputs from its groups', as a job does for one run.
class BatchJob::Joiner {
 public:
  Joiner(const BatchJob& job, std::span<BatchExecution> executions, std::size_t first_row)
      : job_(job), layout_(job.plan_->layout()), executions_(executions), first_row_(first_row) {}

  void join_expectations(std::size_t row, std::vector<Expectation>& expectations) {
    const std::vector<std::vector<plan::Assembly::Product>>& sums = layout_.assembly.sums();
    const SharedValues& cotangents = job_.task_.inputs.cotangents;
    const bool weighs = cotangents.size() > 0;
    expectations = std::vector<Expectation>(sums.size());
    for (std::size_t index = 0; index < sums.size(); ++index) {
      std::vector<double>& gradient = expectations[weighs ? 0 : index].gradient;
      if (job_.gradients_) gradient.resize(job_.num_columns_);
      const double weight = weighs ? cotangents[(first_row_ + row) * sums.size() + index] : 1;
      for (const plan::Assembly::Product& product : sums[index]) {
        double term = product.coefficient;
        for (const plan::Assembly::Source& source : product.sources) term *= value_of(source, row);
        expectations[index].value += term;
        if (job_.gradients_ && !layout_.weighted) add_slopes(product, row, weight, gradient);
      }
    }
    for (std::size_t group = layout_.first_observed; layout_.weighted && group < executions_.size(); ++group)
      add_gradient(group, row, 1, expectations.front().gradient);
  }

  void join_outcomes(std::size_t row, Outputs& outputs, std::uint64_t memory,
                     const std::function<void()>& tick) {
    Recombiner results(job_.num_bits_);
    for (std::size_t group = 0; group < executions_.size(); ++group) {
      const plan::Part& part = layout_.groups[group].part;
      if (!plan::wants_outcomes(part.demand)) continue;
      BatchExecution& all = executions_[group];
      results.add_outcomes(part, part.demand.shots > 0 ? std::move(all.shots[row]) : ShotTable(),
                           part.demand.probabilities ? std::move(all.probabilities[row]) : Distribution());
    }
    outputs.probabilities.reset();
    if (job_.demand_.shots > 0) {
      outputs.shots = keep_registers(results.take_shots(), job_.registers_);
      const RandomStream random{job_.task_.options.seed.value_or(0),
                                static_cast<std::uint32_t>(first_row_ + row)};
      job_.readout_.misread(*outputs.shots, 0, random, tick);
    }
    if (job_.demand_.probabilities)
      outputs.probabilities = keep_registers(results.take_probabilities(memory, tick), job_.registers_);
    job_.readout_.finish(outputs, memory, tick);
  }

 private:
  /// Its place among its group's expectations, and among that group's gradients.
  std::size_t place_of(const plan::Assembly::Source& source, std::size_t row) const {
    return row * layout_.groups[layout_.first_observed + source.part].part.demand.observables->size() +
           source.observable;
  }

  double value_of(const plan::Assembly::Source& source, std::size_t row) const {
    return executions_[layout_.first_observed + source.part].expectations[place_of(source, row)];
  }

  void add_gradient(std::size_t group, std::size_t place, double factor, std::span<double> sum) const {
    const BatchGroup& own = layout_.groups[group];
    const std::size_t width = own.shape.columns;
    if (num_observables(own.part.demand) == 0) return;
    const double* slopes = executions_[group].gradients.data() + place * width;
    if (own.takes_whole_table) {
      for (std::size_t column = 0; column < width; ++column) sum[column] += factor * slopes[column];
    } else {
      for (std::size_t column = 0; column < width; ++column)
        sum[own.columns[column]] += factor * slopes[column];
    }
  }

  /// By the product rule. No value is divided by, since it may be zero.
  void add_slopes(const plan::Assembly::Product& product, std::size_t row, double weight,
                  std::span<double> sum) {
    later_factors_.assign(product.sources.size() + 1, 1);
    for (std::size_t index = product.sources.size(); index-- > 0;)
      later_factors_[index] = later_factors_[index + 1] * value_of(product.sources[index], row);
    double earlier = weight * product.coefficient;
    for (std::size_t index = 0; index < product.sources.size(); ++index) {
      const plan::Assembly::Source& source = product.sources[index];
      add_gradient(layout_.first_observed + source.part, place_of(source, row),
                   earlier * later_factors_[index + 1], sum);
      earlier *= value_of(source, row);
    }
  }

  const BatchJob& job_;
  const BatchLayout& layout_;
  std::span<BatchExecution> executions_;
  std::size_t first_row_;
  std::vector<double> later_factors_;
};

BatchJob::BatchJob(const Task& task, PreparedCircuit circuit, const BatchShape& shape, double seconds_for_row,
                   const plan::BatchPlan::PlanRow& plan_row)
    : task_(task),
      num_columns_(shape.columns),
      num_bits_(circuit.num_bits),
      registers_(circuit.registers),
      demand_(demand_of_batch(task)),
      gradients_(shape.gradients),
      readout_(circuit, task.inputs.noise.get(), task.options.mitigate, task.callbacks.warning),
      spaces_(
          task.options, task.hardware, [](double) {}, task.callbacks.warning) {
  if (!is_static_for(circuit, demand_)) {
    objection_ = "the circuit has noise channels, or measures, resets or assigns before its end";
    return;
  }
  circuit.dynamic.clear();
  const auto marked = machine::mark_region("psifos::plan");
  std::vector<BatchLayout> layouts =
      plan::batch_layouts_for(std::move(circuit), demand_, shape, find_engine(task.options.engine));

  double bytes = 0;
  for (const BatchLayout& layout : layouts) bytes = std::max(bytes, bytes_for_row(layout, num_bits_));
  constexpr double seconds_for_byte = 2e-10;
  constexpr double seconds_for_piece = 1e-7;
  const auto pieces = static_cast<double>(layouts.front().groups.size() + num_observables(demand_));
  seconds_to_join_row_ = seconds_for_byte * bytes + seconds_for_piece * pieces;
  bytes += static_cast<double>(sizeof(double) * shape.columns);
  const double room = static_cast<double>(spaces_.host_memory()) / 4;
  if (bytes > room) {
    objection_ = "a row's outputs may take over a quarter of the memory";
    return;
  }
  const auto rows = static_cast<double>(shape.rows);
  const double at_once = std::clamp(std::floor(std::min(room, most_bytes_at_once) / bytes), 1.0, rows);
  most_rows_at_once_ = static_cast<std::size_t>(at_once);
  const plan::BatchPlan::HostWork host_work{rows * (seconds_for_row + seconds_to_join_row_),
                                            static_cast<std::uint64_t>(at_once * bytes)};
  plan_ = std::make_unique<plan::BatchPlan>(std::move(layouts), shape.rows, host_work, spaces_,
                                            task.callbacks.warning, plan_row);
  objection_ = plan_->objection();
}

plan::Report BatchJob::report() const {
  plan::Report made = plan_->report();
  for (std::size_t group = 0; group < actual_seconds_.size(); ++group)
    made.regions[group].actual_seconds = actual_seconds_[group];
  return made;
}

void BatchJob::in_blocks(std::size_t count, double seconds_each, const ForRows& body) const {
  constexpr double seconds_worth_thread = 2e-4;
  const double worth = static_cast<double>(count) * seconds_each / seconds_worth_thread;
  const auto blocks = static_cast<std::size_t>(
      std::min({worth, static_cast<double>(count), static_cast<double>(spaces_.threads())}));
  if (blocks < 2) return body(0, count);
  spaces_.context({}, 0, 0).host->run_loop("psifos::host::batch_rows", static_cast<std::int64_t>(blocks),
                                           spaces_.threads(), [&](std::int64_t block) {
                                             body(count * static_cast<std::size_t>(block) / blocks,
                                                  count * static_cast<std::size_t>(block + 1) / blocks);
                                           });
}

std::vector<double> BatchJob::weights_for(std::size_t group, std::size_t first_row, std::size_t count) const {
  const BatchLayout& layout = plan_->layout();
  if (!layout.groups[group].shape.weighted) return {};
  const std::size_t own = num_observables(layout.groups[group].part.demand);
  const std::size_t all = layout.assembly.sums().size();
  std::vector<double> weights(count * own);
  for (std::size_t index = 0; index < all; ++index) {
    for (const plan::Assembly::Product& product : layout.assembly.sums()[index]) {
      if (product.sources.empty() || layout.first_observed + product.sources.front().part != group) continue;
      for (std::size_t row = 0; row < count; ++row) {
        weights[row * own + product.sources.front().observable] +=
            product.coefficient * task_.inputs.cotangents[(first_row + row) * all + index];
      }
    }
  }
  return weights;
}

std::vector<BatchExecution> BatchJob::run_groups(std::span<const double> table, std::size_t first_row,
                                                 std::size_t count, const Tick& tick) {
  const StateContext context = plan_->context();
  has_started_ = true;
  const std::vector<BatchGroup>& groups = plan_->layout().groups;
  programs_.resize(groups.size());
  actual_seconds_.resize(groups.size());
  double all_seconds = 1e-9;
  for (std::size_t group = 0; group < groups.size(); ++group) all_seconds += plan_->seconds(group);

  std::vector<BatchExecution> executions;
  double seconds_done = 0;
  for (const BatchGroup& group : groups) {
    const std::size_t index = executions.size();
    const Stopwatch stopwatch;
    const auto marked = machine::mark_region("psifos::region", plan_->engine(index).name());
    if (!programs_[index])
      programs_[index] = plan_->engine(index).prepare_batch(group.region, group.shape, context);
    const std::vector<double> gathered =
        own_columns(group, table, group.takes_whole_table ? 0 : count, num_columns_);
    const std::vector<double> weights = weights_for(index, first_row, count);
    std::vector<RandomStream> random(group.part.demand.shots > 0 ? count : 0);
    for (std::size_t row = 0; row < random.size(); ++row) {
      random[row] = {task_.options.seed.value_or(0), static_cast<std::uint32_t>(first_row + row),
                     static_cast<std::uint32_t>(group.number)};
    }
    const BatchRows rows{.count = count,
                         .values = group.takes_whole_table ? table : gathered,
                         .random = random,
                         .weights = weights};
    executions.push_back(programs_[index]->run(
        rows, [&](double share) { tick((seconds_done + share * plan_->seconds(index)) / all_seconds); }));
    seconds_done += plan_->seconds(index);
    actual_seconds_[index] += stopwatch.seconds();
  }
  return executions;
}

void BatchJob::run(std::span<const double> table, std::size_t first_row, std::span<Row> rows,
                   const Tick& tick) {
  std::vector<BatchExecution> executions;
  try {
    executions = run_groups(table, first_row, rows.size(), tick);
  } catch (const DeviceError& error) {
    // After any other failure of a running kernel, the device's results cannot be trusted.
    const bool recoverable = !has_started_ || dynamic_cast<const DeviceAllocationError*>(&error) != nullptr;
    if (plan_->space() != SpaceKind::Gpu || spaces_.demanded() || !recoverable) throw;
    programs_.clear();
    actual_seconds_.clear();
    if (!plan_->leave_gpu(error.what())) throw BatchAbandoned(error.what());
    task_.callbacks.warning(std::string("planned again for the CPU: ") + error.what());
    executions = run_groups(table, first_row, rows.size(), tick);
  }
  in_blocks(rows.size(), seconds_to_join_row_, [&](std::size_t first, std::size_t end) {
    Joiner joiner(*this, executions, first_row);
    // Only the calling thread may tick, and it is sure to be that one if it has all the rows.
    const std::function<void()> poll = [&] {
      if (end - first == rows.size()) tick(1);
    };
    for (std::size_t row = first; row < end; ++row) {
      joiner.join_expectations(row, rows[row].expectations);
      if (plan::wants_outcomes(demand_)) joiner.join_outcomes(row, rows[row], spaces_.host_memory(), poll);
    }
  });
}

}  // namespace psifos
