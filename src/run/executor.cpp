#include "run/executor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "circuit/channels.hpp"
#include "circuit/observable_set.hpp"
#include "psifos/errors.hpp"
#include "run/outcome_guard.hpp"
#include "run/program.hpp"

namespace psifos {
namespace {

/// Ends the branches of a loop that repeats until success. A million of them lose under 1e-12.
constexpr double negligible_probability = 1e-18;

struct Outcome {
  bool value = false;
  double probability = 1;
};

/// The classical side of a branch.
struct Cursor : program::Position {
  /// The collapses and misreadings so far. It numbers a shot's draws, so they depend on its own path alone.
  std::size_t collapses = 0;
  /// The value of each qubit that no gate has acted on since it collapsed. Asking the state would cost a
  /// pass.
  std::vector<std::optional<bool>> settled;
};

/// What a branch is followed for.
struct Share {
  std::span<std::uint64_t> shots;
  double probability = 0;  ///< Zero if it is not wanted, or negligible.

  bool empty() const { return shots.empty() && probability == 0; }
};

/// The heavier side of a split. Every waiting branch leaves from the path of the running one.
struct Waiting {
  Cursor cursor;
  std::unique_ptr<State> state;  ///< From before the collapse; null if no copy fitted.
  std::uint64_t bytes = 0;
  Outcome outcome;
  Share share;
};

class Executor {
 public:
  Executor(const Region& region, const StateFactory& make_state, const Request& request,
           const ExecutorSettings& settings)
      : region_(region),
        make_state_(make_state),
        request_(request),
        settings_(settings),
        code_(program::flatten(region.dynamic)),
        ending_(region.measurements),
        shot_numbers_(request.shots),
        result_{ShotTable(request.shots, region.num_bits),
                Distribution(region.num_bits, settings.result_memory)} {
    std::iota(shot_numbers_.begin(), shot_numbers_.end(), request.first_shot);
  }

  Execution run() && {
    start();
    if (request_.inspect) request_.inspect(*state_);
    if (request_.probabilities) refuse_countless_outcomes(*state_, region_, settings_.result_memory);
    result_.truncation_error = state_->truncation_error();
    share_ = {shot_numbers_, follows_every_branch() ? 1.0 : 0.0};
    if (request_.observables != nullptr) result_.expectations.resize(request_.observables->size());
    while (!share_.empty()) {
      while (cursor_.next < code_.size() && !share_.empty()) {
        std::visit([this](const auto& instruction) { step(instruction); }, code_[cursor_.next]);
      }
      finish_branch();
      resume_next();
    }
    result_.probabilities.sort();
    return std::move(result_);
  }

 private:
  bool follows_every_branch() const { return request_.probabilities || request_.observables != nullptr; }

  void start() {
    cursor_ = Cursor();
    cursor_.memory.resize(words_for(region_.num_bits));
    cursor_.settled.resize(region_.num_qubits);
    resumed_at_split_ = false;
    state_ = make_state_();
    if (!region_.gates.empty()) state_->apply(region_.gates);
  }

  void step(const program::Gates& run) {
    cursor_.take(run, region_.parameters, *state_);
    for (const Gate& gate : run.gates) {
      for (const Qubit target : gate.targets) cursor_.settled[target].reset();
    }
    drop_copies_to_fit();
  }

  void step(const Channel& channel) {
    state_->apply_channel(channel);
    for (const Qubit qubit : channel.qubits) cursor_.settled[qubit].reset();
    ++cursor_.next;
  }

  void step(const program::Misread& misread) {
    state_->flush();  // As a copy for the other side would, so that a replay rounds alike.
    resumed_at_split_ = false;
    if (cursor_.collapses == history_.size()) history_.push_back(choose(misread.chance(cursor_.memory)));
    misread.write(cursor_.memory, history_[cursor_.collapses++].value);
    ++cursor_.next;
  }

  void step(const Measure& measure) {
    const bool value = collapse(measure.qubit);
    set_bit(cursor_.memory, measure.bit, value);
    ++cursor_.next;
  }

