#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "execute/watched_state.hpp"

namespace psifos {

/// Holds gates back until the state is read. A trajectory comes a gate at a time, between its channels, but a
/// state that grows fuses and orders only what it gets in one call. The queries are those of trajectories.
class QueuedState final : public WatchedState {
 public:
  explicit QueuedState(std::shared_ptr<State> state) : WatchedState(std::move(state)) {}

  void apply(std::span<const Gate> gates) override {
    constexpr std::size_t longest_queue = 1 << 14;
    queue_.insert(queue_.end(), gates.begin(), gates.end());
    if (queue_.size() >= longest_queue) caught_up();
  }

  void flush() override { caught_up().flush(); }
  double probability_of_one(Qubit qubit) override { return caught_up().probability_of_one(qubit); }
  void collapse(Qubit qubit, bool outcome, double probability) override {
    caught_up().collapse(qubit, outcome, probability);
  }
  ShotTable sample(std::span<const Qubit> qubits, const ShotRequest& request) override {
    return caught_up().sample(qubits, request);
  }
  std::vector<double> expectations(std::span<const PauliString> strings) override {
    return caught_up().expectations(strings);
  }
  std::unique_ptr<State> clone() override { return std::make_unique<QueuedState>(caught_up().clone()); }

 private:
  State& caught_up() {
    if (!queue_.empty()) inner().apply(queue_);
    queue_.clear();
    return inner();
  }

  std::vector<Gate> queue_;
};

}  // namespace psifos
