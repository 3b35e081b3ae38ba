#pragma once

// Steps on more than two qubits. They are rare, so they list every term, and do nothing to be quick.

#include "grouping.hpp"

namespace psifos::kernels::paulis {

/// A WideStep in the space's memory.
struct WideSources {
  const std::uint32_t* qubits;
  const WideStep::Source* sources;
  const WideStep::Block* blocks;
  const std::uint64_t* images;
  const double* weights;
  std::size_t num_qubits;
  std::size_t num_sources;

  KOKKOS_FORCEINLINE_FUNCTION WideSite site(const Terms& terms) const { return {terms, qubits, num_qubits}; }
  KOKKOS_FORCEINLINE_FUNCTION bool merges(std::uint32_t source) const {
    return source != Entry::follows && blocks[block(source)].sources > 1;
  }
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t pattern(std::uint32_t source) const {
    return sources[source].pattern;
  }
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t block(std::uint32_t source) const {
    return sources[source].block;
  }
};

struct PatternKernel {
  static constexpr const char* label = "psifos::pauli::patterns";
  static constexpr std::uint32_t batch = batch_of(1024);
  static constexpr double nanoseconds = 6;

  WideSite site;
  std::uint64_t first_term;
  std::uint64_t count;
  std::uint64_t* patterns;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    worker.for_each(count, [&](std::uint64_t index) {
      const std::uint64_t term = first_term + index;
      patterns[index] = site.terms().coefficients[term] != 0 ? site.pattern(term) : 0;
    });
  }
};

/// Gives each entry the number of its pattern among the sources.
struct FindSourceKernel {
  static constexpr const char* label = "psifos::pauli::find_source";
  static constexpr std::uint32_t batch = batch_of(1024);
  static constexpr double nanoseconds = 20;

  Terms terms;
  Entry* entries;
  const Record* record;
  WideSources step;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    worker.for_each(record->listed, [&](std::uint64_t index) {
      const std::uint64_t pattern = step.site(terms).pattern(entries[index].term);
      std::uint32_t source = 0;
      for (std::size_t count = step.num_sources; count > 1; count -= count / 2)
        source += step.pattern(source + count / 2) <= pattern ? count / 2 : 0;
      entries[index].source = step.pattern(source) == pattern ? source : Entry::follows;
    });
  }
};

/// As MixKernel, for blocks of any size.
struct WideMixKernel {
  static constexpr const char* label = "psifos::pauli::mix_wide";
  static constexpr std::uint32_t batch = batch_of(4);
  static constexpr double nanoseconds = 10;  ///< For each image.

  Terms terms;
  Account account;
  Entry* entries;
  std::uint64_t first_entry;
  std::uint64_t count;
  double* before;  ///< Room for each entry's coefficient.
  WideSources step;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    const WideSite site = step.site(terms);
    Ledger ledger(worker, account);
    Appender<WideSite> appender(worker, site, account.counts);
    worker.for_each(count, [&](std::uint64_t index) {
      const auto leader = static_cast<std::uint32_t>(first_entry + index);
      if ((entries[leader].source & Entry::follows) != 0) return;
      const WideStep::Block& block = step.blocks[source_of(leader).block];
      const std::uint32_t first = sort_ring(leader);
      std::uint32_t vacant = first;
      double scale = 0;
      for (std::uint32_t member = first; member != none; member = entries[member].next)
        scale += fabs(before[member]);
      Loss loss;
      for (std::uint32_t image = 0; image < block.images; ++image) {
        double sum = 0;
        for (std::uint32_t member = first; member != none; member = entries[member].next)
          sum += before[member] * step.weights[source_of(member).first_weight + image];
        if (!loss.keeps(sum, scale, account.cutoff)) continue;
        const std::uint64_t pattern = step.images[block.first_image + image];
        if (vacant == none) {
          appender.add(entries[leader].term, pattern, sum);
          ledger.count(Record::Growth, 1);
        } else {
          terms.coefficients[entries[vacant].term] = sum;
          site.toggle(worker, entries[vacant].term, source_of(vacant).pattern ^ pattern);
          vacant = entries[vacant].next;
        }
      }
      ledger.drop(loss);
      for (; vacant != none; vacant = entries[vacant].next)
        ledger.remove(worker, terms, entries[vacant].term);
    });
    appender.flush();
    ledger.close();
  }

 private:
  static constexpr std::uint32_t none = ~0U;

  KOKKOS_INLINE_FUNCTION const WideStep::Source& source_of(std::uint32_t entry) const {
    return step.sources[entries[entry].source & ~Entry::follows];
  }

  /// Turns a ring into a list by ascending pattern, and notes its members' coefficients.
  KOKKOS_INLINE_FUNCTION std::uint32_t sort_ring(std::uint32_t leader) const {
    std::uint32_t first = none;
    std::uint32_t member = leader;
    do {
      before[member] = terms.coefficients[entries[member].term];
      std::uint32_t* link = &first;
      while (*link != none && source_of(*link).pattern < source_of(member).pattern)
        link = &entries[*link].next;
      const std::uint32_t next = entries[member].next;
      entries[member].next = *link;
      *link = member;
      member = next;
    } while (member != leader);
    return first;
  }
};

}  // namespace psifos::kernels::paulis