  void step(const Reset& reset) {
    if (state_->holds_mixtures()) {
      state_->apply_channel({{reset.qubit}, noise::amplitude_damping(1).kraus});
    } else if (collapse(reset.qubit)) {
      const Gate flip{GateKind::X, {reset.qubit}};
      state_->apply({&flip, 1});
    }
    cursor_.settled[reset.qubit] = false;
    ++cursor_.next;
  }

  void step(const Assign& assignment) { cursor_.take(assignment, region_.parameters); }
  void step(const program::Jump& jump) { cursor_.take(jump, region_.parameters); }

  void step(const program::Repeat& repeat) {
    cursor_.take(repeat, settings_.max_loop_turns);
    settings_.tick(finished_);
  }

  bool collapse(Qubit qubit) {
    if (const std::optional<bool> value = cursor_.settled[qubit]) return *value;
    settings_.tick(finished_);
    if (cursor_.collapses == history_.size()) {
      history_.push_back(choose(state_->probability_of_one(qubit)));
    } else if (!std::exchange(resumed_at_split_, false)) {
      // A replay repeats the query too. An engine that defers gates would otherwise fuse and round them
      // differently, and the memory that happens to be free would move shots.
      state_->probability_of_one(qubit);
    }
    const Outcome outcome = history_[cursor_.collapses++];
    state_->collapse(qubit, outcome.value, outcome.probability);
    cursor_.settled[qubit] = outcome.value;
    return outcome.value;
  }

  /// Splits the share by outcome. Taking the lighter side first keeps a logarithmic number waiting.
  Outcome choose(double one) {
    if (one <= 0 || one >= 1) return {one >= 1, 1};

    const auto reads_zero = [&](std::uint64_t shot) {
      return request_.random.uniform(shot, cursor_.collapses) >= one;
    };
    const auto middle = std::stable_partition(share_.shots.begin(), share_.shots.end(), reads_zero);
    const auto part = [&](double chance) {
      return share_.probability * chance < negligible_probability ? 0 : share_.probability * chance;
    };
    std::pair first{Outcome{false, 1 - one}, Share{{share_.shots.begin(), middle}, part(1 - one)}};
    std::pair second{Outcome{true, one}, Share{{middle, share_.shots.end()}, part(one)}};
    if (weight(second.second) < weight(first.second)) std::swap(first, second);
    if (share_.probability > 0) count_split();

    if (first.second.empty()) {
      // If this side is empty too, the branch has dwindled to nothing, and ends without a trace.
      share_ = second.second;
      return second.first;
    }
    postpone(second.first, second.second);
    share_ = first.second;
    return first.first;
  }

  /// Branches add to the results in this order, which must not depend on which shots are drawn with them.
  static std::pair<double, std::size_t> weight(const Share& share) {
    return {share.probability, share.probability > 0 ? 0 : share.shots.size()};
  }

  void count_split() {
    if (++splits_ < settings_.max_branches) return;
    throw LimitError(fmt::format(
        "the circuit's measurements and resets make more than {} branches, too many to follow for "
        "{}; draw shots instead, or raise --limit branches=N",
        settings_.max_branches, request_.probabilities ? "--probabilities" : "--observable"));
  }

  void postpone(Outcome outcome, Share share) {
    Waiting& waiting = waiting_.emplace_back(Waiting{cursor_, nullptr, 0, outcome, share});
    const std::uint64_t bytes = state_->bytes();
    if (std::unique_ptr<State> copy = copy_if_fits(*state_, held_bytes_ + 2 * bytes)) {
      waiting.state = std::exchange(state_, std::move(copy));
      waiting.bytes = bytes;
      held_bytes_ += bytes;
    }
  }

  std::unique_ptr<State> copy_if_fits(State& state, std::uint64_t total_bytes) const {
    return total_bytes > settings_.state_memory ? nullptr : clone_if_possible(state);
  }

