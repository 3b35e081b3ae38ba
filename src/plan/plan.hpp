#pragma once

#include <span>
#include <string>
#include <vector>

#include "circuit/prepare.hpp"
#include "plan/layout.hpp"
#include "plan/rounding.hpp"
#include "plan/search.hpp"
#include "result/plan_report.hpp"

namespace psifos::plan {

/// Qubits that are independent of all others, or a light cone, and how they are run.
struct Group {
  std::size_t number = 0;  ///< In order of lowest qubit. It keys the group's randomness.
  std::shared_ptr<const Part> part;
  std::uint64_t host_memory = 0;  ///< What the results, and the trials of groups that run later, leave.
  Exclusions excluded = {};
  Choice choice = {};
  Rounding rounding = {};  ///< What has been done to the part's gates.
  bool done = false;

  Stage& stage();
  const Stage& stage() const;
  bool uses_gpu() const;

  /// Predicted for all its stages.
  double seconds() const;
};

class Plan {
 public:
  /// Throws LimitError, with every candidate's reason, if nothing fits; DeviceError if a demanded GPU is
  /// unusable or occupied.
  Plan(PreparedCircuit circuit, const Demand& demand, Start start, Spaces& spaces, Spaces::Warn warn,
       bool may_round_gates = true);

  /// A copy of a plan that holds for any angles and has not been run. The two share their programs.
  Plan(const Plan& other, Spaces& spaces, Spaces::Warn warn);

  /// Writes angles into the groups that are not done. A copy needs that before it is planned again, since the
  /// new plan may hold for those angles alone.
  void fix_angles(const Binding& binding);

  /// Whether it rests on no trial, hand-over or rounding, which are for the angles that they were found at.
  bool holds_for_any_angles() const;

  /// In the order to run them in.
  std::span<Group> groups() { return groups_; }
  std::span<const Group> groups() const { return groups_; }

  /// Of the groups that are not done, with the start of the GPU if they need it.
  double seconds_left() const;

  /// Plans a group again, without an engine that has failed on it. Throws as the constructor does.
  void replan_without(Group& group, const Engine& engine, const std::string& reason);

  /// Plans again, for the CPU, the group that was running and all that were to use the GPU.
  void replan_without_gpu(Group& group, const std::string& cause);

  void add_note(std::string note) { notes_.push_back(std::move(note)); }

  /// How the groups' expectations, by Group::number, make up the observables'.
  const Assembly& assembly() const { return assembly_; }

  bool in_cones() const { return in_cones_; }

  Report report() const;

 private:
  double plan_groups(std::vector<Group>& groups, std::uint64_t memory, double ceiling,
                     bool must_beat_ceiling);
  void plan_cheaper_of(std::vector<Group> cones, std::uint64_t memory);
  void search(Group& group);
  void choose_spaces();
  [[noreturn]] void refuse(const Group& group) const;
  std::vector<CandidateReport> candidates_of(const Group& group) const;

  Spaces& spaces_;
  Spaces::Warn warn_;
  bool may_round_gates_;
  std::vector<Group> groups_;
  Assembly assembly_;
  bool in_cones_ = false;
  std::vector<std::string> notes_;
};

}  // namespace psifos::plan
