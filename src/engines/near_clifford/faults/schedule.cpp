#include "engines/near_clifford/faults/schedule.hpp"

#include <bitset>
#include <cmath>
#include <optional>
#include <random>
#include <utility>

#include "engines/near_clifford/faults/coordinates.hpp"

namespace psifos::near_clifford::faults {
namespace {

constexpr std::uint32_t largest_dimension = 30;

struct Tactics {
  std::uint64_t seed = 0;  ///< 0 settles ties in the tape's order, and any other at random.
  /// An uncertain measurement that needs no rotation of its own then passes no other. Its outcome would often
  /// reverse the rotations that wait, at random, so that hardly two shots could share a path.
  bool is_patient = false;
  std::uint32_t most_dimension = largest_dimension;
};

/// Operations wait in a window of slots, and each may leave it once all that it must follow have.
class Scheduler {
 public:
  Scheduler(const Tape& tape, const Steering& steering, const Tactics& tactics, Effort& effort)
      : tape_(tape),
        steering_(steering),
        tactics_(tactics),
        effort_(effort),
        basis_(tape.num_qubits, effort),
        random_(tactics.seed) {}

  /// Nothing if the vector grows too large.
  std::optional<Schedule> run() {
    for (std::uint32_t at = 0; at < tape_.operations.size(); ++at) {
      position_ = at;
      read(tape_.operations[at]);
      const bool is_last = at + 1 == tape_.operations.size();
      while (waiting_.size() >= (is_last ? 1 : window)) {
        if (!advance()) return std::nullopt;
      }
    }
    std::ranges::sort(schedule_.flips, {}, &Schedule::Flip::operation);
    return std::move(schedule_);
  }

 private:
  static constexpr std::size_t window = 1024;
  using Slots = std::bitset<window>;

  struct Waiting {
    std::uint32_t operation = 0;
    Slots ancestors;  ///< All that it must follow.
  };

  void read(const TapeOperation& operation) {
    if (const auto* gates = std::get_if<Gates>(&operation)) {
      basis_.apply(gates->steps);
    } else if (const auto* measure = std::get_if<Measure>(&operation)) {
      admit(measure->observable, 0);
    } else if (!steering_.signs.empty() && steering_.signs[position_] != Steering::none) {
      const auto* rotate = std::get_if<Rotate>(&operation);
      admit(rotate ? rotate->axis : PauliView(), rotate ? 1 : 2);
    }
  }

  void admit(PauliView pauli, std::uint32_t signs) {
    if (free_.empty()) {
      free_.push_back(slots_.size());
      slots_.emplace_back();
    }
    const std::size_t slot = free_.back();
    free_.pop_back();
    basis_.load(row_of(slot), pauli);
    Slots ancestors;
    bool needs_rotation = false;
    for (auto other = waiting_.rbegin(); other != waiting_.rend(); ++other) {
      if (ancestors[*other] || !(steers(*other, signs) || basis_.anticommute(row_of(slot), row_of(*other))))
        continue;
      ancestors |= slots_[*other].ancestors;
      ancestors.set(*other);
      needs_rotation |= rotations_[*other];
    }
    if (tactics_.is_patient && signs == 0 && !needs_rotation && !is_certain(slot)) {
      for (const std::size_t other : waiting_) {
        if (!rotations_[other]) (ancestors |= slots_[other].ancestors).set(other);
      }
    }
    effort_.spend(60 + 2 * static_cast<double>(waiting_.size()));
    slots_[slot] = {position_, ancestors};
    rotations_[slot] = signs == 1;
    waiting_.push_back(slot);
    if (ancestors.none() && costs_nothing(slot)) emit(slot);
  }

  /// Whether its result flips one of the signs of the operation that is being read.
  bool steers(std::size_t slot, std::uint32_t signs) const {
    for (std::uint32_t i = 0; i < signs && !rotations_[slot]; ++i) {
      if (has_bit(steering_.effects[slots_[slot].operation], steering_.signs[position_] + i)) return true;
    }
    return false;
  }

