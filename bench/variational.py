#!/usr/bin/env python3
"""Time a gradient beside PennyLane Lightning, and a sweep beside Qiskit Aer.

Needs pennylane, pennylane-lightning and qiskit-aer. Exits with status 1 if answers differ or a target is
missed. docs/parameters.md gives the method.
"""

import argparse
import importlib
import json
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

SHOTS = 1000
Timed = tuple[float, list[float]]
Runner = Callable[[], Timed]


@dataclass
class Problem:
    """Layers of RY and RZ on every qubit and a chain of CX, under a transverse-field Ising Hamiltonian."""

    qubits: int
    layers: int

    @property
    def names(self) -> list[str]:
        return [f"t{index}" for index in range(2 * self.qubits * self.layers)]

    def build(self, turn: Callable[[str, int, int], object], cx: Callable[[int, int], object]) -> None:
        for layer in range(self.layers):
            for qubit in range(self.qubits):
                turn("ry", 2 * (layer * self.qubits + qubit), qubit)
                turn("rz", 2 * (layer * self.qubits + qubit) + 1, qubit)
            for qubit in range(self.qubits - 1):
                cx(qubit, qubit + 1)

    def terms(self) -> list[tuple[str, list[int], float]]:
        couplings = [("ZZ", [qubit, qubit + 1], 1.0) for qubit in range(self.qubits - 1)]
        return couplings + [("X", [qubit], 0.7) for qubit in range(self.qubits)]

    def qasm(self) -> str:
        lines = ['OPENQASM 3.0; include "stdgates.inc";', f"qubit[{self.qubits}] q;"]
        lines += [f"input float {name};" for name in self.names]
        self.build(
            lambda gate, index, qubit: lines.append(f"{gate}(t{index}) q[{qubit}];"),
            lambda control, target: lines.append(f"cx q[{control}], q[{target}];"),
        )
        return "\n".join(lines)

    def observable(self) -> str:
        return " + ".join(
            f"{weight}*" + " ".join(f"{axis}{qubit}" for axis, qubit in zip(axes, qubits, strict=True))
            for axes, qubits, weight in self.terms()
        )

    def points(self, count: int, seed: int) -> list[list[float]]:
        generator = random.Random(seed)
        return [[generator.uniform(-math.pi, math.pi) for _ in self.names] for _ in range(count)]


def mean_weight(counts: dict[str, int]) -> float:
    """The mean number of ones in a shot, by which two samples are compared."""
    return sum(key.count("1") * count for key, count in counts.items()) / SHOTS


def psifos(args: argparse.Namespace, problem: Problem, points: list[list[float]], *flags: str) -> Timed:
    """Times the whole process, which reads its input and writes its output too."""
    with tempfile.TemporaryDirectory() as folder:
        circuit, table = Path(folder, "ansatz.qasm"), Path(folder, "points.csv")
        circuit.write_text(problem.qasm(), encoding="utf-8")
        lines = [",".join(problem.names), *(",".join(map(str, row)) for row in points)]
        table.write_text("\n".join(lines), encoding="utf-8")
        command = [args.psifos, "run", circuit, "--sweep", table, "--json", "--backend", "cpu"]
        start = time.perf_counter()
        output = subprocess.check_output([*command, "--threads", str(args.threads), *flags])
        seconds = time.perf_counter() - start
    answers = []
    for point in json.loads(output)["points"]:
        for expectation in point.get("expectations", []):
            answers += [expectation["value"], *expectation.get("gradient", {}).values()]
        if "counts" in point:
            answers.append(mean_weight(point["counts"]))
    return seconds, answers


def pennylane_gates(problem: Problem, angles: Any) -> list[Any]:
    qml = importlib.import_module("pennylane")
    gates: list[Any] = []
    problem.build(
        lambda gate, index, qubit: gates.append(getattr(qml, gate.upper())(angles[index], qubit)),
        lambda control, target: gates.append(qml.CNOT([control, target])),
    )
    return gates


def pennylane_energy(problem: Problem, sparse: bool) -> Any:
    qml = importlib.import_module("pennylane")
    words = {
        qml.pauli.PauliWord(dict(zip(qubits, axes, strict=True))): weight
        for axes, qubits, weight in problem.terms()
    }
    wires = range(problem.qubits)
    sentence = qml.pauli.PauliSentence(words)
    return qml.SparseHamiltonian(sentence.to_mat(wires, "csr"), wires) if sparse else sentence.operation()


def lightning(problem: Problem, angles: list[float], sparse: bool) -> Runner:
    """Calls the device directly, which leaves out the cost of a QNode and of automatic differentiation."""
    qml = importlib.import_module("pennylane")
    gates, hamiltonian = pennylane_gates(problem, angles), pennylane_energy(problem, sparse)
    tape = qml.tape.QuantumScript(gates, [qml.expval(hamiltonian)], trainable_params=range(len(angles)))
    device = qml.device("lightning.qubit", wires=problem.qubits)
    config = device.setup_execution_config(qml.devices.ExecutionConfig(gradient_method="adjoint"))

    def run() -> Timed:
        start = time.perf_counter()
        energies, gradients = device.execute_and_compute_derivatives([tape], config)
        return time.perf_counter() - start, [float(value) for value in [energies[0], *gradients[0]]]

    return run


