#include "study/parameter_shift.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <utility>

#include "circuit/noise.hpp"
#include "circuit/observable_set.hpp"
#include "result/saved_results.hpp"
#include "result/shifted_run.hpp"
#include "run/job.hpp"
#include "run/shard_tally.hpp"
#include "study/batched_rows.hpp"
#include "study/series.hpp"

namespace psifos {
namespace {

/// A block of the generic circuit as it was given, with `extra` before the open gate of this index.
Block inserted(const OpenCircuit& open, const Block& block, std::size_t index, const Block& extra) {
  Block copy;
  copy.reserve(block.size() + extra.size());
  for (const Operation& operation : block) {
    const auto* gate = std::get_if<Gate>(&operation);
    if (const std::optional<std::size_t> own = gate != nullptr ? open.index_of(*gate) : std::nullopt) {
      if (own == index) copy.insert(copy.end(), extra.begin(), extra.end());
      copy.emplace_back(open.gates()[*own]);
    } else if (const auto* choice = std::get_if<If>(&operation)) {
      copy.emplace_back(If{choice->condition, inserted(open, choice->then_block, index, extra),
                           inserted(open, choice->else_block, index, extra)});
    } else if (const auto* loop = std::get_if<Loop>(&operation)) {
      copy.emplace_back(Loop{inserted(open, loop->body, index, extra), loop->place});
    } else {
      copy.push_back(operation);
    }
  }
  return copy;
}

/// A copy of a circuit with `extra` before one of its open gates: the `turn`-th time only, unless that is 0.
/// There it comes before the gate's noise too, and has none of its own, for it has no name.
Circuit with_gate_before(const Circuit& circuit, const OpenCircuit& open, std::size_t gate, const Gate& extra,
                         std::uint64_t turn) {
  Circuit copy{circuit.num_qubits, circuit.num_bits, circuit.registers,
               circuit.parameters, circuit.labels,   {}};
  Block block{extra};
  if (turn > 0) {
    constexpr Type type{Type::Uint, 32};
    std::vector<Bit> counter(type.width);
    for (Bit& bit : counter) bit = copy.num_bits++;
    const Expression next =
        make_operation(Operator::Add, make_load(counter, type), make_constant(Value::of_integer(1)));
    block = {Assign{counter, make_cast(next, type)}, If{bits_equal(counter, turn), block, {}}};
  }
  copy.operations = inserted(open, open.generic().operations, gate, block);
  return copy;
}

void write_run(checkpoint::Writer& out, const ShiftedRun& run) {
  write_expectations(out, run.found);
  if (run.truncation != Truncation()) write_flag_and_truncations(out, false, {run.truncation});
}

}  // namespace

ParameterShift::ParameterShift(const Task& task, const OpenCircuit& open,
                               std::span<const GateDerivative> derivatives)
    : task_(task), open_(open), derivatives_(derivatives) {
  using std::numbers::pi;
  using std::numbers::sqrt2;
  for (std::size_t gate = 0; gate < derivatives.size(); ++gate) {
    for (const Tangent& tangent : derivatives[gate].tangents) {
      const std::size_t number = shifts_.empty() ? 0 : shifts_.back().number + 1;
      const auto add_pair = [&](double angle, double weight) {
        shifts_.push_back({gate, &tangent, number, angle, weight});
        shifts_.push_back({gate, &tangent, number, -angle, -weight});
      };
      // A controlled rotation's generator has three eigenvalues, so the expectation has two frequencies.
      const bool is_phase = tangent.kind == GateKind::Phase || tangent.kind == GateKind::GlobalPhase;
      if (is_phase || open.gates()[gate].controls.empty()) {
        add_pair(pi / 2, 0.5);
      } else {
        add_pair(pi / 2, (sqrt2 + 1) / (4 * sqrt2));
        add_pair(3 * pi / 2, -(sqrt2 - 1) / (4 * sqrt2));
      }
    }
  }
}

/// The most turns that a gate's loops make, but with a negligible chance. A spare qubit is flipped to tell.
std::uint64_t ParameterShift::count_turns(std::size_t gate) const {
  constexpr double negligible_chance = 1e-11;
  const Qubit spare = task_.circuit.num_qubits;
  const Observable flipped{{0.5, {}}, {-0.5, {{spare, Axis::Z}}}};
  const auto reaches = [&](std::uint64_t turn) {
    Circuit circuit =
        with_gate_before(task_.circuit, open_, gate, {.kind = GateKind::X, .targets = {spare}}, turn);
    ++circuit.num_qubits;
    const Callbacks callbacks{[&](double) { task_.callbacks.progress(0); }, [](const std::string&) {}};
    Task task{task_.hardware, circuit, task_.options, task_.inputs, callbacks};
    task.inputs.observables = std::make_shared<const ObservableSet>(std::span(&flipped, 1));
    task.options.shard.reset();
    task.observables_alone = true;
    task.beside_others = task_.beside_others;
    return perform_point(task).only_row().expectations[0].value > negligible_chance;
  };
  std::uint64_t reached = 0;
  std::uint64_t missed = 1;
  while (reaches(missed)) reached = std::exchange(missed, 2 * missed);
  while (missed - reached > 1) {
    const std::uint64_t middle = (reached + missed) / 2;
    (reaches(middle) ? reached : missed) = middle;
  }
  return reached;
}

/// The rules hold for one application of a gate, so one in a loop is shifted on each turn separately.
void ParameterShift::unroll_loops() {
  std::map<std::size_t, std::uint64_t> turns;
  for (Shift shift : std::exchange(shifts_, {})) {
    if (!derivatives_[shift.gate].repeats) {
      shifts_.push_back(shift);
      continue;
    }
    if (!turns.contains(shift.gate)) turns[shift.gate] = count_turns(shift.gate);
    for (shift.turn = 1; shift.turn <= turns[shift.gate]; ++shift.turn) shifts_.push_back(shift);
  }
}

void ParameterShift::read_run(checkpoint::Reader& in, ShiftedRun& run) const {
  run.found = read_expectations(in, task_.inputs.observables->size());
  run.truncation = {};
  if (!in.at_end()) read_flag_and_truncations(in, {&run.truncation});
}

void ParameterShift::run_shifted(const Shift& shift, const Series& series, const Series::Turn& turn,
                                 ShiftedRun& run) const {
  if (series.recall(turn, [&](checkpoint::Reader& in) { read_run(in, run); })) return;
  const Gate extra = tangent_gate(open_.gates()[shift.gate], shift.tangent->kind, shift.angle);
  const Circuit circuit = with_gate_before(task_.circuit, open_, shift.gate, extra, shift.turn);
  Task task = series.task_for(turn, circuit);
  task.observables_alone = true;
  const Result result = perform_point(task);
  run.found = result.only_row().expectations;
  run.truncation = result.only_row().truncation;
  series.keep(turn, [&](checkpoint::Writer& out) { write_run(out, run); });
}

std::optional<Circuit> ParameterShift::with_every_tangent() const {
  const Circuit& original = task_.circuit;
  Circuit circuit{original.num_qubits, original.num_bits, original.registers, {}, original.labels, {}};
  std::size_t next = 0;
  for (const Operation& operation : open_.generic().operations) {
    const auto* generic = std::get_if<Gate>(&operation);
    if (generic == nullptr || open_.index_of(*generic) != next) {
      circuit.operations.push_back(operation);
      continue;
    }
    Gate gate = open_.gates()[next];
    for (const Tangent& tangent : derivatives_[next].tangents) {
      Gate extra = tangent_gate(gate, tangent.kind, 0);
      extra.angles[0].expression = make_parameter(static_cast<std::uint32_t>(circuit.parameters.size()));
      circuit.parameters.push_back(std::to_string(circuit.parameters.size()));
      circuit.operations.emplace_back(std::move(extra));
    }
    gate.angles = derivatives_[next++].angles;
    circuit.operations.emplace_back(std::move(gate));
  }
  return next == derivatives_.size() ? std::optional(std::move(circuit)) : std::nullopt;
}

std::optional<plan::Report> ParameterShift::run_as_batch(Series& series, std::size_t first,
                                                         std::span<ShiftedRun> runs) const {
  const bool is_noisy = task_.inputs.noise && !task_.inputs.noise->gates.empty();
  if (task_.is_in_series || is_noisy || shifts_.empty() || !open_.has_fixed_structure()) return std::nullopt;
  const std::optional<Circuit> circuit = with_every_tangent();
  if (!circuit) return std::nullopt;
  const OpenCircuit open(*circuit);
  Task unshifted = series.task_for({1, task_.callbacks}, task_.circuit);
  unshifted.observables_alone = true;
  Task task = series.task_for({1, task_.callbacks}, *circuit);
  task.observables_alone = true;
  task.inputs.cotangents = {};
  task.options.gradient = false;
  task.options.parameters.clear();
  for (const std::string& name : circuit->parameters) task.options.parameters.emplace(name, 0);
  // Alone, a shifted run has all angles but one of the unshifted run, which may suit a far faster engine.
  GenericPlan alone;
  BatchedRows batch(task, open, shifts_.size(), [&] {
    alone.job = plan_job(unshifted);
    return &alone;
  });
  if (!batch.objection().empty()) return std::nullopt;

  const std::size_t width = circuit->parameters.size();
  const auto make = [&](std::size_t index, std::size_t count, const Series::Tick& tick) {
    std::vector<double> table(count * width);
    for (std::size_t row = 0; row < count; ++row) {
      const Shift& shift = shifts_[first + index - 1 + row];
      table[row * width + shift.number] = shift.angle;
    }
    std::vector<Row> rows(count);
    batch.run(table, 0, rows, tick);  // Such plain angles leave no row irregular.
    for (std::size_t row = 0; row < count; ++row)
      runs[index - 1 + row].found = std::move(rows[row].expectations);
  };
  try {
    series.run_together(
        1, {batch.report().estimated_seconds, batch.most_rows_at_once(), make,
            [&](std::size_t index, checkpoint::Reader& in) { read_run(in, runs[index - 1]); },
            [&](std::size_t index, checkpoint::Writer& out) { write_run(out, runs[index - 1]); }});
  } catch (const BatchAbandoned&) {
    return std::nullopt;
  }
  plan::Report report = batch.report();
  report.notes = {fmt::format("the {} shifted runs go as one batch", shifts_.size())};
  return report;
}

/// A shard takes its share of the unshifted run's shots, and its share of the shifted runs, each of them
/// whole.
Result ParameterShift::perform() {
  const Stopwatch stopwatch;
  if (task_.executes) unroll_loops();
  const shard::Range own = shard::range_of(shifts_.size(), task_.options.shard);
  Series series(task_, 1 + own.count, num_runs());
  Result result;
  series.run_first([&](const Series::Turn& turn) {
    Task task = series.task_for(turn, task_.circuit);
    task.options.shard = task_.options.shard;
    result = perform_point(task);
  });
  std::vector<ShiftedRun> runs(own.count);
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const Shift& shift = shifts_[own.first + index];
    for (const Slope& slope : shift.tangent->slopes)
      runs[index].weights.push_back({slope.parameter, shift.weight * slope.value.real()});
  }
  if (const std::optional<plan::Report> batched = run_as_batch(series, own.first, runs)) {
    plan::append(result.plan, *batched);
    if (task_.executes) result.plan.actual_seconds = stopwatch.seconds();
  } else {
    series.run_rest(result.plan, [&](const Series::Turn& turn) {
      run_shifted(shifts_[own.first + turn.index - 1], series, turn, runs[turn.index - 1]);
    });
    series.complete(result.plan);
  }
  if (!task_.executes) return result;

  Truncation& worst = result.only_row().truncation;
  for (const ShiftedRun& run : runs) worst = worse_of(worst, run.truncation);
  if (task_.options.shard) {
    record_of(result).num_shifted_runs = shifts_.size();
    record_of(result).shifted_runs = std::move(runs);
  } else {
    sum_shifted_runs(runs, task_.circuit.parameters.size(), result.only_row().expectations);
  }
  result.seconds.execute = stopwatch.seconds() - result.seconds.plan;
  return result;
}

}  // namespace psifos
