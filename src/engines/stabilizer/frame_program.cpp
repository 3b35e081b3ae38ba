#include "engines/stabilizer/frame_program.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "circuit/gate_traits.hpp"
#include "circuit/unrolling.hpp"
#include "engines/stabilizer/outcome_space.hpp"
#include "execute/memory_cap.hpp"

namespace psifos::stabilizer {
namespace {

bool is_pauli_gate(const Gate& gate) {
  if (!is_bound(gate) || !is_clifford(gate)) return false;
  CliffordCircuit circuit;
  append(circuit, gate);
  return std::ranges::all_of(circuit.steps, &CliffordStep::is_pauli);
}

bool is_feedback(const Operation& operation) {
  if (const auto* gate = std::get_if<Gate>(&operation)) return is_pauli_gate(*gate);
  if (const auto* run = std::get_if<PackedGates>(&operation)) {
    bool all_pauli = true;
    run->for_each_gate([&](const Gate& gate) { all_pauli = all_pauli && is_pauli_gate(gate); });
    return all_pauli;
  }
  if (const auto* repeat = std::get_if<Repeat>(&operation))
    return std::ranges::all_of(repeat->body, is_feedback);
  if (const auto* choice = std::get_if<If>(&operation)) {
    return std::ranges::all_of(choice->then_block, is_feedback) &&
           std::ranges::all_of(choice->else_block, is_feedback);
  }
  if (const auto* channel = std::get_if<Channel>(&operation)) return channel->paulis != nullptr;
  return std::holds_alternative<Assign>(operation) || std::holds_alternative<CallEnd>(operation);
}

/// Compiles what differs from shot to shot.
class Differences {
 public:
  Feedback feedback(const Operation& operation) {
    if (const auto* choice = std::get_if<If>(&operation))
      return {&operation, bits_read(choice->condition), branch(choice->then_block),
              branch(choice->else_block)};
    return {&operation, bits_read(std::get<Assign>(operation).value)};
  }

  Noise noise(const Channel& channel) {
    std::shared_ptr<ErrorTable>& table = tables_[channel.paulis.get()];
    if (!table) {
      table = std::make_shared<ErrorTable>();
      double sum = 0;
      for (const PauliTerm& term : *channel.paulis) {
        if (term.string.empty()) continue;
        table->strings.push_back(&term.string);
        table->cumulative.push_back(sum = std::min(sum + term.coefficient, 1.0));
      }
    }
    return {channel.qubits, table};
  }

 private:
  Branch branch(const Block& block) {
    CliffordCircuit paulis;
    Branch result;
    for_each_unrolled(block, [&](const Operation& operation) {
      if (const auto* gate = std::get_if<Gate>(&operation)) {
        append(paulis, *gate);
      } else if (const auto* channel = std::get_if<Channel>(&operation)) {
        result.noise.push_back(noise(*channel));
      } else if (!std::holds_alternative<CallEnd>(operation)) {
        result.nested.push_back(feedback(operation));
      }
    });
    result.paulis = std::move(paulis.steps);
    return result;
  }

  std::map<const std::vector<PauliTerm>*, std::shared_ptr<ErrorTable>> tables_;
};

class RegionRun {
 public:
  /// Makes the run up to the final measurements, and calls `after_each` with itself after each operation.
  template <class AfterEach>
  RegionRun(const Region& region, const StateContext& context, const AfterEach& after_each)
      : context_(context), tableau_(region.num_qubits) {
    for (Qubit qubit = 0; qubit < region.num_qubits; ++qubit) program_.emplace_back(Dephase{qubit});
    for (const Gate& gate : region.gates) add(gate);
    for_each_unrolled(region.dynamic, [&](const Operation& operation) {
      add(operation);
      after_each(*this);
    });
  }

  /// Passes on the program so far, if that has become long.
  void pass_on(const std::function<void(const FrameProgram&)>& use) {
    constexpr std::size_t most_instructions = 1 << 12;
    constexpr std::size_t most_steps = 1 << 16;
    if (program_.size() < most_instructions && steps_held_ < most_steps) return;
    use(program_);
    program_.clear();
    steps_held_ = 0;
  }

