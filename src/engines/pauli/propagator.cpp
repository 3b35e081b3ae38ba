#include "engines/pauli/propagator.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/scoped_value.hpp"

namespace psifos::pauli {
namespace {

constexpr double operations_between_reports = 1e7;
constexpr double operations_to_list_gate = 700;
constexpr double operations_to_skip_step = 5;
constexpr double operations_to_truncate = 4000;
constexpr double operations_to_rank_term = 5;

constexpr double recent_steps = 256;

/// A small sum costs next to nothing, so none of the tolerance is spent on it.
constexpr std::size_t fewest_terms_to_truncate = 64;

/// In a wide region, terms that begin far apart meet few of the same gates and seldom merge, so they go
/// separately, in smaller sums.
constexpr std::uint32_t widest_in_one_batch = 32;
constexpr std::uint32_t first_qubits_per_batch = 2;

}  // namespace

std::vector<Batch> batches_of(const ObservableSet& observables, std::uint32_t num_qubits) {
  const auto place = [&](const ObservableSet::Term& term) {
    const PauliString& string = observables.strings()[term.string];
    return string.empty() || num_qubits <= widest_in_one_batch
               ? 0
               : string.front().qubit / first_qubits_per_batch;
  };
  std::vector<Batch> batches;
  for (std::size_t index = 0; index < observables.size(); ++index) {
    const auto terms = observables.terms(index);
    for (auto first = terms.begin(); first != terms.end();) {
      const auto end = std::ranges::upper_bound(first, terms.end(), place(*first), {}, place);
      batches.push_back({index, {std::exchange(first, end), end}});
    }
  }
  return batches;
}

Propagator::Propagator(const Region& region, StateContext context)
    : context_(std::move(context)),
      num_qubits_(region.num_qubits),
      observables_(region.demand.observables),
      batches_(batches_of(*observables_, num_qubits_)),
      steps_(backward_steps(region, transfers_)),
      gates_(static_cast<double>(region.gates.size() + region.dynamic_gates.size())),
      sum_(std::in_place, num_qubits_, context_),
      queue_(num_qubits_),
      results_(observables_->size()),
      dropped_squares_(observables_->size()),
      spent_{.host = operations_to_list_gate * gates_},
      recent_(effort_of_usual_step(1, 0)) {
  transfers_ = {};  // It may point into the region.
  all_steps_ = steps_at_report_ = steps_left();
  begin_batch();
}

void Propagator::move_to(const StateContext& context) {
  context_ = context;
  next_report_ = 0;
  if (sum_) sum_->follow_context();
}

double Propagator::steps_left() const {
  return static_cast<double>(batches_.size() - next_batch_) * static_cast<double>(steps_.size() + 1) -
         static_cast<double>(queue_.position());
}

void Propagator::begin_batch() {
  step_at_truncation_ = size_at_truncation_ = 0;
  allowance_ = dropped_ = 0;
  if (next_batch_ == batches_.size()) {
    // A plan may hold thousands of finished propagations.
    sum_.reset();
    queue_ = StepQueue(0);
    transfers_ = {};
    steps_ = std::vector<Step>();
    return;
  }
  const Batch& batch = batches_[next_batch_];
  std::vector<PauliTerm> terms;
  StepQueue::Codes codes(num_qubits_, identity_only);
  for (const auto& [coefficient, index] : batch.terms) {
    const PauliString& string = observables_->strings()[index];
    if (string.empty()) {
      results_[batch.observable].value += coefficient;
      continue;
    }
    allowance_ += context_.tolerance * std::abs(coefficient);
    if (std::abs(coefficient) < context_.caps.cutoff) {
      dropped_ += std::abs(coefficient);
      dropped_squares_[batch.observable] += coefficient * coefficient;
      continue;
    }
    terms.push_back({coefficient, string});
    for (const auto& [qubit, axis] : string) codes[qubit] |= 1U << pattern_of(axis, 0);
    spent_.host += 60 + 5 * static_cast<double>(string.size());
  }
  sum_->add(terms);
  queue_.restart(0, std::move(codes));
  peak_size_ = std::max(peak_size_, sum_->size());
}

void Propagator::finish_batch() {
  Expectation& result = results_[batches_[next_batch_++].observable];
  result.value += sum_->take_constant();
  result.error += dropped_;
  if (dropped_ > 0) result.error_kind = ErrorKind::Bound;
  spent_on_finished_ = spent_;
  spent_on_finished_.host -= operations_to_list_gate * gates_;
}

void Propagator::advance(const Budget& budget) {
  // A step may well double the sum.
  while (sum_ && operations() <= budget.operations && 2 * sum_->bytes() <= budget.bytes) {
    if (queue_.position() < steps_.size() && sum_->size() > 0) {
      truncate();
      take_steps();
    } else {
      finish_batch();
      begin_batch();
    }
    if (operations() >= next_report_) report_progress();
  }
}

void Propagator::take_steps() {
  const std::size_t first = queue_.position();
  const auto size = static_cast<double>(sum_->size());
  const Effort before = spent_;
  if (!queue_.refill(steps_, transfers_)) {
    take_wide_step();
  } else if (!queue_.waiting().empty()) {
    const std::uint64_t most_terms = std::min(most_for_tolerance(), most_for_cap());
    for (const kernels::PauliTally& tally : sum_->apply(queue_.waiting(), queue_.weights(), most_terms)) {
      count(tally, effort_of_steps(static_cast<double>(tally.steps), size, sum_->bytes(),
                                   static_cast<double>(tally.touched), queue_.waiting().front().order == 1));
      queue_.pop(tally.steps);
    }
  }
  // Only here does every space stop to tell the size.
  if (queue_.waiting().empty())
    size_at_truncation_ = std::min<std::size_t>(size_at_truncation_, sum_->size());

  const auto passed = static_cast<double>(queue_.position() - first);
  spent_.host += operations_to_skip_step * passed;
  const Effort added{spent_.host - before.host, spent_.calls - before.calls,
                     (spent_.table - before.table) / std::max(size, 1.0)};
  recent_ = recent_ * (recent_steps / (recent_steps + passed));
  recent_ += added * (1 / (recent_steps + passed));
}

void Propagator::take_wide_step() {
  // It reads every term several times, to find the patterns and then their numbers.
  constexpr double times_narrow = 3;
  const Step& step = steps_[queue_.position()];
  const auto* gate = std::get_if<Gate>(&step.action);
  const kernels::PauliTally tally = sum_->apply(
      step.qubits, *(gate != nullptr ? transfers_.of(*gate) : transfers_.of(std::get<Channel>(step.action))));
  count(tally,
        effort_of_steps(1, 0, sum_->bytes(), static_cast<double>(tally.touched), false) * times_narrow);
  queue_.pass(step);
}

void Propagator::count(const kernels::PauliTally& tally, const Effort& effort) {
  spent_ += effort;
  peak_size_ = std::max(peak_size_, tally.size);
  dropped_ += tally.dropped;
  dropped_squares_[batches_[next_batch_].observable] += tally.dropped_squares;
}

std::uint64_t Propagator::most_for_tolerance() const {
  if (allowance_ == 0) return UINT64_MAX;
  return std::max(fewest_terms_to_truncate, size_at_truncation_ + size_at_truncation_ / 4) - 1;
}

std::uint64_t Propagator::most_for_cap() const {
  return context_.caps.max_terms > 0 ? context_.caps.max_terms : UINT64_MAX;
}

void Propagator::truncate() {
  const Effort effort{.host = operations_to_truncate,
                      .calls = 4,
                      .table = operations_to_rank_term * static_cast<double>(sum_->size())};
  if (sum_->size() > most_for_cap()) count(sum_->keep_largest(most_for_cap()), effort);
  if (sum_->size() <= most_for_tolerance()) return;
  // A term that is dropped early has no descendants, so the allowance is spent faster than the steps go by.
  const auto steps = static_cast<double>(queue_.position() - step_at_truncation_);
  const double share = std::min(0.5, 2 * steps / static_cast<double>(steps_.size() - step_at_truncation_));
  if (share > 0 && dropped_ < allowance_) count(sum_->drop_within(share * (allowance_ - dropped_)), effort);
  size_at_truncation_ = sum_->size();
  step_at_truncation_ = queue_.position();
}

void Propagator::report_progress() {
  advanced_ = true;
  const ScopedValue paused(paused_, sum_.has_value());
  next_report_ = operations() + operations_between_reports;
  context_.tick(gates_ * (std::exchange(steps_at_report_, steps_left()) - steps_left()) /
                std::max(all_steps_, 1.0));
}

Outlook Propagator::outlook() const {
  Outlook outlook{.all_steps = all_steps_,
                  .steps_left = steps_left(),
                  .peak_size = peak_size_,
                  .peak_bytes = static_cast<double>(peak_size_ * kernels::bytes_for_term(num_qubits_))};
  if (!sum_) return outlook;
  outlook.bytes = sum_->bytes();
  const Effort step{recent_.host, recent_.calls, recent_.table * static_cast<double>(sum_->size())};
  outlook.effort_left = step * static_cast<double>(steps_.size() - queue_.position());
  Effort each = spent_on_finished_ * (1 / std::max(static_cast<double>(next_batch_), 1.0));
  if (next_batch_ == 0) {
    each = spent_;
    each.host -= operations_to_list_gate * gates_;
    each += outlook.effort_left;
  }
  outlook.effort_left += each * static_cast<double>(batches_.size() - next_batch_ - 1);
  return outlook;
}

std::vector<Expectation> Propagator::finish() {
  advanced_ = false;
  advance({HUGE_VAL, HUGE_VAL});
  return results_;
}

Truncation Propagator::truncation() const {
  double most_squares = 0;
  for (const double squares : dropped_squares_) most_squares = std::max(most_squares, squares);
  return {.terms = std::min(peak_size_, most_for_cap()), .dropped_norm = std::sqrt(most_squares)};
}

}  // namespace psifos::pauli
