"""Users' programs, on Psifos and on a peer: `python -m harness.batch_programs` answers lines of JSON.

Both sides run the same code from Python, and give all their numbers to be compared.
"""

import importlib
import itertools
import math
import os
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .batch_circuits import Ansatz
from .duel import SLOW_RATIO, SLOW_SECONDS
from .server import serve
from .task import SHOTS, Row

Program = Callable[[], Sequence[Any]]
OURS = "psifos.qubit"


class Contest(NamedTuple):
    ours: Program
    peer: str
    settings: dict[str, Program]
    tolerance: float = 1e-9


def device(name: str, wires: int) -> Any:
    options = {"backend": "cpu", "threads": int(os.environ["OMP_NUM_THREADS"])} if name == OURS else {}
    return importlib.import_module("pennylane").device(name, wires=wires, **options)


def value_and_gradient(cost: Callable[[Any], Any], start: Any) -> Program:
    qp = importlib.import_module("pennylane")
    optimizer = qp.GradientDescentOptimizer(1)
    return lambda: optimizer.step_and_cost(cost, qp.numpy.array(start))


def classifier(seed: int, qubits: int, rows: int, outputs: int, jit: bool = False) -> Contest:
    qp = importlib.import_module("pennylane")
    rng = np.random.default_rng(seed)
    inputs, labels = rng.uniform(0, np.pi, (rows, qubits)), rng.choice([-1.0, 1.0], (outputs, rows))
    start = rng.uniform(-np.pi, np.pi, (4, qubits, 3))

    def program(name: str) -> Program:
        def circuit(weights: Any, features: Any) -> Any:
            qp.AngleEmbedding(features, range(qubits))
            qp.StronglyEntanglingLayers(weights, range(qubits))
            return [qp.expval(qp.Z(wire)) for wire in range(outputs)]

        node = qp.QNode(circuit, device(name, qubits))

        def loss(weights: Any, features: Any) -> Any:
            return qp.math.mean((qp.math.stack(node(weights, features)) - labels) ** 2)

        if not jit:
            return value_and_gradient(partial(loss, features=inputs), start)
        jax = importlib.import_module("jax")
        jax.config.update("jax_enable_x64", True)
        compiled = jax.jit(jax.value_and_grad(loss)).lower(start, inputs).compile()
        return lambda: list(map(np.asarray, compiled(start, inputs)))

    return Contest(program(OURS), "default.qubit", {"backpropagation": program("default.qubit")})


def against_lightning(
    qubits: int, ansatz: Callable[[Any], object], start: Any, terms: dict[Any, float]
) -> Contest:
    qp = importlib.import_module("pennylane")
    sentence = qp.pauli.PauliSentence(
        {qp.pauli.PauliWord(dict(word)): weight for word, weight in terms.items()}
    )
    paulis = qp.Hamiltonian(list(sentence.values()), [word.operation() for word in sentence])
    sparse = qp.SparseHamiltonian(sentence.to_mat(range(qubits), "csr"), range(qubits))

    def program(name: str, hamiltonian: Any) -> Program:
        def energy(angles: Any) -> Any:
            ansatz(angles)
            return qp.expval(hamiltonian)

        return value_and_gradient(qp.QNode(energy, device(name, qubits), diff_method="adjoint"), start)

    settings = {
        "Pauli sum": program("lightning.qubit", paulis),
        "sparse matrix": program("lightning.qubit", sparse),
    }
    return Contest(program(OURS, paulis), "lightning.qubit", settings)


def fermionic_words(qubits: int, rng: np.random.Generator) -> list[Any]:
    """The kinds that a molecule has under Jordan and Wigner's mapping, with 200 of its double excitations."""

    def string(orbitals: Sequence[int], letters: str) -> tuple[tuple[int, str], ...]:
        pairs = zip(orbitals[::2], orbitals[1::2], strict=True)
        between = [(wire, "Z") for low, high in pairs for wire in range(low + 1, high)]
        return tuple(sorted([*zip(orbitals, letters, strict=True), *between]))

    pairs, fours = (list(itertools.combinations(range(qubits), size)) for size in (2, 4))
    words: list[Any] = [((wire, "Z"),) for wire in range(qubits)] + [((p, "Z"), (q, "Z")) for p, q in pairs]
    words += [string(pair, letters) for pair in pairs if sum(pair) % 2 == 0 for letters in ("XX", "YY")]
    for number in rng.permutation(len(fours))[:200]:
        words += [string(fours[number], letters) for letters in ("XXYY", "YYXX", "XYYX", "YXXY")]
    return words


