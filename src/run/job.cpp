#include "run/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <memory>
#include <utility>

#include "base/memory_limit_error.hpp"
#include "circuit/observable_set.hpp"
#include "circuit/unrolling.hpp"
#include "execute/initial_state.hpp"
#include "execute/saved_execution.hpp"
#include "formats/state_file.hpp"
#include "plan/remedies.hpp"
#include "plan/row_work.hpp"
#include "result/outcomes.hpp"
#include "run/fingerprint.hpp"
#include "run/long_jobs.hpp"
#include "run/resumable.hpp"
#include "run/stage_recovery.hpp"
#include "run/stage_runner.hpp"

namespace psifos {
namespace {

constexpr double bytes_per_unrolled_operation = 500;

Demand demand_of(const Task& task, std::shared_ptr<const Derivatives> gradient) {
  if (task.observables_alone)
    return {.observables = task.inputs.observables, .gradient = std::move(gradient)};
  const bool state = wants_state(task.options, task.inputs);
  const std::shared_ptr<const SmallDemand>& small_outputs = task.inputs.small_outputs;
  return {.shots = shots_to_draw(task.options, task.inputs),
          .probabilities = task.options.probabilities,
          .amplitudes = state,
          .global_phase = state || (small_outputs && small_outputs->has_amplitudes()),
          .observables = task.inputs.observables,
          .gradient = std::move(gradient),
          .small_outputs = small_outputs};
}

/// Whether the plans that need unrolled gates, such as light cones, cuts and Pauli propagation, are worth the
/// memory: where they might do far better, or where the state takes more.
bool may_gain_from_unrolling(const Task& task, const Job& job, double operations) {
  constexpr double slow_seconds_per_operation = 1e-3;
  if (task.options.engine != "auto") return false;
  const plan::Report report = job.report();
  if (report.host_bytes + report.device_bytes > operations * bytes_per_unrolled_operation) return true;
  // A state under a cutoff is never refused, and so would keep Pauli propagation from being tried.
  if (task.inputs.observables && !task.options.cutoff.empty() && std::isinf(job.seconds())) return true;
  return (task.inputs.observables || task.inputs.small_outputs || std::isinf(job.seconds())) &&
         report.estimated_seconds > operations * slow_seconds_per_operation;
}

std::string sharing_of(const plan::Group& group) {
  const SearchTrial* search = group.stage().search();
  return search != nullptr ? search->sharing() : "";
}

}  // namespace

std::unique_ptr<Job> plan_job(const Task& task) {
  PreparedCircuit prepared = prepare_for(task, task.circuit, task.long_circuits);
  if (!has_compact(prepared.dynamic)) return std::make_unique<Job>(task, std::move(prepared));
  const auto operations =
      static_cast<double>(prepared.gates.size() + unrolled_size(prepared.dynamic).operations);
  const bool can_unroll =
      operations * bytes_per_unrolled_operation <= static_cast<double>(task.hardware.host.memory_bytes);
  try {
    auto job = std::make_unique<Job>(task, std::move(prepared));
    if (!can_unroll || !may_gain_from_unrolling(task, *job, operations)) return job;
  } catch (const FinalLimitError&) {
    throw;
  } catch (const LimitError&) {
    if (!can_unroll || task.beside_others) throw;
  }
  return std::make_unique<Job>(task, prepare_for(task, task.circuit, LongCircuits::Unrolled));
}

PreparedCircuit prepare_for(const Task& task, const Circuit& circuit, LongCircuits form) {
  const Options& options = task.options;
  const bool observed = task.inputs.observables || task.inputs.small_outputs;
  const bool from_zero = !task.inputs.initial_state || task.inputs.initial_state->is_zero();
  if (task.inputs.noise) {
    if (wants_state(options, task.inputs))
      throw InputError("--state writes a state vector, and a circuit with --noise has none");
    return prepare(noise::with_channels(circuit, *task.inputs.noise), options.parameters, observed, from_zero,
                   form);
  }
  PreparedCircuit prepared = prepare(circuit, options.parameters, observed, from_zero, form);
  if (wants_state(options, task.inputs) && !prepared.has_final_state) {
    throw InputError(
        "--state writes the state before the final measurements, and this circuit has none: it measures or "
        "resets a qubit, or acts on an outcome, before its end");
  }
  return prepared;
}

Job::Job(const Task& task, PreparedCircuit circuit, std::shared_ptr<const Derivatives> gradient)
    : options_(task.options),
      demand_(demand_of(task, std::move(gradient))),
      binding_{.row = task.inputs.row},
      checkpoint_(task.checkpoint),
      num_qubits_(circuit.num_qubits),
      registers_(circuit.registers),
      initial_state_(task.inputs.initial_state),
      final_state_(task.inputs.final_state),
      readout_(circuit, task.inputs.noise.get(), options_.mitigate, task.callbacks.warning),
      results_(circuit.num_bits),
      monitor_(task.callbacks.progress, options_.time_limit),
      spaces_(
          options_, task.hardware, [this](double gates) { monitor_.gates_done(gates); },
          task.callbacks.warning, task.repeats),
      plan_(std::move(circuit), demand_, initial_state_ ? Start::Given : Start::Zero, spaces_,
            task.callbacks.warning, task.may_round_gates) {}

Job::Job(const Job& generic, Binding binding, const Callbacks& callbacks)
    : options_(generic.options_),
      demand_(generic.demand_),
      binding_(std::move(binding)),
      num_qubits_(generic.num_qubits_),
      registers_(generic.registers_),
      initial_state_(generic.initial_state_),
      readout_(generic.readout_),
      results_(generic.results_),
      monitor_(callbacks.progress, options_.time_limit),
      spaces_(generic.spaces_.with_tick([this](double gates) { monitor_.gates_done(gates); })),
      plan_(generic.plan_, spaces_, callbacks.warning) {}

double Job::seconds() const {
  double total = 0;
  for (const plan::Group& group : plan_.groups()) total += group.choice.sure_seconds;
  return total;
}

bool Job::is_small() const {
  return seconds() <= plan::most_seconds_of_small_job;
}

void Job::require_small() const {
  if (!is_small() || std::ranges::any_of(plan_.groups(), &plan::Group::uses_gpu))
    throw LimitError("this run is too large to make beside others");
}

void Job::commit_searches(const Task& task) {
  const auto searches = [](const plan::Group& group) { return group.stage().search() != nullptr; };
  if (std::ranges::none_of(plan_.groups(), searches)) return;
  if (task.executes && task.tells_estimate)
    tell_long_search(task.callbacks, report().estimated_seconds * task.repeats);
  while (!try_committing(task)) continue;
}

/// Returns false if a group has been planned again, which may have changed the others too.
bool Job::try_committing(const Task& task) {
  // An amplitude is a product over the groups, so the shards can share the sum of only one: the widest.
  std::optional<Shard> shard = options_.gradient ? std::nullopt : options_.shard;
  if (shard && shard->count == 1) shard.reset();
  const std::span<plan::Group> groups = plan_.groups();
  for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
    plan::Stage& stage = group->stage();
    if (stage.search() == nullptr) continue;
    const auto commit = [&] {
      StateContext context = spaces_.context({}, stage.host_memory, 0);
      context.memory_limit = spaces_.memory_for_state(stage.placement, stage.host_memory);
      stage.search()->commit({context, stage.placement.kind, task.repeats, task.executes,
                              std::exchange(shard, {}), scope_of(*group, "orders")});
      stage.predicted = plan::quotes(stage, plan::Purpose::Predict, spaces_);
    };
    if (!attempt(*group, false, commit)) return false;
  }
  return true;
}

