#pragma once

#include <cstring>

#include "kernels/paulis.hpp"
#include "worker.hpp"

namespace psifos::kernels::paulis {

/// The table as a kernel sees it. A term that was dropped leaves a gap, whose coefficient is zero.
///
/// The *columns* are the strings transposed, with a word for 64 terms, so that a step finds the terms that it
/// changes without reading the others. The newest terms are not in them yet.
struct Terms {
  std::uint64_t* strings;
  double* coefficients;
  std::uint32_t* hashes;
  std::uint64_t* columns;
  std::uint64_t column_stride;
  std::uint64_t indexed_words;
  std::uint32_t string_words;
  std::uint32_t string_bits;

  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t* string(std::uint64_t term) const {
    return strings + term * string_words;
  }

  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t* column(std::uint32_t bit) const {
    return columns + bit * column_stride;
  }

  /// The last column, which marks the terms that are no gaps.
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t* present() const { return column(string_bits); }

  KOKKOS_FORCEINLINE_FUNCTION void copy(std::uint64_t from, std::uint64_t to) const {
    for (std::uint32_t word = 0; word < string_words; ++word) string(to)[word] = string(from)[word];
    coefficients[to] = coefficients[from];
    hashes[to] = hashes[from];
  }
};

template <class To, class From>
KOKKOS_FORCEINLINE_FUNCTION To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

/// A string's hash is the XOR of those of its bits, so a step can update it without reading the string.
KOKKOS_FORCEINLINE_FUNCTION std::uint32_t hash_of_bit(std::uint32_t bit) {
  std::uint64_t mixed = (bit + std::uint64_t{1}) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
  return static_cast<std::uint32_t>(mixed >> 32);
}

/// Up to 64 terms' patterns on one or two qubits, a word for each bit.
struct Planes {
  std::uint64_t bits[4];
  std::uint64_t present;

  KOKKOS_FORCEINLINE_FUNCTION unsigned pattern(int term) const {
    return static_cast<unsigned>((bits[0] >> term & 1) | (bits[1] >> term & 1) << 1 |
                                 (bits[2] >> term & 1) << 2 | (bits[3] >> term & 1) << 3);
  }

  /// The terms whose pattern has its bit set in `patterns`.
  template <int Bits = 4>
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t matching(unsigned patterns) const {
    if constexpr (Bits == 0) {
      return 0 - std::uint64_t{patterns & 1};
    } else {
      const std::uint64_t with = matching<Bits - 1>(patterns >> (1 << (Bits - 1)));
      const std::uint64_t without = matching<Bits - 1>(patterns);
      return (without ^ ((with ^ without) & bits[Bits - 1])) & (Bits == 4 ? present : ~std::uint64_t{0});
    }
  }
};

/// The terms of one word of the columns: all 64, or on a GPU the part that one thread takes.
template <unsigned GpuParts>
struct WordPart {
  static constexpr unsigned parts = on_gpu ? GpuParts : 1;
  static constexpr unsigned terms = 64 / parts;

  std::uint64_t item;

  KOKKOS_FORCEINLINE_FUNCTION static std::uint64_t count(std::uint64_t extent) {
    return (extent + terms - 1) / terms;
  }

  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t word() const { return item / parts; }
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t first() const { return item * terms; }
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t mask() const {
    return ~std::uint64_t{0} >> (64 - terms) << first() % 64;
  }
};

/// Where the one or two qubits of a step lie in the table.
class NarrowSite {
 public:
  KOKKOS_FORCEINLINE_FUNCTION NarrowSite(const Terms& terms, const std::uint32_t (&qubits)[2])
      : terms_(terms), bits_{2 * qubits[0], 2 * qubits[1]}, second_(qubits[0] == qubits[1] ? 0 : 3) {
    for (unsigned bit = 0; bit < 4; ++bit) hashes_[bit] = hash_of_bit(bits_[bit / 2] + bit % 2);
  }

  KOKKOS_FORCEINLINE_FUNCTION const Terms& terms() const { return terms_; }

  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t pattern(std::uint64_t term) const {
    const std::uint64_t* string = terms_.string(term);
    return (string[bits_[0] / 64] >> bits_[0] % 64 & 3) | (string[bits_[1] / 64] >> bits_[1] % 64 & second_)
                                                              << 2;
  }

  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t hash(std::uint64_t pattern) const {
    std::uint32_t sum = 0;
    for (unsigned bit = 0; bit < 4; ++bit)
      sum ^= hashes_[bit] & (0 - static_cast<std::uint32_t>(pattern >> bit & 1));
    return sum;
  }

  /// What is XORed into a term, for a pattern to be XORed into its own.
  struct Change {
    std::uint64_t words[2];
    std::uint32_t hash;
  };

