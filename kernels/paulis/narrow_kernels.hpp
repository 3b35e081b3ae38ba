#pragma once

#include "grouping.hpp"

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

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& any) const {
    if (!account.begin(any)) return;
    const Worker worker = any.undisturbed();
    const std::uint64_t extent = account.counts->extent;
    Ledger ledger(any, account);
    worker.for_batches(Part::count(extent), [&](std::uint64_t first, std::uint64_t end) PSIFOS_INLINED {
      for (const NarrowStep* step = steps; step != steps + num_steps; ++step) {
        const NarrowSite site(terms, step->qubits);
        const double cutoff = step->applies_cutoff ? account.cutoff : 0;
        for (Part part{first}; part.item < end; ++part.item) {
          // On a GPU, other threads are changing the same words of the columns.
          const Planes planes = on_gpu ? site.from_strings(part, extent) : site.planes(part, extent);
          const std::uint64_t mask = planes.matching(step->moved);
          ledger.count(Record::Relabelled, count_bits(mask));
          for (std::uint64_t rest = mask; rest != 0; rest &= rest - 1) {
            const std::uint64_t term = 64 * part.word() + lowest_bit(rest);
            const unsigned pattern = planes.pattern(lowest_bit(rest));
            const unsigned block = nibble(step->blocks, pattern);
            const double coefficient = terms.coefficients[term] * weights[step->first_weight + block];
            terms.coefficients[term] = coefficient;
            site.toggle(worker, term, pattern ^ step->images[block]);
            if (coefficient != 0 && fabs(coefficient) >= cutoff) continue;
            ledger.drop(fabs(coefficient), coefficient != 0);
            ledger.remove(worker, terms, term);
          }
        }
      }
    });
    ledger.close();
  }
};

/// Replaces each group by its images, which take its members' places as far as those go. The sums run in the
/// order of the patterns, so it does not matter which member leads.
template <unsigned Order>
struct MixKernel {
  static constexpr const char* label = "psifos::pauli::mix";
  static constexpr std::uint32_t batch = batch_of(2048);
  static constexpr double nanoseconds = 4 + 2 * Order;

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
  static constexpr std::uint32_t few = batch_of(128);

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

    /// The host sorts out the terms that are alone, which spares it branches that it cannot foresee.
    KOKKOS_FORCEINLINE_FUNCTION void mix_some(std::uint32_t first, std::uint32_t count) const {
      if constexpr (on_gpu) {
        if ((entries[first].source & Entry::follows) == 0) mix<false>(first);
      } else {
        const double* const coefficients = site.terms().coefficients;
        std::uint32_t alone[few];
        std::uint32_t leaders[few];
        std::uint32_t num_alone = 0;
        std::uint32_t num_leaders = 0;
        for (std::uint32_t index = first; index < first + count; ++index) {
          const Entry& entry = entries[index];
          alone[num_alone] = leaders[num_leaders] = index;
          const bool leads = (entry.source & Entry::follows) == 0;
          num_alone += leads & (entry.next == index);
          num_leaders += leads & (entry.next != index);
          prefetch_to_write(coefficients + entry.term);
          prefetch(entries + (leads ? entry.next : index));
        }
        for (std::uint32_t index = 0; index < num_leaders; ++index)
          prefetch_to_write(coefficients + entries[entries[leaders[index]].next].term);
        for (std::uint32_t index = 0; index < num_alone; ++index) mix<true>(alone[index]);
        for (std::uint32_t index = 0; index < num_leaders; ++index) mix<false>(leaders[index]);
      }
    }

    template <bool Alone>
    KOKKOS_FORCEINLINE_FUNCTION void mix(std::uint32_t leader) const {
      double* const coefficients = site.terms().coefficients;
      const unsigned block = nibble(blocks, entries[leader].source);
      std::uint32_t members[Order];
      unsigned present = 0;
      std::uint32_t index = leader;
      do {
        const unsigned place = nibble(places, entries[index].source & 15);
        members[Alone ? 0 : place] = entries[index].term;
        present |= 1U << place;
        index = entries[index].next;
      } while (!Alone && index != leader);
      const auto member = [&](unsigned place) PSIFOS_INLINED { return members[Alone ? 0 : place]; };

      double sums[Order] = {};
      double scales[Order] = {};
      unsigned rest = present;
      do {
        const unsigned place = lowest_bit(rest);
        const double coefficient = coefficients[member(place)];
        for (unsigned image = 0; image < Order; ++image) {
          const double product = coefficient * weights[(block * Order + place) * Order + image];
          sums[image] += product;
          scales[image] += fabs(product);
        }
      } while (!Alone && (rest &= rest - 1) != 0);
      unsigned kept = 0;
      for (unsigned image = 0; image < Order; ++image)
        kept |= unsigned{ledger.keeps(sums[image], scales[image], cutoff)} << image;

      const auto put = [&](unsigned image, unsigned place) PSIFOS_INLINED {
        coefficients[member(place)] = sums[image];
        const unsigned change = nibble(step.sources[block], place) ^ nibble(step.images[block], image);
        if (change != 0) site.toggle(worker, member(place), change);
      };
      for (rest = kept & present; rest != 0; rest &= rest - 1) put(lowest_bit(rest), lowest_bit(rest));
      if (kept == present) return;
      unsigned vacant = present & ~kept;
      for (rest = kept & ~present; rest != 0; rest &= rest - 1) {
        const unsigned image = lowest_bit(rest);
        if (vacant != 0) {
          put(image, lowest_bit(vacant));
          vacant &= vacant - 1;
        } else {
          appender.add(entries[leader].term, nibble(step.images[block], image), sums[image]);
          ledger.count(Record::Growth, 1);
        }
      }
      for (; vacant != 0; vacant &= vacant - 1)
        ledger.remove(worker, site.terms(), member(lowest_bit(vacant)));
    }
  };
};

}  // namespace psifos::kernels::paulis