Result Job::run() {
  double seconds_left = plan_.seconds_left();
  for (plan::Group& group : plan_.groups()) {
    while (!try_group(group, seconds_left)) seconds_left = plan_.seconds_left();
    seconds_left -= group.seconds();
    group.done = true;
  }
  Result result;
  result.registers = registers_;
  Row& row = result.only_row();
  const shard::Range own = own_shots();
  const std::vector<ValueRange> ranges =
      demand_.observables ? ranges_of(*demand_.observables) : std::vector<ValueRange>();
  if (options_.shard)
    record_of(result).tally =
        tallier_.tally(results_, plan_.assembly(), ranges, readout_, options_, spaces_.noise_samples());
  for (const plan::Group& group : plan_.groups()) {
    if (const std::string sharing = sharing_of(group); !sharing.empty())
      record_of(result).slicing = fmt::format("group {} {}", group.number, sharing);
  }
  if (demand_.shots > 0) row.shots = keep_registers(results_.take_shots(), registers_);
  const auto tick = [this] { monitor_.gates_done(0); };
  const std::uint64_t memory = memory_for_probabilities(spaces_.host_memory(), 0);
  const auto samples = [](const plan::Group& group) {
    return group.part->demand.probabilities && group.stage().estimate().samples_noise;
  };
  const bool sampled = std::ranges::any_of(plan_.groups(), samples);
  // With more shards than samples, some have nothing to estimate from.
  if (demand_.probabilities && (own.count > 0 || !sampled))
    row.probabilities = keep_registers(results_.take_probabilities(memory, tick), registers_);
  if (row.shots) readout_.misread(*row.shots, own.first, random(0), tick);
  readout_.finish(row, memory, tick);
  if (row.probabilities && sampled)
    row.sampling_error = largest_standard_error(*row.probabilities, own.count);
  if (own.count > 0 || !tallier_.has_sampled_means())
    row.expectations = plan_.assembly().assemble(results_.expectations(), results_.has_truncated_samples());
  for (std::size_t index = 0; index < row.expectations.size(); ++index)
    ranges[index].confine(row.expectations[index]);
  row.truncation_error = std::min(results_.truncation_error(), largest_distance);
  row.truncation = results_.truncation(plan_.in_cones());
  if (demand_.small_outputs) {
    row.small_outputs = multiply_small_outputs(*demand_.small_outputs, results_.small_factors());
    // The trace distance of two pure states is at most their distance as vectors.
    row.small_outputs.error = std::min(row.truncation_error, 1.0);
    if (row.truncation_error > 0) row.small_outputs.error_kind = ErrorKind::Bound;
  }
  return result;
}

