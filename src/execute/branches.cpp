#include "execute/branches.hpp"

#include <algorithm>
#include <numeric>

#include "circuit/observable_set.hpp"
#include "execute/counted_state.hpp"
#include "psifos/errors.hpp"
#include "result/saved_results.hpp"

namespace psifos {
namespace {

using checkpoint::Reader;
using checkpoint::Writer;

double read_probability(Reader& in) {
  const double value = in.real();
  in.require(value >= 0 && value <= 1, "a probability is not one");
  return value;
}

}  // namespace

Branches::Branches(const Region& region, const Request& request, const ExecutorSettings& settings)
    : region_(region),
      request_(request),
      settings_(settings),
      shot_numbers_(request.shots),
      result_{ShotTable(request.shots, region.num_bits),
              Distribution(region.num_bits, settings.result_memory)},
      share_{shot_numbers_, follows_every_branch() ? 1.0 : 0.0} {
  std::iota(shot_numbers_.begin(), shot_numbers_.end(), request.first_shot);
  if (request.observables != nullptr) result_.expectations.resize(request.observables->size());
}

Branches::Cursor Branches::first_cursor() const {
  Cursor cursor;
  cursor.memory.resize(words_for(region_.num_bits));
  cursor.settled.resize(region_.num_qubits);
  return cursor;
}

/// Null if there is no state that is worth saving and can be.
Saveable* Branches::running() const {
  return state_ && (!share_.empty() || request_.reads_one_state()) ? state_->saveable() : nullptr;
}

/// Every other waiting branch can be replayed from this one's state, without the opening gates.
Saveable* Branches::oldest_waiting() const {
  return !waiting_.empty() && waiting_.front().state ? waiting_.front().state->saveable() : nullptr;
}

bool Branches::can_save() const {
  if (inspected_) return false;
  if (moment_ != Moment::InState) return moment_ == Moment::BetweenSteps;
  return running() == nullptr || running()->is_paused();
}

bool Branches::has_advanced() const {
  return advanced_ || (running() != nullptr && running()->has_advanced());
}

double Branches::bytes_to_save() const {
  const std::size_t entries = request_.shots + result_.probabilities.size();
  return static_cast<double>(entries * (words_for(region_.num_bits) + 1) * sizeof(std::uint64_t) +
                             (running() != nullptr ? state_->bytes() : 0) +
                             (oldest_waiting() != nullptr ? waiting_.front().bytes : 0));
}

/// Its shots go as runs of consecutive numbers, each a length and the gap before it.
void Branches::write_share(Writer& out, const Share& share) const {
  out.real(share.probability);
  std::uint64_t next = request_.first_shot;
  for (auto first = share.shots.begin(); first != share.shots.end();) {
    auto last = std::adjacent_find(first, share.shots.end(), [](auto a, auto b) { return a + 1 != b; });
    if (last == share.shots.end()) --last;
    out.number(*last + 1 - *first);
    out.number(*first - next);
    next = *last + 1;
    first = last + 1;
  }
  out.number(0);
}

Branches::Share Branches::read_share(Reader& in, std::vector<bool>& taken, std::size_t& used) {
  const double probability = read_probability(in);
  const std::size_t first = used;
  std::uint64_t shot = 0;
  while (const std::uint64_t length = in.below(request_.shots - shot + 1)) {
    shot += in.below(request_.shots - shot - length + 1);
    for (const std::uint64_t end = shot + length; shot < end; ++shot) {
      in.require(!taken[shot], "it holds a shot twice");
      taken[shot] = true;
      shot_numbers_[used++] = request_.first_shot + shot;
    }
  }
  return {std::span(shot_numbers_).subspan(first, used - first), probability};
}

void Branches::save(Writer& out) {
  std::vector<bool> finished(request_.shots, true);
  const auto leave_out = [&](const Share& share) {
    for (const std::uint64_t shot : share.shots) finished[shot - request_.first_shot] = false;
  };
  leave_out(share_);
  for (const Waiting& waiting : waiting_) leave_out(waiting.share);
  write_finished_rows(out, result_.shots, finished);
  write_distribution(out, result_.probabilities);
  write_expectations(out, result_.expectations);
  for (const double value : {result_.truncation_error, opening_error_, finished_}) out.real(value);
  out.number(splits_);

  const auto write_outcome = [&](const Outcome& outcome) {
    out.flag(outcome.value);
    out.real(outcome.probability);
  };
  out.number(history_.size());
  std::ranges::for_each(history_, write_outcome);
  write_share(out, share_);
  write_flag_and_truncations(out, listed_, {result_.truncation, opening_truncation_});
  out.number(waiting_.size());
  for (const Waiting& waiting : waiting_) {
    out.number(waiting.depth);
    write_outcome(waiting.outcome);
    write_share(out, waiting.share);
  }

  out.flag(running() != nullptr);
  if (running() != nullptr) dynamic_cast<CountedState&>(*state_).save(out);
  out.number(oldest_waiting() != nullptr ? waiting_.front().bytes : 0);
  if (oldest_waiting() != nullptr) dynamic_cast<CountedState&>(*waiting_.front().state).save(out);
}

bool Branches::load(Reader& in) {
  std::vector<bool> taken = read_finished_rows(in, result_.shots);
  read_distribution(in, result_.probabilities);
  result_.expectations = read_expectations(in, result_.expectations.size());
  for (double* value : {&result_.truncation_error, &opening_error_, &finished_}) *value = in.real();
  splits_ = in.number();

  const auto read_outcome = [&] {
    const Outcome outcome{in.flag(), read_probability(in)};
    in.require(outcome.probability > 0, "an outcome is impossible");
    return outcome;
  };
  for (std::size_t left = in.count(); left > 0; --left) history_.push_back(read_outcome());
  std::size_t used = 0;
  share_ = read_share(in, taken, used);
  listed_ = read_flag_and_truncations(in, {&result_.truncation, &opening_truncation_});
  for (std::size_t left = in.count(); left > 0; --left) {
    const std::size_t depth = in.below(history_.size());
    in.require(waiting_.empty() || depth > waiting_.back().depth, "its branches are out of order");
    waiting_.push_back({depth, read_outcome(), read_share(in, taken, used)});
  }
  in.require(std::find(taken.begin(), taken.end(), false) == taken.end(), "it has lost a shot");

  if (in.flag()) state_ = CountedState::load(in, settings_.load_state);
  load_oldest_waiting(in);
  return true;
}

/// It comes last, so that it can be left unread where it does not fit.
void Branches::load_oldest_waiting(Reader& in) {
  const std::uint64_t bytes = in.number();
  const std::uint64_t room = settings_.state_memory / 2;
  if (bytes == 0 || bytes > room || (state_ && state_->bytes() > room)) return;
  in.require(!waiting_.empty(), "it holds a state of no branch");
  Waiting& oldest = waiting_.front();
  try {
    oldest.state = CountedState::load(in, settings_.load_state);
  } catch (const LimitError&) {
    return;
  } catch (const DeviceAllocationError&) {
    return;
  }
  oldest.state->apply({});  // For the opening gates, which come before the cursor.
  oldest.cursor = first_cursor();
  held_bytes_ = oldest.bytes = bytes;
}

}  // namespace psifos