def aer(problem: Problem, points: list[list[float]], counts: bool, **settings: Any) -> Runner:
    """Hands Aer the circuit once and the values as arrays, so that it binds them in C++."""
    qiskit = importlib.import_module("qiskit")
    simulator = importlib.import_module("qiskit_aer").AerSimulator(method="statevector", **settings)
    parameters = qiskit.circuit.ParameterVector("t", len(problem.names))
    circuit = qiskit.QuantumCircuit(problem.qubits)
    problem.build(lambda gate, index, qubit: getattr(circuit, gate)(parameters[index], qubit), circuit.cx)
    if counts:
        circuit.measure_all()
    else:
        operator = importlib.import_module("qiskit.quantum_info").SparsePauliOp
        circuit.save_expectation_value(
            operator.from_sparse_list(problem.terms(), problem.qubits), circuit.qubits
        )
    binds = [dict(zip(parameters, map(list, zip(*points, strict=True)), strict=True))]

    def run() -> Timed:
        start = time.perf_counter()
        result = simulator.run(circuit, parameter_binds=binds, shots=SHOTS if counts else 1).result()
        seconds = time.perf_counter() - start
        if counts:
            return seconds, [mean_weight(each) for each in result.get_counts()]
        return seconds, [result.data(index)["expectation_value"] for index in range(len(points))]

    return run


def compare(
    title: str, ours: Runner, peers: dict[str, Runner], tolerance: float, target: float, runs: int
) -> bool:
    """Tries each of the peer's settings once, then times the best in turn with Psifos, and prints a row."""
    best = min(peers, key=lambda name: peers[name]()[0])
    rounds = [(ours(), peers[best]()) for _ in range(runs)]
    our_seconds, their_seconds = (statistics.median(each[side][0] for each in rounds) for side in (0, 1))
    difference = max(abs(a - b) for a, b in zip(rounds[0][0][1], rounds[0][1][1], strict=True))
    ratio = their_seconds / our_seconds
    print(
        f"| {title} | {our_seconds:.3f} | {their_seconds:.3f} ({best}) | {ratio:.1f}x | {target:.0f}x "
        f"| {difference:.1e}{'' if difference <= tolerance else ', TOO LARGE'} |",
        flush=True,
    )
    return difference <= tolerance and ratio >= target


def compare_gradient(args: argparse.Namespace) -> bool:
    problem = Problem(qubits=20, layers=10)
    points = problem.points(1, args.seed)
    ours = partial(psifos, args, problem, points, "--gradient", "--observable", problem.observable())
    peers = {
        "Lightning, Pauli sum": lightning(problem, points[0], sparse=False),
        "Lightning, sparse matrix": lightning(problem, points[0], sparse=True),
    }
    return compare("gradient: 20 qubits, 400 parameters", ours, peers, 1e-10, 2, args.runs)


def compare_sweep(args: argparse.Namespace, counts: bool) -> bool:
    problem = Problem(qubits=12, layers=args.sweep_layers)
    points = problem.points(1000, args.seed)
    flags = ["--shots", str(SHOTS)] if counts else ["--observable", problem.observable()]
    threads = {"max_parallel_threads": args.threads, "max_parallel_experiments": args.threads}
    peers = {
        f"Aer, fusion {width or 'off'}{', run-time binding' if late else ''}": aer(
            problem,
            points,
            counts,
            **threads,
            runtime_parameter_bind_enable=late,
            fusion_enable=width > 0,
            fusion_threshold=1,
            fusion_max_qubit=max(width, 1),
        )
        for late in (False, True)
        for width in (0, 2)
    }
    # Six standard deviations of the difference, for outcomes that are close to uniform.
    tolerance = 6 * math.sqrt(2 * problem.qubits / 4 / SHOTS) if counts else 1e-10
    title = f"sweep: 12 qubits, 1,000 points, {'counts' if counts else 'energy'}"
    return compare(title, partial(psifos, args, problem, points, *flags), peers, tolerance, 3, args.runs)


def main() -> int:
    cases: dict[str, Callable[[argparse.Namespace], bool]] = {
        "gradient": compare_gradient,
        "energies": partial(compare_sweep, counts=False),
        "counts": partial(compare_sweep, counts=True),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--psifos", default="build/default/bin/psifos")
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--sweep-layers", type=int, default=6)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(args.threads)
    print("| Case | Psifos, s | Peer, s | Ratio | Target | Largest difference |\n|---|---|---|---|---|---|")
    outcomes = [cases[name](args) for name in args.cases]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
