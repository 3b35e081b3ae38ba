// wave_packet [QUBITS]: one kernel of this program writes a wave packet, Psifos takes its quantum Fourier
// transform in place, and another kernel compares that with the known spectrum. On a GPU, all three run on a
// stream of their own, and the state never leaves the device.

#include <psifos/kokkos.hpp>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <string>

namespace {

using Space = Kokkos::DefaultExecutionSpace;
using State = Kokkos::View<Kokkos::complex<double>*, Space::memory_space>;
using Range = Kokkos::RangePolicy<Space, Kokkos::IndexType<std::int64_t>>;

constexpr double pi = 3.14159265358979323846;

psifos::Circuit fourier_transform(psifos::Qubit qubits) {
  psifos::Circuit circuit(qubits);
  for (psifos::Qubit target = qubits; target-- > 0;) {
    circuit.gate("h", {target});
    for (psifos::Qubit control = 0; control < target; ++control)
      circuit.gate("cp", {control, target}, {std::ldexp(pi, -static_cast<int>(target - control))});
  }
  for (psifos::Qubit low = 0; low < qubits / 2; ++low) circuit.gate("swap", {low, qubits - 1 - low});
  return circuit;
}

/// A Gaussian on a ring of `size` points, as wide as its own transform, times a plane wave.
struct Packet {
  std::int64_t size;
  std::int64_t centre;
  std::int64_t frequency;

  KOKKOS_INLINE_FUNCTION Kokkos::complex<double> operator()(std::int64_t point) const {
    const auto length = static_cast<double>(size);
    const std::int64_t offset = (point - centre + size + size / 2) % size - size / 2;
    const auto distance = static_cast<double>(offset);
    const double turns = static_cast<double>(offset * frequency % size) / length;
    return Kokkos::polar(pow(2 / length, 0.25) * exp(-pi * distance * distance / length), 2 * pi * turns);
  }
};

Space own_instance() {
#if KOKKOS_VERSION >= 40000
  return Kokkos::Experimental::partition_space(Space(), 1)[0];
#else
  return {};
#endif
}

/// The 2-norm of the difference from the known spectrum.
double transform_and_compare(psifos::Qubit qubits) {
  const Space space = own_instance();
  const std::int64_t size = std::int64_t{1} << qubits;
  const State state("packet", size);
  Kokkos::fence();

  const Packet packet{size, 0, size / 3};
  Kokkos::parallel_for(
      "write", Range(space, 0, size), KOKKOS_LAMBDA(std::int64_t i) { state(i) = packet(i); });

  const psifos::KokkosSimulator simulator(space);
  const psifos::Result result = simulator.apply(fourier_transform(qubits), state);
  std::printf("%u qubits on %s in %.3f s\n", qubits, result.plan().regions[0].space.c_str(),
              result.seconds().total);

  const Packet spectrum{size, size - packet.frequency, 0};
  double squares = 0;
  Kokkos::parallel_reduce(
      "compare", Range(space, 0, size),
      KOKKOS_LAMBDA(std::int64_t i, double& sum) {
        const Kokkos::complex<double> difference = state(i) - spectrum(i);
        sum += difference.real() * difference.real() + difference.imag() * difference.imag();
      },
      squares);
  return std::sqrt(squares);
}

}  // namespace

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const int qubits = argc > 1 ? std::stoi(argv[1]) : 18;
  if (qubits < 6 || qubits > 32) throw psifos::InputError("QUBITS must be from 6 to 32");
  const double distance = transform_and_compare(qubits);
  std::printf("distance from the known spectrum: %.1e\n", distance);
  return distance < 1e-10 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "wave_packet: %s\n", error.what());
  return 2;
}
