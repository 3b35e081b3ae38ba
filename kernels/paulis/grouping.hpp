#pragma once

// A step lists the terms that it changes, and joins into a ring those that can merge. They find each other in
// a hash table that lasts for that step alone, so no step has an index of all the strings to keep up.

#include "ledger.hpp"

namespace psifos::kernels::paulis {

struct Entry {
  /// In `source`: another entry leads its group, or the step leaves it alone.
  static constexpr std::uint32_t follows = 1U << 31;

  std::uint32_t term;
  std::uint32_t next;    ///< In its ring.
  std::uint32_t source;  ///< Its pattern, or in a wide step that pattern's number.
};

struct Listing {
  static constexpr std::uint32_t usual_slots = 3;

  Entry* entries;
  std::uint32_t* slots;  ///< Zero, or some bits of a hash above one more than a leader's number.
  std::uint64_t most_slots;
  std::uint32_t slots_for_entry;

  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t slots_for(std::uint64_t listed) const {
    return listed * slots_for_entry < most_slots ? listed * slots_for_entry : most_slots;
  }
};

/// Lists the terms that have one of some patterns, and empties the slots that they will need.
struct ListKernel {
  using Part = WordPart<4>;
  static constexpr const char* label = "psifos::pauli::list";
  static constexpr std::uint32_t batch = batch_of(128);
  static constexpr double nanoseconds = 12;

  Terms terms;
  Listing listing;
  Account account;
  std::uint32_t qubits[2];
  std::uint32_t patterns;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    if (!account.begin(worker)) return;
    const NarrowSite site(terms, qubits);
    const std::uint64_t extent = account.counts->extent;
    worker.for_batches(Part::count(extent), [&](std::uint64_t first, std::uint64_t end) PSIFOS_INLINED {
      const auto items = static_cast<std::uint32_t>(end - first);
      std::uint64_t masks[batch];
      std::uint32_t item = 0;
      if (!on_gpu && end <= terms.indexed_words) {
        for (; item < items; ++item) masks[item] = site.from_columns(first + item).matching(patterns);
      }
      for (; item < items; ++item) masks[item] = site.planes(Part{first + item}, extent).matching(patterns);
      std::uint64_t count = 0;
      for (item = 0; item < items; ++item) count += count_bits(masks[item]);
      if (count == 0) return;

      std::uint64_t next = worker.claim<Part::terms>(&account.record->listed, count);
      const std::uint64_t end_slot = listing.slots_for(next + count);
      for (std::uint64_t slot = listing.slots_for(next); slot < end_slot; ++slot) listing.slots[slot] = 0;
      for (item = 0; item < items; ++item) {
        if (masks[item] == 0) continue;
        const Part part{first + item};
        const Planes planes = site.planes(part, extent);
        for (std::uint64_t rest = masks[item]; rest != 0; rest &= rest - 1, ++next) {
          const int bit = lowest_bit(rest);
          listing.entries[next] = {static_cast<std::uint32_t>(64 * part.word() + bit),
                                   static_cast<std::uint32_t>(next), planes.pattern(bit)};
        }
      }
    });
  }
};

/// What grouping needs of a narrow step.
struct NarrowSources {
  std::uint32_t qubits[2];
  std::uint32_t merging;
  std::uint64_t blocks;

  KOKKOS_FORCEINLINE_FUNCTION NarrowSite site(const Terms& terms) const { return {terms, qubits}; }
  KOKKOS_FORCEINLINE_FUNCTION bool merges(std::uint32_t source) const { return (merging >> source & 1) != 0; }
  KOKKOS_FORCEINLINE_FUNCTION static std::uint64_t pattern(std::uint32_t source) { return source; }
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t block(std::uint32_t source) const {
    return nibble(blocks, source);
  }
};

/// The hash table of a step's groups.
template <class Sources>
class Groups {
 public:
  struct Search {
    std::uint64_t slot;
    std::uint32_t tag;
  };

