#pragma once

#include <array>
#include <span>
#include <unordered_map>
#include <vector>

#include "engines/dense/algebra.hpp"
#include "engines/dense/pair_factors.hpp"

namespace psifos::dense {

using NodeId = std::uint32_t;

/// On fewer, factoring a matrix takes longer than it saves.
constexpr int fewest_qubits_to_factor = 16;

struct Node {
  enum class Kind : std::uint8_t {
    Term,  ///< Multiplies by `phase` where `where` holds. It runs as part of the first node that needs it.
    Turn,  ///< The real matrix (1, -tangent; tangent, 1).
    Flip,  ///< X where `where` holds.
    One,   ///< Any 2x2 matrix where `where` holds.
    Two,   ///< Any 4x4 matrix; the lower wire is its low bit.
  };

  static constexpr std::uint32_t unfactored = UINT32_MAX;

  Kind kind = Kind::Term;
  Mask targets = 0;  ///< The wires that must be in registers.
  Condition where = {};
  Complex phase = 1;  ///< On one target: multiplies its |1> half first.
  double tangent = 0;
  std::uint32_t matrix = 0;
  std::uint32_t factors = unfactored;  ///< A cheaper form of a Two's matrix.
  std::uint32_t first_input = 0;
  std::uint32_t end_input = 0;
  bool applied = false;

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

  std::span<Node> nodes() { return nodes_; }
  std::span<const Node> nodes() const { return nodes_; }
  std::span<const NodeId> inputs(const Node& node) const {
    return std::span(inputs_).subspan(node.first_input, node.end_input - node.first_input);
  }
  const Complex* matrix(const Node& node) const { return &matrices_[node.matrix]; }
  Matrix4 pair_matrix(const Node& pair) const;
  const PairFactors& factors(const Node& pair) const { return factors_[pair.factors]; }

  bool live(Wire wire) const { return has(live_, wire); }
  bool known_value(Wire wire) const { return has(ones_, wire); }
  Complex global_phase() const { return global_phase_; }

  /// Declares that memory holds an arbitrary state of these wires.
  void assume_live(Mask wires) { live_ |= wires; }

 private:
  static constexpr NodeId none = UINT32_MAX;

  struct WireHistory {
    Complex owed = 1;
    NodeId writer = none;         ///< The last node that had it as a target.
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
  void awaken(Mask wires);
  void append(Node node, std::span<const Complex> matrix = {});

  std::vector<Node> nodes_;
  std::vector<NodeId> inputs_;
  std::vector<Complex> matrices_;
  std::vector<PairFactors> factors_;
  std::array<WireHistory, max_wires> wires_;
  std::unordered_map<Mask, NodeId> latest_term_;
  Mask live_ = 0;
  Mask ones_ = 0;
  Complex global_phase_ = 1;
};

}  // namespace psifos::dense
