#pragma once

// Everything that differs between Kokkos 3.4, 4.x and 5.x, or between a CPU and a GPU build.

#include <Kokkos_Core.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <type_traits>

namespace psifos::kernels {

#ifdef PSIFOS_CUDA_SM
using Space = Kokkos::Cuda;
using PageLockedMemory = Kokkos::CudaHostPinnedSpace;
#else
using Space = Kokkos::DefaultHostExecutionSpace;
using PageLockedMemory = Kokkos::HostSpace;
#endif

template <class ExecSpace>
constexpr bool is_gpu = !Kokkos::SpaceAccessibility<ExecSpace, Kokkos::HostSpace>::accessible;

/// What a kernel holds of an array. The Buffer or the application that owns the memory has its label, and
/// copying the View into a kernel counts no reference.
template <class Memory, class T>
using ViewIn = Kokkos::View<T*, Memory, Kokkos::MemoryUnmanaged>;

template <class ExecSpace, class T>
using SpaceView = ViewIn<typename ExecSpace::memory_space, T>;

// nvcc cannot parse the host compiler's vector types in code that is also meant for the device.
#if defined(__CUDACC__)
constexpr std::size_t simd_bytes = 0;
#elif defined(__AVX512F__)
constexpr std::size_t simd_bytes = 64;
#elif defined(__AVX__)
constexpr std::size_t simd_bytes = 32;
#else
constexpr std::size_t simd_bytes = 16;
#endif

#if defined(__x86_64__) && !defined(__AVX512F__)
constexpr int simd_registers = 16;
#else
constexpr int simd_registers = 32;
#endif

// Only an application can lend memory that is not aligned for a scalar lane's loads, so modules leave out the
// kernels for that.
#ifdef PSIFOS_LINKED
constexpr bool has_unaligned_kernels = simd_bytes == 0;
#else
constexpr bool has_unaligned_kernels = false;
#endif

/// Before 4.4, Kokkos does not guard a host space against launches from two threads.
constexpr bool kokkos_guards_launches = KOKKOS_VERSION >= 40400;

// Amplitudes stay in registers only if everything that touches them is inlined into one function. Left to
// itself, GCC gives up on deeply nested lambdas, which halves the speed.
#if defined(__CUDACC__)
#define PSIFOS_FLAT_FUNCTION KOKKOS_FORCEINLINE_FUNCTION
#define PSIFOS_APART_FUNCTION __noinline__ KOKKOS_FUNCTION
#define PSIFOS_INLINED
#else
#define PSIFOS_FLAT_FUNCTION __attribute__((flatten, noinline))
#define PSIFOS_APART_FUNCTION PSIFOS_FLAT_FUNCTION
#define PSIFOS_INLINED __attribute__((always_inline))
#endif

// In two copies of a function, a compiler may fuse different products, so that they round differently.
#if __has_attribute(noclone)
#define PSIFOS_ONE_COPY __attribute__((noinline, noclone))
#else
#define PSIFOS_ONE_COPY __attribute__((noinline))
#endif

#ifdef __CUDA_ARCH__
#define PSIFOS_NO_UNROLL _Pragma("unroll 1")
#define PSIFOS_LOAD_AHEAD _Pragma("unroll 16")
#define PSIFOS_UNROLL _Pragma("unroll")
#define PSIFOS_UNROLL_FOUR _Pragma("unroll 4")
#else
#define PSIFOS_NO_UNROLL
#define PSIFOS_LOAD_AHEAD
#define PSIFOS_UNROLL
#define PSIFOS_UNROLL_FOUR
#endif

inline void initialize_kokkos(int threads, int device) {
#if KOKKOS_VERSION >= 30700
  Kokkos::InitializationSettings settings;
  settings.set_num_threads(threads).set_disable_warnings(true);
  if (is_gpu<Space>) settings.set_device_id(device);
#else
  Kokkos::InitArguments settings;
  settings.num_threads = threads;
  settings.disable_warnings = true;
  if (is_gpu<Space>) settings.device_id = device;
  if (const char* tool = std::getenv("KOKKOS_TOOLS_LIBS")) settings.tool_lib = tool;
#endif
  Kokkos::initialize(settings);
}

/// The fastest scratch that each team can have, if so many share one of a GPU's multiprocessors. Kokkos
/// refuses a launch that takes more than its bounds allow.
inline std::size_t scratch_for_each([[maybe_unused]] const Space& space, [[maybe_unused]] std::size_t teams) {
#ifdef PSIFOS_CUDA_SM
  constexpr std::size_t taken_by_cuda_and_kokkos = 3 << 10;
  const std::size_t share = space.cuda_device_prop().sharedMemPerMultiprocessor / teams;
  return std::clamp<std::size_t>(share, taken_by_cuda_and_kokkos, 35 << 10) - taken_by_cuda_and_kokkos;
#else
  return 0;
#endif
}

template <class ExecSpace>
void fence(const ExecSpace& space) {
#if KOKKOS_VERSION >= 30500
  space.fence("psifos::fence");
#else
  space.fence();
#endif
}

/// From 4.4 on, HostSpace::deallocate waits for every kernel on the host, even the one that calls it.
inline void deallocate_without_waiting(const char* label, void* data, std::size_t bytes) {
#if KOKKOS_VERSION >= 40400
  Kokkos::HostSpace().impl_deallocate(label, data, bytes);
#else
  Kokkos::HostSpace().deallocate(label, data, bytes);
#endif
}

/// Kokkos hands out scratch as a generic pointer, which a GPU accesses more slowly than shared memory.
KOKKOS_FORCEINLINE_FUNCTION void assume_fast_scratch([[maybe_unused]] const void* scratch) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isShared(scratch));
#endif
}

