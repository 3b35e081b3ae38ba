#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "circuit/circuit.hpp"
#include "execute/state.hpp"

namespace psifos {

/// A channel as a random choice of one operator.
///
/// Each operator has a *floor*: a probability that it has at least, whatever the state. A draw that falls
/// within the floors needs no look at the state, which would end a pass; for a mixture of unitaries all do.
/// The operator with the highest floor is the *usual* one, and any draw beyond its floor is an *event*.
class Unraveling {
 public:
  struct Choice {
    double floor = 0;
    PauliString string = {};
    std::shared_ptr<const Matrix> matrix = nullptr;  ///< Scaled to keep the norm on average.
    double mean = 0;                                 ///< Its probability in the fully mixed state.
    std::vector<double> effect = {};                 ///< Its probability, in terms of `strings_`.
  };

  explicit Unraveling(const Channel& channel);

  /// Minus the logarithm of the usual operator's floor, capped above any exponential draw.
  double hazard() const { return hazard_; }
  double chance_of_query() const { return unsettled_; }
  bool usually_idle() const { return !choices_.front().matrix && choices_.front().string.empty(); }

  /// The operator for an event, from a uniform draw, unless it depends on the state.
  std::optional<std::size_t> settled_choice(double uniform) const;

  /// Otherwise the operator follows from the expectations of these strings, the first of which is the
  /// identity.
  std::vector<PauliString> strings_on(std::span<const Qubit> qubits) const;

  /// That operator, and the squared norm that its matrix will leave.
  std::pair<std::size_t, double> queried_choice(double uniform, std::span<const double> values) const;

  /// The usual one is first.
  std::span<const Choice> choices() const { return choices_; }

  /// Applies the usual operator, or that for an event. The state is not normalised at each step: `drift`
  /// keeps a bound on the logarithm of its squared norm.
  void apply(State& state, std::span<const Qubit> qubits, std::optional<double> event, double& drift) const;

 private:
  void add_kraus(std::span<const Matrix> kraus, std::uint32_t width);

  std::vector<Choice> choices_;       ///< By falling floor.
  std::vector<double> event_floors_;  ///< The running sums of the floors after the first.
  std::vector<PauliString> strings_;  ///< The identity is first.
  double hazard_ = 0;
  double unsettled_ = 0;
};

/// Unravels each distinct channel once.
class Unravelings {
 public:
  const Unraveling& of(const Channel& channel) {
    const void* key = channel.paulis ? static_cast<const void*>(channel.paulis.get()) : channel.kraus.get();
    return known_.try_emplace(key, channel).first->second;
  }

 private:
  std::map<const void*, Unraveling> known_;
};

}  // namespace psifos
