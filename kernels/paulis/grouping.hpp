#pragma once

// A step lists the terms that it changes, and joins into a ring those that can merge. They find each other in
// a hash table that lasts for that step alone, so no step has an index of all the strings to keep up.

#include "ledger.hpp"

namespace psifos::kernels::paulis {

/// A GPU moves one with a single instruction.
struct alignas(on_gpu ? 16 : 4) Entry {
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
  static constexpr const char* label = "psifos::pauli::list";
  static constexpr std::uint32_t batch = batch_of(128);
  static constexpr double nanoseconds = 40;

  Terms terms;
  Listing listing;
  Account account;
  std::uint32_t qubits[2];
  std::uint32_t patterns;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    if (!account.begin(worker)) return;
    const std::uint64_t extent = account.counts->extent;
    // A GPU's thread would take too long over 64 strings.
    const std::uint64_t in_words = on_gpu ? 64 * terms.indexed_words : extent;
    list<WordPart<1>>(worker, 0, in_words);
    if (on_gpu) list<WordPart<64>>(worker, in_words, extent);
  }

 private:
  template <class Part>
  KOKKOS_FORCEINLINE_FUNCTION void list(const Worker& worker, std::uint64_t first_term,
                                        std::uint64_t end_term) const {
    const NarrowSite site(terms, qubits);
    const std::uint64_t crews = (Part::count(end_term - first_term) + Worker::crew - 1) / Worker::crew;
    worker.for_batches(crews * Worker::crew, [&](std::uint64_t first, std::uint64_t end) PSIFOS_INLINED {
      const auto items = static_cast<std::uint32_t>(end - first);
      first += Part::count(first_term);
      std::uint64_t masks[batch];
      Planes planes{};
      std::uint32_t item = 0;
      if (!on_gpu && end <= terms.indexed_words) {
        for (; item < items; ++item) masks[item] = site.from_columns(first + item).matching(patterns);
      }
      for (; item < items; ++item) {
        if (Part{first + item}.first() < end_term) planes = site.planes(Part{first + item}, end_term);
        masks[item] = planes.matching(patterns);
      }
      unsigned count = 0;
      for (item = 0; item < items; ++item) count += count_bits(masks[item]);
      Worker::Claim claim = worker.claim_together(&account.record->listed, count);
      if (claim.first == claim.end) return;

      const std::uint64_t end_slot = listing.slots_for(claim.end);
      std::uint32_t* const slots = listing.slots;
      for (std::uint64_t slot = listing.slots_for(claim.first) + worker.lane(); slot < end_slot;
           slot += Worker::crew)
        slots[slot] = 0;
      for (item = 0; item < items; ++item) {
        const Part part{first + item};
        if (on_gpu && Part::terms > 1)
          return write_together(worker, part.word(), masks[item], planes, claim.own);
        if (!on_gpu && masks[item] != 0) planes = site.planes(part, end_term);
        for (std::uint64_t rest = masks[item]; rest != 0; rest &= rest - 1)
          write(claim.own++, part.word(), lowest_bit(rest), planes);
      }
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void write(std::uint64_t entry, std::uint64_t word, int bit,
                                         const Planes& planes) const {
    listing.entries[entry] = {static_cast<std::uint32_t>(64 * word + bit), static_cast<std::uint32_t>(entry),
                              planes.pattern(bit)};
  }

  /// The crew takes each of its words in turn, a bit to each lane.
  KOKKOS_FORCEINLINE_FUNCTION void write_together(const Worker& worker, std::uint64_t own_word,
                                                  std::uint64_t own_mask, const Planes& own_planes,
                                                  std::uint64_t own_entry) const {
    for (unsigned lanes = Worker::lanes_where(own_mask != 0); lanes != 0; lanes &= lanes - 1) {
      const unsigned lane = lowest_bit(lanes);
      const std::uint64_t mask = Worker::from_lane(lane, own_mask);
      const std::uint32_t entry = Worker::from_lane(lane, static_cast<std::uint32_t>(own_entry));
      Planes planes{};
      for (unsigned bit = 0; bit < 4; ++bit) planes.bits[bit] = Worker::from_lane(lane, own_planes.bits[bit]);
      for (unsigned bit = worker.lane(); bit < 64; bit += Worker::crew) {
        const std::uint64_t below = mask & ((std::uint64_t{1} << bit) - 1);
        if ((mask >> bit & 1) != 0)
          write(entry + count_bits(below), own_word - worker.lane() + lane, bit, planes);
      }
    }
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
    std::uint32_t slot;
    std::uint32_t tag;
  };

  KOKKOS_FORCEINLINE_FUNCTION Groups(const Terms& terms, const Listing& listing, const Sources& sources,
                                     std::uint64_t listed)
      : site_(sources.site(terms)),
        listing_(listing),
        sources_(sources),
        slots_(static_cast<std::uint32_t>(listing.slots_for(listed))),
        numbers_(~0U >> leading_zeros(static_cast<std::uint32_t>(listed))) {}

  /// What turns the hash of a string with this source into that of its group.
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t salt(std::uint32_t source) const {
    return site_.hash(sources_.pattern(source)) ^ sources_.block(source) * 0x85ebca6b;
  }

  KOKKOS_FORCEINLINE_FUNCTION Search search_for(std::uint32_t term, std::uint32_t salt) const {
    const std::uint32_t hash = site_.terms().hashes[term] ^ salt;
    const std::uint64_t mixed = hash * 0x9e3779b1U;
    return {static_cast<std::uint32_t>(mixed * slots_ >> 32), hash * (numbers_ + 1)};
  }

  KOKKOS_FORCEINLINE_FUNCTION Search after(Search search) const {
    return {search.slot + 1 == slots_ ? 0 : search.slot + 1, search.tag};
  }

  /// One more than the number of the leader that a slot holds, if it has the tag; otherwise zero.
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t candidate(std::uint32_t held, Search search) const {
    return held & numbers_ & (0 - std::uint32_t{(held ^ search.tag) <= numbers_});
  }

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

  KOKKOS_FORCEINLINE_FUNCTION void join(const Worker& worker, std::uint32_t entry,
                                        std::uint32_t leader) const {
    listing_.entries[entry].source |= Entry::follows;
    listing_.entries[entry].next = worker.exchange(&listing_.entries[leader].next, entry);
  }

 private:
  decltype(std::declval<Sources>().site(Terms())) site_;
  Listing listing_;
  Sources sources_;
  std::uint32_t slots_;
  std::uint32_t numbers_;  ///< Masks the leader's number in a slot.
};

/// Makes each entry the leader of its group, or joins it to the one that came first.
template <class Sources>
struct GroupKernel {
  static constexpr const char* label = "psifos::pauli::group";
  static constexpr std::uint32_t batch = batch_of(256);
  static constexpr double nanoseconds = 15;

  Terms terms;
  Listing listing;
  const Record* record;
  Sources sources;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    const std::uint64_t listed = record->listed;
    if (listed == 0) return;
    const Groups<Sources> groups(terms, listing, sources, listed);
    worker.for_batches(listed, [&](std::uint64_t first, std::uint64_t end) PSIFOS_INLINED {
      group(worker, groups, static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(end - first));
    });
  }

 private:
  /// Each loop asks for the memory that a later one needs.
  KOKKOS_FORCEINLINE_FUNCTION void group(const Worker& worker, const Groups<Sources>& groups,
                                         std::uint32_t first, std::uint32_t count) const {
    Entry* const entries = listing.entries;
    std::uint32_t* const slots = listing.slots;
    constexpr bool has_salts = !on_gpu && std::is_same_v<Sources, NarrowSources>;
    std::uint32_t salts[has_salts ? 16 : 1];
    for (std::uint32_t source = 0; has_salts && source < 16; ++source) salts[source] = groups.salt(source);

    constexpr std::uint32_t ahead = on_gpu ? 0 : 24;
    typename Groups<Sources>::Search searches[batch + ahead];
    std::uint32_t found[batch];
    auto seeking = Subset<batch>::of(count, [&](std::uint32_t item) PSIFOS_INLINED {
      const Entry& entry = entries[first + item];
      const bool merges = sources.merges(entry.source);
      searches[item] = groups.search_for(entry.term, has_salts ? salts[entry.source]
                                                     : merges  ? groups.salt(entry.source)
                                                               : 0);
      return merges;
    });
    for (std::uint32_t item = 0; item != ahead; ++item) {
      searches[count + item] = searches[0];
      worker.fetch_to_write(slots + searches[item].slot);
    }

    while (!seeking.empty()) {
      Subset<batch> matches;
      while (!seeking.empty()) {
        const auto displaced = seeking.where([&](std::uint32_t item) PSIFOS_INLINED {
          worker.fetch_to_write(slots + searches[item + ahead].slot);
          const auto search = searches[item];
          const std::uint32_t held =
              worker.fill_if_empty(slots + search.slot, search.tag | (first + item + 1));
          found[item] = groups.candidate(held, search);
          return held != 0;
        });
        seeking = displaced.where([&](std::uint32_t item) PSIFOS_INLINED {
          searches[item] = groups.after(searches[item]);
          worker.fetch_to_write(entries + (found[item] != 0 ? found[item] - 1 : first));
          return found[item] == 0;
        });
        matches = matches ^ displaced ^ seeking;
      }
      matches.for_each([&](std::uint32_t item) PSIFOS_INLINED {
        fetch_soon(terms.string(entries[first + item].term));
        fetch_soon(terms.string(entries[found[item] - 1].term));
      });
      seeking = matches.where([&](std::uint32_t item) PSIFOS_INLINED {
        const Entry& entry = entries[first + item];
        if (!groups.leads(entries[found[item] - 1], entry.term, entry.source)) return true;
        groups.join(worker, first + item, found[item] - 1);
        return false;
      });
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
    const std::uint32_t salt = groups.salt(0);
    worker.for_each(Part::count(extent), [&](std::uint64_t item) PSIFOS_INLINED {
      const std::uint64_t mask = site.planes(Part{item}, extent).matching(1);
      const auto term_at = [&](std::uint64_t rest) PSIFOS_INLINED {
        return static_cast<std::uint32_t>(64 * Part{item}.word() + lowest_bit(rest));
      };
      std::uint64_t hopeful = 0;
      for (std::uint64_t rest = mask; rest != 0; rest &= rest - 1) {
        const bool is_taken = listing.slots[groups.search_for(term_at(rest), salt).slot] != 0;
        hopeful |= std::uint64_t{is_taken} << lowest_bit(rest);
      }
      for (; hopeful != 0; hopeful &= hopeful - 1) {
        const std::uint32_t term = term_at(hopeful);
        for (auto search = groups.search_for(term, salt); listing.slots[search.slot] != 0;
             search = groups.after(search)) {
          const std::uint32_t found = groups.candidate(listing.slots[search.slot], search);
          if (found == 0 || !groups.leads(listing.entries[found - 1], term, 0)) continue;
          const auto entry = static_cast<std::uint32_t>(listed + worker.claim(&record->joined, 1));
          listing.entries[entry] = {term, entry, 0};
          groups.join(worker, entry, found - 1);
          break;
        }
      }
    });
  }
};

}  // namespace psifos::kernels::paulis
