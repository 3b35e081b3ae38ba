"""Wide, nearly Clifford circuits under Aer's noise models, with no method named."""

import sys
from pathlib import Path

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import library
from qiskit.quantum_info import Kraus
from qiskit_aer import AerSimulator, noise
from qiskit_support import assert_counts_follow

from psifos.qiskit import PsifosBackend

sys.path.append(str(Path(__file__).resolve().parent.parent / "near_clifford"))
from surface_code import checks, kept_and_flipped


def model_of(error, gates):
    model = noise.NoiseModel()
    model.add_all_qubit_quantum_error(error, gates)
    return model


def device_error(time):
    first, second = (
        noise.thermal_relaxation_error(50, 40, time),
        noise.thermal_relaxation_error(70, 70, time, 0.1),
    )
    return noise.depolarizing_error(time / 30, 2).compose(first.expand(second))


def counts_of(circuit, model, shots, **options):
    result = (
        PsifosBackend().run(circuit, noise_model=model, shots=shots, seed_simulator=1, **options).result()
    )
    assert result.results[0].metadata["method"] == "near-clifford"
    return result.get_counts()


@pytest.mark.parametrize(
    "error", [noise.reset_error(0.02), noise.thermal_relaxation_error(1, 0.7, -np.log(0.98))]
)
def test_a_chain_whose_errors_are_resets(error):
    circuit = QuantumCircuit(50, 1)
    circuit.h(0)
    for qubit in range(1, 50):
        circuit.cx(qubit - 1, qubit)
        circuit.id(qubit)
    circuit.measure(49, 0)
    one = 0.5 * 0.98**49
    assert_counts_follow(counts_of(circuit, model_of(error, "id"), 20000), {"0": 1 - one, "1": one})


@pytest.mark.parametrize(
    "error",
    [
        device_error(5),
        noise.kraus_error(Kraus(device_error(5).to_quantumchannel()).data),
        noise.mixed_unitary_error([(library.CXGate().to_matrix(), 0.2), (np.eye(4), 0.8)]),
    ],
)
def test_errors_on_two_qubits_are_compiled_and_agree_with_aer(error):
    circuit = QuantumCircuit(3)
    for qubit in range(3):
        circuit.sx(qubit)
        circuit.t(qubit)
        circuit.cx(qubit, (qubit + 1) % 3)
    model = model_of(error, "cx")
    saved = circuit.copy()
    saved.save_probabilities()
    exact = (
        AerSimulator(method="density_matrix").run(saved, noise_model=model).result().data()["probabilities"]
    )
    circuit.measure_all()
    result = (
        PsifosBackend()
        .run(circuit, noise_model=model, shots=50000, engine="near-clifford", seed_simulator=1)
        .result()
    )
    assert "no compiled sampler" not in result.results[0].metadata["plan"]["regions"][0]["reason"]
    assert_counts_follow(result.get_counts(), {f"{index:03b}": chance for index, chance in enumerate(exact)})


def test_a_surface_code_with_a_t_gate_under_a_device_model():
    data, ancillas = QuantumRegister(25), QuantumRegister(24)
    syndromes, readout = [ClassicalRegister(24) for _ in range(3)], ClassicalRegister(25)
    circuit = QuantumCircuit(data, ancillas, *syndromes, readout)
    circuit.h(data)
    for turn, syndrome in enumerate(syndromes):
        if turn == 1:
            circuit.cx(data[1:5], data[0])
            circuit.t(data[0])
            circuit.cx(data[1:5], data[0])
        for ancilla, (letter, qubits) in zip(ancillas, checks(5), strict=True):
            circuit.h(ancilla)
            (circuit.cx if letter == "X" else circuit.cz)(ancilla, qubits)
            circuit.h(ancilla)
        circuit.measure(ancillas, syndrome)
        circuit.reset(ancillas)
    circuit.h(data)
    circuit.measure(data, readout)
    model = model_of(device_error(0.01), ["cx", "cz"])
    model.add_all_qubit_readout_error(noise.ReadoutError([[0.9995, 0.0005], [0.001, 0.999]]))

    kept, flipped = kept_and_flipped(counts_of(circuit, model, 4000), 5)
    assert 2700 < kept < 3600
    turned = np.sin(np.pi / 8) ** 2
    assert_counts_follow({"0": kept - flipped, "1": flipped}, {"0": 1 - turned, "1": turned})