/// `value`, but the compiler forgets how it was made. So it does not move what follows from it out of a
/// branch or a loop, where that would take registers. On the host that holds only for integers.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T opaque(T value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, double>) {
    asm volatile("" : "+d"(value));
  } else if constexpr (std::is_same_v<T, float>) {
    asm volatile("" : "+f"(value));
  } else if constexpr (sizeof(T) == 4) {
    asm volatile("" : "+r"(value));
  } else {
    asm volatile("" : "+l"(value));
  }
#else
  if constexpr (std::is_integral_v<T>) asm("" : "+r"(value));
#endif
  return value;
}

/// Whether it holds in any of the threads that a GPU runs in step. They must all ask.
KOKKOS_FORCEINLINE_FUNCTION bool in_any_thread(bool holds) {
#ifdef __CUDA_ARCH__
  return __any_sync(~0U, holds) != 0;
#else
  return holds;
#endif
}

KOKKOS_FORCEINLINE_FUNCTION void prefetch([[maybe_unused]] const void* address) {
#ifndef __CUDA_ARCH__
  __builtin_prefetch(address, 0, 2);
#endif
}

KOKKOS_FORCEINLINE_FUNCTION int parity(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __popcll(word) & 1;
#else
  return __builtin_parityll(word);
#endif
}

KOKKOS_FORCEINLINE_FUNCTION int lowest_bit(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(word)) - 1;
#else
  return __builtin_ctzll(word);
#endif
}

KOKKOS_FORCEINLINE_FUNCTION int leading_zeros(std::uint32_t nonzero) {
#ifdef __CUDA_ARCH__
  return __clz(static_cast<int>(nonzero));
#else
  return __builtin_clz(nonzero);
#endif
}

/// The upper half of a product of 128 bits.
KOKKOS_FORCEINLINE_FUNCTION std::uint64_t high_product(std::uint64_t a, std::uint64_t b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(a) * b >> 64);
#endif
}

/// XORs bits into a word that a GPU's threads share. Its scratch has atomic operations for 32 bits only.
KOKKOS_FORCEINLINE_FUNCTION void flip_atomically([[maybe_unused]] std::uint64_t* word,
                                                 [[maybe_unused]] std::uint64_t bits) {
#ifdef __CUDA_ARCH__
  for (int half = 0; half < 2; ++half) {
    const auto some = static_cast<unsigned>(bits >> (32 * half));
    if (some != 0) atomicXor(reinterpret_cast<unsigned*>(word) + half, some);
  }
#endif
}

}  // namespace psifos::kernels
