#pragma once

#include <cmath>

#include "terms.hpp"

namespace psifos::kernels::paulis {

/// The table's counts, where its kernels can change them.
struct Counts {
  std::uint64_t extent;  ///< Terms and gaps.
  std::uint64_t size;
  std::uint64_t halted;  ///< Set by a queued step that cannot run, so that no later one does.
};

/// What one step did. Its sums are integers, which no order of adding changes.
struct Record {
  enum Sum : unsigned { SizesHigh, SizesLow, SquaresHigh, SquaresLow, Relabelled, Growth, Sums };
  /// What is dropped is counted in 2^-44 of a unit, and rounded up. Its upper and lower bits are added apart.
  static constexpr unsigned fraction_bits = 44;
  static constexpr unsigned low_bits = 32;

  std::uint64_t began;
  std::uint64_t extent;  ///< As it began.
  std::uint64_t listed;
  std::uint64_t joined;
  std::uint64_t sums[Sums];
};

/// Where a step accounts for itself, and whether it may run.
struct Account {
  Counts* counts;
  Record* record;
  double cutoff = 0;
  double inverse_unit = 1;  ///< No coefficient that is dropped is larger than a unit.
  std::uint64_t most_terms = UINT64_MAX;
  std::uint64_t most_extent = UINT64_MAX;

  /// All the workers of a step's first kernel agree on this, since that adds no term.
  KOKKOS_FORCEINLINE_FUNCTION bool begin(const Worker& worker) const {
    const bool runs = counts->halted == 0 && counts->size <= most_terms && counts->extent <= most_extent;
    if (worker.number != 0) return runs;
    if (runs) record->extent = counts->extent;
    (runs ? record->began : counts->halted) = 1;
    return runs;
  }
};

/// Compilers would make a branch of the conditional operator.
KOKKOS_FORCEINLINE_FUNCTION double zero_unless(bool holds, double value) {
  return same_bits<double>(same_bits<std::uint64_t>(value) & (0 - std::uint64_t{holds}));
}

/// The images of one group that are under the cutoff.
struct Loss {
  double sizes = 0;
  double squares = 0;

  /// Whether an image stays, of terms whose coefficients add up to `scale` in size. It has no branch, since
  /// no processor could foresee one.
  KOKKOS_FORCEINLINE_FUNCTION bool keeps(double coefficient, double scale, double cutoff) {
    constexpr double rounding = 4e-15;
    const double size = fabs(coefficient);
    const bool is_real = size > rounding * scale;
    const bool is_small = size < cutoff;
    const double lost = zero_unless(is_real & is_small, size);
    sizes += lost;
    squares += lost * lost;
    return is_real & !is_small;
  }
};

/// One worker's part of a step's record.
class Ledger {
 public:
  KOKKOS_FORCEINLINE_FUNCTION Ledger(const Worker& worker, const Account& account)
      : worker_(worker), account_(account) {}

  KOKKOS_FORCEINLINE_FUNCTION void drop(const Loss& loss) {
    constexpr double one = std::uint64_t{1} << Record::fraction_bits;
    const double inverse = account_.inverse_unit;
    const std::int64_t up = loss.sizes > 0 ? 1 : 0;
    sums_[Record::SizesLow] += static_cast<std::int64_t>(loss.sizes * (inverse * one)) + up;
    sums_[Record::SquaresLow] += static_cast<std::int64_t>(loss.squares * (inverse * inverse * one)) + up;
  }

  KOKKOS_FORCEINLINE_FUNCTION void drop(double coefficient) {
    drop(Loss{fabs(coefficient), coefficient * coefficient});
  }

  KOKKOS_FORCEINLINE_FUNCTION void remove(const Worker& worker, const Terms& terms, std::uint64_t term) {
    terms.coefficients[term] = 0;
    if (term / 64 < terms.indexed_words)
      worker.flip(terms.present() + term / 64, std::uint64_t{1} << term % 64);
    --sums_[Record::Growth];
  }

  KOKKOS_FORCEINLINE_FUNCTION void count(Record::Sum sum, std::uint64_t terms) { sums_[sum] += terms; }

  KOKKOS_FORCEINLINE_FUNCTION void close() {
    split(Record::SizesHigh);
    split(Record::SquaresHigh);
    sums_[Record::Sums] = sums_[Record::Growth];
    worker_.add_up(sums_, [&](unsigned sum) {
      return sum == Record::Sums ? &account_.counts->size : account_.record->sums + sum;
    });
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION void split(Record::Sum high) {
    sums_[high] = sums_[high + 1] >> Record::low_bits;
    sums_[high + 1] -= sums_[high] << Record::low_bits;
  }

  Worker worker_;
  Account account_;
  std::uint64_t sums_[Record::Sums + 1] = {};
};

/// Appends the terms that a worker makes. A host thread gathers some first, and claims their places at once.
template <class Site>
class Appender {
 public:
  KOKKOS_FORCEINLINE_FUNCTION Appender(const Worker& worker, const Site& site, Counts* counts)
      : worker_(worker), site_(site), counts_(counts) {}

  /// The new string is that of `source`, with another pattern.
  KOKKOS_FORCEINLINE_FUNCTION void add(std::uint32_t source, std::uint64_t pattern, double coefficient) {
    fetch_soon(site_.terms().string(source));
    fetch_soon(site_.terms().hashes + source);
    waiting_[on_gpu ? 0 : count_] = {pattern, coefficient, source};
    if (++count_ == most || on_gpu) flush();
  }

  KOKKOS_INLINE_FUNCTION void flush() {
    if (count_ == 0) return;
    const std::uint32_t count = on_gpu ? 1 : count_;
    const std::uint64_t first = worker_.claim(&counts_->extent, count);
    for (std::uint32_t index = 0; index < count; ++index) {
      const Waiting& term = waiting_[index];
      site_.terms().copy(term.source, first + index);
      site_.toggle(worker_, first + index, site_.pattern(term.source) ^ term.pattern);
      site_.terms().coefficients[first + index] = term.coefficient;
    }
    count_ = 0;
  }

 private:
  struct Waiting {
    std::uint64_t pattern;
    double coefficient;
    std::uint32_t source;
  };

  static constexpr std::uint32_t most = batch_of(256);

  Worker worker_;
  Site site_;
  Counts* counts_;
  std::uint32_t count_ = 0;
  Waiting waiting_[most];
};

}  // namespace psifos::kernels::paulis
