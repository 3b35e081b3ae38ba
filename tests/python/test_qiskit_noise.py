"""Aer's noise models, against Aer's own density matrices and shots."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import AnnotatedOperation, ControlModifier, Parameter, library
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import (
    DensityMatrix,
    Kraus,
    SparsePauliOp,
    SuperOp,
    random_quantum_channel,
    random_unitary,
)
from qiskit.result import marginal_distribution
from qiskit_aer import AerSimulator, noise
from qiskit_aer.primitives import EstimatorV2
from qiskit_support import assert_counts_follow, scrambled

import psifos
from psifos.errors import InputError
from psifos.qiskit import Estimator, PsifosBackend, Sampler
from psifos.qiskit.channels import parts_of

RELAXATION = noise.thermal_relaxation_error(50, 70, 10)
HOT = noise.thermal_relaxation_error(50, 30, 10, excited_state_population=0.2)
ERRORS = {
    "depolarizing": noise.depolarizing_error(0.2, 2),
    "pauli": noise.pauli_error([("XZ", 0.1), ("IY", 0.2), ("II", 0.7)]),
    "relaxation": RELAXATION.expand(HOT),
    "device": noise.depolarizing_error(0.1, 2).compose(HOT.expand(RELAXATION)),
    "reset": noise.reset_error(0.1, 0.2).tensor(noise.phase_amplitude_damping_error(0.1, 0.2, 0.3)),
    "coherent": noise.coherent_unitary_error(random_unitary(4, seed=1)),
    "kraus": noise.kraus_error(Kraus(random_quantum_channel(4, rank=3, seed=1)).data),
    "correlated": noise.QuantumError(
        [
            ([(library.Reset(), [1]), (library.CXGate(), [1, 0])], 0.2),
            ([(library.XGate(), [0]), (library.ZGate(), [1])], 0.3),
            ([(library.IGate(), [0]), (library.IGate(), [1])], 0.5),
        ]
    ),
    "pauli error": noise.PauliError(["II", "XY", "ZI"], [0.7, 0.2, 0.1]),
    "lindblad": noise.PauliLindbladError(["XI", "ZY", "IZ"], [0.1, 0.2, 0.05]),
}


def density_matrix(backend, circuit, **options):
    circuit = circuit.copy()
    circuit.save_density_matrix()
    return np.asarray(backend.run(circuit, **options).result().data()["density_matrix"])


def assert_agrees_with_aer(circuit, model):
    aer = AerSimulator(method="density_matrix", max_parallel_threads=1)
    expected = density_matrix(aer, circuit, noise_model=model)
    np.testing.assert_allclose(
        density_matrix(PsifosBackend(), circuit, noise_model=model), expected, atol=1e-9
    )
    assert not np.allclose(expected, density_matrix(aer, circuit), atol=1e-6)


def model_with(error, names):
    model = noise.NoiseModel()
    model.add_all_qubit_quantum_error(error, names)
    return model


def native_state():
    circuit = QuantumCircuit(3)
    for qubit in range(3):
        circuit.u(0.5 + qubit, 0.2, 1 - qubit, qubit)
    circuit.cx([2, 1], [0, 2])
    return circuit


@pytest.fixture(scope="module")
def device():
    backend = GenericBackendV2(
        5, coupling_map=[[0, 1], [1, 0], [1, 2], [2, 3], [3, 4]], seed=7, control_flow=True
    )
    return backend, noise.NoiseModel.from_backend(backend)


@pytest.mark.parametrize("name", ERRORS)
def test_errors_act_as_their_channels_in_a_model_and_in_a_circuit(name):
    error = ERRORS[name]
    before = native_state()
    before.cz(2, 0)
    expected = DensityMatrix(before).evolve(error.to_quantumchannel(), [2, 0]).data
    actual = density_matrix(PsifosBackend(noise_model=model_with(error, "cz")), before)
    np.testing.assert_allclose(actual, expected, atol=1e-9)
    channel = error.to_quantumchannel()
    for instruction in (error, Kraus(channel), SuperOp(channel)):
        circuit = before.copy()
        circuit.append(instruction, [2, 0])
        np.testing.assert_allclose(density_matrix(PsifosBackend(), circuit), expected, atol=1e-7)


def test_a_composed_error_is_split_into_parts_for_the_fast_kernels():
    error = noise.depolarizing_error(0.1, 2).compose(RELAXATION.expand(noise.reset_error(0.1)))
    assert [list(places) for _, places in parts_of(error)] == [[0, 1], [0], [1]]


def test_a_local_error_replaces_the_default_for_its_qubits_in_their_order():
    model = model_with(ERRORS["pauli"], "cx")
    model.add_all_qubit_quantum_error(RELAXATION, "u")
    model.add_quantum_error(ERRORS["kraus"], "cx", [2, 0], warnings=False)
    model.add_quantum_error(ERRORS["reset"], "cx", [2, 1], warnings=False)
    model.add_quantum_error(HOT, "u", [1], warnings=False)
    assert_agrees_with_aer(native_state(), model)


def test_labels_open_controls_and_other_instructions_meet_the_errors_that_they_do_in_aer():
    model = model_with(HOT, ["x", "special", "reset", "delay"])
    model.add_all_qubit_quantum_error(ERRORS["pauli"], ["cx", "unitary"])
    model.add_all_qubit_quantum_error(ERRORS["kraus"], "mine")
    circuit = native_state()
    circuit.x(0, label="special")
    circuit.x(1, label="unknown")
    circuit.cx(0, 1, ctrl_state=0)
    circuit.unitary(random_unitary(4, seed=1), [2, 1])
    circuit.unitary(random_unitary(4, seed=2), [0, 1], label="mine")
    circuit.reset(2)
    circuit.delay(10, 0)
    assert_agrees_with_aer(circuit, model)


def test_noise_reaches_the_gates_inside_a_definition():
    model = model_with(ERRORS["device"], "cx")
    circuit = QuantumCircuit(3)
    circuit.append(native_state().to_gate(), [1, 2, 0])
    backend = PsifosBackend(noise_model=model)
    expected = density_matrix(AerSimulator(method="density_matrix", noise_model=model), circuit.decompose())
    np.testing.assert_allclose(density_matrix(backend, circuit), expected, atol=1e-9)


def test_errors_at_measurements_and_feedback_agree_with_aer():
    model = model_with(noise.amplitude_damping_error(0.3), ["measure", "x"])
    model.add_all_qubit_readout_error([[0.9, 0.1], [0.25, 0.75]])
    model.add_readout_error([[0.6, 0.4], [0, 1]], [2], warnings=False)
    circuit = QuantumCircuit(3, 3).compose(native_state())
    circuit.measure(0, 1)
    with circuit.if_test((1, 1)):
        circuit.x(1)
    circuit.measure([1, 2], [2, 0])
    exact = psifos.run(circuit, noise=model, probabilities=True).probabilities
    for backend in (
        AerSimulator(max_parallel_threads=1),
        PsifosBackend(),
        PsifosBackend(method="statevector"),
    ):
        result = backend.run(circuit, noise_model=model, shots=8000, seed_simulator=3).result()
        assert_counts_follow(result.get_counts(), exact)


def test_saved_probabilities_feel_a_misread_bit_but_are_not_misread():
    model = noise.NoiseModel()
    model.add_all_qubit_readout_error([[0.8, 0.2], [0, 1]])
    circuit = QuantumCircuit(2, 1)
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.x(1)
    circuit.save_probabilities()
    saved = PsifosBackend(noise_model=model).run(circuit).result().data()["probabilities"]
    np.testing.assert_allclose(saved, [0.8, 0, 0.2, 0], atol=1e-12)


def test_a_fake_backend_agrees_with_aer(device):
    backend, model = device
    circuit = transpile(scrambled(4), backend, scheduling_method="alap", seed_transpiler=1)
    circuit.delay(40, 1, unit="us")
    assert_agrees_with_aer(circuit, model)

    observable = SparsePauliOp(["ZXIY", "IZZI"], [1, -2]).apply_layout(circuit.layout)
    aer = EstimatorV2(options={"backend_options": {"noise_model": model, "method": "density_matrix"}})
    expected = aer.run([(circuit, observable)]).result()[0].data.evs
    assert Estimator.from_backend(backend).run([(circuit, observable)]).result()[0].data.evs == pytest.approx(
        expected
    )

    circuit.measure_all()
    exact = psifos.run(circuit, noise=model, probabilities=True).probabilities
    for simulator in (AerSimulator, PsifosBackend):
        result = simulator.from_backend(backend).run(circuit, shots=20_000, seed_simulator=1).result()
        assert_counts_follow(result.get_counts(), exact)


def test_a_device_of_fifty_qubits_samples():
    backend = GenericBackendV2(50, coupling_map=[[left, left + 1] for left in range(49)], seed=3)
    model = noise.NoiseModel.from_backend(backend)
    angles = np.random.default_rng(1)
    gates = QuantumCircuit(50, 50)
    for layer in range(3):
        for qubit in range(50):
            gates.u(*angles.uniform(0, 2, 3), qubit)
        for left in range(layer % 2, 49, 2):
            gates.cx(left, left + 1)
    gates = transpile(gates, backend, initial_layout=range(50), optimization_level=0)

    circuit = gates.copy()
    circuit.measure(range(50), range(50))
    result = PsifosBackend.from_backend(backend).run(circuit, shots=1000, seed_simulator=1).result()

    # A few neighbours have a light cone that a density matrix holds.
    for first in (0, 23, 47):
        few = [first, first + 1, first + 2]
        circuit = gates.copy()
        circuit.measure(few, few)
        exact = psifos.run(circuit, noise=model, probabilities=True)
        assert exact.exact
        expected = {bits[47 - first : 50 - first]: chance for bits, chance in exact.probabilities.items()}
        assert_counts_follow(marginal_distribution(result.get_counts(), few), expected)


def test_a_delay_with_a_parameter_relaxes_in_each_row(device):
    backend, _ = device
    circuit = QuantumCircuit(1)
    circuit.x(0)
    circuit.delay(Parameter("wait"), 0, unit="s")
    waits = np.array([[0], [1e-4], [3e-4]])
    excited = (1 - Estimator.from_backend(backend).run([(circuit, "Z", waits)]).result()[0].data.evs) / 2
    np.testing.assert_allclose(excited / excited[0], np.exp(-waits[:, 0] / backend.qubit_properties(0).t1))


def test_trajectories_report_their_standard_error():
    pub = (native_state(), "ZIZ")
    model = model_with(ERRORS["device"], "cx")
    exact = Estimator(noise_model=model).run([pub]).result()[0]
    assert exact.metadata["exact"] and exact.data.stds == 0
    errors = []
    for shots in (100, 10_000):
        sampled = (
            Estimator(noise_model=model, method="statevector", shots=shots, seed=1).run([pub]).result()[0]
        )
        assert abs(sampled.data.evs - exact.data.evs) < 5 * sampled.data.stds
        assert sampled.metadata["error_kind"] == "standard_error" and not sampled.metadata["exact"]
        errors.append(sampled.data.stds)
    assert errors[0] > 5 * errors[1]


def test_transpiling_for_a_noisy_backend_gives_the_gates_that_have_errors():
    backend = PsifosBackend(noise_model=model_with(ERRORS["pauli"], "cx"))
    assert set(transpile(scrambled(3), backend).count_ops()) == {"rz", "sx", "cx"}


@pytest.mark.parametrize(
    ("gate", "options"),
    [
        (library.PauliGate("XZ"), {}),
        (library.DiagonalGate([1, 1j, -1, 1]), {}),
        (library.UCGate([np.eye(2), random_unitary(2, seed=1).data]), {}),
        (library.UnitaryGate(random_unitary(4, seed=1)), {}),
        (library.UnitaryGate(random_unitary(4, seed=1)), {"coupling_map": [[0, 1], [1, 0]]}),
    ],
    ids=["pauli", "diagonal", "multiplexer", "unitary", "unitary on a coupling"],
)
def test_transpiling_keeps_a_gate_that_has_errors_as_a_whole(gate, options):
    model = model_with(ERRORS["pauli"], gate.name)
    model.add_basis_gates([gate.name])
    backend = PsifosBackend(noise_model=model, **options)
    circuit = scrambled(2)
    circuit.append(gate, [0, 1])
    expected = DensityMatrix(circuit).evolve(ERRORS["pauli"].to_quantumchannel()).data
    compiled = transpile(circuit, backend, optimization_level=0)
    np.testing.assert_allclose(density_matrix(backend, compiled), expected, atol=1e-9)


def test_the_target_follows_a_model_that_is_set_or_changed_after_its_first_use():
    backend, model = PsifosBackend(), model_with(ERRORS["pauli"], "cx")
    assert "crx" in backend.target
    backend.options.noise_model = model
    assert "crx" not in backend.target and "h" not in backend.target
    model.add_all_qubit_quantum_error(HOT, "h")
    assert "h" in backend.target and backend.target is backend.target


def test_errors_of_measurements_that_the_circuit_lacks_reach_its_bits_but_not_its_state():
    circuit = QuantumCircuit(1)
    circuit.x(0)
    model = model_with(noise.amplitude_damping_error(0.25), "measure")
    assert psifos.run(circuit, noise=model, observable="Z0").expectations == pytest.approx([-1])
    assert psifos.run(circuit, noise=model, state=True).state == pytest.approx([0, 1])
    chances = psifos.run(circuit, noise=model, probabilities=True).probabilities
    assert chances == pytest.approx({"0": 0.25, "1": 0.75})
    assert psifos.run(circuit, noise=model, seed=1).counts.keys() == {"0", "1"}
    with pytest.raises(InputError, match="separate runs"):
        psifos.run(circuit, noise=model, observable="Z0", shots=5)


def test_a_noise_file_matches_the_names_of_a_qiskit_circuit(tmp_path):
    path = tmp_path / "noise.json"
    path.write_text('{"gates": [{"on": ["mcx"], "channel": "bit_flip", "p": 1}]}')
    circuit = QuantumCircuit(5)
    circuit.mcx([0, 1, 2], 3, ctrl_state=7)
    circuit.x(4)
    assert psifos.run(circuit, noise=path, shots=3).counts == {"11111": 3}


def test_from_backend_takes_the_noise_of_a_simulator():
    circuit = QuantumCircuit(1)
    circuit.z(0)
    circuit.measure_all()
    model = model_with(noise.pauli_error([("X", 1)]), "z")
    for simulator in (AerSimulator(noise_model=model), PsifosBackend(noise_model=model)):
        assert PsifosBackend.from_backend(simulator).run(circuit, shots=2).result().get_counts() == {"1": 2}
        assert Sampler.from_backend(simulator).run([circuit]).result()[0].data.meas.get_counts() == {
            "1": 1024
        }


def test_noise_that_would_be_lost_is_refused(device):
    measured = scrambled(2)
    measured.measure_all()
    with pytest.raises(InputError, match=r"device has no 'u'.*transpile"):
        Sampler.from_backend(device[0]).run([measured])

    joint = noise.NoiseModel()
    joint.add_readout_error(noise.ReadoutError(np.full((4, 4), 0.25)), [0, 1])
    annotated = QuantumCircuit(2)
    annotated.append(AnnotatedOperation(library.XGate(), ControlModifier(1)), [0, 1])
    negative = model_with(noise.PauliLindbladError(["X"], [-0.1]), "u")
    for circuit, model, message in [
        (measured, joint, "joint readout error"),
        (annotated, model_with(HOT, "x"), "no gates for the noise model"),
        (measured, negative, "negative"),
        (measured, {"errors": []}, "must be a NoiseModel"),
    ]:
        with pytest.raises(InputError, match=message):
            PsifosBackend().run(circuit, noise_model=model)
