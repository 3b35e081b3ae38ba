#pragma once

#include "../launcher.hpp"

namespace psifos::kernels::paulis {

constexpr bool on_gpu = is_gpu<Space>;

/// A host thread takes many items at once, so that it can fetch their memory ahead. A GPU's takes one.
constexpr std::uint32_t batch_of(std::uint32_t on_host) {
  return on_gpu ? 1 : on_host;
}

KOKKOS_FORCEINLINE_FUNCTION unsigned count_bits(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#else
  return __builtin_popcountll(word);
#endif
}

/// GCC drops a loop that has nothing but its built-in prefetches.
KOKKOS_FORCEINLINE_FUNCTION void fetch_soon([[maybe_unused]] const void* address) {
#if defined(__x86_64__) && !defined(__CUDA_ARCH__)
  asm volatile("prefetcht1 (%0)" : : "r"(address));
#else
  prefetch(address);
#endif
}

/// Some of a batch's items. Noting them as bits takes no branch that a processor might fail to foresee, and
/// no store whose address it would have to wait for.
template <std::uint32_t Batch>
struct Subset {
  static constexpr std::uint32_t num_words = (Batch + 63) / 64;

  std::uint64_t words[num_words] = {};

  /// Those of the first `count` for which `test(item)` holds.
  template <class Test>
  KOKKOS_FORCEINLINE_FUNCTION static Subset of(std::uint32_t count, const Test& test) {
    Subset subset;
    for (std::uint32_t word = 0; word < num_words; ++word) {
      std::uint64_t bits = 0;
      for (std::uint32_t item = 64 * word; item < 64 * (word + 1) && item < (Batch == 1 ? 1 : count); ++item)
        bits |= std::uint64_t{test(item)} << item % 64;
      subset.words[word] = bits;
    }
    return subset;
  }

  template <class Test>
  KOKKOS_FORCEINLINE_FUNCTION Subset where(const Test& test) const {
    Subset subset;
    for (std::uint32_t word = 0; word < num_words; ++word) {
      std::uint64_t bits = 0;
      for (std::uint64_t rest = words[word]; rest != 0; rest &= rest - 1)
        bits |= rest & (0 - rest) & (0 - std::uint64_t{test(Batch == 1 ? 0 : 64 * word + lowest_bit(rest))});
      subset.words[word] = bits;
    }
    return subset;
  }

  template <class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void for_each(const Visit& visit) const {
    where([&](std::uint32_t item) PSIFOS_INLINED { return visit(item), false; });
  }

  /// Takes out those that are in the other, and takes in those that are not.
  KOKKOS_FORCEINLINE_FUNCTION Subset operator^(Subset other) const {
    for (std::uint32_t word = 0; word < num_words; ++word) other.words[word] ^= words[word];
    return other;
  }

  KOKKOS_FORCEINLINE_FUNCTION bool empty() const {
    std::uint64_t any = 0;
    for (std::uint32_t word = 0; word < num_words; ++word) any |= words[word];
    return any == 0;
  }
};

/// One of those that run a kernel. Its operations are atomic only if others run beside it.
struct Worker {
  std::uint64_t number;
  std::uint64_t workers;
  std::uint32_t batch;
  bool shared;

