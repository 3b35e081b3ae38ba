#include "engines/cut/state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "checkpoint/lists.hpp"
#include "engines/cut/expectations.hpp"
#include "engines/cut/product_sum.hpp"
#include "engines/cut/saving.hpp"
#include "engines/dense/dense.hpp"
#include "execute/memory_cap.hpp"
#include "execute/saveable.hpp"
#include "psifos/errors.hpp"

namespace psifos::cut {
namespace {

constexpr std::size_t fewest_qubits_for_gpu = 14;

/// Turns the gates that the parts' states finish, several for each of the circuit's, into the circuit's.
struct Progress {
  double circuit_gates = 0;
  double part_gates = 0;

  double finish(double gates) {
    const double share = gates >= part_gates ? circuit_gates : circuit_gates * gates / part_gates;
    circuit_gates -= share;
    part_gates = std::max(0.0, part_gates - gates);
    return share;
  }
};

class CutState final : public State, public Saveable {
 public:
  CutState(Partition partition, StateContext context)
      : partition_(std::move(partition)),
        context_(std::move(context)),
        wire_of_(mps::straight_wires(static_cast<std::uint32_t>(partition_.part_of.size()))),
        parts_(partition_.parts.size()) {}

  void apply(std::span<const Gate> gates) override {
    if (gates.empty()) return;
    sum_.reset();
    std::vector<Step> steps;
    schedule(mps::Fusion(gates, wire_of_), partition_, steps);
    progress_->circuit_gates += static_cast<double>(gates.size());
    // All are counted first, since copying a state makes it finish the gates that it has.
    std::vector<double> states;
    for (const Part& part : parts_)
      states.push_back(static_cast<double>(std::max<std::size_t>(1, part.states.size())));
    for (const Step& step : steps) {
      for (const PartGates& share : step) {
        for (const auto& choice : share.choices)
          progress_->part_gates += states[share.part] * static_cast<double>(choice.size());
        states[share.part] *= static_cast<double>(share.choices.size());
      }
    }
    take_all(steps);
  }

  double probability_of_one(Qubit qubit) override {
    std::array<double, 2> weights{};
    probabilities({&qubit, 1}, [&](auto outcome, double weight) { weights[outcome[0]] = weight; });
    return weights[1] / (weights[0] + weights[1]);
  }

  void collapse(Qubit qubit, bool outcome, double probability) override {
    auto projection = std::make_shared<Matrix>(2);
    (*projection)(outcome ? 1 : 0, outcome ? 1 : 0) = 1 / std::sqrt(probability);
    const Place place = places({&qubit, 1}).front();
    sum_.reset();
    take({{place.part, {{{.kind = GateKind::Matrix, .targets = {place.qubit}, .matrix = projection}}}}});
  }

  ShotTable sample(std::span<const Qubit> qubits, const ShotRequest& request) override {
    return sum(false).sample(places(qubits), request);
  }

  void probabilities(std::span<const Qubit> qubits, const OutcomeSink& sink) override {
    sum(true).probabilities(places(qubits), sink);
  }

  void amplitudes(const AmplitudeSink& sink) override {
    sum(false).amplitudes(places(mps::straight_wires(static_cast<std::uint32_t>(wire_of_.size()))), sink);
  }

  std::vector<Complex> chosen_amplitudes(const ShotTable& basis_states) override {
    return sum(false).chosen_amplitudes(
        places(mps::straight_wires(static_cast<std::uint32_t>(wire_of_.size()))), basis_states);
  }

  std::vector<double> expectations(std::span<const PauliString> strings) override {
    return cut::expectations(sum(false).factors(),
                             places(mps::straight_wires(static_cast<std::uint32_t>(wire_of_.size()))),
                             strings, context_);
  }

  std::unique_ptr<State> clone() override {
    sum_.reset();  // Both copies are about to change, and `bytes` leaves it out.
    auto copy = std::make_unique<CutState>(partition_, context_);
    copy->wire_of_ = wire_of_;
    copy->progress_ = progress_;
    copy->saving_ = saving_;
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      copy->parts_[part].columns = parts_[part].columns;
      for (const auto& state : parts_[part].states) copy->parts_[part].states.push_back(state->clone());
    }
    return copy;
  }

