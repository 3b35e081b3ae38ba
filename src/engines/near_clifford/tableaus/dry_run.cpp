// A shot's dormant coordinates give it a group of stabilizers, and its dimension is the number of qubits less
// that group's rank. Up to signs, the group depends on neither outcomes nor Pauli errors. The dry run keeps a
// group that is part of every shot's, which gives one bound. The other is that only a rotation raises the
// dimension, and by one. Both hold for each set of qubits that have met, so the lesser is taken set by set.
#include "engines/near_clifford/tableaus/dry_run.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/disjoint_sets.hpp"
#include "base/scoped_value.hpp"
#include "engines/near_clifford/tableaus/host_frame.hpp"
#include "execute/host_loops.hpp"
#include "psifos/errors.hpp"

namespace psifos::near_clifford::tableaus {
namespace {

/// The sets of qubits that have met, and the bounds on each one's share of the dimension.
class Clusters {
 public:
  explicit Clusters(std::uint32_t num_qubits) : sets_(num_qubits), shares_(num_qubits) {}

  std::uint32_t bound() const { return bound_; }

  void join(Qubit a, Qubit b) {
    if (sets_.find(a) == sets_.find(b)) return;
    const Share first = share_of(a);
    const Share second = share_of(b);
    sets_.join(a, b);
    share_of(a) = {first.unknown + second.unknown, first.bound + second.bound,
                   std::max(first.last_rotated, second.last_rotated)};
  }

  void lose_stabilizer(Qubit qubit) { ++share_of(qubit).unknown; }

  void gain_stabilizer(Qubit qubit) {
    --share_of(qubit).unknown;
    allow_rotations(qubit, 0);
  }

  std::uint64_t& last_rotated(Qubit qubit) { return share_of(qubit).last_rotated; }

  void allow_rotations(Qubit qubit, std::uint32_t count) {
    Share& share = share_of(qubit);
    bound_ -= share.bound;
    share.bound = std::min(share.bound + count, share.unknown);
    bound_ += share.bound;
  }

 private:
  struct Share {
    std::uint32_t unknown = 0;  ///< The qubits, less the stabilizers that every shot has.
    std::uint32_t bound = 0;
    std::uint64_t last_rotated = 0;
  };

  Share& share_of(Qubit qubit) { return shares_[sets_.find(qubit)]; }

  DisjointSets sets_;
  std::vector<Share> shares_;
  std::uint32_t bound_ = 0;
};

enum class Shots : std::uint8_t {
  All,
  Usual,  ///< Those that run no conditional code.
};

/// The frame's dormant coordinates give the stabilizers that the shots share. Its signs mean nothing.
class FrameWalk {
 public:
  FrameWalk(Shots shots, std::span<const Qubit> numbers, std::uint32_t num_qubits, bool shortens_loops,
            const SamplerRequest& request)
      : shots_(shots),
        numbers_(numbers),
        shortens_loops_(shortens_loops),
        request_(request),
        frame_(num_qubits),
        clusters_(num_qubits),
        last_used_(num_qubits) {}

  DryRun run(const record::Block& block) {
    walk(block);
    return result_;
  }

  void operator()(const record::Cliffords& cliffords) {
    if (conditional_ && shots_ == Shots::Usual) return;
    if (conditional_) return maybe_apply(cliffords.steps);
    for (const CliffordStep& step : cliffords.steps) apply(step);
  }

  void operator()(const record::Rotation& rotation) {
    if (conditional_ && shots_ == Shots::Usual) {
      result_.activations += visits_;
      return;
    }
    const PauliRows axis = rows_of(rotation.axis);
    clusters_.last_rotated(axis.rows[0] / 2) = clock_;
    if (keep_commuting(axis)) result_.activations += visits_;
    if (active_pivot() == no_coordinate) return;
    clusters_.allow_rotations(axis.rows[0] / 2, 1);
    if (visits_ > 0) result_.largest_dimension = std::max(result_.largest_dimension, clusters_.bound());
    count_vector_passes(1);
  }

  void operator()(const record::Measurement& measurement) { measure(measurement.observable); }
  void operator()(const record::Reset& reset) { measure({{reset.qubit, Axis::Z}}); }

  void operator()(const record::Mixture& mixture) {
    for (std::size_t index = 0; index < mixture.bodies.size(); ++index) {
      if (mixture.probabilities[index] > 0) maybe_walk(mixture.bodies[index], mixture.probabilities[index]);
    }
  }

