#pragma once

#include <array>
#include <span>
#include <unordered_map>
#include <vector>

#include "engines/dense/algebra.hpp"
#include "engines/dense/pair_factors.hpp"
#include "engines/dense/rotations.hpp"

namespace psifos::dense {

using NodeId = std::uint32_t;
constexpr NodeId no_node = UINT32_MAX;

/// On fewer, factoring a matrix takes longer than it saves.
constexpr int fewest_qubits_to_factor = 16;

struct Node {
  enum class Kind : std::uint8_t {
    Term,   ///< Multiplies by `phase` where `where` holds. It runs as part of the first node that needs it.
    Turn,   ///< The real matrix (1, -tangent; tangent, 1).
    Flip,   ///< X where `where` holds.
    One,    ///< Any 2x2 matrix where `where` holds.
    Two,    ///< Any 4x4 matrix; the lower wire is its low bit.
    Many,   ///< Any matrix on up to a stage's registers, where `where` holds. The wires ascend.
    Pauli,  ///< A Rotation that flips the targets. `where.mask` has the other wires that it reads.
  };

  static constexpr std::uint32_t unfactored = UINT32_MAX;

  Kind kind = Kind::Term;
  Mask targets = 0;  ///< The wires that must be in registers.
  Condition where = {};
  Complex phase = 1;  ///< On one target: multiplies its |1> half first.
  Complex after = 1;  ///< The same, but after a Turn.
  double tangent = 0;
  std::uint32_t matrix = 0;            ///< Or the number of its Rotation.
  std::uint32_t factors = unfactored;  ///< A cheaper form of a Two's matrix.
  std::uint32_t first_input = 0;
  std::uint32_t end_input = 0;
  /// For a CX, the last nodes that had its control and its target as a target. The former is not among its
  /// inputs, since a CX can sometimes run before it: see Frontier.
  NodeId control_writer = no_node;
  NodeId target_writer = no_node;
  bool only_moves = false;  ///< A CX with no phase to apply first, so that addressing alone can do it.
  bool applied = false;

  bool is_cx() const { return kind == Kind::Flip && std::has_single_bit(where.mask) && where.value != 0; }

  /// Real multiply-adds for each amplitude, or their equivalent in time.
  int cost() const;
};

/// The gates that wait to run, in their cheapest forms, with only the order that does not commute.
///
/// A unitary on one wire becomes a phase, a real Turn and a phase that is left owing. Owed phases pass
/// through every diagonal gate and control, and join the next gate on their wire. A wire in a known basis
/// state is not `live`: gates on it and controls by it are settled here, and it needs no memory.
class Graph {
 public:
  void add_phase(Condition where, Complex phase);
  void add_phases(std::span<const Wire> targets, std::span<const Complex> matrix, Condition where);
  void add_one(Wire target, const Matrix2& matrix, Condition where = {});
  void add_two(Wire first, Wire second, const Matrix4& matrix);
  void add_many(std::span<const Wire> targets, const Matrix& matrix, Condition where);
  void add_rotation(Rotation rotation);

  /// Keeps one outcome of a wire, times `scale`. The wire's value is known afterwards.
  void add_projection(Wire target, bool outcome, double scale);

  /// Makes the wires live and has everything owed on them paid, so that memory shows them as they are.
  void settle(Mask wires);

  /// Drops the parts of `where` that are known to hold. False if it cannot hold.
  bool resolve(Condition& where) const;

  /// Gives a Two its cheaper form if others follow it on both wires, and can take over what that leaves out.
  void factor_pairs();

  /// Prices the nodes as factor_pairs would, without its work. The graph can then be scheduled but not run.
  void assume_pairs_factor();

  /// Forgets the nodes that have run, which is all but the Terms that nothing needed yet.
  void drop_applied();

  /// Its nodes, of which a large matrix counts as many as take the same memory.
  std::size_t size() const { return nodes_.size() + large_entries_ / 16; }

  std::span<Node> nodes() { return nodes_; }
  std::span<const Node> nodes() const { return nodes_; }
  std::span<const NodeId> inputs(const Node& node) const {
    return std::span(inputs_).subspan(node.first_input, node.end_input - node.first_input);
  }
  const Complex* matrix(const Node& node) const { return &matrices_[node.matrix]; }
  Matrix4 pair_matrix(const Node& pair) const;
  const PairFactors& factors(const Node& pair) const { return factors_[pair.factors]; }
  const Rotation& rotation(const Node& node) const { return rotations_[node.matrix]; }
  bool has_rotations() const { return !rotations_.empty(); }

  /// The wires whose parity a CX needs now: its control, traced back through the CXs that it overtakes.
  Mask controls_now(const Node& cx) const;

  bool live(Wire wire) const { return has(live_, wire); }
  bool known_value(Wire wire) const { return has(ones_, wire); }
  Complex global_phase() const { return global_phase_; }

  /// Declares that memory holds an arbitrary state of these wires.
  void assume_live(Mask wires) { live_ |= wires; }

 private:
  struct WireHistory {
    Complex owed = 1;
    NodeId writer = no_node;      ///< The last node that had it as a target.
    std::vector<NodeId> readers;  ///< Terms on it and nodes controlled by it, since then.
  };

  /// A Two, and those that directly follow it on its lower and its higher wire.
  struct Chained {
    NodeId id;
    std::array<NodeId, 2> next;
  };

  std::vector<Chained> chained_pairs() const;
  void set_pair_matrix(const Node& pair, const Matrix4& entries);
  void add_uncontrolled(Wire target, Matrix2 matrix);
  void add_turn(Wire target, const Matrix2& unitary);
  bool join_previous_pair(Wire target, const Matrix2& matrix);
  void owe(Wire wire, Complex on_zero, Complex on_one);
  Complex collect_owed(Wire wire);
  void pay_with_writer(Wire wire);
  bool has_phases_waiting(Wire wire) const;
  void pay_phases(Wire wire);
  void awaken(Mask wires);
  void append(Node node, std::span<const Complex> matrix = {});

  std::vector<Node> nodes_;
  std::vector<NodeId> inputs_;
  std::vector<Complex> matrices_;
  std::vector<PairFactors> factors_;
  std::vector<Rotation> rotations_;
  std::array<WireHistory, max_wires> wires_;
  std::unordered_map<Mask, NodeId> latest_term_;
  std::size_t large_entries_ = 0;
  Mask live_ = 0;
  Mask ones_ = 0;
  Complex global_phase_ = 1;
};

}  // namespace psifos::dense
