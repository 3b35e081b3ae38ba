#pragma once

#include "ledger.hpp"

namespace psifos::kernels::paulis {

KOKKOS_FORCEINLINE_FUNCTION std::uint64_t rank_at(const Terms& terms, std::uint64_t term) {
  return rank_of(same_bits<std::uint64_t>(terms.coefficients[term]), terms.hashes[term]);
}

struct CountRanksKernel {
  static constexpr const char* label = "psifos::pauli::count_ranks";
  static constexpr std::uint32_t batch = batch_of(32768);
  static constexpr double nanoseconds = 2;
  /// A GPU's threads would all wait for the same few bins. A host thread counts in a copy of its own.
  static constexpr std::size_t copies = on_gpu ? 32 : 1;

  Terms terms;
  std::uint64_t extent;
  std::uint64_t lowest;
  unsigned shift;
  std::uint32_t* bins;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    if constexpr (on_gpu) {
      count(worker, bins + worker.number % copies * rank_bins);
    } else {
      std::uint32_t own[rank_bins] = {};
      count(worker.undisturbed(), own);
      for (std::size_t bin = 0; bin < rank_bins; ++bin) {
        if (own[bin] != 0) worker.fetch_add(bins + bin, own[bin]);
      }
    }
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION void count(const Worker& worker, std::uint32_t* into) const {
    worker.for_each(extent, [&](std::uint64_t term) PSIFOS_INLINED {
      const std::uint64_t rank = rank_at(terms, term);
      const std::uint64_t bin = (rank < lowest ? 0 : rank - lowest) >> shift;
      worker.fetch_add(into + (bin < rank_bins ? bin : rank_bins - 1),
                       terms.coefficients[term] != 0 ? 1U : 0U);
    });
  }
};

struct DropKernel {
  static constexpr const char* label = "psifos::pauli::drop";
  static constexpr std::uint32_t batch = batch_of(8192);
  static constexpr double nanoseconds = 2;

  Terms terms;
  Account account;
  std::uint64_t highest;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    Ledger ledger(worker, account);
    worker.for_each(account.counts->extent, [&](std::uint64_t term) PSIFOS_INLINED {
      if ((rank_at(terms, term) > highest) | (terms.coefficients[term] == 0)) return;
      ledger.drop(terms.coefficients[term]);
      ledger.remove(worker.undisturbed(), terms, term);
    });
    ledger.close();
  }
};

}  // namespace psifos::kernels::paulis