  void operator()(const record::When& when) { maybe_walk(when.body, 0.5); }

  /// The last turn that is walked stands for all later ones. It starts from what holds after any few turns,
  /// whatever state the loop's qubits had before them.
  void operator()(const record::Repeat& repeat) {
    constexpr std::uint64_t few = 3;
    const std::uint64_t start = ++clock_;
    const std::uint64_t whole_turns = shortens_loops_ && repeat.turns > 4 * few ? few : repeat.turns;
    for (std::uint64_t turn = 0; turn < whole_turns && !is_hopeless(); ++turn) walk(repeat.body);
    if (whole_turns == repeat.turns) return;
    if (shots_ == Shots::All) {
      forget_qubits_used_since(start);
      const ScopedValue uncounted(visits_, 0);
      for (std::uint64_t turn = 0; turn < few; ++turn) walk(repeat.body);
    }
    const ScopedValue the_rest(visits_, visits_ * static_cast<double>(repeat.turns - few));
    walk(repeat.body);
  }

  /// Pauli errors and classical work change no stabilizer but for its sign.
  template <class Other>
  void operator()(const Other& /*instruction*/) {}

 private:
  bool is_hopeless() const { return result_.largest_dimension > largest_dimension; }

  void walk(const record::Block& block) {
    count_work(1);
    for (const record::Instruction& instruction : block) {
      if (is_hopeless()) return;
      std::visit(*this, instruction);
      count_work(10);
    }
  }

  /// Any of the body's instructions may be left out, which covers the shots that leave out all.
  void maybe_walk(const record::Block& body, double chance) {
    const ScopedValue inside(conditional_, true);
    // Zero would mean that the dimension is not counted.
    const ScopedValue rarer(visits_, visits_ > 0 ? std::max(visits_ * chance, 1e-300) : 0);
    walk(body);
  }

  void count_work(double operations) {
    result_.operations += operations;
    if (result_.operations < next_tick_) return;
    next_tick_ = result_.operations + 1e6;
    request_.tick();
    if (result_.operations * seconds_per_operation > request_.seconds_to_beat)
      throw LimitError("bounding the active dimension of the shots' tableaus takes longer than another plan");
  }

  void count_vector_passes(int passes) {
    const auto dimension = static_cast<int>(std::min(clusters_.bound(), largest_dimension));
    result_.amplitudes += visits_ * std::ldexp(passes, dimension);
  }

  void meet(Qubit a, Qubit b) {
    last_used_[a] = last_used_[b] = clock_;
    clusters_.join(a, b);
  }

  PauliRows rows_of(const PauliString& string) {
    PauliRows pauli(string);
    for (std::uint32_t& row : pauli.rows) {
      row = x_row(numbers_[row / 2]) + row % 2;
      meet(pauli.rows[0] / 2, row / 2);
    }
    return pauli;
  }

  void apply(const CliffordStep& step) {
    if (step.is_pauli()) return;
    const CliffordStep own{step.kind, numbers_[step.first], numbers_[step.second]};
    meet(own.first, own.second);
    frame_.apply(own);
    count_work(5 + 2 * HostFrame::row_operations(frame_.num_qubits));
  }

  /// A coordinate on which the row in hand acts, if it flips nothing dormant and is no stabilizer. One that
  /// it flips comes first.
  std::uint32_t active_pivot() const {
    for (std::uint32_t index = 0; index < 2 * frame_.words; ++index) {
      const std::uint32_t word = index % frame_.words;
      const std::uint64_t acting = frame_.x(frame_.hand(), index) & frame_.active_mask(word);
      if (acting != 0) return 64 * word + kernels::tableau::highest_one(acting);
    }
    return no_coordinate;
  }

  /// Gives up the stabilizers that anticommute with a Pauli, and returns whether there were any.
  bool keep_commuting(const PauliRows& pauli) {
    frame_.take(pauli.view());
    const std::uint32_t pivot = frame_.flipped_dormant();
    if (pivot == no_coordinate) return false;
    frame_.activate(pivot);
    clusters_.lose_stabilizer(pauli.rows[0] / 2);
    count_work(HostFrame::activate_operations(frame_.num_qubits));
    return true;
  }

