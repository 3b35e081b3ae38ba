"""PsifosBackend, as users of AerSimulator call it."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from manual import run_examples
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import Parameter, library
from qiskit.primitives import BackendEstimatorV2, BackendSamplerV2
from qiskit.providers import JobStatus
from qiskit.quantum_info import DensityMatrix, Operator, SparsePauliOp, Statevector, random_statevector
from qiskit_aer import AerSimulator, noise
from qiskit_support import assert_counts_follow, scrambled

from psifos.errors import DeviceError, InputError, LimitError
from psifos.qiskit import PsifosBackend, instructions

OBSERVABLE = SparsePauliOp(["XZ", "YI", "II"], [0.5, -1.2, 2])


def measured(circuit):
    return circuit.measure_all(inplace=False)


def engines(result):
    return {region["engine"] for region in result.results[0].metadata["plan"]["regions"]}


def test_results_read_as_those_of_aer():
    circuit = QuantumCircuit(
        QuantumRegister(4),
        ClassicalRegister(3, "a"),
        ClassicalRegister(70, "b"),
        name="mine",
        metadata={"k": 1},
    )
    circuit.x([0, 3])
    circuit.measure([0, 1, 3], [1, 0, 71])
    job = PsifosBackend().run(circuit, shots=5, memory=True)
    ours, theirs = job.result(), AerSimulator().run(circuit, shots=5, memory=True).result()
    assert job.status() == JobStatus.DONE and ours.success
    assert ours.data() == theirs.data()
    assert ours.get_counts("mine") == theirs.get_counts(circuit)
    assert ours.get_memory() == theirs.get_memory()
    assert ours.results[0].header["metadata"] == {"k": 1}
    assert json.loads(json.dumps(ours.to_dict()))["results"][0]["metadata"]["plan"]["regions"]
    assert pickle.loads(pickle.dumps(ours)).get_counts() == ours.get_counts()


def test_a_circuit_without_measurements_has_no_counts():
    assert PsifosBackend().run(scrambled(2, 2)).result().data() == {}


def test_a_seed_repeats_the_shots_and_gives_each_circuit_its_own():
    circuit = measured(scrambled(4))

    def memories(**options):
        result = PsifosBackend(memory=True, shots=4000).run([circuit, circuit], **options).result()
        assert_counts_follow(result.get_counts(1), Statevector(scrambled(4)).probabilities_dict())
        return result.get_memory(0), result.get_memory(1), result.results[1].seed_simulator

    first, second, seed = memories(seed_simulator=3)
    assert first != second
    assert memories(seed_simulator=3, max_parallel_threads=1)[:2] == (first, second)
    assert memories(seed_simulator=4)[0] not in (first, second)
    assert memories(seed_simulator=seed)[0] == second


def test_none_in_a_call_keeps_the_backends_option_but_removes_its_noise():
    model = noise.NoiseModel()
    model.add_all_qubit_readout_error([[0, 1], [1, 0]])
    backend = PsifosBackend(shots=5.0, seed_simulator=4, noise_model=model)
    circuit = measured(QuantumCircuit(1))
    assert backend.run(circuit).result().get_counts() == {"1": 5}
    result = backend.run(circuit, shots=None, seed_simulator=None, noise_model=None).result()
    assert result.get_counts() == {"0": 5} and result.results[0].seed_simulator == 4


def test_aers_own_options_and_ways_of_setting_them_are_taken():
    backend = PsifosBackend(**AerSimulator().options, coupling_map=[[0, 1]])
    backend.set_option("shots", 3)
    for method in backend.available_methods():
        assert backend.run(measured(QuantumCircuit(1)), method=method).result().get_counts() == {"0": 3}
    assert backend.coupling_map.size() == 2
    backend.clear_options()
    assert backend.options.shots == 1024 and backend.coupling_map is None


def test_the_available_devices_are_those_that_run():
    def runs(device):
        try:
            return PsifosBackend(device=device).run(measured(scrambled(2))).result().success
        except DeviceError:
            return False

    assert PsifosBackend().available_devices() == tuple(filter(runs, ["CPU", "GPU"]))


@pytest.mark.parametrize("kind", [AerSimulator, PsifosBackend])
def test_from_backend_takes_the_basis_and_coupling_of_a_simulator(kind):
    backend = PsifosBackend.from_backend(kind(basis_gates=["u", "cz"], coupling_map=[[0, 1], [1, 2]]))
    assert set(backend.coupling_map) == {(0, 1), (1, 2)}
    assert set(transpile(scrambled(3), backend).count_ops()) == {"u", "cz"}


def test_the_qubits_of_a_save_are_named_as_those_of_a_gate():
    low, high = QuantumRegister(1), QuantumRegister(2)
    circuit = QuantumCircuit(low, high)
    circuit.x(2)
    wanted = [(2, 1), (np.int64(2), 1), (high[1], 1), (high, 2), ([low, high], 4), (slice(1, 3), 2)]
    for number, (qubits, _) in enumerate(wanted):
        instructions.save_probabilities_dict(circuit, qubits, f"saved {number}")
    saved = PsifosBackend().run(circuit).result().data()
    assert [list(each) for each in saved.values()] == [[outcome] for _, outcome in wanted]


def test_the_manual_is_right(monkeypatch):
    run_examples("docs/qiskit.md", monkeypatch)


def test_parameter_binds_make_an_experiment_for_each_value():
    a, b = Parameter("a"), Parameter("b")
    circuit = QuantumCircuit(2)
    circuit.rx(b, 0)
    circuit.rx(2 * a, 1)
    circuit.save_statevector()
    circuit.save_expectation_value(SparsePauliOp("Z"), [0])
    circuit.measure_all()
    binds = [{b: [np.pi, 0, 0], a: [0, np.pi / 2, 0]}, {}]
    result = (
        PsifosBackend().run([circuit, measured(QuantumCircuit(1))], parameter_binds=binds, shots=3).result()
    )
    assert result.get_counts() == [{"01": 3}, {"10": 3}, {"00": 3}, {"0": 3}]
    assert [result.data(row)["expectation_value"] for row in range(3)] == pytest.approx([-1, 1, 1])
    np.testing.assert_allclose(result.get_statevector(1).data, [0, 0, -1j, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("method", "engine"),
    [
        ("statevector", "dense"),
        ("density_matrix", "density"),
        ("stabilizer", "stabilizer"),
        ("matrix_product_state", "mps"),
    ],
)
def test_a_method_names_an_engine(method, engine):
    circuit = QuantumCircuit(3)
    circuit.h(0)
    circuit.cx(0, [1, 2])
    result = PsifosBackend(method=method, fusion_enable=False).run(measured(circuit)).result()
    assert set(result.get_counts()) == {"000", "111"}
    assert engines(result) == {engine}
    assert (result.metadata["method"], result.metadata["device"]) == (method, "CPU")


def test_idle_qubits_cost_nothing_under_any_method():
    circuit = QuantumCircuit(127, 2).compose(scrambled(2), [100, 7])
    circuit.barrier()
    circuit.measure([100, 7], [0, 1])
    for method in ("statevector", "density_matrix"):
        counts = PsifosBackend().run(circuit, method=method, seed_simulator=1).result().get_counts()
        assert_counts_follow(counts, Statevector(scrambled(2)).probabilities_dict())


@pytest.mark.parametrize("level", range(4))
@pytest.mark.parametrize(
    "options", [{}, {"coupling_map": [[0, 1], [1, 2], [2, 3], [3, 4]]}, {"basis_gates": ["u", "cz"]}]
)
def test_transpiled_circuits_keep_their_answers(level, options):
    circuit = scrambled(4)
    circuit.swap(0, 2)
    circuit.append(library.QFTGate(3), [3, 0, 1])
    circuit.mcx([0, 1, 2], 3)
    expected = Statevector(circuit)
    circuit.save_statevector()
    circuit.measure_all()
    with circuit.if_test((0, 1)):
        circuit.x(0)
    backend = PsifosBackend(**options)
    compiled = transpile(circuit, backend, optimization_level=level, seed_transpiler=1)
    result = backend.run(compiled, shots=4000, seed_simulator=1).result()
    assert_counts_follow(result.get_counts(), expected.probabilities_dict())
    assert result.get_statevector().equiv(expected)


def test_the_target_takes_any_width():
    circuit = QuantumCircuit(500)
    circuit.h(0)
    circuit.cx(0, range(1, 500))
    backend = PsifosBackend()
    assert set(backend.run(transpile(measured(circuit), backend)).result().get_counts()) == {
        "0" * 500,
        "1" * 500,
    }


def test_qiskits_own_primitives_can_drive_it():
    backend = PsifosBackend(seed_simulator=1)
    state = Statevector(scrambled(2))
    sampled = BackendSamplerV2(backend=backend).run([measured(scrambled(2))]).result()[0]
    assert_counts_follow(sampled.data.meas.get_counts(), state.probabilities_dict())
    data = BackendEstimatorV2(backend=backend).run([(scrambled(2), OBSERVABLE)]).result()[0].data
    assert abs(data.evs - state.expectation_value(OBSERVABLE).real) < 5 * data.stds


@pytest.mark.parametrize("methods", [QuantumCircuit, instructions], ids=["aer", "own"])
def test_saved_data_agree_with_aer(methods):
    def circuit_by(source):
        circuit = QuantumCircuit(3)
        source.set_statevector(circuit, random_statevector(8, seed=1))
        source.save_statevector(circuit, "early")
        circuit.cry(0.7, 2, 0)
        source.save_state(circuit)
        source.save_statevector_dict(circuit, "dict")
        source.save_amplitudes(circuit, ["110", "001"])
        source.save_amplitudes_squared(circuit, [6, 1])
        source.save_density_matrix(circuit, [2, 0])
        source.save_probabilities(circuit, [2, 0])
        source.save_probabilities_dict(circuit, [1], "chances")
        source.save_expectation_value(circuit, OBSERVABLE, [2, 0])
        source.save_expectation_value_variance(circuit, OBSERVABLE.to_matrix(), [0, 1])
        return circuit

    ours = PsifosBackend(method="statevector").run(circuit_by(methods)).result().data()
    theirs = AerSimulator(method="statevector").run(circuit_by(QuantumCircuit)).result().data()
    assert ours.keys() == theirs.keys()
    for label, expected in theirs.items():
        assert isinstance(expected, type(ours[label])), label
        if isinstance(expected, dict):
            assert dict(ours[label]) == pytest.approx(dict(expected))
        else:
            np.testing.assert_allclose(
                np.asarray(ours[label]), np.asarray(expected), atol=1e-10, err_msg=label
            )


def test_a_unitary_and_a_wide_density_matrix_are_saved():
    circuit = scrambled(6)
    circuit.global_phase = 0.4
    matrix, state = Operator(circuit), DensityMatrix(circuit)
    circuit.save_unitary()
    circuit.save_density_matrix()
    result = PsifosBackend().run(circuit).result()
    assert result.get_unitary() == matrix
    assert result.data()["density_matrix"] == state


def test_a_measurement_collapses_what_is_saved_after_it():
    circuit = scrambled(2, 1)
    expected = DensityMatrix(scrambled(2)).data * np.kron(np.ones((2, 2)), np.eye(2))
    circuit.measure(0, 0)
    circuit.save_density_matrix()
    np.testing.assert_allclose(
        PsifosBackend().run(circuit).result().data()["density_matrix"], expected, atol=1e-12
    )


def test_aer_is_not_needed():
    program = """
