#pragma once

#include "grouping.hpp"

namespace psifos::kernels::paulis {

/// Replaces each group by its images, which take its members' places as far as those go. The sums run in the
/// order of the patterns, so it does not matter which member leads.
template <unsigned Order>
struct MixKernel {
  static constexpr const char* label = "psifos::pauli::mix";
  static constexpr std::uint32_t batch = batch_of(2048);
  static constexpr double nanoseconds = 8 + 4 * Order;

  Terms terms;
  Account account;
  const Entry* entries;
  std::uint64_t first_entry;
  std::uint64_t most_entries;
  const NarrowStep* step;
  const double* weights;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    const std::uint64_t left = account.record->listed - first_entry;
    if (left == 0) return;
    const NarrowSite site(terms, step->qubits);
    Ledger ledger(worker, account);
    Appender<NarrowSite> appender(worker, site, account.counts);
    const Mixer mixer{worker,
                      site,
                      ledger,
                      appender,
                      *step,
                      entries,
                      weights + step->first_weight,
                      step->blocks,
                      step->places,
                      step->applies_cutoff ? account.cutoff : 0};
    worker.for_batches(left < most_entries ? left : most_entries,
                       [&](std::uint64_t first, std::uint64_t end) PSIFOS_INLINED {
                         for (; first < end; first += few) {
                           mixer.mix_some(static_cast<std::uint32_t>(first_entry + first),
                                          static_cast<std::uint32_t>(end - first < few ? end - first : few));
                         }
                       });
    appender.flush();
    ledger.close();
  }

 private:
  static constexpr std::uint32_t few = batch_of(256);

  struct Mixer {
    const Worker& worker;
    const NarrowSite& site;
    Ledger& ledger;
    Appender<NarrowSite>& appender;
    const NarrowStep& step;
    const Entry* entries;
    const double* weights;
    std::uint64_t blocks;
    std::uint64_t places;
    double cutoff;

    /// Each loop asks for the memory that a later one needs.
    KOKKOS_FORCEINLINE_FUNCTION void mix_some(std::uint32_t first, std::uint32_t count) const {
      const double* const coefficients = site.terms().coefficients;
      const auto leaders = Subset<few>::of(count, [&](std::uint32_t item) PSIFOS_INLINED {
        worker.fetch_to_write(coefficients + entries[first + item].term);
        return (entries[first + item].source & Entry::follows) == 0;
      });
      const auto alone = leaders.where([&](std::uint32_t item) PSIFOS_INLINED {
        fetch_soon(entries + entries[first + item].next);
        return entries[first + item].next == first + item;
      });
      const auto followed = leaders ^ alone;
      followed.for_each([&](std::uint32_t item) PSIFOS_INLINED {
        const Entry& second = entries[entries[first + item].next];
        worker.fetch_to_write(coefficients + second.term);
        if (Order > 2) fetch_soon(entries + second.next);
      });
      const auto branching =
          alone.where([&](std::uint32_t item) PSIFOS_INLINED { return !decays(entries[first + item]); });
      if (Order > 2) {
        followed.for_each([&](std::uint32_t item) PSIFOS_INLINED {
          worker.fetch_to_write(coefficients + entries[entries[entries[first + item].next].next].term);
        });
      }
      const auto mix_all = [&](const Subset<few>& some) PSIFOS_INLINED {
        some.for_each([&](std::uint32_t item) PSIFOS_INLINED { mix(first + item); });
      };
      // A GPU's threads should stay together, and a host thread should meet like cases in a row.
      if (on_gpu) return mix_all(branching ^ followed);
      mix_all(branching);
      mix_all(followed);
    }

    /// Deals with a term that is alone, if it only shrinks.
    KOKKOS_FORCEINLINE_FUNCTION bool decays(const Entry& entry) const {
      const NarrowStep::Decay& decay = step.decays[entry.source];
      double& coefficient = site.terms().coefficients[entry.term];
      const double lost = fabs(coefficient) * decay.others;
      if (!(lost < cutoff && fabs(coefficient * decay.own) >= cutoff)) return false;
      ledger.drop(Loss{lost, coefficient * coefficient * decay.other_squares});
      coefficient *= decay.own;
      return true;
    }

    KOKKOS_FORCEINLINE_FUNCTION void mix(std::uint32_t leader) const {
      double* const coefficients = site.terms().coefficients;
      const unsigned block = nibble(blocks, entries[leader].source);
      constexpr bool is_small = Order <= 4;
      std::uint32_t members[Order];
      for (unsigned place = 0; place < Order; ++place) members[place] = entries[leader].term;
      const unsigned first_place = nibble(places, entries[leader].source);
      unsigned present = 1U << first_place;
      // Going round a small ring again does no harm, and spares the host a branch that it cannot foresee.
      for (std::uint32_t index = entries[leader].next, seen = 1;
           is_small && !on_gpu ? seen < Order : index != leader; index = entries[index].next, ++seen) {
        const unsigned own = nibble(places, entries[index].source & 15);
        present |= 1U << own;
        if (!is_small) members[own] = entries[index].term;
        for (unsigned place = 0; is_small && place < Order; ++place)
          members[place] ^= (members[place] ^ entries[index].term) & (0 - std::uint32_t{place == own});
      }

      double sums[Order] = {};
      double scale = 0;
      for (unsigned place = 0; place < Order; ++place) {
        if (!is_small && (present >> place & 1) == 0) continue;
        const double before = zero_unless(present >> place & 1, coefficients[members[place]]);
        scale += fabs(before);
        const double* const row = weights + std::size_t{block * Order + place} * Order;
        for (unsigned image = 0; image < Order; ++image) sums[image] += before * row[image];
      }
      const std::uint64_t sources = step.sources[block];
      const std::uint64_t images = step.images[block];
      if (Order == 2 && present == 3 && sources == images &&
          (Loss().keeps(sums[0], scale, cutoff) & Loss().keeps(sums[1], scale, cutoff))) {
        coefficients[members[0]] = sums[0];
        coefficients[members[1]] = sums[1];
        return;
      }

      Loss loss;
      unsigned kept = 0;
      for (unsigned image = 0; image < Order; ++image)
        kept |= unsigned{loss.keeps(sums[image], scale, cutoff)} << image;
      ledger.drop(loss);
      // Empty places name the leader, which is therefore written last.
      for (unsigned place = 0; place < Order; ++place) {
        if ((is_small && !on_gpu) || (present >> place & 1) != 0) coefficients[members[place]] = sums[place];
      }
      coefficients[entries[leader].term] = sums[first_place];
      if (kept == present && sources == images) return;

      const auto put = [&](unsigned image, unsigned place) PSIFOS_INLINED {
        coefficients[members[place]] = sums[image];
        const unsigned change = nibble(sources, place) ^ nibble(images, image);
        if (change != 0) site.toggle(worker, members[place], change);
      };
      for (unsigned rest = kept & present; rest != 0; rest &= rest - 1)
        put(lowest_bit(rest), lowest_bit(rest));
      unsigned vacant = present & ~kept;
      for (unsigned rest = kept & ~present; rest != 0; rest &= rest - 1) {
        const unsigned image = lowest_bit(rest);
        if (vacant != 0) {
          put(image, lowest_bit(vacant));
          vacant &= vacant - 1;
        } else {
          appender.add(entries[leader].term, nibble(images, image), sums[image]);
          ledger.count(Record::Growth, 1);
        }
      }
      for (; vacant != 0; vacant &= vacant - 1)
        ledger.remove(worker, site.terms(), members[lowest_bit(vacant)]);
    }
  };
};

}  // namespace psifos::kernels::paulis
