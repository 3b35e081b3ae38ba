#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "engines/sparse/table.hpp"
#include "execute/saveable.hpp"
#include "execute/small_outputs.hpp"
#include "execute/state.hpp"

namespace psifos::sparse {

/// Amplitudes are streamed in pieces of this many qubits.
constexpr std::uint32_t most_piece_qubits = 18;

/// What a gate costs before it touches any entry.
constexpr double operations_per_gate = 150;

/// What taking expectations needs for each entry, beside the table.
constexpr double reading_bytes = 24;

/// A table of amplitudes, with a pending one-qubit unitary on each qubit.
///
/// One-qubit gates only multiply the pending ones, which reach the table when a wider gate needs them.
/// Whenever the table has grown, qubits that are sparser in another basis are turned to it, and the way back
/// is left pending. So a qubit that is not entangled, or that rests between two Hadamards, costs nothing.
class SparseState final : public State, public Saveable {
 public:
  /// A trial includes the work of getting the qubits in `will_read` ready to be read.
  SparseState(std::uint32_t num_qubits, const StateContext& context, std::vector<Qubit> will_read = {});

  void apply(std::span<const Gate> gates) override;
  std::vector<Gate> advance(std::span<const Gate> gates, const Budget& budget) override;
  double operations() const override { return table_.operations(); }
  double probability_of_one(Qubit qubit) override;
  void collapse(Qubit qubit, bool outcome, double probability) override;
  ShotTable sample(std::span<const Qubit> qubits, const ShotRequest& request) override;
  void probabilities(std::span<const Qubit> qubits, const OutcomeSink& sink) override;
  void amplitudes(const AmplitudeSink& sink) override;
  std::vector<double> expectations(std::span<const PauliString> strings) override;
  std::vector<Complex> chosen_amplitudes(const ShotTable& basis_states) override;
  Matrix reduced_density_matrix(std::span<const Qubit> qubits) override;
  std::vector<double> schmidt_weights(std::span<const Qubit> qubits) override;
  void flush() override { table_.settle(); }
  std::unique_ptr<State> clone() override;
  void move_to(const StateContext& context) override { table_.set_context(context); }
  std::uint64_t bytes() const override;

  /// Zero, unless so much residue was dropped that it is no longer rounding.
  double truncation_error() const override;

  Saveable* saveable() override { return this; }
  std::string kind() const override { return "sparse"; }
  bool is_paused() const override { return pause_.has_value(); }
  bool has_advanced() const override { return advanced_; }
  void save(checkpoint::Writer& out) override;
  void load(checkpoint::Reader& in) override;
  std::vector<Gate> resume() override;

  const Table& table() const { return table_; }

  /// Whether a qubit's pending unitary is more than a flip and phases.
  bool is_rotated(Qubit qubit) const;

  /// The qubits whose pending unitaries `expectations` moves into the table, each of which may double it.
  std::vector<Qubit> qubits_to_expose(std::span<const PauliString> strings) const;

  /// The cost of `expectations` at the present size, for strings that flip so many different sets of qubits.
  double expectation_operations(std::span<const PauliString> strings, double flip_patterns) const;

  /// At the present size.
  MatrixCosts costs_of(const SmallDemand& demand) const;

 private:
  using Pending = std::array<Complex, 4>;
  static constexpr Pending identity{1, 0, 0, 1};
  static constexpr Budget unlimited{1e300, 1e300};

  /// A smaller probability is zero but for rounding.
  static constexpr double impossible = 1e-24;

  /// What is left of a call, during a tick between two gates.
  struct Pause {
    std::span<const Gate> gates;
    std::span<const std::size_t> order;
    std::optional<Budget> budget;
  };

  /// Applies the gates at the positions in `order`: as `advance` does, or without a budget as `apply` does.
  std::vector<Gate> run(std::span<const Gate> gates, std::span<const std::size_t> order,
                        std::optional<Budget> budget);

  // A function that takes a budget returns false if it had to stop. The state is then the same vector.

  /// Returns how many of the call's gates it applied.
  std::size_t apply_in_order(const Pause& call);
  bool apply_gate(const Gate& gate, const Budget& budget);
  bool apply_to_table(const Gate& gate, const Matrix& matrix, std::vector<Control> controls,
                      const Budget& budget);
  bool branch(const Matrix& matrix, std::span<const Qubit> targets, std::span<const Control> controls,
              const Budget& budget);

  /// Moves a qubit's pending unitary into the table.
  bool flush(Qubit qubit, const Budget& budget);

  /// Looks for sparser bases if the table has grown since the last look, leaving a gate's qubits alone.
  void shrink(const Gate& spared, const Budget& budget);
  void note_size();

  /// Leaves each qubit either not rotated, or not entangled.
  bool expose(std::span<const Qubit> qubits, const Budget& budget);

  /// For a qubit that is not rotated: whether its value is the opposite of its bit in the table.
  bool is_flipped(Qubit qubit) const;

  /// The value of a qubit that is known to have one.
  std::optional<bool> known_value(Qubit qubit) const;

  /// The state of a qubit that is the same in every key.
  std::optional<std::array<Complex, 2>> lone_state(Qubit qubit) const;

  /// Reads qubits from an entry as if none were rotated.
  void read(std::size_t entry, std::span<const Qubit> qubits, std::span<const std::uint64_t> flips,
            std::span<std::uint64_t> outcome) const;
  std::vector<std::uint64_t> flips_of(std::span<const Qubit> qubits) const;

  /// The cost of one chosen amplitude.
  double amplitude_operations() const;

  Table table_;
  std::vector<Pending> pending_;
  Complex phase_ = 1;
  std::vector<std::uint64_t> branched_;  ///< A mask of the qubits that a gate has put in superposition.
  std::vector<std::uint64_t> touched_;   ///< A mask of those that gates have used since they were looked at.
  std::size_t size_at_last_look_ = 1;    ///< Or the smallest size since, like the next.
  std::size_t size_at_last_full_look_ = 1;
  std::vector<Qubit> will_read_;

  std::optional<Pause> pause_;
  bool advanced_ = false;
  std::vector<Gate> loaded_gates_;
  std::optional<Budget> loaded_budget_;
};

}  // namespace psifos::sparse
