"""psifos.run with Qiskit's objects, and the package's page of the manual, which uses them."""

import numpy as np
import pytest
from manual import run_examples
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import Pauli, SparsePauliOp, Statevector
from qiskit_aer.noise import NoiseModel, pauli_error

import psifos


def test_the_manual(monkeypatch):
    run_examples("docs/python.md", monkeypatch)


def test_parameters_and_operators_are_taken_as_they_are():
    angles = ParameterVector("θ", 2)
    circuit = QuantumCircuit(2)
    circuit.ry(angles[0], 0)
    circuit.crx(2 * angles[1], 0, 1)
    operators = [SparsePauliOp(["YZ", "IX"], [1, 0.5]), Pauli("ZI")]
    states = [Statevector(circuit.assign_parameters([0.4, value])) for value in (0.1, 0.9)]
    result = psifos.run(circuit, param={angles[0]: 0.4}, sweep={angles[1]: [0.1, 0.9]}, observable=operators)
    expected = [[state.expectation_value(each).real for each in operators] for state in states]
    np.testing.assert_allclose(result.expectations, expected, atol=1e-12)
    state = psifos.run(circuit, param={angles[0]: 0.4, "θ[1]": 0.9}, state=True).state
    np.testing.assert_allclose(state, states[1].data, atol=1e-12)


def test_both_kinds_of_noise_match_a_circuit_by_its_names():
    circuit = QuantumCircuit(2)
    circuit.x(0)
    model = NoiseModel()
    model.add_all_qubit_quantum_error(pauli_error([("X", 0.25), ("I", 0.75)]), "x")
    for noise in (model, {"gates": [{"on": ["x"], "channel": "bit_flip", "p": 0.25}]}):
        result = psifos.run(circuit, noise=noise, probabilities=True)
        assert result.probabilities == pytest.approx({"00": 0.25, "01": 0.75})
    with pytest.raises(psifos.InputError, match="needs a QuantumCircuit"):
        psifos.run("qubit q;", noise=model)