  /// Takes the measurement that needs the fewest activations, and the rotations that it must follow. False if
  /// the vector would grow too large.
  bool advance() {
    const Slots needed = cheapest_batch();
    while (true) {
      emit_each([&](std::size_t slot) { return needed[slot] ? !activates(slot) : costs_nothing(slot); });
      const auto next = std::ranges::find_if(waiting_, [&](std::size_t slot) { return needed[slot]; });
      if (next == waiting_.end()) return true;
      const std::size_t slot = *next;
      // The vector is about to grow again, so this is the best time for any rotation that fits it.
      if (std::exchange(has_shrunk_, false)) emit_each([&](std::size_t other) { return !activates(other); });
      if (std::ranges::count(waiting_, slot) == 0) continue;
      if (activates(slot) && basis_.dimension() == tactics_.most_dimension) return false;
      emit(slot);
    }
  }

  Slots cheapest_batch() {
    Slots best;
    best.set(waiting_.front());
    std::uint32_t fewest = largest_dimension + 1;
    std::uint64_t ties = 0;
    const Slots others = ~rotations_;
    std::vector<std::size_t> rows;
    for (const std::size_t slot : waiting_) {
      const Slots& ancestors = slots_[slot].ancestors;
      if (rotations_[slot] || (ancestors & others).any()) continue;
      rows.clear();
      for (auto other = waiting_.begin(); *other != slot; ++other) {
        if (ancestors[*other]) rows.push_back(row_of(*other));
      }
      effort_.spend(100 + static_cast<double>(waiting_.size()));
      const std::uint32_t count = basis_.activations(rows, fewest + 1);
      if (count > fewest) continue;
      ties = count < fewest ? 1 : ties + 1;
      fewest = count;
      if (ties == 1 || (tactics_.seed != 0 && random_() % ties == 0)) best = ancestors;
      if (fewest == 0) break;
    }
    return best;
  }

  /// Ancestors come first in the window, so one sweep finds what an earlier one of it sets free.
  template <class Chosen>
  void emit_each(const Chosen& chosen) {
    effort_.spend(6 * static_cast<double>(waiting_.size()));
    for (const std::size_t slot : std::vector(waiting_)) {
      if (slots_[slot].ancestors.none() && chosen(slot)) emit(slot);
    }
  }

  bool activates(std::size_t slot) const { return rotations_[slot] && basis_.dormant_flip(row_of(slot)); }

  bool is_certain(std::size_t slot) const {
    if (basis_.dormant_flip(row_of(slot))) return false;
    const ActivePauli pauli = basis_.on_active(row_of(slot));
    return (pauli.x | pauli.z) == 0;
  }

  bool costs_nothing(std::size_t slot) const { return !rotations_[slot] || is_certain(slot); }

  void emit(std::size_t slot) {
    const std::uint32_t at = slots_[slot].operation;
    if (const auto* rotate = std::get_if<Rotate>(&tape_.operations[at])) {
      emit_rotation(row_of(slot), {rotate->angle, steering_.signs[at]});
    } else if (std::holds_alternative<Measure>(tape_.operations[at])) {
      emit_measurement(row_of(slot), at);
    } else {
      Step step =
          step_for(Step::Kind::Conjoin, basis_.dimension(), steering_.signs[at], steering_.signs[at] + 1);
      step.shape.column = schedule_.num_symbols++;
      schedule_.flips.push_back({at, step.shape.column});
      schedule_.steps.push_back(std::move(step));
    }
    std::erase(waiting_, slot);
    for (const std::size_t other : waiting_) slots_[other].ancestors.reset(slot);
    effort_.spend(50 + 2 * static_cast<double>(waiting_.size()));
    free_.push_back(slot);
  }

  void emit_rotation(std::size_t row, SignedAngle angle) {
    const std::uint32_t dimension = basis_.dimension();
    if (const auto coordinate = basis_.dormant_flip(row)) {
      basis_.activate(row, *coordinate);
      schedule_.gauges.push_back({angle.sign, symbol_for(Axis::Z, *coordinate)});
      schedule_.steps.push_back(step_for(Step::Kind::Activate, dimension, 1U << dimension, 0));
      schedule_.steps.back().angles = {angle};
      return;
    }
    const ActivePauli pauli = basis_.on_active(row);
    if ((pauli.x | pauli.z) == 0) return;
    Step step = step_for(Step::Kind::Rotate, dimension, pauli.x, pauli.z);
    step.angles = {{pauli.negative ? -angle.angle : angle.angle, angle.sign}};
    add_rotation(schedule_.steps, std::move(step));
  }

