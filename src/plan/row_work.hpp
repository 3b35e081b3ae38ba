#pragma once

#include <vector>

#include "plan/batch_layout.hpp"
#include "plan/plan.hpp"

namespace psifos::plan {

/// Up to this, planning counts, and one thread will do.
constexpr double most_seconds_of_small_job = 0.1;

/// What a run may use beside others. Its plan must need a quarter of it at most: branches take copies.
constexpr std::uint64_t most_memory_beside_others = std::uint64_t{256} << 20;

/// About what it takes to plan a run of so many operations, trials aside.
constexpr double seconds_to_plan_run(double operations) {
  return 3e-4 + 3e-6 * operations;
}

/// Turns the pricing of the CPU into that of one of its threads.
void scale_to_one_thread(Pricing& pricing);

/// What one row of a sweep does if it runs alone. It views the plan or the layout that it was made from.
class RowWork {
 public:
  /// By a plan for generic angles, which is made again for each row unless it is `shared`.
  RowWork(const Plan& plan, bool shared);

  /// A quick guess, for when the engines of a batch's groups run them row by row.
  RowWork(const BatchLayout& layout, std::span<const Engine* const> engines);

  /// For `rows` of them on a kind of space, without its start: side by side on the CPU if they are small, and
  /// otherwise in turn.
  double seconds(std::size_t rows, SpaceKind kind, Purpose purpose, const Spaces& spaces) const;

  /// Whether the plan uses a GPU, whose start it has then paid for.
  bool has_started_gpu() const { return has_started_gpu_; }

  /// Whether a batch on these engines draws the same shots.
  bool draws_like(const BatchLayout& layout, std::span<const Engine* const> engines) const;

 private:
  struct Step {
    const Engine* engine = nullptr;
    Region region;
    double tolerance = 0;
    double times = 1;
  };

  double seconds_for_one(SpaceKind kind, Purpose purpose, bool on_one_thread, const Spaces& spaces) const;

  std::vector<Step> steps_;
  bool in_cones_;
  bool is_guess_ = false;
  bool has_started_gpu_ = false;
  double seconds_once_ = 0;
  double host_seconds_ = 0;  ///< For each row, on one thread, beyond the engines' estimates.
};

}  // namespace psifos::plan
