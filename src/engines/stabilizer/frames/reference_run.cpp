#include "engines/stabilizer/frames/reference_run.hpp"

#include <algorithm>
#include <deque>
#include <optional>

#include "engines/stabilizer/outcome_space.hpp"

namespace psifos::stabilizer {
namespace {

bool measures_one_z(const record::Measurement& measurement) {
  return measurement.observable.size() == 1 && measurement.observable[0].axis == Axis::Z;
}

/// Whether it commutes with measuring qubits, in a run that leaves out noise and feedback.
bool may_end_a_run(const record::Instruction& instruction) {
  if (const auto* measurement = std::get_if<record::Measurement>(&instruction))
    return measures_one_z(*measurement);
  return !std::holds_alternative<record::Cliffords>(instruction) &&
         !std::holds_alternative<record::Reset>(instruction) &&
         !std::holds_alternative<record::Repeat>(instruction);
}

class ReferenceRunner {
 public:
  ReferenceRunner(const record::Circuit& circuit, const record::Census& census, Effort& effort)
      : effort_(effort),
        follows_feedback_(census.tracks_paulis),
        longest_lookback_(census.longest_lookback),
        state_{Tableau(circuit.num_qubits),
               std::vector<bool>(follows_feedback_ ? circuit.num_variables : 0),
               {}},
        row_operations_(4 + static_cast<double>(state_.tableau.words()) / 3) {}

  std::vector<std::uint64_t> run_whole(std::span<const record::Instruction> instructions) {
    std::size_t body = instructions.size();
    while (!follows_feedback_ && body > 0 && may_end_a_run(instructions[body - 1])) --body;
    run(instructions.first(body), true);
    measure_at_once(instructions.subspan(body));
    return std::move(result_);
  }

 private:
  /// All that the rest of the run depends on.
  struct State {
    Tableau tableau;
    std::vector<bool> variables;
    std::deque<bool> record;

    bool operator==(const State&) const = default;
  };

  void run(std::span<const record::Instruction> instructions, bool active) {
    for (const record::Instruction& instruction : instructions) {
      effort_.spend(15);
      if (const auto* cliffords = std::get_if<record::Cliffords>(&instruction)) {
        if (conditions_ > 0) note(active);
        if (active) apply(cliffords->steps);
      } else if (const auto* measurement = std::get_if<record::Measurement>(&instruction)) {
        const bool outcome = measure(measurement->observable) != measurement->inverted;
        note(outcome);
        write(measurement->destination, outcome);
      } else if (const auto* reset = std::get_if<record::Reset>(&instruction)) {
        const CliffordStep flip{CliffordStep::Kind::X, reset->qubit, reset->qubit};
        if (collapse(reset->qubit)) apply({&flip, 1});
      } else if (const auto* repeat = std::get_if<record::Repeat>(&instruction)) {
        run_loop(*repeat, active);
      } else if (follows_feedback_) {
        follow(instruction, active);
      }
    }
  }

  void follow(const record::Instruction& instruction, bool active) {
    if (const auto* store = std::get_if<record::Store>(&instruction)) {
      if (active) write(store->destination, read(store->value) && (!store->factor || read(*store->factor)));
    } else if (const auto* when = std::get_if<record::When>(&instruction)) {
      ++conditions_;
      run(when->body, active && read(when->condition));
      --conditions_;
    } else if (const auto* noise = std::get_if<record::PauliNoise>(&instruction)) {
      for (std::size_t at = 0; noise->heralded && at < noise->qubits.size(); at += noise->width)
        write({}, false);
    }
  }

  /// Brent's method finds a state that comes round again. States are compared only once the turns have cost
  /// as much as that does.
  void run_loop(const record::Repeat& repeat, bool active) {
    const double bytes =
        Tableau::bytes(state_.tableau.num_qubits()) +
        (follows_feedback_ ? static_cast<double>(longest_lookback_ + state_.variables.size()) : 0);
    const double comparing = 200 + bytes / 8;
    const double start = effort_.seconds();
    std::uint64_t stride = 0;
    for (; stride < repeat.turns && effort_.seconds() - start < comparing * seconds_per_operation; ++stride) {
      effort_.spend(5);
      run(repeat.body, active);
    }
    std::uint64_t left = repeat.turns - stride;
    if (left / 4 >= stride && effort_.has_room_for(2 * bytes)) {
      effort_.hold(bytes, "the stabilizer tableau");
      State saved = state_;
      std::uint64_t saved_outcomes = outcomes_;
      for (std::uint64_t period = 0, patience = stride; left >= stride;) {
        run_turns(repeat.body, stride, active);
        left -= stride;
        period += stride;
        effort_.spend(comparing);
        if (state_ == saved) {
          repeat_outcomes(saved_outcomes, left / period);
          left %= period;
          break;
        }
        if (period < patience) continue;
        saved = state_;
        saved_outcomes = outcomes_;
        period = 0;
        patience *= 2;
      }
      effort_.release(bytes);
    }
    run_turns(repeat.body, left, active);
  }

  void run_turns(const record::Block& body, std::uint64_t turns, bool active) {
    for (; turns > 0; --turns) {
      effort_.spend(5);
      run(body, active);
    }
  }

