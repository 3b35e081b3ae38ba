#pragma once

#include <optional>
#include <span>
#include <vector>

#include "circuit/gate.hpp"
#include "engines/near_clifford/tableaus/host_frame.hpp"

/// Ways of writing a matrix that cannot be turned into rotations.
namespace psifos::near_clifford::tableaus {

/// A projector on the signs of some commuting Paulis, and then a multiple of a unitary. The Kraus matrices of
/// Clifford gates and resets have this form with a Clifford unitary, so they activate nothing.
struct Projection {
  std::vector<PauliTerm> checks;
  double weight = 1;  ///< The square of the multiple.
  Gate unitary;
};

std::optional<Projection> as_projection(Matrix matrix, std::span<const Qubit> targets);

/// A sum of multiples of X^x Z^z. A term's number has the bits of x, with those of z above.
class PauliSum {
 public:
  struct Term {
    std::size_t number = 0;
    Complex coefficient;
  };

  /// The targets must outlive it.
  static PauliSum less_identity(const Matrix& matrix, std::span<const Qubit> targets);

  const std::vector<Term>& terms() const { return terms_; }

  /// The numbers of a few Paulis, of which each term's is a product.
  std::vector<std::size_t> generators() const;

  PauliRows rows_of(std::size_t number) const;

 private:
  std::span<const Qubit> targets_;
  std::vector<Term> terms_;
};

}  // namespace psifos::near_clifford::tableaus