  void measure(const PauliString& observable) {
    if (conditional_ && shots_ == Shots::Usual) {
      // A later measurement is likely to undo it.
      result_.reflections += 2 * visits_;
      return;
    }
    const PauliRows pauli = rows_of(observable);
    if (conditional_) {
      if (!keep_commuting(pauli) && active_pivot() != no_coordinate) count_vector_passes(2);
      return;
    }
    frame_.take(pauli.view());
    const std::uint32_t dormant = frame_.flipped_dormant();
    const std::uint32_t pivot = dormant != no_coordinate ? dormant : active_pivot();
    if (pivot == no_coordinate) return;
    if (!frame_.has_x(frame_.hand(), pivot)) frame_.hadamard(pivot);
    frame_.reflect(pauli.view(), false, pivot);
    result_.reflections += visits_;
    count_work(HostFrame::reflect_operations(frame_.num_qubits));
    if (pivot == dormant) return;
    if (clusters_.bound() > 0) count_vector_passes(2);
    frame_.swap_coordinates(pivot, --frame_.dimension);
    clusters_.gain_stabilizer(pauli.rows[0] / 2);
    result_.activations += visits_;
    count_work(HostFrame::activate_operations(frame_.num_qubits));
  }

  /// Keeps the stabilizers that hold both with and without a Clifford U. Those are the ones that commute with
  /// P U P U^dagger, for each P that commutes with all of them now. A column of the frame is such a P.
  void maybe_apply(std::span<const CliffordStep> steps) {
    std::map<std::uint32_t, std::vector<std::uint64_t>> rows_before;
    for (const CliffordStep& step : steps) {
      if (step.is_pauli()) continue;
      for (const Qubit qubit : {numbers_[step.first], numbers_[step.second]}) {
        for (const std::uint32_t row : {x_row(qubit), z_row(qubit)})
          rows_before.try_emplace(row, &frame_.x(row, 0), &frame_.x(row + 1, 0));
      }
      apply(step);
    }
    std::map<std::size_t, PauliRows> changes;
    for (const auto& before : rows_before) {
      for (std::size_t index = 0; index < 2 * frame_.width(); ++index) {
        const std::uint64_t columns =
            index < frame_.words ? UINT64_MAX : frame_.active_mask(index - frame_.words);
        for_each_set_bit(
            (frame_.x(before.first, index) ^ before.second[index]) & columns,
            [&](std::uint32_t bit) { changes[64 * index + bit].rows.push_back(before.first ^ 1); });
      }
    }
    for (const auto& change : changes) {
      keep_commuting(change.second);
      count_work(50 + static_cast<double>(change.second.rows.size()) *
                          HostFrame::row_operations(frame_.num_qubits));
    }
  }

  void forget_qubits_used_since(std::uint64_t start) {
    PauliRows pauli;
    for (std::uint32_t row = 0; row < frame_.hand(); ++row) {
      if (last_used_[row / 2] < start) continue;
      pauli.rows = {row};
      keep_commuting(pauli);
      if (clusters_.last_rotated(row / 2) >= start) clusters_.allow_rotations(row / 2, frame_.num_qubits);
    }
  }

  Shots shots_;
  std::span<const Qubit> numbers_;
  bool shortens_loops_;
  const SamplerRequest& request_;
  HostFrame frame_;
  Clusters clusters_;
  DryRun result_;
  bool conditional_ = false;
  double visits_ = 1;
  std::uint64_t clock_ = 0;  ///< Counts the loops that have begun.
  std::vector<std::uint64_t> last_used_;
  double next_tick_ = 1e6;
};

}  // namespace

DryRun dry_run(const record::Circuit& circuit, const record::Census& census, std::span<const Qubit> numbers,
               std::uint32_t num_qubits, const SamplerRequest& request) {
  constexpr double longest_walk = 1e6;
  const double length = census.clifford_steps + census.rotations + census.measurements + census.resets +
                        census.noise_sites + census.classical_terms + census.records + census.detectors;
  const auto walk = [&](Shots shots) {
    // Without rotations the bound is 0, and only the cost is wanted.
    const bool shortens_loops = length > longest_walk || census.rotations == 0 || shots == Shots::Usual;
    return FrameWalk(shots, numbers, num_qubits, shortens_loops, request).run(circuit.instructions);
  };
  if (census.rotations == 0) return walk(Shots::Usual);
  DryRun all = walk(Shots::All);
  if (all.largest_dimension > largest_dimension ||
      (census.conditional_operations == 0 && length <= longest_walk))
    return all;
  const DryRun usual = walk(Shots::Usual);
  all.reflections = usual.reflections;
  all.activations = usual.activations;
  all.operations += usual.operations;
  return all;
}

}  // namespace psifos::near_clifford::tableaus
