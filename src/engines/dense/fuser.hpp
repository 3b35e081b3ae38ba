#pragma once

#include <array>
#include <optional>
#include <vector>

#include "circuit/gate.hpp"
#include "circuit/rotation_finder.hpp"
#include "engines/dense/algebra.hpp"
#include "engines/dense/graph.hpp"

namespace psifos::dense {

/// A matrix that the tile kernel has no instruction for.
struct WideGate {
  std::vector<Wire> targets;
  Condition where;
  Matrix matrix;
};

/// Turns gates into a Graph. Runs of gates on one wire become one gate; runs on two wires become phases if
/// their product is diagonal, and one matrix if that is cheaper than their parts. Ladders around a
/// rotation become a Pauli rotation.
class Fuser {
 public:
  /// A matrix on more than `widest_matrix` targets is wide, unless it can be split.
  Fuser(std::uint32_t num_qubits, int widest_matrix);

  /// Returns the gate if it is wide. The caller must then run the graph, and the gate, before adding more.
  std::optional<WideGate> add(const Gate& gate);

  /// The graph, with every gate so far in it.
  Graph& flush();

  std::size_t num_nodes() const { return graph_.size(); }
  Wire wire_of(Qubit qubit) const { return wire_of_[qubit]; }

 private:
  /// A gate on a Run's two wires, and what came before it on each.
  struct Link {
    enum class Form : std::uint8_t { Phases, Controlled, General };

    Form form = Form::General;
    Matrix4 matrix = {};
    std::array<Matrix2, 2> before = {};
    int target_side = 0;  ///< This and the next two describe a Controlled link.
    bool control_value = true;
    Matrix2 on_target = {};
  };

  struct Run {
    std::array<Wire, 2> wires = {};
    std::vector<Link> links;
  };

  /// A gate that the finder holds, without a Gate's allocations.
  struct Held {
    GateKind kind = GateKind::I;
    std::array<Qubit, 2> targets = {};
    Condition controls = {};  ///< On qubits.
    std::array<double, 3> angles = {};
    double power = 1;
  };

  void hold(const Gate& gate);
  void release_held();
  void add_kept(const KeptGate& kept);
  void add_rotation(const PauliBits& axis, double angle, Condition controls);
  void add_narrow_rotation(const PauliBits& axis, double angle, Condition controls);
  void flush_rotations(Mask wires);
  Mask wires_of(Mask qubits) const;
  const Gate& as_gate(const Held& held);
  std::optional<WideGate> add_now(const Gate& gate);
  void absorb_waiting(std::span<const Wire> targets, Matrix& matrix);
  void add_one(Wire target, const Matrix2& matrix, Condition where);
  void add_link(Wire low, Wire high, Link link);
  static void collapse_diagonal_tail(Run& run);
  bool cheaper_whole(const Run& run) const;
  void emit_parts(const Run& run, Mask next_controls);
  void close_run(Wire wire, Mask next_controls = 0);
  void flush_wires(Mask wires);

  std::size_t widest_matrix_;
  RotationFinder finder_;
  std::vector<Held> held_;  ///< A ring, by the finder's count.
  Gate scratch_;
  RotationQueue rotations_;  ///< No gate waits on their wires, below.
  std::vector<Wire> wire_of_;
  std::vector<Matrix2> waiting_;  ///< By wire: the product of the gates on it alone since its last link.
  std::vector<Run> runs_;         ///< By the lower wire.
  std::vector<Wire> partner_;     ///< By wire: the other wire of its open run, or itself.
  Graph graph_;
};

}  // namespace psifos::dense