  /// Notes the outcomes since `first` so many times more.
  void repeat_outcomes(std::uint64_t first, std::uint64_t times) {
    const std::uint64_t period = outcomes_ - first;
    std::vector<std::uint64_t> ones;
    for (std::uint64_t at = first; at < ones_end_; ++at) {
      if (get_bit(result_, at)) ones.push_back(at - first);
    }
    const std::uint64_t end = outcomes_ + times * period;
    if (!ones.empty()) {
      make_room(end);
      for (std::uint64_t start = outcomes_; start < end; start += period) {
        effort_.spend(2 * static_cast<double>(ones.size()));
        for (const std::uint64_t one : ones) set_bit(result_, start + one, true);
      }
      ones_end_ = end - period + ones.back() + 1;
    }
    outcomes_ = end;
  }

  void make_room(std::uint64_t bits) {
    if (words_for(bits) <= result_.size()) return;
    effort_.hold(8 * static_cast<double>(words_for(bits) - result_.size()), "the reference run");
    result_.resize(words_for(bits));
  }

  void note(bool outcome) {
    ++outcomes_;
    if (!outcome) return;
    ones_end_ = outcomes_;
    make_room(outcomes_);
    set_bit(result_, outcomes_ - 1, true);
  }

  bool read(const record::Parity& parity) const {
    bool value = parity.inverted;
    for (const std::uint64_t lookback : parity.lookbacks) value = value != state_.record[lookback - 1];
    for (const record::Variable variable : parity.variables) value = value != state_.variables[variable];
    return value;
  }

  void write(const record::Destination& destination, bool value) {
    if (!follows_feedback_) return;
    if (destination) {
      state_.variables[*destination] = value;
      return;
    }
    state_.record.push_front(value);
    if (state_.record.size() > longest_lookback_) state_.record.pop_back();
  }

  void apply(std::span<const CliffordStep> steps) {
    while (!steps.empty()) {
      const std::size_t count = std::min<std::size_t>(steps.size(), 1024);
      state_.tableau.apply(steps.first(count));
      effort_.spend(2 * row_operations_ * static_cast<double>(count));
      steps = steps.subspan(count);
    }
  }

  bool collapse(Qubit qubit) {
    effort_.spend(row_operations_);
    if (const std::optional<bool> outcome = state_.tableau.certain_outcome(qubit)) return *outcome;
    const auto changed = static_cast<double>(state_.tableau.collapse(qubit, false));
    effort_.spend(30 + 3.0 * state_.tableau.num_qubits() + changed * row_operations_);
    return false;
  }

  /// Turns the product into the Z of its first qubit, measures that, and turns it back.
  bool measure(const PauliString& product) {
    using Kind = CliffordStep::Kind;
    if (product.empty()) return false;
    const Qubit first = product[0].qubit;
    steps_.clear();
    for (const auto& [qubit, axis] : product) {
      if (axis == Axis::Y) steps_.insert(steps_.end(), 3, {Kind::S, qubit, qubit});
      if (axis != Axis::Z) steps_.push_back({Kind::H, qubit, qubit});
      if (qubit != first) steps_.push_back({Kind::CX, qubit, first});
    }
    apply(steps_);
    const bool outcome = collapse(first);
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      const CliffordStep z{Kind::Z, step->first, step->first};
      apply({&*step, 1});
      if (step->kind == Kind::S) apply({&z, 1});
    }
    return outcome;
  }

  /// Nothing follows the last measurements, so one elimination replaces their collapses.
  void measure_at_once(std::span<const record::Instruction> instructions) {
    std::vector<Qubit> qubits;
    for (const record::Instruction& instruction : instructions) {
      if (const auto* measurement = std::get_if<record::Measurement>(&instruction))
        qubits.push_back(measurement->observable[0].qubit);
    }
    // Each qubit is eliminated once, however often it is measured.
    std::ranges::sort(qubits);
    qubits.erase(std::unique(qubits.begin(), qubits.end()), qubits.end());
    const double bytes = OutcomeSpace::bytes(state_.tableau.num_qubits(), qubits.size());
    effort_.hold(bytes, "measuring the stabilizer tableau");
    const double for_a_word = 64 * (100 + 8 * row_operations_);
    const OutcomeSpace space(state_.tableau, qubits, {.tick = [&](double) { effort_.spend(for_a_word); }});
    for (const record::Instruction& instruction : instructions) {
      const auto* measurement = std::get_if<record::Measurement>(&instruction);
      if (measurement == nullptr) continue;
      const auto place = std::ranges::lower_bound(qubits, measurement->observable[0].qubit) - qubits.begin();
      note(get_bit(space.origin(), static_cast<std::size_t>(place)) != measurement->inverted);
    }
    effort_.release(bytes);
  }

  Effort& effort_;
  bool follows_feedback_;
  std::uint64_t longest_lookback_;
  State state_;
  double row_operations_;  ///< To multiply two rows of the tableau.
  int conditions_ = 0;     ///< The Whens around the instruction in hand.
  std::vector<CliffordStep> steps_;
  std::vector<std::uint64_t> result_;
  std::uint64_t outcomes_ = 0;
  std::uint64_t ones_end_ = 0;  ///< The outcomes from here on are 0.
};

}  // namespace

std::vector<std::uint64_t> run_reference(const record::Circuit& circuit, const record::Census& census,
                                         Effort& effort) {
  const double bytes = Tableau::bytes(circuit.num_qubits);
  effort.hold(bytes, "the stabilizer tableau");
  effort.spend(bytes / 2);
  std::vector<std::uint64_t> run = ReferenceRunner(circuit, census, effort).run_whole(circuit.instructions);
  effort.release(bytes);
  return run;
}

}  // namespace psifos::stabilizer
