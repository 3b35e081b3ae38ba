"""Aer's options for a matrix product state, and small answers from wide circuits."""

import json

import numpy as np
import pytest
from qiskit import QuantumCircuit, QuantumRegister
from qiskit.circuit import Parameter
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import AerSimulator, noise

import psifos
from psifos.qiskit import Estimator, PsifosBackend, Sampler

MPS = "matrix_product_state"


def chain(width, layers=2, angle=0.3):
    circuit = QuantumCircuit(width, global_phase=0.4)
    for layer in range(layers):
        for qubit in range(width):
            circuit.ry(angle + 0.01 * qubit + 0.1 * layer, qubit)
        for qubit in range(width - 1):
            circuit.cp(1.1, qubit, qubit + 1)
    return circuit


def test_small_answers_of_wide_chains_are_aers():
    amplitudes, matrix = chain(50), chain(40)
    amplitudes.save_amplitudes([0, 5, 1 << 49, 5])
    amplitudes.save_amplitudes_squared([3, 1 << 48])
    matrix.save_density_matrix([17, 18, 19, 20, 22])
    ours = PsifosBackend().run([amplitudes, matrix]).result()
    theirs = AerSimulator(method=MPS, enable_truncation=False).run([amplitudes, matrix]).result()
    for number, key in ((0, "amplitudes_squared"), (1, "density_matrix")):
        np.testing.assert_allclose(ours.data(number)[key], theirs.data(number)[key], rtol=1e-6, atol=1e-8)
    # Aer's matrix product state leaves out the global phase.
    found = ours.data(0)["amplitudes"]
    np.testing.assert_allclose(abs(found), abs(theirs.data(0)["amplitudes"]), rtol=1e-6)
    np.testing.assert_allclose(
        found / found[0], theirs.data(0)["amplitudes"] / theirs.data(0)["amplitudes"][0], rtol=1e-6
    )
    assert all(each.metadata["exact"] for each in ours.results)


def test_saved_amplitudes_follow_their_parameters():
    angle = Parameter("angle")
    circuit = QuantumCircuit(60, global_phase=0.4)
    circuit.ry(angle, 0)
    circuit.cx(range(59), range(1, 60))
    circuit.save_amplitudes([(1 << 60) - 1])
    result = PsifosBackend().run(circuit, parameter_binds=[{angle: [1.0, 2.0]}]).result()
    found = [result.data(row)["amplitudes"][0] for row in range(2)]
    np.testing.assert_allclose(found, np.exp(0.4j) * np.sin([0.5, 1.0]), atol=1e-12)


@pytest.mark.parametrize(
    ("option", "value"), [(f"{MPS}_max_bond_dimension", 1), (f"{MPS}_truncation_threshold", 0.11)]
)
def test_aers_caps_truncate_as_they_do_in_aer(option, value):
    # The lesser Schmidt value has a weight of 0.1.
    circuit = QuantumCircuit(2)
    circuit.ry(2 * np.arcsin(np.sqrt(0.1)), 0)
    circuit.cx(0, 1)
    circuit.save_probabilities()
    aer = AerSimulator(method=MPS, **{option: value})
    result = PsifosBackend.from_backend(aer).run(circuit).result()
    np.testing.assert_allclose(
        result.data()["probabilities"], aer.run(circuit).result().data()["probabilities"], atol=1e-12
    )
    metadata = json.loads(json.dumps(result.results[0].metadata))
    assert not metadata["exact"] and metadata["truncation"] == pytest.approx({"max_bond": 1, "fidelity": 0.9})
    kept = PsifosBackend(method=MPS, matrix_product_state_truncation_threshold=0.09).run(circuit).result()
    assert kept.results[0].metadata["exact"] and kept.data()["probabilities"][3] == pytest.approx(0.1)


@pytest.mark.parametrize("method", ["automatic", "statevector"])
def test_aers_caps_leave_other_methods_exact(method):
    circuit = chain(24, layers=4)
    circuit.save_probabilities([11])
    circuit.add_register(QuantumRegister(1))
    backend = PsifosBackend(method=method, matrix_product_state_max_bond_dimension=1)
    assert backend.run(circuit).result().metadata["exact"]


def test_the_primitives_take_caps():
    circuit = chain(8, layers=5)
    observable = SparsePauliOp.from_sparse_list([("Z", [4], 1)], 8)
    exact = Estimator().run([(circuit, observable)]).result()[0]
    capped = Estimator(engine="pauli", max_terms=10).run([(circuit, observable)]).result()[0]
    assert capped.metadata["truncation"]["terms"] <= 10 and not capped.metadata["exact"]
    assert 0 < abs(capped.data.evs - exact.data.evs) <= capped.data.stds
    options = {"backend_options": {"method": MPS, f"{MPS}_max_bond_dimension": 2}}
    sampled = Sampler(options=options).run([circuit.measure_all(inplace=False)]).result()[0]
    assert sampled.metadata["truncation"]["max_bond"] == 2 and not sampled.metadata["exact"]


def test_asking_for_aers_log_says_where_to_look():
    with pytest.warns(psifos.SimulationWarning, match="truncation"):
        PsifosBackend(mps_log_data=True)


def test_the_method_holds_with_noise():
    model = noise.NoiseModel()
    model.add_all_qubit_quantum_error(
        noise.amplitude_damping_error(0.02).expand(noise.pauli_error([("I", 1)])), "cp"
    )
    backend = PsifosBackend(method=MPS, noise_model=model, matrix_product_state_max_bond_dimension=2)
    result = backend.run(chain(6, layers=4).measure_all(inplace=False), shots=20, seed_simulator=1).result()
    assert result.metadata["method"] == MPS and result.metadata["truncation"]["max_bond"] == 2
    assert not result.metadata["exact"]
