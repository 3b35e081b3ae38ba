#pragma once

#include <functional>
#include <memory>

#include "execute/state.hpp"

namespace psifos {

/// Passes everything on to a state that grows, and watches the gates that it is given.
class WatchedState : public State {
 public:
  explicit WatchedState(std::shared_ptr<State> inner) : inner_(std::move(inner)) {}

  double probability_of_one(Qubit qubit) override { return inner_->probability_of_one(qubit); }
  void collapse(Qubit qubit, bool outcome, double probability) override {
    inner_->collapse(qubit, outcome, probability);
  }
  ShotTable sample(std::span<const Qubit> qubits, const ShotRequest& request) override {
    return inner_->sample(qubits, request);
  }
  void probabilities(std::span<const Qubit> qubits, const OutcomeSink& sink) override {
    inner_->probabilities(qubits, sink);
  }
  void amplitudes(const AmplitudeSink& sink) override { inner_->amplitudes(sink); }
  std::vector<double> expectations(std::span<const PauliString> strings) override {
    return inner_->expectations(strings);
  }
  std::vector<Complex> chosen_amplitudes(const ShotTable& basis_states) override {
    return inner_->chosen_amplitudes(basis_states);
  }
  Matrix reduced_density_matrix(std::span<const Qubit> qubits) override {
    return inner_->reduced_density_matrix(qubits);
  }
  std::vector<double> schmidt_weights(std::span<const Qubit> qubits) override {
    return inner_->schmidt_weights(qubits);
  }
  double entropy(std::span<const Qubit> qubits) override { return inner_->entropy(qubits); }
  std::uint64_t bytes() const override { return inner_->bytes(); }
  double truncation_error() const override { return inner_->truncation_error(); }
  Truncation truncation() const override { return inner_->truncation(); }

 protected:
  State& inner() const { return *inner_; }
  void replace_inner(std::shared_ptr<State> inner) { inner_ = std::move(inner); }

 private:
  std::shared_ptr<State> inner_;
};

}  // namespace psifos
