#pragma once

#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "plan/batch_layout.hpp"
#include "plan/row_work.hpp"

namespace psifos::plan {

/// Whether the rows of a table run as one batch, and where. On each space the batch is held against rows that
/// run alone at the fixed rates, so the number of threads never decides between the two. The node's own rates
/// then choose the space.
class BatchPlan {
 public:
  /// Plans one row for generic angles; unset if that gives nothing to compare with.
  using PlanRow = std::function<std::optional<RowWork>()>;

  /// What the caller does for a batch, beside its programs.
  struct HostWork {
    double seconds = 0;  ///< On one thread.
    std::uint64_t bytes = 0;
  };

  /// It calls `plan_row` only if the answer is not plain without. Throws DeviceError if a demanded GPU is
  /// unusable.
  BatchPlan(std::vector<BatchLayout> layouts, std::size_t rows, const HostWork& host_work, Spaces& spaces,
            const Spaces::Warn& warn, const PlanRow& plan_row);

  BatchPlan(const BatchPlan&) = delete;
  BatchPlan& operator=(const BatchPlan&) = delete;

  /// Why the rows had better run alone; empty if they are to be a batch, which all that follows assumes.
  const std::string& objection() const { return objection_; }

  const BatchLayout& layout() const { return *chosen().layout; }
  const Engine& engine(std::size_t group) const { return *chosen().engines[group]; }
  SpaceKind space() const { return space_; }
  double seconds(std::size_t group) const { return chosen().estimates[group].seconds; }

  /// For each group's program. Throws DeviceError.
  StateContext context() const;

  /// Moves the batch to the CPU after a failure of the GPU. False if it cannot run there.
  bool leave_gpu(const std::string& cause);

  Report report() const;

 private:
  /// The batch on one kind of space, and the rows alone there.
  struct Offer {
    const BatchLayout* layout = nullptr;  ///< Null if there is no such batch.
    std::vector<const Engine*> engines = {};
    std::vector<Estimate> estimates = {};
    Estimate total = {.seconds = HUGE_VAL};
    double fixed_seconds = HUGE_VAL;  ///< At the rates that choose engines.
    std::optional<std::string> obstacle = {};
    std::optional<double> seconds_alone = {};
    bool beats_rows = false;
  };

  const Offer& offer(SpaceKind kind) const { return offers_[kind == SpaceKind::Cpu ? 0 : 1]; }
  Offer& offer(SpaceKind kind) { return offers_[kind == SpaceKind::Cpu ? 0 : 1]; }
  const Offer& chosen() const { return offer(space_); }

  Purpose fixed_rates() const;
  bool may_use(SpaceKind kind) const;
  bool is_worth_weighing(SpaceKind kind) const;
  std::uint64_t memory_each(SpaceKind kind, const BatchLayout& layout) const;
  Offer price(const BatchLayout& layout, SpaceKind kind, Purpose purpose) const;
  void make_offer(SpaceKind kind);
  bool is_plain(const RowWork& guess) const;
  std::optional<SpaceKind> weigh(const RowWork& alone);
  std::optional<SpaceKind> choose(const PlanRow& plan_row);
  std::string find_objection() const;
  std::string why_space() const;
  void add_candidates(SpaceKind kind, Report& report) const;

  std::vector<BatchLayout> layouts_;
  std::size_t rows_;
  HostWork host_work_;
  Spaces& spaces_;
  bool draws_shots_;
  std::array<Offer, 2> offers_;
  SpaceKind space_ = SpaceKind::Cpu;
  std::string objection_;
  std::vector<std::string> notes_;
};

}  // namespace psifos::plan
