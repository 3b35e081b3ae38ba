#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engines/near_clifford/tableaus/framed_vector.hpp"

namespace psifos::near_clifford::tableaus {

/// The joint outcomes of measuring some qubits. An outcome is an affine function of some fair *coins*, and of
/// a *key* whose chances come from the vector. Bit i belongs to `qubits[i]`.
class Outcomes {
 public:
  Outcomes(const FramedVector& state, std::span<const Qubit> qubits);

  /// What making one needs for each amplitude, beside the state.
  static constexpr double bytes_an_amplitude = sizeof(Amplitude) + sizeof(double);

  /// A bound on the logarithm of their number. It needs no vector.
  static double random_bits(const FramedVector& state, std::span<const Qubit> qubits);

  bool are_of(std::span<const Qubit> qubits) const;

  ShotTable sample(const ShotRequest& request, const StateContext& context) const;

  /// Throws LimitError if they are too many to count.
  void enumerate(const OutcomeSink& sink, const StateContext& context) const;

 private:
  using Bits = std::vector<std::uint64_t>;

  /// Adds a bit that is the parity of some of an index's bits.
  void add_parity(std::uint64_t mask, const Bits& flips);
  void weigh_keys(std::span<const Amplitude> vector, const StateContext& context);
  void start_from_key(std::uint64_t key, std::span<std::uint64_t> outcome) const;

  std::vector<Qubit> qubits_;
  Bits origin_;
  std::vector<Bits> coin_flips_;          ///< The bits of the outcome that each coin flips,
  std::vector<Bits> key_flips_;           ///< and each bit of the key.
  std::vector<std::uint64_t> key_masks_;  ///< A bit of the key is the parity of these bits of an index.
  std::vector<double> weights_;           ///< By key.
  std::vector<double> sums_;              ///< The running sum of the weights, at the end of each run of keys.
};

}  // namespace psifos::near_clifford::tableaus
