#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "circuit/circuit.hpp"

namespace psifos {

/// A Pauli string on an operation's own qubits, two bits to each: 0 to 3 for I, X, Y and Z.
using PauliPattern = std::uint64_t;

constexpr PauliPattern pattern_of(Axis axis, std::size_t position) {
  return (static_cast<PauliPattern>(axis) + 1) << (2 * position);
}

constexpr unsigned code_at(PauliPattern pattern, std::size_t position) {
  return (pattern >> (2 * position)) & 3;
}

struct PauliImage {
  PauliPattern pattern = 0;
  double weight = 0;
};

/// A one-qubit operation's transfer: row p holds the weights of the images of pattern p.
using TransferMatrix = std::array<std::array<double, 4>, 4>;

/// What an operation makes of the Pauli strings that are observed after it: P becomes G^dagger P G.
class PauliTransfer {
 public:
  /// A controlled gate has up to 2^controls images, and a matrix takes 8^targets steps for each pattern.
  static constexpr std::size_t max_controls = 16;
  static constexpr std::size_t max_targets = 6;
  static constexpr std::size_t max_pauli_channel_qubits = 32;

  /// On the targets, and then the controls. Every angle must hold a value.
  explicit PauliTransfer(const Gate& gate);
  explicit PauliTransfer(const Channel& channel);
  explicit PauliTransfer(const TransferMatrix& matrix);

  std::size_t num_qubits() const { return num_qubits_; }

  /// Weights that are zero but for rounding are left out. The first call for a pattern works them out, and
  /// later ones may come from several threads at once.
  std::span<const PauliImage> images(PauliPattern pattern);

  bool fixes(PauliPattern pattern);

 private:
  std::size_t num_qubits_;
  std::function<std::vector<PauliImage>(PauliPattern)> compute_;
  std::unordered_map<PauliPattern, std::vector<PauliImage>> known_;
};

/// Shares transfers between equal operations. The operations must outlive it.
class TransferCache {
 public:
  std::shared_ptr<PauliTransfer> of(const Gate& gate);
  std::shared_ptr<PauliTransfer> of(const Channel& channel);

 private:
  template <class Source>
  std::shared_ptr<PauliTransfer> find_or_make(const Source& source);

  std::string key_;
  std::unordered_map<std::string, std::shared_ptr<PauliTransfer>> transfers_;
};

/// The targets, and then the controls.
std::vector<Qubit> qubits_of(const Gate& gate);

/// The Pauli strings that a matrix is a sum of.
std::vector<PauliPattern> patterns_in(const Matrix& matrix);

}  // namespace psifos
