#!/usr/bin/env python3
"""Time one step of PennyLane's gradient descent on psifos.qubit and on lightning.qubit.

Run it with env/python. Exits with status 1 if answers differ or the target is missed. docs/pennylane.md gives
the method.
"""

import argparse
import importlib
import os
import sys
import time
from typing import Any

from variational import Problem, Runner, Timed, compare, pennylane_energy, pennylane_gates


def step(name: str, problem: Problem, start: list[float], sparse: bool = False, **options: Any) -> Runner:
    qml = importlib.import_module("pennylane")
    hamiltonian = pennylane_energy(problem, sparse)

    @qml.qnode(qml.device(name, wires=problem.qubits, **options), diff_method="adjoint")
    def cost(angles: Any) -> Any:
        pennylane_gates(problem, angles)
        return qml.expval(hamiltonian)

    def run() -> Timed:
        began = time.perf_counter()
        angles, energy = qml.GradientDescentOptimizer(0.1).step_and_cost(cost, qml.numpy.array(start))
        return time.perf_counter() - began, [float(energy), *angles.tolist()]

    return run


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qubits", type=int, default=20)
    parser.add_argument("--layers", type=int, default=4)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(args.threads)
    problem = Problem(args.qubits, args.layers)
    (start,) = problem.points(1, seed=1)
    ours = step("psifos.qubit", problem, start, backend="cpu")
    peers = {
        "Pauli sum": step("lightning.qubit", problem, start),
        "sparse matrix": step("lightning.qubit", problem, start, sparse=True),
    }
    print(
        "| Case | Psifos, s | Lightning, s | Ratio | Target | Largest difference |\n|---|---|---|---|---|---|"
    )
    title = f"VQE step: {args.qubits} qubits, {len(start)} parameters"
    return 0 if compare(title, ours, peers, 1e-10, 2, args.runs) else 1


if __name__ == "__main__":
    sys.exit(main())