shard::Range Job::own_shots() const {
  if (only_shots_) return *only_shots_;
  return shard::range_of(demand_.shots > 0 ? demand_.shots : spaces_.noise_samples(), options_.shard);
}

void Job::keep(const plan::Group& group, Execution execution) {
  execution.truncation_error += group.rounding.error;
  if (options_.shard) {
    tallier_.add(group, std::move(execution), results_);
  } else {
    results_.add(group.number, *group.part, std::move(execution));
  }
}

std::uint64_t Job::memory_for_probabilities(std::uint64_t memory, double state_bytes) const {
  return memory - std::min(memory, static_cast<std::uint64_t>(state_bytes) + results_.probability_bytes());
}

void Job::get_ready_to_replan() {
  monitor_.drop_rival();
  if (!binding_.bind) return;
  plan_.fix_angles(binding_);
  binding_.bind = nullptr;
}

bool Job::try_group(plan::Group& group, double seconds_left) {
  return attempt(group, group.uses_gpu(), [&] {
    monitor_.begin_group(group.seconds(), std::max(seconds_left - group.seconds(), 0.0),
                         group.choice.runner_up_seconds);
    run_group(group);
  });
}

/// Returns false if the work failed and the group has been planned again.
bool Job::attempt(plan::Group& group, bool starts_gpu, const std::function<void()>& work) {
  const bool any_engine = options_.engine == "auto";
  const bool any_space = options_.backend == Backend::Auto;
  // The work in hand is its replacement's, and would be lost if the engine were tried again.
  if (failure_of(group).recall([](checkpoint::Reader&) {})) {
    get_ready_to_replan();
    plan_.replan_without(group, *group.stage().engine, "it outgrew the memory before the checkpoint");
    return false;
  }
  bool started = false;
  try {
    if (starts_gpu) spaces_.start_gpu();
    started = true;
    work();
    return true;
  } catch (const DeviceError& error) {
    // After any other failure of a running kernel, the device's results cannot be trusted.
    const bool recoverable = !started || dynamic_cast<const DeviceAllocationError*>(&error) != nullptr;
    if (!any_space || !recoverable || !spaces_.gpu_possible()) throw;
    get_ready_to_replan();
    plan_.replan_without_gpu(group, error.what());
  } catch (const FinalLimitError& error) {
    if (!monitor_.is_out_of_time()) throw;
    throw FinalLimitError(error.what() + plan::advice_after_stop(group, plan_.groups(), spaces_));
  } catch (const LimitError& error) {
    if (any_space && has_more_room_on_host(group, spaces_) &&
        dynamic_cast<const Overrun*>(&error) == nullptr) {
      get_ready_to_replan();
      plan_.replan_without_gpu(group, error.what());
      return false;
    }
    const Engine& engine = *group.stage().engine;
    // A table of Pauli strings meets no other limit, and its kernels know only the public errors.
    const bool lacks_memory = dynamic_cast<const MemoryLimitError*>(&error) != nullptr ||
                              engine.kernel_family() == KernelFamily::PauliSums;
    if (!any_engine && lacks_memory)
      throw MemoryLimitError(error.what() + plan::advice_after_stop(group, plan_.groups(), spaces_));
    if (!any_engine || !(group.stage().trial || dynamic_cast<const Overrun*>(&error) != nullptr)) throw;
    get_ready_to_replan();
    failure_of(group).keep([](checkpoint::Writer&) {});
    plan_.replan_without(group, engine, error.what());
  }
  return false;
}