def uccsd(seed: int, qubits: int) -> Contest:
    qp = importlib.import_module("pennylane")
    rng = np.random.default_rng(seed)
    singles, doubles = qp.qchem.excitations_to_wires(*qp.qchem.excitations(qubits // 2, qubits))
    filled = qp.qchem.hf_state(qubits // 2, qubits)
    ansatz = partial(qp.UCCSD, wires=range(qubits), s_wires=singles, d_wires=doubles, init_state=filled)
    terms = {word: rng.normal(0, 0.1) for word in fermionic_words(qubits, rng)}
    return against_lightning(qubits, ansatz, rng.normal(0, 0.1, len(singles) + len(doubles)), terms)


def ising_terms(qubits: int) -> dict[Any, float]:
    couplings = {((qubit, "Z"), (qubit + 1, "Z")): 1.0 for qubit in range(qubits - 1)}
    return {**couplings, **{((qubit, "X"),): 0.7 for qubit in range(qubits)}}


def vqe(seed: int, qubits: int, layers: int) -> Contest:
    qp = importlib.import_module("pennylane")
    ansatz = Ansatz(qubits, layers)

    def gates(angles: Any) -> list[Any]:
        return [
            qp.CNOT(wires) if name == "cx" else getattr(qp, name.upper())(angles[column], wires)
            for name, wires, column in ansatz.gates()
        ]

    return against_lightning(qubits, gates, ansatz.rows(1, seed)[0], ising_terms(qubits))


def parameter_binds(seed: int, qubits: int, rows: int, counts: bool) -> Contest:
    """Aer binds arrays of values in C++."""
    qiskit, aer, ours = map(importlib.import_module, ("qiskit", "qiskit_aer", "psifos.qiskit"))
    ansatz, threads = Ansatz(qubits, 6), int(os.environ["OMP_NUM_THREADS"])
    angles, circuit = qiskit.circuit.ParameterVector("t", ansatz.columns), qiskit.QuantumCircuit(qubits)
    for name, wires, column in ansatz.gates():
        getattr(circuit, name)(*([angles[column]] if column >= 0 else []), *wires)
    if counts:
        circuit.measure_all()
    else:
        terms = [
            ("".join(dict(word).values()), list(dict(word)), size)
            for word, size in ising_terms(qubits).items()
        ]
        circuit.save_expectation_value(
            qiskit.quantum_info.SparsePauliOp.from_sparse_list(terms, qubits), circuit.qubits
        )
    binds = [dict(zip(angles, np.transpose(ansatz.rows(rows, seed)).tolist(), strict=True))]

    def program(simulator: Any) -> Program:
        def run() -> Any:
            result = simulator.run(circuit, parameter_binds=binds, shots=SHOTS if counts else 1).result()
            return MeanWeights(result) if counts else [each.data.expectation_value for each in result.results]

        return run

    shared = {"method": "statevector", "max_parallel_threads": threads}
    settings = {
        f"fusion {width or 'off'}{', run-time binding' * late}": program(
            aer.AerSimulator(
                **shared,
                max_parallel_experiments=threads,
                runtime_parameter_bind_enable=late,
                fusion_enable=width > 0,
                fusion_threshold=1,
                fusion_max_qubit=max(width, 1),
            )
        )
        for late in (False, True)
        for width in (0, 2)
    }
    # Six standard deviations of the difference, for outcomes that are close to uniform.
    tolerance = 6 * math.sqrt(2 * qubits / 4 / SHOTS) if counts else 1e-9
    return Contest(
        program(ours.PsifosBackend(device="CPU", max_parallel_threads=threads)), "Aer", settings, tolerance
    )


class MeanWeights(Sequence[float]):
    """The mean number of ones in each row's shots, which is worked out after the clock has stopped."""

    def __init__(self, result: Any) -> None:
        self.rows = result.results

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, row: Any) -> Any:
        counts = self.rows[row].data.counts
        return sum(int(key, 16).bit_count() * count for key, count in counts.items()) / SHOTS


def timed(program: Program) -> tuple[float, Sequence[Any]]:
    start = time.perf_counter()
    answer = program()
    return time.perf_counter() - start, answer


def race(contest: Contest, runs: int) -> Row:
    """Each side's first call is a warm-up, which also picks the peer's setting."""
    warm, ours = timed(contest.ours)
    tried = {name: timed(program) for name, program in contest.settings.items()}
    best = min(tried, key=lambda name: tried[name][0])
    first, theirs = tried[best]
    is_slow = first > max(5 * SLOW_SECONDS, SLOW_RATIO * warm)
    our_times, their_times = [], [first] * is_slow
    for _ in range(runs):
        our_times.append(timed(contest.ours)[0])
        their_times += [] if is_slow else [timed(contest.settings[best])[0]]
    entry: Row = {"seconds": statistics.median(their_times), "setting": best, "calls": len(their_times)}
    entry |= {"values": np.concatenate(list(map(np.ravel, theirs))).tolist(), "tolerance": contest.tolerance}
    values = np.concatenate(list(map(np.ravel, ours))).tolist()
    return {"seconds": statistics.median(our_times), "values": values, "peers": {contest.peer: entry}}


def answer(contest: str, runs: int, **terms: Any) -> Row:
    contests: list[Callable[..., Contest]] = [classifier, uccsd, vqe, parameter_binds]
    return race(next(each for each in contests if each.__name__ == contest)(**terms), runs)


if __name__ == "__main__":
    serve(answer)