  std::uint64_t bytes() const override { return static_cast<std::uint64_t>(held(false) + held(true)); }

  Saveable* saveable() override {
    const auto fits = [](const Part& part) { return part.states.empty() || part.states.front()->saveable(); };
    return in_step_ || std::ranges::all_of(parts_, fits) ? this : nullptr;
  }

  std::string kind() const override { return "cut"; }
  void expect_saving() override { saving_ = true; }
  bool is_paused() const override { return whole_ && any_state(&Saveable::is_paused); }
  bool has_advanced() const override { return !in_step_ && any_state(&Saveable::has_advanced); }

  void save(checkpoint::Writer& out) override {
    write_partition(out, partition_);
    out.numbers(wire_of_);
    write_steps(out, rest_);
    for (const Part& part : parts_) {
      out.number(part.states.size());
      out.numbers(part.columns);
      for (const auto& state : part.states) {
        out.flag(state->saveable()->is_paused());
        state->saveable()->save(out);
      }
    }
  }

  void load(checkpoint::Reader& in) override {
    const auto num_qubits = static_cast<std::uint32_t>(wire_of_.size());
    partition_ = read_partition(in, num_qubits);
    wire_of_ = checkpoint::read_permutation(in, num_qubits);
    loaded_steps_ = read_steps(in, partition_);
    parts_ = std::vector<Part>(partition_.parts.size());
    saving_ = true;
    for (std::size_t index = 0; index < parts_.size(); ++index) {
      Part& part = parts_[index];
      const std::size_t count = in.below(max_terms + 1);
      part.columns = in.numbers_below<std::uint32_t>(std::max<std::size_t>(count, 1));
      in.require(!part.columns.empty() && part.columns.size() == parts_.front().columns.size(),
                 "its parts have different numbers of terms");
      while (part.states.size() < count) {
        Saveable* state = add_state(index).saveable();
        if (state == nullptr) in.fail("it holds a state that is never saved");
        if (in.flag()) interrupted_ = state;
        state->load(in);
      }
    }
  }

  std::vector<Gate> resume() override {
    const std::vector<Step> steps = std::move(loaded_steps_);
    rest_ = steps;
    // The others have no work to finish, and nothing can be saved until all are back.
    for (const Part& part : parts_) {
      for (const auto& state : part.states) {
        if (state->saveable() != interrupted_) state->saveable()->resume();
      }
    }
    if (interrupted_ != nullptr) {
      const ScopedValue whole(whole_, true);
      std::exchange(interrupted_, nullptr)->resume();
    }
    take_all(steps);
    return {};
  }

 private:
  struct Part {
    std::vector<std::unique_ptr<State>> states;  ///< Distinct ones only, and none until it is first used.
    std::vector<std::uint32_t> columns{0};       ///< The state that each term takes.
  };

  std::uint32_t width(std::size_t part) const {
    return static_cast<std::uint32_t>(partition_.parts[part].size());
  }
  bool on_device(std::size_t part) const {
    return context_.space_kind() == SpaceKind::Gpu && suits_gpu(partition_, part);
  }
  double state_bytes(std::size_t part) const { return state_vector_bytes(width(part), context_.precision); }

  double held(bool device) const {
    double total = 0;
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      if (on_device(part) == device)
        total += static_cast<double>(parts_[part].states.size()) * state_bytes(part);
    }
    return total;
  }

  void require_room(bool device, double more) const {
    require_memory(context_, held(device) + more, "the sum of products");
  }

  bool any_state(bool (Saveable::*holds)() const) const {
    return std::ranges::any_of(parts_, [&](const Part& part) {
      return std::ranges::any_of(part.states,
                                 [&](const auto& state) { return (state->saveable()->*holds)(); });
    });
  }

  State& add_state(std::size_t part) {
    require_room(on_device(part), state_bytes(part));
    StateContext own = context_;
    if (!on_device(part)) own.space = own.host;
    own.tick = [tick = context_.tick, progress = progress_](double gates) { tick(progress->finish(gates)); };
    return *parts_[part].states.emplace_back(dense::make_state(width(part), own));
  }

