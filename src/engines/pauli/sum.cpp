#include "engines/pauli/sum.hpp"

#include <algorithm>
#include <bit>

#include "engines/pauli/wide_step.hpp"
#include "execute/memory_cap.hpp"

namespace psifos::pauli {

PauliSum::PauliSum(std::uint32_t num_qubits, const StateContext& context)
    : num_qubits_(num_qubits),
      context_(context),
      space_(context.space),
      table_(space_->make_pauli_table({num_qubits, limits()})) {}

kernels::PauliLimits PauliSum::limits() const {
  return {context_.threads, context_.memory_limit, [&context = context_](double) { context.tick(0); }};
}

void PauliSum::follow_context() {
  if (context_.space == space_) return table_->set_limits(limits());
  std::unique_ptr<kernels::PauliTable> moved = context_.space->make_pauli_table({num_qubits_, limits()});
  in_pieces(size(), [&](std::uint64_t first, std::span<std::uint64_t> rows) {
    table_->read(first, rows);
    moved->append(rows);
  });
  table_ = std::move(moved);
  space_ = context_.space;
}

void PauliSum::add(std::span<const PauliTerm> terms) {
  in_pieces(terms.size(), [&](std::uint64_t next, std::span<std::uint64_t> rows) {
    for (std::size_t row = 0; row < rows.size(); row += row_words(), ++next) {
      rows[row] = std::bit_cast<std::uint64_t>(terms[next].coefficient);
      for (const auto& [qubit, axis] : terms[next].string)
        rows[row + 1 + qubit / 32] |= pattern_of(axis, qubit % 32);
    }
    table_->append(rows);
  });
}

double PauliSum::take_constant() {
  std::vector<std::uint64_t> row(row_words());
  if (size() > 0) table_->read(0, row);
  table_->clear();
  return std::bit_cast<double>(row.front());
}

kernels::PauliTally PauliSum::apply(std::span<const Qubit> qubits, PauliTransfer& transfer) {
  const kernels::WideStep step = wide_step(qubits, transfer, table_->patterns_on(qubits), [&](double more) {
    require_memory(context_, bytes() + more, "the sum of Pauli strings");
    context_.tick(0);
  });
  kernels::PauliTally tally = table_->apply(step, context_.caps.cutoff);
  tally.touched += step.weights.size();
  return tally;
}

kernels::PauliTally PauliSum::drop_within(double allowance) {
  // A bin is an exponent and four bits of the mantissa. The last is for the terms above the allowance.
  constexpr unsigned shift = 49;
  constexpr std::uint64_t last = kernels::rank_bins - 1;
  const std::uint64_t top = kernels::rank_of(std::bit_cast<std::uint64_t>(allowance), 0) >> shift;
  const std::uint64_t lowest = (std::max(top, last) - last) << shift;
  const std::vector<std::uint64_t> counts = table_->count_ranks(lowest, shift);
  std::uint64_t highest = 0;
  double total = 0;
  for (std::uint64_t bin = 0; bin < last; ++bin) {
    if (counts[bin] == 0) continue;
    const std::uint64_t end = lowest + ((bin + 1) << shift);
    total += static_cast<double>(counts[bin]) * std::bit_cast<double>(kernels::bits_above_rank(end));
    if (total > allowance) break;
    highest = end - 1;
  }
  return highest == 0 ? kernels::PauliTally{.size = size()} : table_->drop_ranks_up_to(highest);
}

kernels::PauliTally PauliSum::keep_largest(std::uint64_t most) {
  constexpr std::uint64_t large = 4096;
  const std::uint64_t slack = most < large ? 0 : most / 32;
  const std::uint64_t fewest_dropped = size() - most + slack;
  // The first round's bins span every rank. Later ones divide a bin into half as many, so the last is spare.
  constexpr unsigned bits_of_bins = std::bit_width(kernels::rank_bins) - 1;
  std::uint64_t lowest = 0;
  for (unsigned shift = 64 - bits_of_bins;; shift -= std::min(shift, bits_of_bins - 1)) {
    const std::vector<std::uint64_t> counts = table_->count_ranks(lowest, shift);
    std::uint64_t bin = 0;
    std::uint64_t dropped = counts[0];
    while (dropped < fewest_dropped) dropped += counts[++bin];
    lowest += bin << shift;
    if (dropped <= fewest_dropped + slack || shift == 0)
      return table_->drop_ranks_up_to(lowest + ((std::uint64_t{1} << shift) - 1));
  }
}

}  // namespace psifos::pauli
