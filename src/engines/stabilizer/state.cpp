#include <algorithm>
#include <numeric>
#include <optional>

#include "engines/stabilizer/amplitudes.hpp"
#include "engines/stabilizer/outcome_space.hpp"
#include "engines/stabilizer/phased_state.hpp"
#include "engines/stabilizer/stabilizer.hpp"
#include "execute/amplitude_limit.hpp"
#include "execute/host_loops.hpp"
#include "execute/memory_cap.hpp"

namespace psifos::stabilizer {
namespace {

class TableauState final : public State {
 public:
  TableauState(std::uint32_t num_qubits, StateContext context, bool keep_phase)
      : context_(std::move(context)), tableau_(num_qubits) {
    if (keep_phase && num_qubits <= max_amplitude_qubits) anchor_.emplace();
    if (keep_phase && !anchor_) phased_.emplace(num_qubits);
  }

  void apply(std::span<const Gate> gates) override {
    constexpr std::size_t gates_between_ticks = 1024;
    while (!gates.empty()) {
      const std::size_t count = std::min(gates.size(), gates_between_ticks);
      for (const Gate& gate : gates.first(count)) append(circuit_, gate);
      run_steps();
      gates = gates.subspan(count);
      context_.tick(static_cast<double>(count));
    }
  }

  double probability_of_one(Qubit qubit) override {
    const std::optional<bool> outcome = tableau_.certain_outcome(qubit);
    return outcome ? static_cast<double>(*outcome) : 0.5;
  }

  void collapse(Qubit qubit, bool outcome, double /*probability*/) override {
    if (anchor_) anchor_->follow_collapse(tableau_, qubit, outcome);
    phased_.reset();  // No amplitude is asked of a state that has been measured.
    tableau_.collapse(qubit, outcome);
    context_.tick(0);
  }

  ShotTable sample(std::span<const Qubit> qubits, const ShotRequest& request) override {
    return outcomes(qubits).sample(request, context_);
  }

  void probabilities(std::span<const Qubit> qubits, const OutcomeSink& sink) override {
    outcomes(qubits).enumerate(sink, context_);
  }

  void amplitudes(const AmplitudeSink& sink) override {
    require_listable(tableau_.num_qubits());
    const Complex phase = circuit_.phase / std::abs(circuit_.phase);
    stream_amplitudes(tableau_, anchor_ ? *anchor_ : any_anchor(), phase, context_, sink);
  }

  std::vector<Complex> chosen_amplitudes(const ShotTable& basis_states) override {
    const Complex phase = circuit_.phase / std::abs(circuit_.phase);
    if (phased_) {
      std::vector<Complex> chosen(basis_states.shots());
      const auto nanoseconds = static_cast<double>(tableau_.num_qubits() * tableau_.words());
      for_each_range(context_, chosen.size(), 16, nanoseconds, [&](std::size_t begin, std::size_t end) {
        for (std::size_t row = begin; row < end; ++row)
          chosen[row] = phase * phased_->amplitude(basis_states.row(row));
      });
      return chosen;
    }
    require_listable(tableau_.num_qubits());
    return amplitudes_at(tableau_, anchor_ ? *anchor_ : any_anchor(), phase, basis_states);
  }

  /// A bit for each qubit, less one for each independent stabilizer on those qubits alone. Such a stabilizer
  /// is a product of their rows that has no X left.
  double entropy(std::span<const Qubit> qubits) override {
    const std::size_t words = tableau_.words();
    std::vector<std::vector<std::uint64_t>> by_pivot(tableau_.num_qubits());
    double rank = 0;
    for (const Qubit qubit : qubits) {
      for (const std::size_t row : {Tableau::x_row(qubit), Tableau::z_row(qubit)}) {
        std::vector<std::uint64_t> flips(tableau_.bits(row), tableau_.bits(row) + words);
        std::optional<std::size_t> pivot = lowest_bit(flips.data(), words);
        while (pivot && !by_pivot[*pivot].empty()) {
          for (std::size_t word = *pivot / 64; word < words; ++word) flips[word] ^= by_pivot[*pivot][word];
          pivot = lowest_bit(flips.data(), words, *pivot / 64);
        }
        if (!pivot) continue;
        by_pivot[*pivot] = std::move(flips);
        ++rank;
      }
      context_.tick(0);
    }
    return rank - static_cast<double>(qubits.size());
  }

  std::vector<double> expectations(std::span<const PauliString> strings) override {
    std::vector<double> values(strings.size());
    const double nanoseconds = 100 + 20 * static_cast<double>(tableau_.words());
    for_each_range(context_, strings.size(), 64, nanoseconds, [&](std::size_t begin, std::size_t end) {
      for (std::size_t index = begin; index < end; ++index)
        values[index] = tableau_.expectation(strings[index]);
    });
    return values;
  }

  std::unique_ptr<State> clone() override { return std::make_unique<TableauState>(*this); }

  std::uint64_t bytes() const override {
    return sizeof(*this) +
           static_cast<std::uint64_t>(Tableau::bytes(tableau_.num_qubits())) * (phased_ ? 2 : 1);
  }

 private:
  void run_steps() {
    if (anchor_) {
      for (const CliffordStep& step : circuit_.steps) {
        anchor_->follow_step(tableau_, step);
        tableau_.apply({&step, 1});
      }
    } else {
      tableau_.apply(circuit_.steps);
    }
    if (phased_) phased_->apply(circuit_.steps);
    circuit_.steps.clear();
  }

  OutcomeSpace outcomes(std::span<const Qubit> qubits) const {
    const std::uint32_t num_qubits = tableau_.num_qubits();
    require_memory(context_, Tableau::bytes(num_qubits) + OutcomeSpace::bytes(num_qubits, qubits.size()),
                   "measuring the stabilizer tableau");
    return {tableau_, qubits, context_};
  }

  Anchor any_anchor() const {
    std::vector<Qubit> qubits(tableau_.num_qubits());
    if (qubits.empty()) return {};
    std::iota(qubits.begin(), qubits.end(), 0);
    return {.index = outcomes(qubits).origin()[0]};
  }

  StateContext context_;
  Tableau tableau_;
  CliffordCircuit circuit_;  ///< The phase of all gates so far; no steps between calls.
  std::optional<Anchor> anchor_;
  std::optional<PhasedState> phased_;  ///< In its place, where an index takes more than a word.
};

}  // namespace

std::unique_ptr<State> make_state(std::uint32_t num_qubits, const StateContext& context, bool keep_phase) {
  require_memory(context, Tableau::bytes(num_qubits), "the stabilizer tableau");
  return std::make_unique<TableauState>(num_qubits, context, keep_phase);
}

}  // namespace psifos::stabilizer