  KOKKOS_FORCEINLINE_FUNCTION Groups(const Terms& terms, const Listing& listing, const Sources& sources,
                                     std::uint64_t listed)
      : site_(sources.site(terms)),
        listing_(listing),
        sources_(sources),
        slots_(listing.slots_for(listed)),
        numbers_(~0U >> leading_zeros(static_cast<std::uint32_t>(listed))) {}

  KOKKOS_FORCEINLINE_FUNCTION Search search_for(std::uint32_t term, std::uint32_t source) const {
    const std::uint32_t hash =
        site_.terms().hashes[term] ^ site_.hash(sources_.pattern(source)) ^ sources_.block(source);
    const std::uint64_t mixed = hash * std::uint64_t{0x9e3779b97f4a7c15};
    return {high_product(mixed, slots_), static_cast<std::uint32_t>(mixed) * (numbers_ + 1)};
  }

  KOKKOS_FORCEINLINE_FUNCTION void pass(Search& search) const {
    search.slot = search.slot + 1 == slots_ ? 0 : search.slot + 1;
  }

  /// One more than the number of the next leader with this tag, or zero if `visit(slot)` finds a slot empty.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t candidate(Search& search, const Visit& visit) const {
    for (;; pass(search)) {
      const std::uint32_t held = visit(listing_.slots + search.slot);
      if (held == 0 || (held & ~numbers_) == search.tag) return held & numbers_;
    }
  }

  /// Goes on from a candidate to the true leader.
  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t leader(Search search, std::uint32_t found, std::uint32_t term,
                                                   std::uint32_t source, const Visit& visit) const {
    while (found != 0 && !leads(listing_.entries[found - 1], term, source)) {
      pass(search);
      found = candidate(search, visit);
    }
    return found;
  }

  KOKKOS_FORCEINLINE_FUNCTION void join(const Worker& worker, std::uint32_t entry,
                                        std::uint32_t leader) const {
    listing_.entries[entry].source |= Entry::follows;
    listing_.entries[entry].next = worker.exchange(&listing_.entries[leader].next, entry);
  }

 private:
  /// Two strings agree off the step's qubits if they differ in no more bits than their patterns.
  KOKKOS_FORCEINLINE_FUNCTION bool leads(const Entry& leader, std::uint32_t term,
                                         std::uint32_t source) const {
    const Terms& terms = site_.terms();
    unsigned bits = 0;
    for (std::uint32_t word = 0; word < terms.string_words; ++word)
      bits += count_bits(terms.string(leader.term)[word] ^ terms.string(term)[word]);
    return bits == count_bits(sources_.pattern(leader.source) ^ sources_.pattern(source)) &&
           sources_.block(leader.source) == sources_.block(source);
  }

  decltype(std::declval<Sources>().site(Terms())) site_;
  Listing listing_;
  Sources sources_;
  std::uint64_t slots_;
  std::uint32_t numbers_;  ///< Masks the leader's number in a slot.
};

/// Makes each entry the leader of its group, or joins it to the one that came first.
template <class Sources>
struct GroupKernel {
  static constexpr const char* label = "psifos::pauli::group";
  static constexpr std::uint32_t batch = batch_of(256);
  static constexpr double nanoseconds = 8;

