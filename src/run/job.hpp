#pragma once

#include <functional>
#include <string_view>

#include "plan/plan.hpp"
#include "run/monitor.hpp"
#include "run/readout_errors.hpp"
#include "run/recombine.hpp"
#include "run/shard_tally.hpp"
#include "run/task.hpp"

namespace psifos {

/// The task's circuit, or one that stands in for it, as the planner takes it. Throws InputError.
PreparedCircuit prepare_for(const Task& task, const Circuit& circuit,
                            LongCircuits form = LongCircuits::Unrolled);

/// A circuit, planned, and what it takes to run the plan once.
class Job {
 public:
  /// `task` must outlive the job and its copies. With `gradient`, the engines differentiate the expectations.
  Job(const Task& task, PreparedCircuit circuit, std::shared_ptr<const Derivatives> gradient = nullptr);

  /// The plan of a job that holds for any angles and has not been run, at other angles.
  Job(const Job& generic, Binding binding, const Callbacks& callbacks);

  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  bool holds_for_any_angles() const { return plan_.holds_for_any_angles(); }

  /// The work that is left, at the rates that choose engines; infinite if a trial stopped early.
  double seconds() const;

  /// Whether it is so short that planning counts, and that one thread will do.
  bool is_small() const;

  /// Throws LimitError unless it is small and needs no GPU.
  void require_small() const;

  const plan::Plan& plan() const { return plan_; }
  plan::Report report() const { return plan_.report(); }

  /// Gives a job that was planned for generic angles the ones that it is to run at.
  void fix_angles(const Binding& binding) { plan_.fix_angles(binding); }

  /// Has `run` draw these shots in place of those that were planned, which are at least as many.
  void draw_only(shard::Range shots) { only_shots_ = shots; }

  /// Lets each stage that searches for its way of running finish that search, now that it has its place.
  /// Without this call it does so as it runs, but the plan does not show the outcome, and shards share no
  /// sum. A group whose search meets a limit is planned again.
  void commit_searches(const Task& task);

  /// Sets the outputs and the registers.
  Result run();

 private:
  std::uint64_t memory_for_probabilities(std::uint64_t memory, double state_bytes) const;
  bool try_committing(const Task& task);
  bool try_group(plan::Group& group, double seconds_left);
  bool attempt(plan::Group& group, bool starts_gpu, const std::function<void()>& work);
  void get_ready_to_replan();
  void run_group(plan::Group& group);
  Execution execute_group(plan::Group& group, Request request, const checkpoint::Scope& scope);
  checkpoint::Scope scope_of(const plan::Group& group, std::string_view method) const;
  checkpoint::Scope failure_of(const plan::Group& group) const;
  void keep(const plan::Group& group, Execution execution);

  RandomStream random(std::uint32_t region) const {
    return {options_.seed.value_or(0), binding_.row, region};
  }

  /// The shots to draw, or else those that sample the noise: all of them, or a shard's share.
  shard::Range own_shots() const;

  const Options& options_;
  Demand demand_;
  std::optional<shard::Range> only_shots_;
  Binding binding_;
  checkpoint::Scope checkpoint_;
  std::uint32_t num_qubits_;
  std::vector<Register> registers_;
  std::shared_ptr<const InitialState> initial_state_;
  FinalState final_state_;
  ReadoutErrors readout_;
  Recombiner results_;
  Tallier tallier_;  ///< Used by a shard alone.
  Monitor monitor_;
  plan::Spaces spaces_;
  plan::Plan plan_;
};

/// A long circuit stays compact, unless only its unrolled form has a good plan.
std::unique_ptr<Job> plan_job(const Task& task);

}  // namespace psifos
