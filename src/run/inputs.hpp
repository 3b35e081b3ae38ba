#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "base/shared_values.hpp"
#include "psifos/options.hpp"

namespace psifos {

namespace machine {
struct Hardware;
}

namespace noise {
struct Model;
}

class ObservableSet;
class State;
struct InitialState;
struct SmallDemand;
struct SweepTable;

/// Is given the state before the final measurements, as `--state` writes it.
using FinalState = std::function<void(State&)>;

/// What the options name or a caller gave from memory, read and checked by api/request.hpp, so that many runs
/// can share it.
struct Inputs {
  std::shared_ptr<const ObservableSet> observables = nullptr;
  std::shared_ptr<const noise::Model> noise = nullptr;
  std::shared_ptr<const SweepTable> sweep = nullptr;
  std::shared_ptr<const InitialState> initial_state =
      nullptr;  ///< With it, one state vector holds all qubits.
  FinalState final_state = nullptr;
  std::uint64_t reserved_bytes = 0;             ///< Host memory that the caller has yet to touch.
  const machine::Hardware* hardware = nullptr;  ///< Null for the node that the options name.
  std::uint32_t row = 0;                        ///< The sweep row, which keys the random draws.
  std::shared_ptr<const SmallDemand> small_outputs = nullptr;
  SharedValues cotangents = {};  ///< See RunRequest.
};

bool wants_state(const Options& options, const Inputs& inputs);
std::uint64_t shots_to_draw(const Options& options, const Inputs& inputs);

}  // namespace psifos
