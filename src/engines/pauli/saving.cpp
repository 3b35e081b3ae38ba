// How a propagation is written to a checkpoint and read back. See docs/checkpoints.md.
#include <algorithm>
#include <bit>
#include <cmath>

#include "engines/pauli/propagator.hpp"
#include "result/saved_results.hpp"

namespace psifos::pauli {

using checkpoint::Reader;
using checkpoint::Writer;

namespace {

/// Follows the outline from the second version on, which ends with the figures of the truncation.
constexpr std::string_view second_version = " 2";

}  // namespace

void PauliSum::save(Writer& out) {
  out.number(size());
  in_pieces(size(), [&](std::uint64_t first, std::span<std::uint64_t> rows) {
    table_->read(first, rows);
    out.raw(std::as_bytes(rows));
  });
}

void PauliSum::load(Reader& in) {
  table_->clear();
  in_pieces(in.count(row_words() * sizeof(std::uint64_t)), [&](std::uint64_t, std::span<std::uint64_t> rows) {
    in.raw(std::as_writable_bytes(rows));
    std::size_t kept = 0;
    for (std::size_t row = 0; row < rows.size(); row += row_words()) {
      const auto coefficient = std::bit_cast<double>(rows[row]);
      in.require(std::isfinite(coefficient), "a Pauli string's coefficient is not finite");
      // The first version kept coefficients that had underflowed.
      for (std::size_t word = 0; word < row_words() && coefficient != 0; ++word)
        rows[kept++] = rows[row + word];
    }
    table_->append(rows.first(kept));
  });
}

std::string Propagator::outline() const {
  Writer out;
  for (const Batch& batch : batches_) out.number(batch.terms.size());
  for (const Step& step : steps_) {
    out.numbers(step.qubits);
    out.number(step.action.index());
  }
  return checkpoint::digest(out.bytes());
}

void Propagator::save(Writer& out) {
  out.text(outline().append(second_version));
  for (const std::size_t value : {next_batch_, queue_.position(), step_at_truncation_, size_at_truncation_})
    out.number(value);
  out.real(allowance_);
  out.real(dropped_);
  write_expectations(out, results_);
  out.real(operations());
  out.numbers(queue_.codes());
  sum_->save(out);
  out.number(peak_size_);
  for (const double squares : dropped_squares_) out.real(squares);
}

bool Propagator::load(Reader& in) {
  if (!sum_) return true;  // The trial has done all of the work again.
  const std::string saved_outline = in.text();
  const bool is_first_version = saved_outline == outline();
  if (!is_first_version && saved_outline != outline().append(second_version)) return false;
  next_batch_ = in.below(batches_.size());
  const std::size_t position = in.below(steps_.size() + 1);
  step_at_truncation_ = in.below(position + 1);
  size_at_truncation_ = in.below(std::uint64_t{1} << 33);
  allowance_ = in.real();
  dropped_ = in.real();
  results_ = read_expectations(in, results_.size());
  in.real();  // The operations so far, which only a trial looks at.
  auto codes = in.numbers_below<std::uint8_t>(16);
  in.require(codes.size() == num_qubits_, "a sum of Pauli strings has the wrong width");
  queue_.restart(position, std::move(codes));
  sum_->load(in);
  peak_size_ = is_first_version ? sum_->size() : in.number();
  for (std::size_t index = 0; index < results_.size(); ++index) {
    // The norm of what was dropped is at most the sum of its sizes.
    const double sizes = results_[index].error + (index == batches_[next_batch_].observable ? dropped_ : 0);
    dropped_squares_[index] = is_first_version ? sizes * sizes : in.real();
  }
  next_report_ = 0;
  return true;
}

}  // namespace psifos::pauli
