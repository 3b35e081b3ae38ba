// Prints, as JSON, how fast a GPU can rewrite a state in place and multiply and add, and how long a plain
// Kokkos kernel takes to apply one two-qubit gate in double precision. The baseline is a count of such
// sweeps.

#include <Kokkos_Core.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <type_traits>

#include "limits.hpp"

namespace {

using Amplitude = Kokkos::complex<double>;
using Policy = Kokkos::RangePolicy<Kokkos::IndexType<std::int64_t>>;

struct Fill {
  Kokkos::View<Amplitude*> state;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    state(i) = Amplitude(1 / static_cast<double>(1 + i % 1009), 1 / static_cast<double>(1 + i % 997));
  }
};

/// Acts on qubits `low` and `low` + 1.
struct Sweep {
  Kokkos::View<Amplitude*> state;
  Amplitude matrix[4][4];
  int low;

  KOKKOS_FUNCTION void operator()(std::int64_t group) const {
    const std::int64_t step = std::int64_t{1} << low;
    const std::int64_t first = (group >> low << (low + 2)) | (group & (step - 1));
    Amplitude in[4];
    for (int k = 0; k < 4; ++k) in[k] = state(first + k * step);
    for (int row = 0; row < 4; ++row) {
      Amplitude sum = 0;
      for (int k = 0; k < 4; ++k) sum += matrix[row][k] * in[k];
      state(first + row * step) = sum;
    }
  }
};

struct Rewrite {
  Kokkos::View<Amplitude*> state;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const { state(i) = -state(i); }
};

template <class Real>
struct MultiplyAdd {
  static constexpr int chains = 8;
  static constexpr int turns = 4096;
  Kokkos::View<Real*> results;

  KOKKOS_FUNCTION void operator()(std::int64_t i) const {
    const Real factor = results(i) / 1024 + Real{0.5};
    Real sums[chains];
    for (int chain = 0; chain < chains; ++chain) sums[chain] = static_cast<Real>(chain);
    for (int turn = 0; turn < turns; ++turn) {
      for (Real& sum : sums) sum = sum * factor + factor;
    }
    Real total = 0;
    for (const Real sum : sums) total += sum;
    results(i) = total;
  }
};

template <class Kernel>
double launch_seconds(int repeats, std::int64_t count, const Kernel& kernel) {
  Kokkos::fence();
  return psifos::bench::best_seconds(repeats, [&] {
    Kokkos::parallel_for("psifos::bench::limit", Policy(0, count), kernel);
    Kokkos::fence();
  });
}

template <class Real>
double multiply_adds_per_second(std::int64_t count) {
  using Kernel = MultiplyAdd<Real>;
  const Kernel kernel{Kokkos::View<Real*>("psifos::bench::sums", count)};
  return static_cast<double>(count) * Kernel::chains * Kernel::turns / launch_seconds(5, count, kernel);
}

double plain_sweep_seconds(const Kokkos::View<Amplitude*>& state, int qubits) {
  Sweep sweep{state, {}, 0};
  // The Fourier matrix.
  const Amplitude half_roots[4] = {{0.5, 0}, {0, 0.5}, {-0.5, 0}, {0, -0.5}};
  for (int row = 0; row < 4; ++row) {
    for (int k = 0; k < 4; ++k) sweep.matrix[row][k] = half_roots[row * k % 4];
  }
  double best = 1e9;
  for (; sweep.low + 2 <= qubits; ++sweep.low) {
    best = std::min(best, launch_seconds(1, std::int64_t{1} << (qubits - 2), sweep));
  }
  return best;
}

void measure(int qubits) {
  const std::int64_t size = std::int64_t{1} << qubits;
  const Kokkos::View<Amplitude*> state("psifos::bench::state", size);
  Kokkos::parallel_for("psifos::bench::fill", Policy(0, size), Fill{state});
  const double sweep = plain_sweep_seconds(state, qubits);
  const double fastest = std::min(sweep, launch_seconds(5, size, Rewrite{state}));
  const std::int64_t threads = std::min<std::int64_t>(size, 1 << 23);
  std::printf(R"({"plain_sweep_seconds": %g, )", sweep);
  psifos::bench::print_limits(2.0 * sizeof(Amplitude) * static_cast<double>(size) / fastest,
                              multiply_adds_per_second<float>(threads),
                              multiply_adds_per_second<double>(threads));
  std::printf("}\n");
}

}  // namespace

int main(int argc, char** argv) {
  const long qubits = argc == 2 ? std::strtol(argv[1], nullptr, 10) : 0;
  if (qubits < 2 || qubits > 40) {
    static_cast<void>(std::fputs("usage: bench_device_limits QUBITS (2 to 40)\n", stderr));
    return 2;
  }
  if (std::is_same_v<Kokkos::DefaultExecutionSpace, Kokkos::DefaultHostExecutionSpace>) {
    static_cast<void>(std::fputs("bench_device_limits measures a GPU, but was built without one\n", stderr));
    return 2;
  }
  const Kokkos::ScopeGuard kokkos(argc, argv);
  measure(static_cast<int>(qubits));
}
