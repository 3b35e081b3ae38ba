#pragma once

#include <sys/mman.h>

#include <memory>
#include <span>
#include <string>

#include "launcher.hpp"

namespace psifos::kernels {

/// Copies between two memory spaces, and waits until that is done.
template <class To, class From, class ExecSpace>
void transfer(Launcher<ExecSpace>& launcher, void* to, const void* from, std::size_t bytes) {
  if constexpr (is_gpu<ExecSpace>) {
    launcher.finish();
    Kokkos::deep_copy(
        launcher.space(), Kokkos::View<char*, To, Kokkos::MemoryUnmanaged>(static_cast<char*>(to), bytes),
        Kokkos::View<const char*, From, Kokkos::MemoryUnmanaged>(static_cast<const char*>(from), bytes));
    launcher.finish();
  } else {
    std::copy_n(static_cast<const char*>(from), bytes, static_cast<char*>(to));
  }
}

/// Uninitialised memory in an execution space, with Kokkos's failures turned into Psifos's errors.
template <class ExecSpace>
class Buffer {
 public:
  Buffer(Launcher<ExecSpace>& launcher, const char* label) : launcher_(launcher), label_(label) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  ~Buffer() {
    launcher_.watch().wait(launcher_.space());
    // Freeing memory on a lost device would abort, so a reference is left behind for good.
    if (launcher_.watch().lost()) static_cast<void>(new (std::nothrow) Bytes(bytes_));
  }

  /// Room for `count` values. What the buffer held may be lost.
  template <class T>
  T* reserve(std::size_t count) {
    const std::size_t needed = count * sizeof(T) + scratch_alignment;
    if (bytes_.size() < needed) allocate(needed);
    return reinterpret_cast<T*>(bytes_.data() +
                                (0 - reinterpret_cast<std::uintptr_t>(bytes_.data())) % scratch_alignment);
  }

  /// Makes host values readable by kernels until the next use of this buffer, or the end of their life.
  template <class T>
  const T* send(std::span<const T> values) {
    if constexpr (gpu) {
      T* copy = reserve<T>(values.size());
      transfer<Memory, Kokkos::HostSpace>(launcher_, copy, values.data(), values.size_bytes());
      return copy;
    } else {
      return values.data();
    }
  }

  /// Calls `produce` with a place where a kernel can write values that end up in `values`.
  template <class T, class Produce>
  void receive(std::span<T> values, const Produce& produce) {
    if constexpr (gpu) {
      T* copy = reserve<T>(values.size());
      produce(copy);
      transfer<Kokkos::HostSpace, Memory>(launcher_, values.data(), copy, values.size_bytes());
    } else {
      produce(values.data());
    }
  }

 private:
  using Memory = typename ExecSpace::memory_space;
  static constexpr bool gpu = is_gpu<ExecSpace>;

  // Freeing a managed View fences, which never returns inside a callback of Module::parallel_for. So on the
  // host, the View is over memory from the heap.
  using Bytes = Kokkos::View<char*, Memory>;

  void allocate(std::size_t bytes) {
    launcher_.finish();
    bytes_ = Bytes();
    heap_.reset();
    try {
      if constexpr (gpu) {
        bytes_ = Bytes(
            Kokkos::view_alloc(launcher_.space(), Kokkos::WithoutInitializing, std::string(label_)), bytes);
      } else {
        heap_ = std::unique_ptr<char[]>(new char[bytes]);
        bytes_ = Bytes(heap_.get(), bytes);
        ask_for_huge_pages();
      }
    } catch (const std::exception&) {
      DeviceWatch::forget_allocation_failure();
      const std::string what = "could not allocate " + std::to_string(bytes) + " bytes for " + label_;
      if (gpu) throw DeviceAllocationError(what + " on the GPU: out of memory");
      throw AllocationError(what + " on the host: out of memory");
    }
  }

  /// With small pages, touching a state for the first time takes as long as many passes.
  void ask_for_huge_pages() {
#ifdef MADV_HUGEPAGE
    constexpr std::size_t page = std::size_t{2} << 20;
    const std::size_t skip = (0 - reinterpret_cast<std::uintptr_t>(bytes_.data())) % page;
    if (bytes_.size() >= skip + page)
      madvise(bytes_.data() + skip, (bytes_.size() - skip) / page * page, MADV_HUGEPAGE);
#endif
  }

  Launcher<ExecSpace>& launcher_;
  const char* label_;
  std::unique_ptr<char[]> heap_;
  Bytes bytes_;
};

}  // namespace psifos::kernels
