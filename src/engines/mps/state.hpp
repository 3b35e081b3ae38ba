#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engines/mps/chain.hpp"
#include "engines/mps/grouping.hpp"
#include "engines/mps/readout.hpp"
#include "engines/mps/router.hpp"
#include "execute/saveable.hpp"
#include "execute/state.hpp"

namespace psifos::mps {

/// The operations, as the planner counts them, that a block takes even in a product state.
inline double block_cost(const GateBlock& block) {
  return 600 + 200 * static_cast<double>(block.gates.size());
}

class MpsState final : public State, public Saveable {
 public:
  /// |0...0>. The gates that will probably come, first `gates` and then `later_gates`, decide the order of
  /// the qubits and how the tolerance is shared out; any others may be applied just as well. Each
  /// later gate stands for `later_weight` of them.
  MpsState(std::uint32_t num_qubits, const StateContext& context, std::span<const Gate> gates = {},
           std::span<const Gate> later_gates = {}, double later_weight = 1);

  void apply(std::span<const Gate> gates) override;
  std::vector<Gate> advance(std::span<const Gate> gates, const Budget& budget) override;
  double operations() const override { return chain_.meter().operations(); }
  double probability_of_one(Qubit qubit) override;
  void collapse(Qubit qubit, bool outcome, double probability) override;
  ShotTable sample(std::span<const Qubit> qubits, const ShotRequest& request) override;
  void probabilities(std::span<const Qubit> qubits, const OutcomeSink& sink) override;
  void amplitudes(const AmplitudeSink& sink) override;
  std::vector<double> expectations(std::span<const PauliString> strings) override;
  std::vector<Complex> chosen_amplitudes(const ShotTable& basis_states) override;
  Matrix reduced_density_matrix(std::span<const Qubit> qubits) override;
  std::vector<double> schmidt_weights(std::span<const Qubit> qubits) override;
  std::unique_ptr<State> clone() override { return std::make_unique<MpsState>(*this); }
  void move_to(const StateContext& context) override { chain_.move_to(context); }
  std::uint64_t bytes() const override { return static_cast<std::uint64_t>(chain_.bytes()); }

  /// A measurement can magnify the error of one branch, though not that of all branches together. So once
  /// a truncated state has been measured, this is at least the whole tolerance, which bounds the latter.
  double truncation_error() const override;
  Truncation truncation() const override;

  Saveable* saveable() override { return this; }
  std::string kind() const override { return "mps"; }
  bool is_paused() const override { return pause_ != nullptr || reading_; }
  bool has_advanced() const override { return advanced_; }
  void save(checkpoint::Writer& out) override;
  void load(checkpoint::Reader& in) override;
  std::vector<Gate> resume() override;

  const Chain& chain() const { return chain_; }
  const Router& router() const { return router_; }
  const std::vector<Wire>& wire_of() const { return wire_of_; }

  /// What to read for some qubits: those that are loose, and then the chain as far as the last of the others.
  std::vector<ReadSite> read_sites(std::span<const Qubit> qubits) const;

  /// The bond that follows each rank.
  std::vector<double> bonds() const;

 private:
  /// Gates that were fused together, and how far they have got.
  struct Chunk {
    Fusion& fusion;
    std::span<const Gate> later;  ///< The rest of the call.
    std::optional<Budget> budget;
    double size = 0;  ///< In gates.
    /// What one split leaves of its share of the tolerance goes to those after it.
    double splits_left = 0;
    double splits_later = 0;
    std::size_t layer_end = 0;
    std::size_t done = 0;  ///< Blocks, like `layer_end`.
    /// The next blocks, if they are a layer that runs side by side, and the one cut that they all take.
    std::vector<PairGate> side_by_side = {};
    linalg::Cut cut = {};
  };

  struct Loaded;

  std::vector<Gate> run(std::span<const Gate> gates, const std::optional<Budget>& budget);
  std::vector<Gate> run_chunk(Chunk chunk);
  void run_blocks(Chunk& chunk);
  std::size_t run_next(Chunk& chunk);
  void begin_layer(Chunk& chunk, std::vector<PairGate> gates);
  void apply_fan(const Fan& fan, std::span<const GateBlock> coming);
  double splits(const GateBlock& block) const;
  void apply_matrix(std::vector<Wire> wires, Array matrix, std::span<const GateBlock> coming);
  void apply_wide(Gate gate, std::span<const GateBlock> coming);
  std::vector<Wire> wires_of(std::span<const Qubit> qubits) const;
  SiteView view_of(std::span<const ReadSite> sites, std::size_t width) const;
  void absorb(Complex factor);
  std::vector<ReadSite> canonical_sites(std::span<const Qubit> qubits);

  Chain chain_;
  std::vector<Wire> wire_of_;
  Router router_;
  Complex factor_ = 1;  ///< Multiplies the chain: the global phase, and the norm if gates have changed it.
  double gates_expected_ = 0;
  bool measured_ = false;

  const Chunk* pause_ = nullptr;  ///< Set during a tick between two blocks.
  bool reading_ = false;
  bool advanced_ = false;
  std::shared_ptr<const Loaded> loaded_;
};

}  // namespace psifos::mps