  void emit_measurement(std::size_t row, std::uint32_t operation) {
    if (const auto coordinate = basis_.dormant_flip(row)) {
      basis_.collapse(row, *coordinate);
      schedule_.coins.push_back(symbol_for(Axis::X, *coordinate));
      return;
    }
    const ActivePauli pauli = basis_.on_active(row);
    if (pauli.negative) schedule_.flips.push_back({operation, 0});
    if ((pauli.x | pauli.z) == 0) return;
    Step step = step_for(Step::Kind::Measure, basis_.dimension(), pauli.x, pauli.z);
    step.shape.column = symbol_for(Axis::X, basis_.deactivate(row, step.shape.pivot));
    schedule_.steps.push_back(std::move(step));
    has_shrunk_ = true;
  }

  /// A symbol whose error is X or Z on a coordinate, before all that waits or is still to be read.
  Symbol symbol_for(Axis axis, std::size_t coordinate) {
    const auto meets = [&](std::size_t row) {
      return axis == Axis::X ? basis_.has_z(row, coordinate) : basis_.has_x(row, coordinate);
    };
    const Symbol symbol = schedule_.num_symbols++;
    for (std::uint32_t row = 0; row < basis_.qubit_rows(); ++row) {
      if (meets(row)) schedule_.errors.push_back({position_, symbol, row});
    }
    for (const std::size_t slot : waiting_) {
      if (meets(row_of(slot))) schedule_.flips.push_back({slots_[slot].operation, symbol});
    }
    effort_.spend(3 * static_cast<double>(basis_.qubit_rows() + waiting_.size()));
    effort_.require_room_for(32 * static_cast<double>(schedule_.errors.size() + schedule_.flips.size()),
                             "following the measurements");
    return symbol;
  }

  std::size_t row_of(std::size_t slot) const { return basis_.qubit_rows() + slot; }

  const Tape& tape_;
  const Steering& steering_;
  Tactics tactics_;
  Effort& effort_;
  Coordinates basis_;
  std::mt19937_64 random_;
  Schedule schedule_;
  std::uint32_t position_ = 0;  ///< Of the latest operation that was read.
  std::vector<Waiting> slots_;
  std::vector<std::size_t> free_;
  std::vector<std::size_t> waiting_;  ///< Slots, in the tape's order.
  Slots rotations_;
  bool has_shrunk_ = false;
};

}  // namespace

Schedule schedule_of(const Tape& tape, const Steering& steering, const SamplerRequest& request,
                     Effort& effort) {
  constexpr std::uint64_t most_tries = 24;
  constexpr double most_seconds = 0.1;
  constexpr std::uint32_t small_dimension = 4;
  constexpr std::uint32_t most_dimension_for_tables = 16;
  const double before = effort.seconds();
  std::optional<Schedule> first = Scheduler(tape, steering, {}, effort).run();
  if (!first)
    throw LimitError(
        fmt::format("the active dimension passes {}, and no memory holds such a state", largest_dimension));
  Schedule best = std::move(*first);
  const double each = effort.seconds() - before;
  Tactics tactics;
  for (std::uint64_t tries = 1; tries < most_tries && !best.steps.empty(); ++tries) {
    const double nanoseconds = nanoseconds_in_kernel(best.steps);
    const double sampling =
        std::min(request.shots * nanoseconds * seconds_per_operation, request.seconds_to_beat);
    const std::uint32_t peak = peak_dimension(best.steps);
    if (each * static_cast<double>(tries) > std::min(0.03 * sampling, most_seconds)) break;
    if (tries > 1 && peak <= small_dimension) break;
    // Patience may cost more steps, which is worth it where tables will finish or discard nearly every shot.
    const bool tries_patience =
        tries == 1 && peak <= (request.postselects ? most_dimension_for_tables : small_dimension);
    const Tactics next{tries - 1, tactics.is_patient || tries_patience,
                       std::min(peak + 2, largest_dimension)};
    std::optional<Schedule> other = Scheduler(tape, steering, next, effort).run();
    if (!other || (!tries_patience && nanoseconds_in_kernel(other->steps) >= nanoseconds)) continue;
    best = std::move(*other);
    tactics = next;
  }
  return best;
}

}  // namespace psifos::near_clifford::faults