  std::vector<std::unique_ptr<State>>& states_of(std::size_t part) {
    if (parts_[part].states.empty()) {
      Saveable* added = add_state(part).saveable();
      if (saving_ && added != nullptr) added->expect_saving();
    }
    return parts_[part].states;
  }

  void take_all(std::span<const Step> steps) {
    for (rest_ = steps; !rest_.empty(); rest_ = rest_.subspan(1)) {
      // Copying would do this work, but at a time when the sum could not be saved.
      for (const PartGates& share : rest_.front()) {
        if (share.choices.size() == 1) continue;
        const ScopedValue whole(whole_, true);
        for (const auto& state : states_of(share.part)) state->flush();
      }
      take(rest_.front());
    }
  }

  /// State s of a part becomes state s `count` + k for choice k, and so does term t.
  void take(const Step& step) {
    const ScopedValue in_step(in_step_, true);
    const auto count = static_cast<std::uint32_t>(step.front().choices.size());
    if (parts_.front().columns.size() * count > max_terms) {
      throw LimitError(fmt::format("the gates that cross the cut make a sum of over {} products", max_terms));
    }
    for (const PartGates& share : step) {
      auto& states = states_of(share.part);
      require_room(on_device(share.part),
                   static_cast<double>(states.size() * (count - 1)) * state_bytes(share.part));
      for (auto& state : std::exchange(states, {})) {
        for (const std::vector<Gate>& choice : share.choices) {
          states.push_back(&choice == &share.choices.back() ? std::exchange(state, nullptr) : state->clone());
          states.back()->apply(choice);
        }
      }
    }
    for (std::uint32_t part = 0; part < parts_.size(); ++part) {
      const bool has_gates = std::ranges::find(step, part, &PartGates::part) != step.end();
      for (const std::uint32_t column : std::exchange(parts_[part].columns, {})) {
        for (std::uint32_t k = 0; k < count; ++k) {
          parts_[part].columns.push_back(has_gates ? column * count + k : column);
        }
      }
    }
  }

  std::vector<Place> places(std::span<const Qubit> qubits) const {
    std::vector<Place> result;
    for (const Qubit qubit : qubits) {
      result.push_back({partition_.part_of[wire_of_[qubit]], partition_.local_qubit[wire_of_[qubit]]});
    }
    return result;
  }

  const ProductSum& sum(bool listing) {
    double needed = 0;
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      needed += ProductSum::bytes(width(part), static_cast<double>(states_of(part).size()), listing);
    }
    require_room(false, needed);
    if (sum_) return *sum_;
    const ScopedValue whole(whole_, true);
    std::vector<Factor> factors;
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      const auto& states = parts_[part].states;
      linalg::Array table(std::size_t{1} << width(part), states.size());
      for (std::size_t column = 0; column < states.size(); ++column) {
        std::size_t row = 0;
        states[column]->amplitudes([&](std::span<const Complex> piece) {
          for (const Complex amplitude : piece) table(row++, column) = amplitude;
        });
      }
      factors.push_back({std::move(table), parts_[part].columns});
    }
    return sum_.emplace(std::move(factors), context_);
  }

  Partition partition_;
  StateContext context_;
  std::vector<Wire> wire_of_;
  std::vector<Part> parts_;
  std::shared_ptr<Progress> progress_ = std::make_shared<Progress>();
  std::optional<ProductSum> sum_;  ///< A copy on the host to read results from, until the state changes.

  bool saving_ = false;
  bool whole_ = false;    ///< It may be saved whenever one of its states pauses.
  bool in_step_ = false;  ///< Its lists of states are being rebuilt.
  std::span<const Step> rest_;
  std::vector<Step> loaded_steps_;
  Saveable* interrupted_ = nullptr;
};

}  // namespace

bool suits_gpu(const Partition& partition, std::size_t part) {
  const std::size_t largest = std::ranges::max_element(partition.parts, {}, &std::vector<Wire>::size)->size();
  return partition.parts[part].size() >= std::min(largest, fewest_qubits_for_gpu);
}

std::unique_ptr<State> make_state(Partition partition, const StateContext& context) {
  return std::make_unique<CutState>(std::move(partition), context);
}

}  // namespace psifos::cut