  void add(const Gate& gate) {
    append(pending_, gate);
    if (++pending_gates_ == 1024) run_pending();
  }

  void add(const Operation& operation) {
    if (const auto* gate = std::get_if<Gate>(&operation)) return add(*gate);
    if (std::holds_alternative<CallEnd>(operation)) return;
    run_pending();
    if (const auto* measure = std::get_if<Measure>(&operation)) {
      const bool outcome = collapse(measure->qubit);
      program_.emplace_back(Measurement{measure->qubit, measure->bit, outcome, measure->error});
    } else if (const auto* reset = std::get_if<Reset>(&operation)) {
      if (collapse(reset->qubit))
        pending_.steps.push_back({CliffordStep::Kind::X, reset->qubit, reset->qubit});
      program_.emplace_back(*reset);
    } else if (const auto* channel = std::get_if<Channel>(&operation)) {
      program_.emplace_back(differences_.noise(*channel));
    } else {
      program_.emplace_back(differences_.feedback(operation));
    }
  }

  /// Nothing follows the final measurements, so one elimination replaces their collapses.
  FrameProgram finish(std::span<const Measure> measurements) {
    run_pending();
    std::vector<Qubit> qubits(measurements.size());
    std::ranges::transform(measurements, qubits.begin(), &Measure::qubit);
    const OutcomeSpace outcomes(tableau_, qubits, context_);
    for (std::size_t i = 0; i < qubits.size(); ++i) {
      program_.emplace_back(Measurement{qubits[i], measurements[i].bit, get_bit(outcomes.origin(), i)});
    }
    return std::move(program_);
  }

 private:
  void run_pending() {
    tableau_.apply(pending_.steps);
    // A Pauli that every shot does changes no difference between shots.
    std::erase_if(pending_.steps, [](const CliffordStep& step) { return step.is_pauli(); });
    if (!pending_.steps.empty()) program_.emplace_back(pending_.steps);
    steps_held_ += pending_.steps.size();
    pending_.steps.clear();
    context_.tick(std::exchange(pending_gates_, 0));
  }

  bool collapse(Qubit qubit) {
    if (const std::optional<bool> outcome = tableau_.certain_outcome(qubit)) return *outcome;
    tableau_.collapse(qubit, false);
    program_.emplace_back(Dephase{qubit});
    return false;
  }

  const StateContext& context_;
  Tableau tableau_;
  CliffordCircuit pending_;
  int pending_gates_ = 0;
  Differences differences_;
  FrameProgram program_;
  std::size_t steps_held_ = 0;
};

void require_memory_for_tableau(const Region& region, const StateContext& context) {
  require_memory(
      context,
      Tableau::bytes(region.num_qubits) + OutcomeSpace::bytes(region.num_qubits, region.measurements.size()),
      "the stabilizer tableau");
}

}  // namespace

bool frames_can_carry(std::span<const Operation> operations) {
  return std::ranges::all_of(operations, [](const Operation& operation) {
    if (const auto* gate = std::get_if<Gate>(&operation)) return is_bound(*gate);
    if (const auto* repeat = std::get_if<Repeat>(&operation)) return frames_can_carry(repeat->body);
    return std::holds_alternative<PackedGates>(operation) || std::holds_alternative<Measure>(operation) ||
           std::holds_alternative<Reset>(operation) || is_feedback(operation);
  });
}

FrameProgram compile_frames(const Region& region, const StateContext& context) {
  require_memory_for_tableau(region, context);
  return RegionRun(region, context, [](RegionRun& /*run*/) {}).finish(region.measurements);
}

void stream_frames(const Region& region, const StateContext& context,
                   const std::function<void(const FrameProgram&)>& use) {
  require_memory_for_tableau(region, context);
  use(RegionRun(region, context, [&](RegionRun& run) { run.pass_on(use); }).finish(region.measurements));
}

}  // namespace psifos::stabilizer
