"""Circuits and comparisons that the tests of psifos.qiskit share."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

import psifos


def scrambled(num_qubits, num_clbits=0, seed=0):
    """An entangled state that no exchange of qubits leaves alone."""
    generator = np.random.default_rng(seed)
    circuit = QuantumCircuit(num_qubits, num_clbits) if num_clbits else QuantumCircuit(num_qubits)
    for qubit in range(num_qubits):
        circuit.u(*generator.uniform(0.3, 2.8, 3), qubit)
    for qubit in range(num_qubits - 1):
        circuit.crx(generator.uniform(0.3, 2.8), qubit, qubit + 1)
    return circuit


def applied(operation, seed=0):
    """The operation on shuffled qubits of a scrambled state that has one more."""
    circuit = scrambled(operation.num_qubits + 1, seed=seed)
    order = np.random.default_rng(seed).permutation(circuit.num_qubits)
    circuit.append(operation, order[:-1].tolist())
    return circuit


def assert_same_state(circuit, reference=None, tolerance=1e-10):
    """Global phase included."""
    expected = Statevector(circuit if reference is None else reference).data
    np.testing.assert_allclose(psifos.run(circuit, state=True).state, expected, atol=tolerance)


def assert_counts_follow(counts, probabilities):
    """Each outcome's frequency is within five standard deviations, and none is impossible."""
    shots = sum(counts.values())
    for key in {*counts, *probabilities}:
        chance = min(probabilities.get(key, 0), 1)
        allowed = 5 * np.sqrt(chance * (1 - chance) * shots) + (2 if chance > 1e-12 else 0)
        assert abs(counts.get(key, 0) - chance * shots) <= allowed + 1e-6, (key, counts, probabilities)