import sys
sys.modules["qiskit_aer"] = None
from qiskit import QuantumCircuit, transpile
from psifos.qiskit import PsifosBackend
circuit = QuantumCircuit(2)
circuit.x(1)
circuit.save_statevector()
backend = PsifosBackend()
assert abs(backend.run(transpile(circuit, backend)).result().get_statevector()[2] - 1) < 1e-12
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shot": 5}, "no option 'shot'"),
        ({"shots": 0}, "shots"),
        ({"method": "superop"}, "method is 'superop'"),
        ({"device": "Thrust"}, "device is 'Thrust'"),
        ({"seed_simulator": -1}, "seed is -1"),
        ({"method": "matrix_product_state", "matrix_product_state_max_bond_dimension": 0}, "at least 1"),
        ({"matrix_product_state_truncation_threshold": -1}, "at least 0"),
        ({"max_bond": [2, 4]}, "psifos.run compares several"),
        ({"mps_max_bond_dimension": 8}, "no option 'mps_max_bond_dimension'"),
        ({"max_memory_mb": "8GB"}, "max_memory_mb is '8GB'"),
        ({"precision": 0.1}, "precision is 0.1"),
        ({"meas_level": 1}, "always bits"),
        ({"parameter_binds": [{}, {}]}, "a dict for each"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        PsifosBackend().run(measured(scrambled(2)), **options)


def test_limits_and_missing_values_are_errors():
    with pytest.raises(LimitError):
        PsifosBackend(method="statevector", max_memory_mb=1).run(measured(scrambled(22)))
    circuit = library.real_amplitudes(1, reps=1)
    with pytest.raises(InputError, match=r"'θ\[0\]' .* has no value"):
        PsifosBackend().run(circuit)
    with pytest.raises(InputError, match="2 real values"):
        PsifosBackend().run(circuit, parameter_binds=[{"θ[0]": [1, 2], "θ[1]": [1]}])


def in_a_block(circuit):
    with circuit.if_test((0, 1)):
        circuit.save_probabilities([0])


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda circuit: (circuit.measure(0, 0), circuit.save_statevector()), "follows a measurement"),
        (lambda circuit: (circuit.reset(0), circuit.save_statevector()), "follows a measurement"),
        (lambda circuit: circuit.save_statevector(pershot=True), "pershot"),
        (lambda circuit: instructions.save_statevector(circuit, conditional=True), "conditional"),
        (lambda circuit: (circuit.save_statevector(), circuit.save_statevector()), "is taken"),
        (lambda circuit: circuit.save_stabilizer(), "'save_stabilizer' is not supported"),
        (lambda circuit: circuit.set_density_matrix(np.eye(4) / 4), "'set_density_matrix' .* not supported"),
        (lambda circuit: instructions.save_expectation_value(circuit, OBSERVABLE, [0]), "on 2 qubits"),
        (in_a_block, "stands in a block"),
    ],
)
def test_data_that_could_not_be_right_are_refused(add, message):
    circuit = scrambled(2, 1)
    with pytest.raises(InputError, match=message):
        add(circuit)
        PsifosBackend().run(circuit)