  std::unique_ptr<State> take_state(Waiting& waiting) {
    held_bytes_ -= std::exchange(waiting.bytes, 0);
    return std::move(waiting.state);
  }

  /// The running state may have grown since the copies were made.
  void drop_copies_to_fit() {
    if (held_bytes_ == 0) return;
    const std::uint64_t running = state_->bytes();
    for (Waiting& waiting : waiting_) {
      if (held_bytes_ + running <= settings_.state_memory) break;
      take_state(waiting);
    }
  }

  void finish_branch() {
    if (!share_.shots.empty()) {
      ending_.draw(*state_, {request_.random, share_.shots, cursor_.collapses}, cursor_.memory,
                   request_.first_shot, result_.shots);
    }
    if (share_.probability > 0 && request_.probabilities) list_final_outcomes();
    if (share_.probability > 0 && request_.observables != nullptr) add_expectations();
    ++result_.branches;
    result_.truncation_error = std::max(result_.truncation_error, state_->truncation_error());
    finished_ += follows_every_branch()
                     ? share_.probability
                     : static_cast<double>(share_.shots.size()) / static_cast<double>(request_.shots);
    settings_.tick(finished_);
  }

  void list_final_outcomes() {
    const auto add = [&](std::span<const std::uint64_t> outcome, double probability) {
      ending_.to_memory.copy(outcome, cursor_.memory);
      result_.probabilities.add(cursor_.memory, share_.probability * probability);
    };
    if (ending_.qubits.empty()) {
      add({}, 1);
    } else {
      state_->probabilities(ending_.qubits, add);
    }
    result_.probabilities.merge_if_grown();
  }

  void add_expectations() {
    const ObservableSet& observables = *request_.observables;
    const std::vector<double> values = observables.sum(state_->expectations(observables.strings()));
    for (std::size_t index = 0; index < values.size(); ++index) {
      result_.expectations[index].value += share_.probability * values[index];
    }
  }

  /// Goes back to the last state kept on the way to the next branch; `history_` steers it from there.
  void resume_next() {
    state_.reset();
    share_ = {};
    if (waiting_.empty()) return;
    Waiting next = std::move(waiting_.back());
    waiting_.pop_back();
    history_.resize(next.cursor.collapses);
    history_.push_back(next.outcome);
    share_ = next.share;
    resumed_at_split_ = true;
    if (next.state) {
      state_ = take_state(next);
      cursor_ = std::move(next.cursor);
      return;
    }

    ++result_.replays;
    const auto kept = std::find_if(waiting_.rbegin(), waiting_.rend(),
                                   [](const Waiting& waiting) { return waiting.state != nullptr; });
    if (kept == waiting_.rend()) return start();
    state_ = copy_if_fits(*kept->state, held_bytes_ + kept->bytes);
    if (!state_) state_ = take_state(*kept);
    cursor_ = kept->cursor;
  }

  const Region& region_;
  const StateFactory& make_state_;
  const Request& request_;
  const ExecutorSettings& settings_;
  std::vector<program::Instruction> code_;
  program::Ending ending_;
  std::vector<std::uint64_t> shot_numbers_;
  Execution result_;

  std::unique_ptr<State> state_;
  Cursor cursor_;
  Share share_;
  bool resumed_at_split_ = false;  ///< The state was kept just after the query that comes next.
  std::vector<Outcome> history_;   ///< Of the running branch. It is ahead of the cursor during a replay.
  std::vector<Waiting> waiting_;
  std::uint64_t held_bytes_ = 0;
  std::uint64_t splits_ = 0;
  double finished_ = 0;
};

}  // namespace

std::unique_ptr<State> clone_if_possible(State& state) {
  try {
    return state.clone();
  } catch (const AllocationError&) {
    return nullptr;
  } catch (const DeviceAllocationError&) {
    return nullptr;
  }
}

Execution execute(const Region& region, const StateFactory& make_state, const Request& request,
                  const ExecutorSettings& settings) {
  return Executor(region, make_state, request, settings).run();
}

}  // namespace psifos