  /// Calls body(first, end) for its share of `count` items. A GPU's workers are launched before the host
  /// knows the count, so each may take several.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void for_batches(std::uint64_t count, const Body& body) const {
    if constexpr (on_gpu) {
      for (std::uint64_t item = number; item < count; item += workers) body(item, item + 1);
    } else {
      const std::uint64_t first = number * batch;
      if (first < count) body(first, first + batch < count ? first + batch : count);
    }
  }

  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION void for_each(std::uint64_t count, const Body& body) const {
    for_batches(count, [&](std::uint64_t first, std::uint64_t end) PSIFOS_INLINED {
      for (std::uint64_t item = first; item < end; ++item) body(item);
    });
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION T fetch_add(T* counter, T amount) const {
    if (on_gpu || shared) return Kokkos::atomic_fetch_add(counter, amount);
    return (*counter += amount) - amount;
  }

  /// Takes `amount` numbers from a counter, and returns the first. On a GPU the amount is 1, and the threads
  /// of a warp that get here go to the counter together.
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t claim(std::uint64_t* counter,
                                                  [[maybe_unused]] std::uint64_t amount) const {
#ifdef __CUDA_ARCH__
    const unsigned active = __activemask();
    const unsigned before = __popc(active & ((1U << lane()) - 1));
    const std::uint64_t first = before == 0 ? fetch_add<std::uint64_t>(counter, __popc(active)) : 0;
    return __shfl_sync(active, first, __ffs(active) - 1) + before;
#else
    return fetch_add(counter, amount);
#endif
  }

  /// The threads of a GPU's warp, whose stores are quick only if they lie side by side. All of them must make
  /// the calls from here to `add_up`. A host thread is a crew of its own.
  static constexpr unsigned crew = on_gpu ? 32 : 1;

  KOKKOS_FORCEINLINE_FUNCTION unsigned lane() const {
    return number % crew;
  }

  struct Claim {
    std::uint64_t own;
    std::uint64_t first;  ///< Of the crew's numbers.
    std::uint64_t end;
  };

  KOKKOS_FORCEINLINE_FUNCTION Claim claim_together(std::uint64_t* counter, unsigned amount) const {
    unsigned up_to_own = amount;
    for (unsigned apart = 1; apart < crew; apart *= 2) {
      const unsigned earlier = from_lane(lane() - apart, up_to_own);
      if (lane() >= apart) up_to_own += earlier;
    }
    const unsigned total = from_lane(crew - 1, up_to_own);
    if (total == 0) return {};
    const std::uint64_t first = from_lane(0, lane() == 0 ? fetch_add<std::uint64_t>(counter, total) : 0);
    return {first + up_to_own - amount, first, first + total};
  }

  template <class T>
  KOKKOS_FORCEINLINE_FUNCTION static T from_lane([[maybe_unused]] unsigned lane, T value) {
#ifdef __CUDA_ARCH__
    return __shfl_sync(~0U, value, lane);
#else
    return value;
#endif
  }

  /// A bit for each lane in which it holds.
  KOKKOS_FORCEINLINE_FUNCTION static unsigned lanes_where(bool holds) {
#ifdef __CUDA_ARCH__
    return __ballot_sync(~0U, holds);
#else
    return holds ? 1 : 0;
#endif
  }

  /// Adds each amount to `*total_for(index)`.
  template <unsigned Count, class TotalFor>
  KOKKOS_FORCEINLINE_FUNCTION void add_up(const std::uint64_t (&amounts)[Count],
                                          const TotalFor& total_for) const {
    std::uint64_t own = 0;
    PSIFOS_UNROLL
    for (unsigned index = 0; index < Count; ++index) {
      std::uint64_t sum = amounts[index];
      if (lanes_where(sum != 0) == 0) continue;
      for (unsigned apart = 1; apart < crew; apart *= 2) sum += from_lane(lane() ^ apart, sum);
      if (!on_gpu) fetch_add(total_for(index), sum);
      if (on_gpu && lane() == index) own = sum;
    }
    if (own != 0) fetch_add(total_for(lane()), own);
  }

  /// An atomic operation would otherwise wait while another core gives the line up.
  KOKKOS_FORCEINLINE_FUNCTION void fetch_to_write(const void* address) const {
#if defined(__x86_64__) && !defined(__CUDA_ARCH__)
    if (shared) {
      asm volatile("prefetchw (%0)" : : "r"(address));
      return;
    }
#endif
    fetch_soon(address);
  }

  KOKKOS_FORCEINLINE_FUNCTION void flip(std::uint64_t* word, std::uint64_t bits) const {
    if (!on_gpu && !shared) {
      *word ^= bits;
    } else if (bits != 0) {
      Kokkos::atomic_fetch_xor(word, bits);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t exchange(std::uint32_t* word, std::uint32_t value) const {
    if (on_gpu || shared) return Kokkos::atomic_exchange(word, value);
    const std::uint32_t old = *word;
    *word = value;
    return old;
  }

  /// Writes a word that is zero, and returns what it held.
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t fill_if_empty(std::uint32_t* word, std::uint32_t value) const {
    if (on_gpu || shared) return Kokkos::atomic_compare_exchange(word, 0U, value);
    const std::uint32_t old = *word;
    *word = old | (value & (0 - std::uint32_t{old == 0}));
    return old;
  }

  /// For memory that no other host thread has in its batch.
  KOKKOS_FORCEINLINE_FUNCTION Worker undisturbed() const {
    return {number, workers, batch, false};
  }
};

template <class Kernel>
struct WorkerLaunch {
  Kernel kernel;
  std::uint64_t workers;
  bool shared;

  KOKKOS_INLINE_FUNCTION void operator()(std::int64_t number) const {
    kernel(Worker{static_cast<std::uint64_t>(number), workers, Kernel::batch, shared});
  }
};

/// Runs kernel(worker) on enough workers for `items`, of which each takes a core about `Kernel::nanoseconds`,
/// `times` over.
///
/// A GPU's kernels are only queued, since waiting for each would take longer than most of them run. For them
/// `items` may be a guess, and the launcher looks for failures when their results are read.
template <class Kernel>
void launch(Launcher<Space>& launcher, int threads, const Poll& poll, std::uint64_t items,
            const Kernel& kernel, [[maybe_unused]] double times) {
  if constexpr (on_gpu) {
    constexpr std::uint64_t whole_blocks = 1024;
    constexpr std::uint64_t enough = 1 << 18;
    const std::uint64_t workers = std::min((items / whole_blocks + 1) * whole_blocks, enough);
    using Policy = Kokkos::RangePolicy<Space, Kokkos::IndexType<std::int64_t>>;
    launcher.watch().throw_if_lost();
    try {
      Kokkos::parallel_for(Kernel::label, Policy(launcher.space(), 0, static_cast<std::int64_t>(workers)),
                           WorkerLaunch<Kernel>{kernel, workers, true});
    } catch (const std::runtime_error& error) {
      launcher.watch().lose(Kernel::label, error.what());
    }
    launcher.watch().launched(Kernel::label);
  } else {
    constexpr double worth_a_thread = 2e4;
    constexpr double worth_a_poll = 1e6;
    constexpr double cost_of_nanosecond = 4;
    const double nanoseconds = static_cast<double>(items) * times * Kernel::nanoseconds;
    const auto sharing = static_cast<int>(std::clamp<double>(nanoseconds / worth_a_thread, 1, threads));
    const std::uint64_t workers = (items + Kernel::batch - 1) / Kernel::batch;
    const Poll none;
    launcher.for_items({Kernel::label, static_cast<std::int64_t>(workers),
                        cost_of_nanosecond * times * Kernel::nanoseconds * Kernel::batch, sharing},
                       WorkerLaunch<Kernel>{kernel, workers, sharing > 1},
                       nanoseconds > worth_a_poll ? poll : none);
  }
}

}  // namespace psifos::kernels::paulis
