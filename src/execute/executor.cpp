#include "execute/executor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "circuit/kraus.hpp"
#include "circuit/observable_set.hpp"
#include "execute/branches.hpp"
#include "execute/counted_state.hpp"
#include "execute/flat_code.hpp"
#include "execute/outcome_guard.hpp"
#include "execute/small_outputs.hpp"
#include "psifos/errors.hpp"

namespace psifos {
namespace {

/// Ends the branches of a loop that repeats until success. A million of them lose under 1e-12.
constexpr double negligible_probability = 1e-18;

class Executor final : private Branches {
 public:
  Executor(const Region& region, const StateFactory& make_state, const Request& request,
           const ExecutorSettings& settings)
      : Branches(region, request, settings),
        make_state_(make_state),
        code_(flat::flatten(region.dynamic)),
        ending_(region.measurements) {}

  Execution run() && {
    const checkpoint::Attachment attachment(settings_.checkpoint, *this);
    if (!waiting_.empty() && waiting_.front().state) {
      const ScopedValue rearranging(moment_, Moment::Rearranging);
      waiting_.front().state->saveable()->resume();
    }
    // A checkpoint may have been saved between two branches.
    if (finished_ == 0 || !share_.empty() || request_.reads_one_state()) open();
    if (share_.empty()) resume_next();
    while (!share_.empty()) {
      while (cursor_.next < code_.size() && !share_.empty()) take_step();
      finish_branch();
      resume_next();
    }
    result_.probabilities.sort();
    result_.truncation_error += opening_error_;
    result_.truncation = together(opening_truncation_, result_.truncation);
    return std::move(result_);
  }

 private:
  void tick() {
    const ScopedValue between_steps(moment_, Moment::BetweenSteps);
    settings_.tick(finished_);
  }

  void take_step() {
    std::visit([this](const auto& instruction) { step(instruction); }, code_[cursor_.next]);
  }

  /// Whether all shots end in one state, although the code may hold gates, as that of a long circuit does.
  bool leaves_nothing_to_chance() const {
    return std::ranges::none_of(code_, [](const flat::Instruction& instruction) {
      return std::holds_alternative<Measure>(instruction) || std::holds_alternative<Reset>(instruction) ||
             std::holds_alternative<Channel>(instruction);
    });
  }

  void open() {
    start();
    const bool one_state = leaves_nothing_to_chance();
    while (one_state && cursor_.next < code_.size()) take_step();
    if (const SmallDemand* demand = request_.small_outputs) {
      if (!one_state) throw std::logic_error("small outputs were asked of a region with many states");
      result_.small_outputs = read_small_outputs(*state_, *demand);
    }
    if (request_.inspect) request_.inspect(*state_);
    inspected_ = request_.reads_one_state();
    if (request_.probabilities && one_state)
      refuse_countless_outcomes(*state_, region_, settings_.result_memory);
    note_truncation();
  }

  void note_truncation() {
    result_.truncation_error = std::max(result_.truncation_error, state_->truncation_error());
    result_.truncation = worse_of(result_.truncation, state_->truncation());
  }

  /// If there is a state already, a checkpoint held it.
  void start() {
    cursor_ = first_cursor();
    resumed_at_split_ = false;
    if (state_) {
      state_->saveable()->resume();
    } else {
      state_ = make_state_();
      opening_error_ = settings_.opening_error();
      opening_truncation_ = settings_.opening_truncation();
      if (settings_.checkpoint) {
        if (Saveable* saveable = state_->saveable()) saveable->expect_saving();
        state_ = std::make_unique<CountedState>(std::move(state_));
      }
    }
    // It counts as a call even without gates, since another plan may leave some.
    if (!region_.gates.empty() || settings_.checkpoint) state_->apply(region_.gates);
  }

  void step(const flat::Gates& run) {
    cursor_.take(run, region_.parameters, *state_);
    note_applied(run.gates);
  }

  void step(const PackedGates& run) { note_applied(cursor_.take(run, unpacked_, *state_)); }

  void note_applied(std::span<const Gate> gates) {
    for (const Gate& gate : gates) {
      for (const Qubit target : gate.targets) cursor_.settled[target].reset();
    }
    drop_copies_to_fit();
  }

  void step(const Channel& channel) {
    if (!state_->holds_mixtures()) return take_or_pass_branch(channel);
    state_->apply_channel(channel);
    for (const Qubit qubit : channel.qubits) cursor_.settled[qubit].reset();
    ++cursor_.next;
  }

  /// One step decides on one of the channel's branches, so that every split has two sides.
  void take_or_pass_branch(const Channel& channel) {
    tick();
    if (!cursor_.channel_branches) {
      cursor_.channel_branches = std::make_shared<const std::vector<ChannelBranch>>(
          branches_of(channel, *state_, settings_.merge_resolution));
    }
    resumed_at_split_ = false;
    const auto branches = cursor_.channel_branches;
    if (cursor_.collapses == history_.size()) history_.push_back(choose(branches->at(cursor_.passed).chance));
    if (!history_[cursor_.collapses++].value) {
      ++cursor_.passed;
      return;
    }
    // A loaded state that is past this channel has no branches to tell, and ignores the call.
    state_->apply(branches->empty() ? std::span<const Gate>()
                                    : std::span(&branches->at(cursor_.passed).gate, 1));
    for (const Qubit qubit : channel.qubits) cursor_.settled[qubit].reset();
    cursor_.channel_branches.reset();
    cursor_.passed = 0;
    ++cursor_.next;
  }

