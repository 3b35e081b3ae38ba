#pragma once

#include <sys/mman.h>

#include <cstdio>
#include <memory>
#include <optional>

#include "../buffer.hpp"
#include "upkeep_kernels.hpp"

namespace psifos::kernels::paulis {

/// Uninitialised values on the space.
template <class T>
class Array {
 public:
  Array(Launcher<Space>& launcher, const char* label, std::uint64_t count)
      : buffer_(launcher, label), data_(buffer_.reserve<T>(count).data()), count_(count) {
    // The last huge page of each array is mostly unused, which shows in a small table.
    if (count * sizeof(T) < std::uint64_t{32} << 20) use_small_pages();
  }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;

  /// The C library would keep the pages of the arrays that a table has outgrown, and never have a use for
  /// them.
  ~Array() { advise(MADV_DONTNEED); }

  /// For an array whose unused part is scattered, and would take memory in huge pages.
  void use_small_pages() {
#ifdef MADV_NOHUGEPAGE
    advise(MADV_NOHUGEPAGE);
#endif
  }

  T* data() const {
    return data_;
  }
  std::uint64_t size() const {
    return count_;
  }

 private:
  void advise(int advice) {
    constexpr std::uintptr_t page = 1 << 16;
    const auto first = (reinterpret_cast<std::uintptr_t>(data_) + page - 1) / page * page;
    const auto end = reinterpret_cast<std::uintptr_t>(data_ + count_) / page * page;
    if (!on_gpu && end > first + 4 * page) madvise(reinterpret_cast<void*>(first), end - first, advice);
  }

  Buffer<Space> buffer_;
  T* data_;
  std::uint64_t count_;
};

/// The memory of a table, which it keeps within the limit.
class Store {
 public:
  Store(Launcher<Space>& launcher, const PauliTableShape& shape)
      : launcher_(launcher),
        limits_(shape.limits),
        term_bytes_(bytes_for_term(shape.num_qubits) + sizeof(Entry) - 3 * sizeof(std::uint32_t)) {
    terms_.string_words = static_cast<std::uint32_t>(words_in_string(shape.num_qubits));
    terms_.string_bits = 2 * shape.num_qubits;
  }

  void set_limits(PauliLimits limits) { limits_ = std::move(limits); }

  template <class Kernel>
  void run(std::uint64_t items, const Kernel& kernel, double times = 1) {
    launch(launcher_, limits_.threads, limits_.poll, items, kernel, times);
  }

  const Terms& terms() const { return terms_; }
  std::uint64_t capacity() const { return capacity_; }
  std::uint64_t most_capacity() const { return std::min(limits_.memory / term_bytes_, most_places); }

  /// Makes room for `needed` terms, and for `wanted` if the limit allows. It keeps the first `extent`, and
  /// the listing.
  void grow(std::uint64_t extent, std::uint64_t needed, std::uint64_t wanted) {
    if (needed > most_capacity()) refuse(needed);
    const std::uint64_t capacity = std::clamp(wanted, needed, most_capacity());
    // The columns are made again later, which leaves their memory for the copies.
    columns_.reset();
    forget_columns();
    const std::uint64_t words = terms_.string_words;
    move(strings_, terms_.strings, extent * words, capacity * words);
    move(coefficients_, terms_.coefficients, extent, capacity);
    move(hashes_, terms_.hashes, extent, capacity);
    capacity_ = capacity;
  }

  void forget_columns() { terms_.indexed_words = 0; }

  /// Brings the columns up to date, but for a last word that is not full.
  void index(std::uint64_t extent) {
    constexpr std::uint64_t fewest_words = 2;
    const std::uint64_t words = extent / 64;
    if (words < fewest_words || words == terms_.indexed_words) return;
    if (!columns_) {
      // An odd number of cache lines apart, the columns do not compete for the same few of a cache.
      terms_.column_stride = (capacity_ / 512 + 1) / 2 * 16 + 8;
      columns_.emplace(launcher_, "psifos::pauli::columns", (terms_.string_bits + 1) * terms_.column_stride);
      columns_->use_small_pages();
      terms_.columns = columns_->data();
    }
    const std::uint64_t new_words = words - terms_.indexed_words;
    run(new_words * terms_.string_words, IndexKernel{terms_, new_words});
    terms_.indexed_words = words;
  }

  /// Room to list every term. The one before may be lost.
  Listing listing(std::uint32_t slots_for_entry = Listing::usual_slots) {
    if (!entries_ || entries_->size() < capacity_) {
      slots_.reset();
      entries_.emplace(launcher_, "psifos::pauli::listing", capacity_);
      slots_.emplace(launcher_, "psifos::pauli::listing", Listing::usual_slots * capacity_);
    }
    return {entries_->data(), slots_->data(), std::min<std::uint64_t>(slots_->size(), UINT32_MAX),
            slots_for_entry};
  }

 private:
  static constexpr std::uint64_t most_places = UINT32_MAX - 4096;

  template <class T>
  void move(std::unique_ptr<Array<T>>& array, T*& data, std::uint64_t kept, std::uint64_t count) {
    auto larger = std::make_unique<Array<T>>(launcher_, "psifos::pauli::terms", count);
    T* const to = larger->data();
    if (kept > 0) run(kept, CopyKernel<T>{data, to, kept});
    array = std::move(larger);
    data = to;
  }

  [[noreturn]] void refuse(std::uint64_t needed) const {
    if (needed > most_places) throw LimitError("the sum of Pauli strings has more than 2^32 terms");
    char text[128];
    std::snprintf(
        text, sizeof(text), "the sum of Pauli strings needs %.4g MiB, but the memory limit is %.4g MiB",
        static_cast<double>(needed * term_bytes_) / 0x1p20, static_cast<double>(limits_.memory) / 0x1p20);
    throw LimitError(text);
  }

  Launcher<Space>& launcher_;
  PauliLimits limits_;
  std::uint64_t term_bytes_;
  std::uint64_t capacity_ = 0;
  Terms terms_{};
  std::unique_ptr<Array<std::uint64_t>> strings_;
  std::unique_ptr<Array<double>> coefficients_;
  std::unique_ptr<Array<std::uint32_t>> hashes_;
  std::optional<Array<std::uint64_t>> columns_;
  std::optional<Array<Entry>> entries_;
  std::optional<Array<std::uint32_t>> slots_;
};

}  // namespace psifos::kernels::paulis
