#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/enum_set.hpp"
#include "execute/batch_program.hpp"
#include "execute/estimate.hpp"
#include "execute/program.hpp"
#include "execute/rates.hpp"
#include "execute/region.hpp"
#include "execute/sampler.hpp"
#include "execute/trial.hpp"

namespace psifos {

enum class Output : std::uint8_t {
  Shots,
  Probabilities,
  Expectations,
  Gradients,
  StateVector,
  ChosenAmplitudes,
  Subsystems,  ///< Their density matrices and entropies.
};

/// A member of Caps.
enum class Cap : std::uint8_t { MaxBond, Cutoff, MaxTerms };

/// What an engine has been written for. It is refused any region that asks for more, so a new kind of output
/// is never silently left out.
struct Repertoire {
  EnumSet<Output> outputs = {Output::Shots,       Output::Probabilities,    Output::Expectations,
                             Output::StateVector, Output::ChosenAmplitudes, Output::Subsystems};
  EnumSet<Start> starts = {Start::Zero};
  bool noise_channels = false;
  bool truncation = false;  ///< `--tolerance` makes its work smaller.
  EnumSet<Cap> caps = {};   ///< Those that truncate its state. Under the others it stays exact.
  /// See Region::compact. Without it, a long circuit is unrolled if the engine is named or no other suits.
  bool compact_regions = false;
};

/// A folder of kernels/, which every module offers.
enum class KernelFamily : std::uint8_t { Amplitudes, Shots, Tensors, PauliSums };

/// When the planner looks at an engine that the user has not named.
enum class Candidacy : std::uint8_t {
  Always,
  IfOthersAreSlow,  ///< Finding its price takes a search.
  Never,            ///< Another engine does the same work for less.
};

using GateFilter = bool (*)(const Gate&);

/// One way of simulating. An engine holds no data, and registry.cpp lists them all.
///
/// The planner asks it whether it takes a region and at what price, and a job has it prepare the region as a
/// program. `refusal` and `estimate` are called for every job, so they take time at most linear in the
/// gates, start no module, and depend on their arguments alone.
class Engine {
 public:
  virtual ~Engine() = default;

  /// As `--engine` takes it.
  virtual std::string_view name() const = 0;

  virtual Repertoire repertoire() const { return {}; }

  /// The kernels that it runs, which let it be placed on any space. Without any it stays on the CPU.
  virtual std::optional<KernelFamily> kernel_family() const { return std::nullopt; }

  /// What the region asks beyond the repertoire, as a refusal. It looks at no gate.
  std::optional<std::string> beyond_repertoire(const Region& region) const;

  /// Why the engine cannot run the region whatever the limits, such as "the gate 't' is not Clifford".
  std::optional<std::string> refusal(const Region& region) const;

  /// The cost of an accepted region, its demand included. Unset if only a trial can tell, and the region has
  /// none yet; `begin_trial` must then give one.
  virtual std::optional<Estimate> estimate(const Region& region, const Pricing& pricing) const = 0;

  /// The most that the region costs if its state grows as far as `pricing.caps` let it. It needs no trial.
  /// Unset if they leave its size open.
  virtual std::optional<Estimate> estimate_at_caps(const Region& /*region*/,
                                                   const Pricing& /*pricing*/) const {
    return std::nullopt;
  }

  virtual std::unique_ptr<Trial> begin_trial(const Region& /*region*/, const StateContext& /*context*/,
                                             double /*max_bytes*/) const {
    return nullptr;
  }

  /// Does the work on an accepted region that holds for all values of its inputs. The program throws
  /// LimitError before it outgrows `context.memory_limit`, and reports progress to each run's Supervision,
  /// not to `context.tick`.
  virtual std::unique_ptr<Program> prepare(const Region& region, const StateContext& context) const = 0;

  /// The cost of all the shape's rows as one batch, with the memory that it takes under the pricing's limit.
  /// Unset if the engine cannot run them so. The demand's own `gradient` is not looked at.
  virtual std::optional<Estimate> estimate_batch(const Region& /*region*/, const BatchShape& /*shape*/,
                                                 const Pricing& /*pricing*/) const {
    return std::nullopt;
  }

  /// For a batch that has an estimate. The region and the shape must outlive the program.
  virtual std::unique_ptr<BatchProgram> prepare_batch(const Region& /*region*/, const BatchShape& /*shape*/,
                                                      const StateContext& /*context*/) const {
    return nullptr;
  }

  /// For `psifos sample` and `psifos detect`. Null if the engine has no shot kernels; its shots then come
  /// from `prepare`. Throws LimitError with the reason if they do not suit the circuit.
  virtual std::unique_ptr<Sampler> compile_sampler(const record::Circuit& /*circuit*/,
                                                   const SamplerRequest& /*request*/) const {
    return nullptr;
  }

  virtual Candidacy candidacy(const Region& /*region*/) const { return Candidacy::Always; }

  /// For an engine that applies only some gates: which. The planner then offers it the part of a circuit
  /// before the others, and hands the state over.
  virtual GateFilter prefix_gates() const { return nullptr; }

  /// Whether a user who names it means a state of every qubit, the idle ones too.
  virtual bool keeps_idle_qubits() const { return false; }

  /// Times its kernels on `context.space` for `psifos calibrate`, all but the start. One engine of each
  /// family does.
  virtual std::optional<SpaceRates> measure_rates(const StateContext& /*context*/) const { return {}; }

 private:
  /// The rest of `refusal`, for a region within the repertoire.
  virtual std::optional<std::string> obstacle(const Region& /*region*/) const { return std::nullopt; }
};

}  // namespace psifos
