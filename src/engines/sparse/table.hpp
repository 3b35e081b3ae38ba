#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "checkpoint/stream.hpp"
#include "circuit/gate.hpp"
#include "execute/state.hpp"

namespace psifos::sparse {

/// A number is rounding residue, and dropped, if it is this small beside those that it came from.
constexpr double rounding = 1e-13;

/// A matrix that has one entry in each row and column: it moves basis states and changes their phases.
struct Monomial {
  std::vector<std::uint32_t> rows;  ///< By column.
  std::vector<Complex> factors;
  double residue = 0;  ///< The largest entry left out.

  static std::optional<Monomial> of(const Matrix& matrix);
  bool moves() const;
  bool scales() const;
};

/// The nonzero amplitudes of a state, in no order, each under a key with a bit for every qubit.
/// Keys are stored word by word, so that a gate reads only the words of its own qubits.
class Table {
 public:
  /// |0...0>.
  Table(std::uint32_t num_qubits, StateContext context);

  const StateContext& context() const { return context_; }
  void set_context(StateContext context) { context_ = std::move(context); }
  std::size_t size() const { return real_.size(); }
  double entry_bytes() const { return static_cast<double>(sizeof(Complex) + 8 * planes_.size()); }
  double bytes() const { return static_cast<double>(size()) * entry_bytes(); }

  double operations() const { return operations_; }
  void add_operations(double count) { operations_ += count; }

  /// The sum of the norms of all residue dropped.
  double dropped() const { return dropped_; }
  void add_dropped(double norm) { dropped_ += norm; }

  /// The value that a qubit has in every key. One that only queued gates made constant is missed.
  std::optional<bool> constant(Qubit qubit) const;

  /// Queues a gate, so that many can run on a range of entries while it is in cache.
  void enqueue(Monomial matrix, std::vector<Qubit> targets, std::vector<Control> controls);

  /// Runs the queue. The functions that read entries need it empty.
  void settle();

  /// Applies any matrix, by finding the entries that differ only on its targets. Throws LimitError, and
  /// changes nothing, if that might not fit the memory limit.
  void branch(const Matrix& matrix, std::span<const Qubit> targets, std::span<const Control> controls);

  /// The most that `branch` takes on so many targets.
  Budget branch_cost(std::size_t targets) const;

  /// The squared norms of the entries in which a qubit is 0, and 1.
  std::array<double, 2> weights(Qubit qubit);

  /// Keeps the entries in which a qubit has a value, and normalises them.
  void keep(Qubit qubit, bool value);

  Complex amplitude(std::size_t entry) const { return {real_[entry], imaginary_[entry]}; }
  std::uint64_t word(std::size_t entry, std::size_t index) const { return planes_[index][entry]; }
  bool bit(std::size_t entry, Qubit qubit) const {
    return ((word(entry, qubit / 64) >> (qubit % 64)) & 1) != 0;
  }

  /// The bits of at most 64 qubits, the first lowest.
  std::uint64_t value(std::size_t entry, std::span<const Qubit> qubits) const {
    std::uint64_t result = 0;
    for (std::size_t i = 0; i < qubits.size(); ++i) result |= std::uint64_t{bit(entry, qubits[i])} << i;
    return result;
  }

  /// A mask of the qubits that may differ between keys.
  std::span<const std::uint64_t> varying() const { return varying_; }

  void save(checkpoint::Writer& out) const;
  void load(checkpoint::Reader& in);

 private:
  struct Queued {
    Monomial matrix;
    std::vector<Qubit> targets;
    std::vector<Control> controls;
  };

  /// An entry after a gate: another's key, with a new value on the targets.
  struct Successor {
    std::uint32_t source;
    std::uint32_t value;
    Complex amplitude;
  };

  class Brancher;

  void run_queue(std::size_t begin, std::size_t end);
  void replace_entries(std::span<const std::vector<Successor>> parts, std::span<const Qubit> targets);
  void find_varying(std::size_t plane);

  StateContext context_;
  std::uint32_t num_qubits_;
  std::vector<std::vector<std::uint64_t>> planes_;
  std::vector<double> real_{1};
  std::vector<double> imaginary_{0};
  std::vector<std::uint64_t> varying_;
  std::vector<Queued> queue_;
  double queued_cost_ = 0;  ///< For each entry.
  double operations_ = 0;
  double dropped_ = 0;
};

/// Hashes keys on some of their bits. The hash is a sum over words, so it is cheap to change one.
class KeyHasher {
 public:
  /// On the qubits that vary, less those `ignored`.
  KeyHasher(const Table& table, std::span<const Qubit> ignored);

  std::uint64_t hash(std::size_t entry) const {
    std::uint64_t sum = 0;
    for (const auto& [index, mask] : words_) sum += mix(table_.word(entry, index) & mask, index);
    return sum;
  }

  /// What flipping a hashed qubit adds to an entry's hash.
  std::uint64_t change(std::size_t entry, Qubit qubit) const {
    const std::size_t index = qubit / 64;
    const std::uint64_t word = table_.word(entry, index) & table_.varying()[index];
    return mix(word ^ (std::uint64_t{1} << (qubit % 64)), index) - mix(word, index);
  }

  bool equal(std::size_t a, std::size_t b) const {
    std::uint64_t difference = 0;
    for (const auto& [index, mask] : words_)
      difference |= (table_.word(a, index) ^ table_.word(b, index)) & mask;
    return difference == 0;
  }

  /// Operations for each hash.
  double cost() const { return 2 + 2 * static_cast<double>(words_.size()); }

  static std::uint64_t mix(std::uint64_t word, std::size_t salt) {
    constexpr std::uint64_t golden = 0x9e3779b97f4a7c15;
    word += (salt + 1) * golden;
    word = (word ^ (word >> 32)) * golden;
    word = (word ^ (word >> 29)) * golden;
    return word ^ (word >> 32);
  }

 private:
  const Table& table_;
  std::vector<std::pair<std::size_t, std::uint64_t>> words_;
};

}  // namespace psifos::sparse
