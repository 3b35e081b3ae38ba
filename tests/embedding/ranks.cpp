// Runs on two MPI ranks. They make different numbers of calls, so a collective one would hang.

#include <mpi.h>

#include <cmath>
#include <cstdio>

#include "bindings.hpp"
#include "psifos/kokkos.hpp"

namespace {

int failures = 0;

void expect(bool holds, int rank, const char* claim) {
  if (holds) return;
  ++failures;
  std::printf("on rank %d it is false that %s\n", rank, claim);
}

psifos::Circuit rotations(psifos::Qubit qubits, double angle) {
  psifos::Circuit circuit(qubits);
  for (psifos::Qubit qubit = 0; qubit < qubits; ++qubit) circuit.gate("ry", {qubit}, {angle});
  return circuit;
}

void work(int rank) {
  Kokkos::parallel_for(1000, [](int /*item*/) {});
  const auto bound = psifos::test::bindings();
  psifos::Options options;
  options.memory_limit = rank == 0 ? 64 << 20 : 8 << 20;
  const psifos::KokkosSimulator simulator(options);

  const double angle = 0.3 + rank;
  for (int call = 0; call <= 2 * rank; ++call) {
    const auto state = simulator.state(rotations(17, angle));
    expect(std::abs(state(0).real() - std::pow(std::cos(angle / 2), 17)) < 1e-12, rank, "the state is right");
  }
  bool refused = false;
  try {
    static_cast<void>(simulator.state(rotations(20, angle)));
  } catch (const psifos::LimitError&) {
    refused = true;
  }
  expect(refused == (rank == 1), rank, "16 MiB are refused only past the rank's own budget");
  expect(simulator.run(rotations(17, angle)).shots() == 1024, rank, "shots are drawn");
  expect(psifos::test::bindings() == bound, rank, "the threads and their cores are unchanged");
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  expect(size == 2, rank, "there are two ranks");
  {
    const Kokkos::ScopeGuard kokkos(argc, argv);
    work(rank);
  }
  MPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  return failures == 0 ? 0 : 1;
}