  /// Whether a reset has two outcomes, which may still lead to one state. The history keeps the answer.
  bool may_merge(Qubit qubit) {
    constexpr double least_to_compare =
        1e-9;  // The state of a rarer outcome is lost in the other's rounding.
    if (settings_.merge_resolution == 0 || cursor_.settled[qubit] || cursor_.resets_by_outcome) return false;
    const double one = state_->probability_of_one(qubit);
    if (cursor_.collapses == history_.size())
      history_.push_back({std::min(one, 1 - one) > least_to_compare, 1});
    return history_[cursor_.collapses++].value;
  }

  void step(const flat::Misread& misread) {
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
      state_->apply_channel(as_channel(reset));
    } else if (cursor_.channel_branches || may_merge(reset.qubit)) {
      take_or_pass_branch(as_channel(reset));
      if (!cursor_.channel_branches) cursor_.settled[reset.qubit] = false;
      return;
    } else {
      cursor_.resets_by_outcome = true;
      const Gate flip{GateKind::X, {reset.qubit}};
      if (collapse(reset.qubit)) state_->apply({&flip, 1});
    }
    cursor_.resets_by_outcome = false;
    cursor_.settled[reset.qubit] = false;
    ++cursor_.next;
  }

  void step(const Assign& assignment) { cursor_.take(assignment, region_.parameters); }
  void step(const flat::Jump& jump) { cursor_.take(jump, region_.parameters); }

  void step(const flat::RepeatStart& start) { cursor_.take(start); }

  void step(const flat::RepeatEnd& end) {
    cursor_.take(end);
    tick();
  }

  void step(const flat::LoopEnd& end) {
    cursor_.take(end, settings_.max_loop_turns);
    tick();
  }

  bool collapse(Qubit qubit) {
    if (const std::optional<bool> value = cursor_.settled[qubit]) return *value;
    tick();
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

    const double odds = settings_.odds ? settings_.odds(one) : one;
    const auto reads_zero = [&](std::uint64_t shot) {
      return request_.random.uniform(shot, cursor_.collapses) >= odds;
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
      first = second;
    } else {
      postpone(second.first, second.second);
    }
    share_ = first.second;
    if (settings_.on_split) settings_.on_split(first.first.probability);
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
    const ScopedValue rearranging(moment_, Moment::Rearranging);
    Waiting& waiting = waiting_.emplace_back(Waiting{cursor_.collapses, outcome, share, nullptr, cursor_});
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

  /// What it has done leaves the share at once, so that a checkpoint can be saved along the way.
  void finish_branch() {
    if (share_.shots.empty() && share_.probability > 0) arrange_as_for_shots();
    while (!share_.shots.empty()) {
      const auto shots = share_.shots.first(std::min(share_.shots.size(), flat::Ending::batch));
      ending_.draw(*state_, {request_.random, shots, cursor_.collapses}, cursor_.memory, request_.first_shot,
                   result_.shots);
      share_.shots = share_.shots.subspan(shots.size());
      advanced_ = true;
      if (!follows_every_branch())
        finished_ += static_cast<double>(shots.size()) / static_cast<double>(request_.shots);
      if (!share_.shots.empty()) tick();
    }
    if (share_.probability > 0 && request_.probabilities && !listed_) list_final_outcomes();
    if (share_.probability > 0 && request_.observables != nullptr) add_expectations();
    ++result_.branches;
    note_truncation();
    finished_ += std::exchange(share_, {}).probability;
    listed_ = false;
    advanced_ = true;
    tick();
  }

  /// Drawing rearranges a state, which then rounds otherwise. What is read from it next must not depend on
  /// whether the branch's shots are another shard's, or were drawn before a checkpoint.
  void arrange_as_for_shots() {
    if (region_.demand.shots == 0 || ending_.qubits.empty()) return;
    const std::uint64_t any_shot = 0;
    state_->sample(ending_.qubits, {request_.random, {&any_shot, 1}});
  }

  void list_final_outcomes() {
    // The state may run all its gates before the first outcome, and can be saved until then.
    const ScopedValue restored(moment_, Moment::InState);
    const auto add = [&](std::span<const std::uint64_t> outcome, double probability) {
      moment_ = Moment::Rearranging;
      ending_.to_memory.copy(outcome, cursor_.memory);
      result_.probabilities.add(cursor_.memory, share_.probability * probability);
    };
    if (ending_.qubits.empty()) {
      add({}, 1);
    } else {
      state_->probabilities(ending_.qubits, add);
    }
    result_.probabilities.merge_if_grown();
    listed_ = true;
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
    if (waiting_.empty()) return;
    Waiting next = std::move(waiting_.back());
    waiting_.pop_back();
    history_.resize(next.depth);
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
    const ScopedValue rearranging(moment_, Moment::Rearranging);
    state_ = copy_if_fits(*kept->state, held_bytes_ + kept->bytes);
    if (!state_) state_ = take_state(*kept);
    cursor_ = kept->cursor;
  }

  const StateFactory& make_state_;
  std::vector<flat::Instruction> code_;
  flat::Ending ending_;
  Cursor cursor_;
  std::vector<Gate> unpacked_;
  bool resumed_at_split_ = false;  ///< The state was kept just after the query that comes next.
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
