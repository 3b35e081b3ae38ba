#!/usr/bin/env python3
"""Time Estimator calls beside Qiskit Aer's, from a Qiskit circuit to the values.

Needs psifos, qiskit and qiskit-aer. Exits with status 1 if the values differ or Psifos is the slower in any
case. docs/qiskit.md gives the method.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from qiskit.circuit.library import efficient_su2, qaoa_ansatz
from qiskit.quantum_info import SparsePauliOp, random_pauli_list
from qiskit_aer.primitives import EstimatorV2

from psifos.qiskit import Estimator

Pub = tuple[Any, ...]
SWEEP_ROWS = 10
AER_SETTINGS: list[dict[str, Any]] = [
    {},
    {"method": "statevector", "shots": 1, "fusion_enable": False},
    {"method": "statevector", "shots": 1, "fusion_threshold": 8},
    {"method": "statevector", "shots": 1, "runtime_parameter_bind_enable": True},
    {"method": "statevector", "shots": 1, "max_parallel_experiments": 0},
]


def couplings(qubits: int) -> SparsePauliOp:
    return SparsePauliOp.from_sparse_list([("ZZ", [k, (k + 1) % qubits], 1.0) for k in range(qubits)], qubits)


def ising(qubits: int) -> SparsePauliOp:
    return couplings(qubits) + SparsePauliOp.from_sparse_list(
        [("X", [k], 0.7) for k in range(qubits)], qubits
    )


def pubs_of(qubits: int) -> dict[str, Pub]:
    generator = np.random.default_rng(qubits)
    ansatz = efficient_su2(qubits, reps=3)
    qaoa = qaoa_ansatz(couplings(qubits), reps=3)
    rows = generator.uniform(-np.pi, np.pi, (SWEEP_ROWS, ansatz.num_parameters))
    strings = random_pauli_list(qubits, 100, seed=generator, phase=False)
    return {
        "vqe": (ansatz, ising(qubits), rows[0]),
        "bound": (ansatz.assign_parameters(rows[0]), ising(qubits)),
        "qaoa": (qaoa, couplings(qubits), rows[0, : qaoa.num_parameters]),
        "terms": (ansatz, SparsePauliOp(strings, generator.normal(size=len(strings))), rows[0]),
        "sweep": (ansatz, ising(qubits), rows),
    }


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def compare(pub: Pub, threads: int, repeats: int) -> tuple[float, float]:
    """The median seconds of Psifos, and of Aer at the fastest of its settings."""

    def caller(kind: Any, settings: dict[str, Any]) -> Callable[[], Any]:
        estimator = kind(options={"backend_options": {"max_parallel_threads": threads, **settings}})
        return lambda: estimator.run([pub]).result()[0].data.evs

    ours = caller(Estimator, {"device": "CPU"})
    peers = [caller(EstimatorV2, settings) for settings in AER_SETTINGS]
    if not np.allclose(ours(), peers[0](), rtol=0, atol=1e-9):
        sys.exit("Psifos and Aer give different values")
    peer = min(peers, key=lambda call: min(seconds_of(call) for _ in range(2)))
    turns = [(seconds_of(ours), seconds_of(peer)) for _ in range(repeats)]
    return statistics.median(own for own, _ in turns), statistics.median(other for _, other in turns)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qubits", type=int, nargs="+", default=[4, 8, 12, 16])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()
    print("| Case | Qubits | Psifos, ms | Aer, ms | Ratio |\n|---|---|---|---|---|")
    missed = False
    for qubits in args.qubits:
        for name, pub in pubs_of(qubits).items():
            ours, theirs = compare(pub, args.threads, args.repeats)
            print(
                f"| {name} | {qubits} | {1e3 * ours:.2f} | {1e3 * theirs:.2f} | {theirs / ours:.1f}x |",
                flush=True,
            )
            missed = missed or ours > theirs
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
