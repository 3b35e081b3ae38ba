// ising DECK: each MPI rank evolves a chain of spins in a field of its own. The program owns MPI and Kokkos,
// Psifos takes the steps in the program's View, and a kernel of the program measures the first spin.

#include <Teuchos_GlobalMPISession.hpp>
#include <Teuchos_TimeMonitor.hpp>
#include <psifos/teuchos.hpp>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <iostream>

namespace {

using Space = Kokkos::DefaultExecutionSpace;
using State = Kokkos::View<Kokkos::complex<double>*, Space::memory_space>;

/// The deck gives dt its value. The field grows along the chain.
psifos::Circuit time_step(psifos::Qubit spins, double field) {
  const psifos::Angle dt = psifos::parameter("dt");
  psifos::Circuit circuit(spins);
  for (psifos::Qubit spin = 1; spin < spins; ++spin) circuit.gate("rzz", {spin - 1, spin}, {2 * dt});
  for (psifos::Qubit spin = 0; spin < spins; ++spin)
    circuit.gate("rx", {spin}, {(2 * field + 0.1 * spin) * dt});
  return circuit;
}

double first_spin(const Space& space, const State& state) {
  using Range = Kokkos::RangePolicy<Space, Kokkos::IndexType<std::int64_t>>;
  double mean = 0;
  Kokkos::parallel_reduce(
      "first spin", Range(space, 0, state.extent(0)),
      KOKKOS_LAMBDA(std::int64_t i, double& sum) {
        const double probability = state(i).real() * state(i).real() + state(i).imag() * state(i).imag();
        sum += i % 2 == 0 ? probability : -probability;
      },
      mean);
  return mean;
}

/// Whether this program's kernel agreed with the deck's first observable at every step.
bool evolve(const Teuchos::RCP<Teuchos::ParameterList>& deck, int rank) {
  const auto spins = static_cast<psifos::Qubit>(deck->get<int>("Spins"));
  const Space space;
  psifos::TeuchosSimulator simulator(space);
  simulator.setParameterList(deck);

  const State state("spins", std::size_t{1} << spins);
  Kokkos::deep_copy(Kokkos::subview(state, 0), Kokkos::complex<double>(1));
  const psifos::Circuit step = time_step(spins, 1.0 + rank);
  bool agrees = true;
  for (int number = 1; number <= deck->get<int>("Steps"); ++number) {
    const double expected = simulator.apply(step, state).expectations().at(0).value;
    const double measured = first_spin(space, state);
    std::printf("rank %d, step %d: <Z0> = %.6f here, %.6f by Psifos\n", rank, number, measured, expected);
    agrees = agrees && std::abs(measured - expected) < 1e-10;
  }
  return agrees;
}

}  // namespace

int main(int argc, char** argv) {
  const Teuchos::GlobalMPISession mpi(&argc, &argv, nullptr);
  const Kokkos::ScopeGuard kokkos(argc, argv);
  try {
    if (argc != 2) throw psifos::InputError("usage: ising DECK");
    const bool agrees = evolve(psifos::read_deck(argv[1]), Teuchos::GlobalMPISession::getRank());
    Teuchos::TimeMonitor::summarize(std::cout);
    return agrees ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "ising: " << error.what() << '\n';
    return 2;
  }
}