  KOKKOS_FORCEINLINE_FUNCTION Change change(std::uint64_t pattern) const {
    return {{(pattern & 3) << bits_[0] % 64, (pattern >> 2) << bits_[1] % 64}, hash(pattern)};
  }

  /// It leaves the columns to the caller.
  KOKKOS_FORCEINLINE_FUNCTION void apply(std::uint64_t term, const Change& change) const {
    std::uint64_t* const string = terms_.string(term);
    string[bits_[0] / 64] ^= change.words[0];
    string[bits_[1] / 64] ^= change.words[1];
    terms_.hashes[term] ^= change.hash;
  }

  KOKKOS_FORCEINLINE_FUNCTION void flip_column(const Worker& worker, unsigned bit, std::uint64_t word,
                                               std::uint64_t flips) const {
    if (word < terms_.indexed_words) worker.flip(terms_.column(bits_[bit / 2] + bit % 2) + word, flips);
  }

  KOKKOS_FORCEINLINE_FUNCTION void toggle(const Worker& worker, std::uint64_t term,
                                          std::uint64_t pattern) const {
    apply(term, change(pattern));
    for (unsigned bit = 0; bit < 4; ++bit)
      flip_column(worker, bit, term / 64, (pattern >> bit & 1) << term % 64);
  }

  KOKKOS_FORCEINLINE_FUNCTION Planes from_columns(std::uint64_t word) const {
    const std::uint64_t wide = 0 - std::uint64_t{second_ & 1};
    return {{terms_.column(bits_[0])[word], terms_.column(bits_[0] + 1)[word],
             terms_.column(bits_[1])[word] & wide, terms_.column(bits_[1] + 1)[word] & wide},
            terms_.present()[word]};
  }

  template <class Part>
  KOKKOS_FORCEINLINE_FUNCTION Planes from_strings(Part part, std::uint64_t extent) const {
    Planes planes{};
    const std::uint64_t end = part.first() + Part::terms < extent ? part.first() + Part::terms : extent;
    for (std::uint64_t term = part.first(); term < end; ++term) {
      const std::uint64_t found = pattern(term);
      for (unsigned bit = 0; bit < 4; ++bit) planes.bits[bit] |= (found >> bit & 1) << term % 64;
      planes.present |= std::uint64_t{terms_.coefficients[term] != 0} << term % 64;
    }
    return planes;
  }

  template <class Part>
  KOKKOS_FORCEINLINE_FUNCTION Planes planes(Part part, std::uint64_t extent) const {
    if (part.word() >= terms_.indexed_words) return from_strings(part, extent);
    Planes planes = from_columns(part.word());
    planes.present &= part.mask();
    return planes;
  }

 private:
  Terms terms_;
  std::uint32_t bits_[2];
  std::uint32_t second_;  ///< Masks the second qubit's code.
  std::uint32_t hashes_[4];
};

/// The same for any number of qubits.
class WideSite {
 public:
  KOKKOS_FORCEINLINE_FUNCTION WideSite(const Terms& terms, const std::uint32_t* qubits, std::size_t count)
      : terms_(terms), qubits_(qubits), count_(count) {}

  KOKKOS_FORCEINLINE_FUNCTION const Terms& terms() const { return terms_; }

  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t pattern(std::uint64_t term) const {
    std::uint64_t found = 0;
    for (std::size_t place = 0; place < count_; ++place)
      found |= (terms_.string(term)[qubits_[place] / 32] >> 2 * (qubits_[place] % 32) & 3) << 2 * place;
    return found;
  }

  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t hash(std::uint64_t pattern) const {
    std::uint32_t sum = 0;
    for (; pattern != 0; pattern &= pattern - 1) sum ^= hash_of_bit(lowest(pattern));
    return sum;
  }

  KOKKOS_FORCEINLINE_FUNCTION void toggle(const Worker& worker, std::uint64_t term,
                                          std::uint64_t change) const {
    terms_.hashes[term] ^= hash(change);
    for (; change != 0; change &= change - 1) {
      const std::uint32_t bit = lowest(change);
      terms_.string(term)[bit / 64] ^= std::uint64_t{1} << bit % 64;
      if (term / 64 < terms_.indexed_words)
        worker.flip(terms_.column(bit) + term / 64, std::uint64_t{1} << term % 64);
    }
  }

 private:
  /// The bit of a string that is a pattern's lowest.
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t lowest(std::uint64_t pattern) const {
    return 2 * qubits_[lowest_bit(pattern) / 2] + lowest_bit(pattern) % 2;
  }

  Terms terms_;
  const std::uint32_t* qubits_;
  std::size_t count_;
};

}  // namespace psifos::kernels::paulis