/// It names all that the group's result rests on, since another node or release may plan other groups.
checkpoint::Scope Job::scope_of(const plan::Group& group, std::string_view method) const {
  if (!checkpoint_) return {};
  // After a compact prefix, the last stage has a part of its own, and makes other calls on its state.
  const BoundRegion bound(group.stage().part->region(), binding_);
  const std::string rounded =
      group.rounding.gates > 0 ? fmt::format(" with {} rounded", group.rounding.gates) : "";
  return checkpoint_ /
         fmt::format("group {} {}{} {}", group.number, fingerprint(bound.region()), rounded, method);
}

/// An empty result there says that the group's present engine has failed on it.
checkpoint::Scope Job::failure_of(const plan::Group& group) const {
  const plan::Stage& stage = group.stage();
  return stage.trial ? scope_of(group, fmt::format("without {}", stage.engine->name())) : checkpoint::Scope();
}

void Job::run_group(plan::Group& group) {
  const Demand& demand = group.part->demand;
  const shard::Range own = own_shots();
  const Request request{.random = random(static_cast<std::uint32_t>(group.number)),
                        .first_shot = own.first,
                        .shots = demand.shots > 0 ? own.count : 0,
                        .noise_samples = own.count,
                        .probabilities = demand.probabilities,
                        .observables = demand.observables.get(),
                        .small_outputs = demand.small_outputs.get()};
  const char* method = demand.gradient                          ? "adjoint"
                       : group.stage().estimate().samples_noise ? "sampled"
                                                                : "exact";
  const checkpoint::Scope scope = scope_of(group, method + sharing_of(group));
  // A finished group's state is only in its file.
  const std::string state_file =
      scope && !options_.state_path.empty() ? std::filesystem::absolute(options_.state_path).string() : "";
  std::error_code error;
  std::optional<Execution> execution;
  scope.recall([&](checkpoint::Reader& in) {
    const bool same_file = in.text() == state_file;
    execution = read_execution(in, request, group.part->num_bits);
    if (demand_.amplitudes && !(same_file && std::filesystem::is_regular_file(state_file, error)))
      execution.reset();
  });
  if (execution) {
    plan::drop_trial_states(group.stage());
  } else {
    execution = execute_group(group, request, scope);
    scope.keep([&](checkpoint::Writer& out) {
      out.text(state_file);
      write_execution(out, *execution);
    });
  }
  keep(group, *std::move(execution));
}

Execution Job::execute_group(plan::Group& group, Request request, const checkpoint::Scope& scope) {
  std::optional<StateFile> file;
  if (demand_.amplitudes && final_state_) {
    request.inspect = final_state_;
  } else if (demand_.amplitudes && !options_.state_path.empty()) {
    StateFile& opened = file.emplace(options_.state_path, num_qubits_, options_.precision);
    request.inspect = [&opened](State& state) {
      state.amplitudes([&](std::span<const Complex> piece) { opened.write(piece); });
    };
  }
  plan::Stage& stage = group.stage();
  const std::uint64_t memory = memory_for_probabilities(group.host_memory, stage.estimate().bytes.host);
  Execution execution =
      StageRunner(plan_, spaces_, monitor_, binding_, initial_state_).run(stage, request, memory, scope);
  if (file) file->commit();
  return execution;
}

Result perform_point(const Task& task) {
  const Stopwatch stopwatch;
  const std::unique_ptr<Job> planned = plan_job(task);
  Job& job = *planned;
  if (task.beside_others) job.require_small();
  job.commit_searches(task);
  if (task.job_end) require_time_in_job(task, job.report().estimated_seconds);
  if (task.executes && task.tells_estimate && job.seconds() * task.repeats > plan::most_seconds_of_small_job)
    tell_long_estimate(task.callbacks, job.report().estimated_seconds * task.repeats);
  const double plan_seconds = stopwatch.seconds();
  Result result = task.executes ? job.run() : Result();
  result.seconds.plan = plan_seconds;
  if (task.executes) result.seconds.execute = stopwatch.seconds() - plan_seconds;
  result.plan = job.report();
  return result;
}

}  // namespace psifos
