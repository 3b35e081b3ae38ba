#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "checkpoint/resumable_work.hpp"
#include "circuit/observable_set.hpp"
#include "engines/pauli/cost.hpp"
#include "engines/pauli/step_queue.hpp"
#include "engines/pauli/sum.hpp"
#include "result/expectation.hpp"

namespace psifos::pauli {

/// Terms of one observable that go through the circuit together.
struct Batch {
  std::size_t observable = 0;
  std::span<const ObservableSet::Term> terms;
};

std::vector<Batch> batches_of(const ObservableSet& observables, std::uint32_t num_qubits);

/// Where a propagation stands, and what is left of it if the sum stays the size that it is now.
struct Outlook {
  double all_steps = 0;
  double steps_left = 0;
  Effort effort_left = {};
  double bytes = 0;
  std::uint64_t peak_size = 0;
  double peak_bytes = 0;
};

/// Takes one batch of an observable's terms after another through every step.
///
/// No string's expectation exceeds 1, so the sizes of the coefficients that are dropped add up to a bound on
/// the error. The tolerance lets them come to so many times those of the observable's own terms, and the caps
/// drop what they must.
class Propagator final : public checkpoint::ResumableWork {
 public:
  Propagator(const Region& region, StateContext context);
  Propagator(const Propagator&) = delete;
  Propagator& operator=(const Propagator&) = delete;

  /// Goes on in another context, which has the same tolerance and caps.
  void move_to(const StateContext& context);

  /// Works until the next step would go well past the budget. Throws LimitError before it outgrows the
  /// memory limit, and is of no use after that.
  void advance(const Budget& budget);

  double operations() const { return spent_.operations(); }
  Outlook outlook() const;

  /// Does the rest of the work.
  std::vector<Expectation> finish();

  Truncation truncation() const;

  bool can_save() const override { return paused_; }
  bool has_advanced() const override { return advanced_; }
  double bytes_to_save() const override { return sum_ ? sum_->bytes() : 0; }
  void save(checkpoint::Writer& out) override;
  bool load(checkpoint::Reader& in) override;

 private:
  double steps_left() const;
  void begin_batch();
  void finish_batch();
  void take_steps();
  void take_wide_step();
  void count(const kernels::PauliTally& tally, const Effort& effort);
  std::uint64_t most_for_tolerance() const;
  std::uint64_t most_for_cap() const;
  void truncate();
  void report_progress();
  std::string outline() const;

  StateContext context_;
  std::uint32_t num_qubits_;
  std::shared_ptr<const ObservableSet> observables_;
  std::vector<Batch> batches_;
  TransferCache transfers_;
  std::vector<Step> steps_;
  double gates_;
  std::optional<PauliSum> sum_;  ///< Unset once all is done.
  StepQueue queue_;
  std::vector<Expectation> results_;
  std::vector<double> dropped_squares_;  ///< For each observable.

  std::size_t next_batch_ = 0;
  double allowance_ = 0;  ///< For the batch in hand, like the next three.
  double dropped_ = 0;
  std::size_t size_at_truncation_ = 0;
  std::size_t step_at_truncation_ = 0;

  std::uint64_t peak_size_ = 0;
  Effort spent_;
  Effort spent_on_finished_;  ///< Batches.
  /// Of a recent step, on average. Its operations on the table are for each term.
  Effort recent_;
  double next_report_ = 0;
  double all_steps_ = 0;
  double steps_at_report_ = 0;
  bool paused_ = false;
  bool advanced_ = false;
};

}  // namespace psifos::pauli
