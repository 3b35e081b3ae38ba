#pragma once

// The kernels that move terms about, and change no sum.

#include "grouping.hpp"

namespace psifos::kernels::paulis {

/// Transposes strings into the columns. An item is 64 terms by one word of their strings.
struct IndexKernel {
  static constexpr const char* label = "psifos::pauli::index";
  static constexpr std::uint32_t batch = batch_of(64);
  static constexpr double nanoseconds = 300;

  Terms table;
  std::uint64_t new_words;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    // The compiler cannot tell that no column overlaps this kernel's own members.
    const Terms terms = table;
    worker.for_each(new_words * terms.string_words, [&](std::uint64_t item) PSIFOS_INLINED {
      const std::uint64_t word = terms.indexed_words + item / terms.string_words;
      const auto part = static_cast<std::uint32_t>(item % terms.string_words);
      std::uint64_t square[64];
      std::uint64_t any = 0;
      for (unsigned row = 0; row < 64; ++row) any |= square[row] = terms.string(64 * word + row)[part];
      if (any != 0) transpose<32>(square, 0xffffffff);
      for (std::uint32_t bit = 0; bit < 64 && 64 * part + bit < terms.string_bits; ++bit)
        terms.column(64 * part + bit)[word] = square[bit];
      if (part != 0) return;
      std::uint64_t present = 0;
      for (unsigned row = 0; row < 64; ++row)
        present |= std::uint64_t{same_bits<std::uint64_t>(terms.coefficients[64 * word + row]) != 0} << row;
      terms.present()[word] = present;
    });
  }

 private:
  /// Swaps the two off-diagonal quarters of every block of twice this side, and then of the smaller ones.
  template <unsigned Side>
  KOKKOS_FORCEINLINE_FUNCTION static void transpose(std::uint64_t (&square)[64], std::uint64_t low_halves) {
    for (unsigned block = 0; block < 64; block += 2 * Side) {
      for (unsigned row = block; row < block + Side; ++row) {
        const std::uint64_t change = (square[row] >> Side ^ square[row + Side]) & low_halves;
        square[row] ^= change << Side;
        square[row + Side] ^= change;
      }
    }
    if constexpr (Side > 1) transpose<Side / 2>(square, low_halves ^ low_halves << Side / 2);
  }
};

/// Lists the gaps below the table's size as the entries' `next`, or the terms beyond it as their `term`.
struct FindGapsKernel {
  static constexpr const char* label = "psifos::pauli::find_gaps";
  static constexpr std::uint32_t batch = batch_of(2048);
  static constexpr double nanoseconds = 2;

  Terms terms;
  Entry* entries;
  std::uint64_t* found;
  std::uint64_t first_term;
  std::uint64_t count;
  bool wants_gaps;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    worker.for_batches(count, [&](std::uint64_t first, std::uint64_t end) PSIFOS_INLINED {
      std::uint32_t places[batch];
      std::uint32_t some = 0;
      for (std::uint64_t term = first_term + first; term < first_term + end; ++term) {
        places[some] = static_cast<std::uint32_t>(term);
        some += (terms.coefficients[term] == 0) == wants_gaps;
      }
      if (some == 0) return;
      Entry* const entry = entries + worker.claim(found, some);
      for (std::uint32_t index = 0; index < some; ++index)
        (wants_gaps ? entry[index].next : entry[index].term) = places[index];
    });
  }
};

struct FillGapsKernel {
  static constexpr const char* label = "psifos::pauli::fill_gaps";
  static constexpr std::uint32_t batch = batch_of(1024);
  static constexpr double nanoseconds = 15;

  Terms terms;
  const Entry* entries;
  const std::uint64_t* count;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    worker.for_each(*count,
                    [&](std::uint64_t index) { terms.copy(entries[index].term, entries[index].next); });
  }
};

template <class T>
struct CopyKernel {
  static constexpr const char* label = "psifos::pauli::copy";
  static constexpr std::uint32_t batch = batch_of(65536);
  static constexpr double nanoseconds = 1.5;

  const T* from;
  T* to;
  std::uint64_t count;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    worker.for_each(count, [&](std::uint64_t index) PSIFOS_INLINED { to[index] = from[index]; });
  }
};

struct WriteRowsKernel {
  static constexpr const char* label = "psifos::pauli::write";
  static constexpr std::uint32_t batch = batch_of(1024);
  static constexpr double nanoseconds = 40;

  Terms terms;
  std::uint64_t first_term;
  std::uint64_t count;
  const std::uint64_t* rows;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    worker.for_each(count, [&](std::uint64_t index) {
      const std::uint64_t* row = rows + index * (1 + terms.string_words);
      std::uint32_t hash = 0;
      for (std::uint32_t word = 0; word < terms.string_words; ++word) {
        terms.string(first_term + index)[word] = row[1 + word];
        for (std::uint64_t rest = row[1 + word]; rest != 0; rest &= rest - 1)
          hash ^= hash_of_bit(64 * word + lowest_bit(rest));
      }
      terms.coefficients[first_term + index] = same_bits<double>(row[0]);
      terms.hashes[first_term + index] = hash;
    });
  }
};

struct ReadRowsKernel {
  static constexpr const char* label = "psifos::pauli::read";
  static constexpr std::uint32_t batch = batch_of(1024);
  static constexpr double nanoseconds = 5;

  Terms terms;
  std::uint64_t first_term;
  std::uint64_t count;
  std::uint64_t* rows;

  KOKKOS_INLINE_FUNCTION void operator()(const Worker& worker) const {
    worker.for_each(count, [&](std::uint64_t index) {
      std::uint64_t* row = rows + index * (1 + terms.string_words);
      row[0] = same_bits<std::uint64_t>(terms.coefficients[first_term + index]);
      for (std::uint32_t word = 0; word < terms.string_words; ++word)
        row[1 + word] = terms.string(first_term + index)[word];
    });
  }
};

}  // namespace psifos::kernels::paulis
