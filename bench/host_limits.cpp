// Prints, as JSON, how fast some threads can rewrite a state in place, and how fast they can multiply and
// add.

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <new>
#include <span>
#include <string>

#include "limits.hpp"
#include "machine/machine.hpp"

// A vector as wide as the target's, with its fused multiply-add.
#if defined(__x86_64__)
#define FOR_TARGET(name) __attribute__((flatten, target(name)))
#else
#define FOR_TARGET(name)
#endif

namespace {

using psifos::bench::best_seconds;

constexpr int turns = 1 << 22;
constexpr int chains = 12;          ///< Enough to hide the latency, and few enough for 16 registers.
constexpr std::size_t streams = 8;  ///< One alone leaves a core's prefetchers idle.

template <class Real, int bytes>
struct Kernels {
  using Vector [[gnu::vector_size(bytes)]] = Real;

  static Real multiply_add(Real factor) {
    Vector sums[chains];
    for (int chain = 0; chain < chains; ++chain) sums[chain] = Vector{} + static_cast<Real>(chain);
    for (int turn = 0; turn < turns; ++turn) {
#pragma GCC unroll 12
      for (Vector& sum : sums) sum = sum * factor + factor;
    }
    Vector total{};
    for (const Vector& sum : sums) total += sum;
    Real result = 0;
    for (std::size_t lane = 0; lane < bytes / sizeof(Real); ++lane) result += total[lane];
    return result;
  }

  static void rewrite(std::span<Real> values) {
    auto* vectors = reinterpret_cast<Vector*>(values.data());
    const std::size_t length = values.size_bytes() / bytes / streams;
    for (std::size_t i = 0; i < length; ++i) {
      for (std::size_t stream = 0; stream < streams; ++stream) vectors[stream * length + i] += 1;
    }
  }
};

template <class Body>
FOR_TARGET("avx512f")
void with_avx512(const Body& body) {
  body.template operator()<64>();
}

template <class Body>
FOR_TARGET("avx2,fma")
void with_avx2(const Body& body) {
  body.template operator()<32>();
}

class Threads {
 public:
  explicit Threads(int count) : count_(count), module_(psifos::machine::host_module(count)) {}

  template <class Real>
  double multiply_adds_per_second() {
    const double seconds = best_of(count_, []<int bytes>(std::int64_t /*task*/) {
      volatile Real opaque = 0.5;
      opaque = Kernels<Real, bytes>::multiply_add(opaque);
    });
    return static_cast<double>(count_) * turns * chains * vector_bits_ / (8.0 * sizeof(Real)) / seconds;
  }

  double bytes_per_second(int qubits) {
    const std::size_t size = std::size_t{16} << qubits;
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    madvise(memory, size, MADV_HUGEPAGE);
    const std::span values(static_cast<double*>(memory), size / sizeof(double));
    const std::size_t piece = std::min<std::size_t>(values.size(), 1 << 18);
    const auto pieces = static_cast<std::int64_t>(values.size() / piece);
    const double seconds = best_of(pieces, [&]<int bytes>(std::int64_t task) {
      Kernels<double, bytes>::rewrite(values.subspan(task * piece, piece));
    });
    munmap(memory, size);
    return 2 * static_cast<double>(size) / seconds;
  }

 private:
  template <class Body>
  double best_of(std::int64_t tasks, const Body& body) {
    return best_seconds(6, [&] {
      module_.parallel_for(tasks, count_, [&](std::int64_t task) {
        const auto run = [&]<int bytes>() { body.template operator()<bytes>(task); };
        if (vector_bits_ == 512) return with_avx512(run);
        if (vector_bits_ == 256) return with_avx2(run);
        run.template operator()<16>();
      });
    });
  }

  int count_;
  psifos::kernels::Module& module_;
  int vector_bits_ = psifos::machine::host().vector_bits;
};

}  // namespace

int main(int argc, char** argv) try {
  const int qubits = argc == 3 ? std::stoi(argv[1]) : 0;
  if (qubits < 5 || qubits > 40) {
    static_cast<void>(std::fputs("usage: bench_host_limits QUBITS (5 to 40) THREADS\n", stderr));
    return 2;
  }
  Threads threads(std::stoi(argv[2]));
  std::printf("{");
  psifos::bench::print_limits(threads.bytes_per_second(qubits), threads.multiply_adds_per_second<float>(),
                              threads.multiply_adds_per_second<double>());
  std::printf("}\n");
  return 0;
} catch (const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
  return 1;
}
