#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "formats/stim/listing.hpp"
#include "formats/stim/scanner.hpp"

namespace psifos::stim {

struct Target {
  enum class Kind : std::uint8_t { Qubit, Pauli, Lookback, SweepBit };

  Kind kind = Kind::Qubit;
  Axis axis = Axis::Z;
  bool inverted = false;
  bool joined = false;  ///< To the one before, by '*'.
  std::uint32_t value = 0;
  Position at = {};

  bool is_bit() const { return kind == Kind::Lookback || kind == Kind::SweepBit; }
};

/// Reads from the first target to the end of the instruction, and holds the targets to its rule and its
/// groups. `spaced` says that something has set the first apart from the name.
std::vector<Target> read_targets(Scanner& scanner, const Named& instruction, bool spaced);

/// The product of Paulis in the order written, which may repeat a qubit.
struct Multiplied {
  Product product;
  bool anti_hermitian = false;
};

Multiplied multiply(std::span<const Target> factors);

/// What an instruction measures or rotates about: its products, or each group of qubits in its basis.
std::vector<Product> products_of(std::span<const Target> targets, const Named& instruction,
                                 const Scanner& scanner);

}  // namespace psifos::stim
