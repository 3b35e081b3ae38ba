#pragma once

#include <optional>
#include <span>
#include <string>

#include "host_allocation.hpp"
#include "launcher.hpp"

namespace psifos::kernels {

/// Copies between two memory spaces, and waits until that is done.
template <class To, class From, class ExecSpace>
void transfer(Launcher<ExecSpace>& launcher, void* to, const void* from, std::size_t bytes) {
  if constexpr (is_gpu<ExecSpace>) {
    launcher.check();
    Kokkos::deep_copy(launcher.space(), ViewIn<To, char>(static_cast<char*>(to), bytes),
                      ViewIn<From, const char>(static_cast<const char*>(from), bytes));
    fence(launcher.space());
  } else {
    std::copy_n(static_cast<const char*>(from), bytes, static_cast<char*>(to));
  }
}

/// Labelled, uninitialised memory that grows on demand, with Kokkos's failures turned into Psifos's errors.
template <class ExecSpace, class Memory = typename ExecSpace::memory_space>
class Buffer {
 public:
  Buffer(Launcher<ExecSpace>& launcher, const char* label) : launcher_(launcher), label_(label) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  ~Buffer() {
    if constexpr (on_device) {
      if (!storage_) return;
      launcher_.watch().look_for_failure(launcher_.space());
      // Freeing memory on a lost device would abort, so a reference is left behind for good.
      if (launcher_.watch().lost()) static_cast<void>(new (std::nothrow) Storage(*storage_));
    }
  }

  /// Room for `count` values, aligned for any SIMD load. What the buffer held may be lost.
  template <class T>
  ViewIn<Memory, T> reserve(std::size_t count) {
    const std::size_t needed = count * sizeof(T) + scratch_alignment;
    if (!storage_ || storage_->size() < needed) allocate(needed);
    char* const first = storage_->data();
    const std::size_t skip = (0 - reinterpret_cast<std::uintptr_t>(first)) % scratch_alignment;
    return ViewIn<Memory, T>(reinterpret_cast<T*>(first + skip), count);
  }

  /// Makes host values readable by kernels until the next use of this buffer, or the end of their life.
  template <class T>
  ViewIn<Memory, const T> send(std::span<const T> values) {
    if constexpr (on_device) {
      const ViewIn<Memory, T> copy = reserve<T>(values.size());
      transfer<Memory, Kokkos::HostSpace>(launcher_, copy.data(), values.data(), values.size_bytes());
      return copy;
    } else {
      return ViewIn<Memory, const T>(values.data(), values.size());
    }
  }

  /// Calls `produce` with a View in which a kernel can write values that end up in `values`.
  template <class T, class Produce>
  void receive(std::span<T> values, const Produce& produce) {
    if constexpr (on_device) {
      const ViewIn<Memory, T> copy = reserve<T>(values.size());
      produce(copy);
      transfer<Kokkos::HostSpace, Memory>(launcher_, values.data(), copy.data(), values.size_bytes());
    } else {
      produce(ViewIn<Memory, T>(values.data(), values.size()));
    }
  }

 private:
  static constexpr bool on_device = !std::is_same_v<Memory, Kokkos::HostSpace>;
  using Storage = std::conditional_t<on_device, Kokkos::View<char*, Memory>, HostAllocation>;

  void allocate(std::size_t bytes) {
    if constexpr (on_device) launcher_.check();
    storage_.reset();
    try {
      if constexpr (on_device) {
        storage_.emplace(
            Kokkos::view_alloc(launcher_.space(), Kokkos::WithoutInitializing, std::string(label_)), bytes);
      } else {
        storage_.emplace(label_, bytes);
      }
    } catch (const std::exception&) {
      DeviceWatch::forget_allocation_failure();
      const std::string what = "could not allocate " + std::to_string(bytes) + " bytes for " + label_;
      if (on_device) throw DeviceAllocationError(what + " on the GPU: out of memory");
      throw AllocationError(what + " on the host: out of memory");
    }
  }

  Launcher<ExecSpace>& launcher_;
  const char* label_;
  std::optional<Storage> storage_;
};

}  // namespace psifos::kernels
