#include "engines/near_clifford/tableaus/state.hpp"

#include <optional>
#include <utility>

#include "engines/near_clifford/tableaus/framed_vector.hpp"
#include "engines/near_clifford/tableaus/outcomes.hpp"
#include "execute/memory_cap.hpp"
#include "execute/saveable.hpp"
#include "execute/saved_gates.hpp"

namespace psifos::near_clifford {
namespace tableaus {
namespace {

class FramedState final : public State, public Saveable {
 public:
  FramedState(std::uint32_t num_qubits, const StateContext& context, bool keeps_phase)
      : state_(num_qubits, context, FramedVector::Kind::Full, keeps_phase) {}

  void apply(std::span<const Gate> gates) override {
    outcomes_.reset();
    std::size_t reported = 0;
    for (std::size_t done = 1; done <= gates.size(); ++done) {
      state_.apply(gates[done - 1]);
      advanced_ = true;
      if (done < gates.size() && !is_tick_due()) continue;
      const ScopedValue paused(gates_left_, gates.subspan(done));
      tick(done - std::exchange(reported, done));
    }
  }

  /// Only a rehearsal calls it, which is never saved.
  std::vector<Gate> advance(std::span<const Gate> gates, const Budget& budget) override {
    outcomes_.reset();
    for (auto gate = gates.begin(); gate != gates.end(); ++gate) {
      if (state_.operations() > budget.operations || state_.bytes() > budget.bytes)
        return {gate, gates.end()};
      state_.apply(*gate);
      if (is_tick_due()) tick(0);
    }
    return {};
  }

  double operations() const override { return state_.operations(); }

  double probability_of_one(Qubit qubit) override { return state_.chance_of_one({{qubit, Axis::Z}}); }

  void collapse(Qubit qubit, bool outcome, double /*probability*/) override {
    outcomes_.reset();
    state_.project({{qubit, Axis::Z}}, outcome);
    if (is_tick_due()) tick(0);
  }

  ShotTable sample(std::span<const Qubit> qubits, const ShotRequest& request) override {
    return outcomes_of(qubits).sample(request, state_.context());
  }

  void probabilities(std::span<const Qubit> qubits, const OutcomeSink& sink) override {
    outcomes_of(qubits).enumerate(sink, state_.context());
  }

  void amplitudes(const AmplitudeSink& /*sink*/) override {
    throw std::logic_error("a near-Clifford state gives only chosen amplitudes");
  }

  std::vector<Complex> chosen_amplitudes(const ShotTable& basis_states) override {
    return state_.chosen_amplitudes(basis_states);
  }

  std::vector<double> expectations(std::span<const PauliString> strings) override {
    std::vector<double> values;
    for (const PauliString& string : strings) {
      values.push_back(state_.expectation(string));
      if (is_tick_due()) tick(0);
    }
    return values;
  }

  std::unique_ptr<State> clone() override { return std::make_unique<FramedState>(*this); }
  std::uint64_t bytes() const override { return sizeof(*this) + static_cast<std::uint64_t>(state_.bytes()); }

  Saveable* saveable() override { return this; }
  std::string kind() const override { return "near-clifford"; }
  bool is_paused() const override { return gates_left_.has_value(); }
  bool has_advanced() const override { return advanced_; }

  void save(checkpoint::Writer& out) override {
    state_.save(out);
    write_gates(out, gates_left_.value_or(loaded_gates_));
  }

  void load(checkpoint::Reader& in) override {
    state_.load(in);
    loaded_gates_ = read_gates(in, state_.frame().num_qubits);
  }

  std::vector<Gate> resume() override {
    apply(std::exchange(loaded_gates_, {}));
    return {};
  }

 private:
  bool is_tick_due() const { return state_.operations() >= next_tick_; }

  void tick(std::size_t gates) {
    constexpr double operations_between_ticks = 1e5;
    next_tick_ = state_.operations() + operations_between_ticks;
    state_.context().tick(static_cast<double>(gates));
  }

  /// Shots are drawn in batches, which all need the same table.
  const Outcomes& outcomes_of(std::span<const Qubit> qubits) {
    if (outcomes_ && outcomes_->are_of(qubits)) return *outcomes_;
    outcomes_.reset();
    outcomes_ = std::make_shared<const Outcomes>(state_, qubits);
    return *outcomes_;
  }

  FramedVector state_;
  std::shared_ptr<const Outcomes> outcomes_;
  double next_tick_ = 0;
  std::optional<std::span<const Gate>> gates_left_;  ///< Set during a tick between two gates.
  std::vector<Gate> loaded_gates_;
  bool advanced_ = false;
};

}  // namespace
}  // namespace tableaus

std::unique_ptr<State> make_state(std::uint32_t num_qubits, const StateContext& context, bool keeps_phase) {
  require_memory(context, (keeps_phase ? 2 : 1) * tableaus::HostFrame::bytes(num_qubits),
                 "the Clifford frame");
  return std::make_unique<tableaus::FramedState>(num_qubits, context, keeps_phase);
}

}  // namespace psifos::near_clifford
