#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "checkpoint/stream.hpp"
#include "circuit/pauli_transfer.hpp"
#include "execute/state.hpp"
#include "kernels/paulis.hpp"

namespace psifos::pauli {

/// A sum of distinct Pauli strings, in a table on the context's space.
class PauliSum {
 public:
  /// With no terms. The context outlives it.
  PauliSum(std::uint32_t num_qubits, const StateContext& context);

  std::uint64_t size() const { return table_->size(); }
  double bytes() const { return static_cast<double>(size() * kernels::bytes_for_term(num_qubits_)); }

  /// Takes up what has changed in the context: the space, and the limits.
  void follow_context();

  /// The strings must not be in the sum yet.
  void add(std::span<const PauliTerm> terms);

  /// Empties a sum that has only the identity left, and returns its coefficient.
  double take_constant();

  /// See PauliTable::apply.
  std::span<const kernels::PauliTally> apply(std::span<const kernels::NarrowStep> steps,
                                             std::span<const double> weights, std::uint64_t most_terms) {
    return table_->apply(steps, weights, context_.caps.cutoff, most_terms);
  }

  kernels::PauliTally apply(std::span<const Qubit> qubits, PauliTransfer& transfer);

  /// Drops the smallest terms, whose coefficients add up to at most `allowance` in size.
  kernels::PauliTally drop_within(double allowance);

  /// Drops the smallest terms until `most` are left. A large sum is left a little smaller, so that this is
  /// not needed again after the very next step.
  kernels::PauliTally keep_largest(std::uint64_t most);

  void save(checkpoint::Writer& out);
  void load(checkpoint::Reader& in);

 private:
  std::size_t row_words() const { return 1 + kernels::words_in_string(num_qubits_); }
  kernels::PauliLimits limits() const;

  /// Calls `visit(first, rows)` with room for each piece of so many terms.
  template <class Visit>
  void in_pieces(std::uint64_t terms, const Visit& visit) const {
    const std::uint64_t at_once = (1 << 17) / row_words() + 1;
    std::vector<std::uint64_t> rows;
    for (std::uint64_t first = 0; first < terms; first += at_once) {
      rows.assign(std::min(at_once, terms - first) * row_words(), 0);
      visit(first, std::span(rows));
    }
  }

  std::uint32_t num_qubits_;
  const StateContext& context_;
  kernels::Module* space_;  ///< Where the table is.
  std::unique_ptr<kernels::PauliTable> table_;
};

}  // namespace psifos::pauli