  Terms terms;
  Listing listing;
  const Record* record;
  Sources sources;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    const std::uint64_t listed = record->listed;
    if (listed == 0) return;
    const Groups<Sources> groups(terms, listing, sources, listed);
    worker.for_batches(listed, [&](std::uint64_t first, std::uint64_t end)
                                   PSIFOS_INLINED { group(worker, groups, first, end); });
  }

 private:
  struct Seeker {
    typename Groups<Sources>::Search search;
    std::uint32_t entry;
    std::uint32_t found;
  };

  /// Each loop asks for the memory that the next one needs.
  KOKKOS_FORCEINLINE_FUNCTION void group(const Worker& worker, const Groups<Sources>& groups,
                                         std::uint64_t first, std::uint64_t end) const {
    Entry* const entries = listing.entries;
    const auto take_for = [&](const Seeker& seeker) PSIFOS_INLINED {
      return [&worker, value = seeker.search.tag | (seeker.entry + 1)](std::uint32_t* slot)
                 PSIFOS_INLINED { return worker.fill_if_empty(slot, value); };
    };
    Seeker seekers[batch];
    std::uint32_t count = 0;
    for (auto entry = static_cast<std::uint32_t>(first); entry < end; ++entry) {
      if (!sources.merges(entries[entry].source)) continue;
      Seeker& seeker = seekers[on_gpu ? 0 : count];
      seeker = {groups.search_for(entries[entry].term, entries[entry].source), entry, 0};
      prefetch_to_write(listing.slots + seeker.search.slot);
      ++count;
    }

    std::uint32_t matches = 0;
    for (std::uint32_t index = 0; index < count && index < batch; ++index) {
      Seeker seeker = seekers[index];
      seeker.found = groups.candidate(seeker.search, take_for(seeker));
      if (seeker.found == 0) continue;
      prefetch_to_write(entries + seeker.found - 1);
      prefetch(terms.string(entries[seeker.entry].term));
      seekers[on_gpu ? 0 : matches] = seeker;
      ++matches;
    }
    for (std::uint32_t index = 0; index < matches && !on_gpu; ++index)
      prefetch(terms.string(entries[seekers[index].found - 1].term));
    for (std::uint32_t index = 0; index < matches && index < batch; ++index) {
      const Seeker& seeker = seekers[index];
      const Entry& own = entries[seeker.entry];
      const std::uint32_t found =
          groups.leader(seeker.search, seeker.found, own.term, own.source, take_for(seeker));
      if (found != 0) groups.join(worker, seeker.entry, found - 1);
    }
  }
};

/// Where the identity is an image, as in a reset, most strings have it and few of them merge. So they are not
/// listed beforehand, and only look for a group.
struct JoinKernel {
  using Part = WordPart<64>;
  static constexpr const char* label = "psifos::pauli::join";
  static constexpr std::uint32_t batch = batch_of(64);
  static constexpr double nanoseconds = 200;
  /// Most searches then end at an empty slot.
  static constexpr std::uint32_t slots_for_entry = 12;

  Terms terms;
  Listing listing;
  Record* record;
  NarrowSources sources;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    const std::uint64_t listed = record->listed;
    if (listed == 0) return;
    const std::uint64_t extent = record->extent;
    const NarrowSite site = sources.site(terms);
    const Groups<NarrowSources> groups(terms, listing, sources, listed);
    const auto look = [](const std::uint32_t* slot) PSIFOS_INLINED { return *slot; };
    worker.for_each(Part::count(extent), [&](std::uint64_t item) PSIFOS_INLINED {
      const std::uint64_t mask = site.planes(Part{item}, extent).matching(1);
      const auto term_at = [&](std::uint64_t rest) PSIFOS_INLINED {
        return static_cast<std::uint32_t>(64 * Part{item}.word() + lowest_bit(rest));
      };
      std::uint64_t hopeful = 0;
      for (std::uint64_t rest = mask; rest != 0; rest &= rest - 1) {
        const bool is_taken = listing.slots[groups.search_for(term_at(rest), 0).slot] != 0;
        hopeful |= std::uint64_t{is_taken} << lowest_bit(rest);
      }
      for (; hopeful != 0; hopeful &= hopeful - 1) {
        const std::uint32_t term = term_at(hopeful);
        auto search = groups.search_for(term, 0);
        const std::uint32_t candidate = groups.candidate(search, look);
        const std::uint32_t found = groups.leader(search, candidate, term, 0, look);
        if (found == 0) continue;
        const auto entry = static_cast<std::uint32_t>(listed + worker.claim<1>(&record->joined, 1));
        listing.entries[entry] = {term, entry, 0};
        groups.join(worker, entry, found - 1);
      }
    });
  }
};

}  // namespace psifos::kernels::paulis
