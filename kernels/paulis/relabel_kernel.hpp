#pragma once

#include "ledger.hpp"

namespace psifos::kernels::paulis {

/// A run of steps that give each string one image of its own, as Clifford gates and Pauli channels do. A
/// batch of terms goes through them all while it is in cache.
struct RelabelKernel {
  using Part = WordPart<64>;
  static constexpr const char* label = "psifos::pauli::relabel";
  static constexpr std::uint32_t batch = batch_of(16);
  static constexpr double nanoseconds = 100;  ///< For each step.
  static constexpr std::size_t longest_run = 32;

  Terms terms;
  Account account;
  const NarrowStep* steps;
  std::size_t num_steps;
  const double* weights;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    if (!account.begin(worker)) return;
    const std::uint64_t extent = account.counts->extent;
    Ledger ledger(worker, account);
    worker.for_batches(Part::count(extent), [&](std::uint64_t first, std::uint64_t end) PSIFOS_INLINED {
      for (std::size_t step = 0; step < num_steps; ++step)
        relabel(worker.undisturbed(), ledger, steps[step], first, end, extent);
    });
    ledger.close();
  }

 private:
  struct Image {
    NarrowSite::Change change;
    double weight;
  };

  KOKKOS_FORCEINLINE_FUNCTION void relabel(const Worker& worker, Ledger& ledger, const NarrowStep& step,
                                           std::uint64_t first, std::uint64_t end,
                                           std::uint64_t extent) const {
    const NarrowSite site(terms, step.qubits);
    const double cutoff = step.applies_cutoff ? account.cutoff : 0;
    const auto change_of = [&](unsigned pattern) PSIFOS_INLINED {
      return pattern ^ static_cast<unsigned>(step.images[nibble(step.blocks, pattern)]);
    };
    const auto image_of = [&](unsigned pattern) PSIFOS_INLINED {
      return Image{site.change(change_of(pattern)),
                   weights[step.first_weight + nibble(step.blocks, pattern)]};
    };
    // A host thread has enough terms for a table to pay.
    Image images[on_gpu ? 1 : 16];
    unsigned flipping[4] = {};
    for (unsigned rest = on_gpu ? 0 : step.moved; rest != 0; rest &= rest - 1) {
      const unsigned pattern = lowest_bit(rest);
      images[pattern] = image_of(pattern);
      for (unsigned bit = 0; bit < 4; ++bit) flipping[bit] |= (change_of(pattern) >> bit & 1) << pattern;
    }

    for (Part part{first}; part.item < end; ++part.item) {
      // On a GPU, other threads are changing the same words of the columns.
      const Planes planes = on_gpu ? site.from_strings(part, extent) : site.planes(part, extent);
      const std::uint64_t mask = planes.matching(step.moved);
      if (mask == 0) continue;
      ledger.count(Record::Relabelled, count_bits(mask));
      for (unsigned bit = 0; bit < 4; ++bit) {
        site.flip_column(worker, bit, part.word(),
                         on_gpu ? mask * (change_of(planes.pattern(lowest_bit(mask))) >> bit & 1)
                                : planes.matching(flipping[bit]));
      }
      for (std::uint64_t rest = mask; rest != 0; rest &= rest - 1) {
        const std::uint64_t term = 64 * part.word() + lowest_bit(rest);
        const auto pattern = static_cast<unsigned>(site.pattern(term));
        const Image image = on_gpu ? image_of(pattern) : images[pattern];
        site.apply(term, image.change);
        const double coefficient = site.terms().coefficients[term] *= image.weight;
        if (fabs(coefficient) > cutoff || (cutoff > 0 && fabs(coefficient) == cutoff)) continue;
        ledger.drop(coefficient);
        ledger.remove(worker, site.terms(), term);
      }
    }
  }
};

}  // namespace psifos::kernels::paulis
