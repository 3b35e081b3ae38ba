"""The Sampler and the Estimator, against Qiskit's reference primitives."""

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import Parameter, library
from qiskit.primitives import StatevectorEstimator, StatevectorSampler
from qiskit.primitives.containers import BindingsArray
from qiskit.quantum_info import SparseObservable, SparsePauliOp, Statevector, random_pauli_list
from qiskit_support import assert_counts_follow, scrambled

from psifos import _core
from psifos.errors import InputError, SimulationWarning
from psifos.qiskit import Estimator, PsifosBackend, Sampler

ANSATZ = library.efficient_su2(3, reps=1)


def values(shape, circuit=ANSATZ):
    return np.random.default_rng(1).uniform(-3, 3, (*shape, circuit.num_parameters))


def observables(shape):
    generator = np.random.default_rng(2)
    array = np.empty(shape, dtype=object)
    for index in np.ndindex(shape):
        strings = random_pauli_list(3, 4, seed=generator, phase=False)
        array[index] = SparsePauliOp(strings, generator.normal(size=4))
    return array.tolist()


@pytest.fixture
def native_runs(monkeypatch):
    calls = []
    run = _core.run
    monkeypatch.setattr(_core, "run", lambda *given, **named: calls.append(given) or run(*given, **named))
    return calls


@pytest.mark.parametrize(
    ("observable_shape", "value_shape"),
    [((), ()), ((3,), ()), ((), (4,)), ((4,), (4,)), ((3, 1), (1, 4)), ((2, 1, 3), (4, 1)), ((2, 20), (20,))],
)
def test_the_estimator_broadcasts_as_the_reference_does(observable_shape, value_shape):
    pub = (ANSATZ, observables(observable_shape), values(value_shape))
    data = Estimator().run([pub]).result()[0].data
    expected = StatevectorEstimator().run([pub]).result()[0].data
    assert data.shape == data.evs.shape == data.stds.shape == expected.shape
    np.testing.assert_allclose(data.evs, expected.evs, atol=1e-12)
    assert not data.stds.any()


def test_a_parameterized_circuit_is_converted_and_planned_once(native_runs):
    estimated = Estimator().run([(ANSATZ, observables((3, 1)), values((30,)))]).result()[0]
    sampled = Sampler().run([(ANSATZ.measure_all(inplace=False), values((30,)))]).result()[0]
    assert len(native_runs) == 2
    for result in (estimated, sampled):
        assert "sweep of 30 rows: one plan serves them all, as one batch" in result.metadata["plan"]["notes"]


def test_a_gate_that_needs_numbers_is_converted_for_each_row():
    circuit = scrambled(2)
    circuit.append(library.CRXGate(Parameter("a")).power(0.5, annotated=True), [1, 0])
    circuit.rv(Parameter("b"), 0.2, 0.3, 0)
    rows = values((3,), circuit)
    expected = [
        Statevector(circuit.assign_parameters(row)).expectation_value(SparsePauliOp("XY")) for row in rows
    ]
    np.testing.assert_allclose(
        Estimator().run([(circuit, "XY", rows)]).result()[0].data.evs, expected, atol=1e-12
    )


def test_projectors_and_constants_are_observables():
    state = Statevector(scrambled(3))
    pub = (scrambled(3), [SparseObservable("1I0"), SparseObservable("I+I"), {"III": 2.5}])
    expected = [state.probabilities([0, 2])[2], (1 + state.expectation_value(SparsePauliOp("IXI"))) / 2, 2.5]
    np.testing.assert_allclose(Estimator().run([pub]).result()[0].data.evs, expected, atol=1e-12)


def test_observables_follow_a_layout():
    backend = PsifosBackend(coupling_map=[[qubit, qubit + 1] for qubit in range(59)])
    compiled = transpile(ANSATZ, backend, initial_layout=[40, 37, 42], seed_transpiler=1)
    observable = observables(())
    expected = StatevectorEstimator().run([(ANSATZ, observable, values(()))]).result()[0].data.evs
    pub = (compiled, observable.apply_layout(compiled.layout), values(()))
    assert Estimator(backend=backend).run([pub]).result()[0].data.evs == pytest.approx(expected)


@pytest.mark.parametrize("skipped_gate", [False, True])
def test_measurements_collapse_the_state_that_is_observed(skipped_gate):
    circuit = QuantumCircuit(2, 2)
    circuit.ry(1.0, [0, 1])
    circuit.measure(0, 0)
    if skipped_gate:
        with circuit.if_test((1, 1)):
            circuit.h(0)
    found = Estimator().run([(circuit, ["IX", "IZ", "XZ"])]).result()[0].data.evs
    np.testing.assert_allclose(found, [0, np.cos(1), np.sin(1) * np.cos(1)], atol=1e-12)


def test_precision_adds_seeded_noise_of_that_deviation():
    pubs = [(QuantumCircuit(1), ["Z"] * 400), (QuantumCircuit(1), "Z", None, 0.0)] * 2
    options = {"default_precision": 0.1, "run_options": {"seed_simulator": 5}}
    noisy, exact, again, _ = Estimator(options=options).run(pubs).result()
    assert np.std(noisy.data.evs - 1) == pytest.approx(0.1, rel=0.2)
    assert (noisy.data.stds == 0.1).all() and noisy.metadata["target_precision"] == 0.1
    assert exact.data.evs == 1
    assert not np.allclose(noisy.data.evs, again.data.evs)
    assert (Estimator(seed=5).run(pubs, precision=0.1).result()[0].data.evs == noisy.data.evs).all()


def test_bit_arrays_have_the_layout_of_the_reference():
    sizes = {"a": 3, "b": 9, "c": 70}
    circuit = QuantumCircuit(
        QuantumRegister(4), *(ClassicalRegister(size, name) for name, size in sizes.items())
    )
    for qubit in range(4):
        circuit.rx(Parameter(f"p{qubit}"), qubit)
    circuit.measure([0, 1, 2, 3], [1, 11, 12, 79])
    rows = np.pi * np.random.default_rng(0).integers(2, size=(2, 3, 4))
    ours, theirs = (
        sampler.run([(circuit, rows)], shots=5).result()[0] for sampler in (Sampler(), StatevectorSampler())
    )
    assert ours.data.shape == (2, 3) and list(ours.data) == list(sizes)
    for name in sizes:
        assert ours.data[name] == theirs.data[name]


def test_shots_come_from_the_pub_then_the_call_then_the_default():
    circuit = scrambled(2).measure_all(inplace=False)
    sampler = Sampler(default_shots=7)
    results = [
        *sampler.run([circuit, (circuit, None, 3)], shots=5).result(),
        *sampler.run([circuit]).result(),
    ]
    assert [result.data.meas.num_shots for result in results] == [5, 3, 7]
    assert [result.metadata["shots"] for result in results] == [5, 3, 7]
    assert Sampler().default_shots == 1024
    for sampler in (
        Sampler(shots=9),
        Sampler(options={"run_options": {"shots": 9}}),
        Sampler(options={"backend_options": {"shots": 9}}),
        Sampler(backend=PsifosBackend(shots=9)),
        Sampler(default_shots=9, shots=2),
    ):
        assert sampler.run([circuit]).result()[0].data.meas.num_shots == 9


@pytest.mark.parametrize(
    ("kind", "name"), [(Sampler, "default_precision"), (Estimator, "default_shots"), (Sampler, "seed")]
)
def test_an_option_that_would_have_no_effect_is_refused(kind, name):
    with pytest.raises(InputError, match=f"{kind.__name__} has no option '{name}'"):
        kind(options={name: 1})
    with pytest.raises(AttributeError, match=name):
        setattr(kind().options, name, 1)


@pytest.mark.parametrize("parameterized", [False, True])
def test_a_seed_repeats_and_no_two_rows_or_pubs_share_draws(parameterized):
    circuit = ANSATZ if parameterized else scrambled(3)
    row = values((), circuit)
    rows = [row, row] if parameterized else BindingsArray(shape=(2,))
    pubs = [(circuit.measure_all(inplace=False), rows)] * 2

    def draws(sampler):
        return [result.data.meas[index] for result in sampler.run(pubs).result() for index in range(2)]

    first = draws(Sampler(seed=9))
    assert first == draws(Sampler(options={"run_options": {"seed_simulator": 9}}))
    assert len({each.array.tobytes() for each in first}) == 4
    for each in first:
        assert_counts_follow(
            each.get_counts(), Statevector(circuit.assign_parameters(row)).probabilities_dict()
        )


def like_and_unlike_circuits():
    first, second = (ANSATZ.assign_parameters(row) for row in values((2,)))
    other_qubits = first.copy_empty_like().compose(first, [1, 0, 2])
    other_gate = first.copy()
    other_gate.data[0] = other_gate.data[0].replace(operation=library.RXGate(0.4))
    return [first, other_qubits, second, other_gate, first]


def test_like_pubs_of_the_estimator_share_a_run(native_runs):
    shared = observables((2, 1))
    half = ANSATZ.parameters[::2]
    partly = [ANSATZ.assign_parameters(dict.fromkeys(half, angle)) for angle in (0.3, 0.8)]
    pubs = [(circuit, shared) for circuit in like_and_unlike_circuits()]
    pubs += [
        (ANSATZ, shared, values((3,))),
        (ANSATZ, "XZY", values(())),
        (ANSATZ.copy(), shared, -values((2,))),
    ]
    pubs += [(circuit, shared, values((size,), circuit)) for size, circuit in enumerate(partly, 2)]
    for ours, theirs in zip(
        Estimator().run(pubs).result(), StatevectorEstimator().run(pubs).result(), strict=True
    ):
        assert ours.data.shape == theirs.data.shape
        np.testing.assert_allclose(ours.data.evs, theirs.data.evs, atol=1e-12)
    assert len(native_runs) == 6


def test_like_pubs_keep_the_angles_of_gates_that_were_added_as_objects(native_runs):
    kinds = [
        gate
        for gate in library.get_standard_gate_name_mapping().values()
        if gate.params and gate.name != "delay"
    ]
    random = np.random.default_rng(3)

    def circuit_of_all():
        circuit = QuantumCircuit(3)
        for kind in kinds:
            circuit.ry(random.uniform(0, 3), range(3))
            gate = kind.base_class(*random.uniform(0, 3, len(kind.params)).tolist())
            assert gate.definition is not None or gate.name == "u"
            circuit.append(gate, range(gate.num_qubits))
        return circuit

    observable = SparsePauliOp(["XYZ", "ZIX"])
    circuits = [circuit_of_all() for _ in range(3)]
    results = Estimator().run([(circuit, observable) for circuit in circuits]).result()
    assert len(native_runs) == 1
    for circuit, result in zip(circuits, results, strict=True):
        assert result.data.evs == pytest.approx(Statevector(circuit).expectation_value(observable).real)


def test_like_pubs_of_the_sampler_share_a_run_if_their_shots_agree(native_runs):
    circuits = like_and_unlike_circuits()
    shots = [4000, 4000, 4000, 4000, 3000]
    pubs = [
        (each.measure_all(inplace=False), None, count) for each, count in zip(circuits, shots, strict=True)
    ]
    for number, pub in enumerate(pubs):
        pub[0].metadata = {"number": number}
    for number, result in enumerate(Sampler(seed=1).run(pubs).result()):
        assert (result.data.meas.shape, result.data.meas.num_shots) == ((), shots[number])
        assert result.metadata["circuit_metadata"] == {"number": number}
        assert_counts_follow(
            result.data.meas.get_counts(), Statevector(circuits[number]).probabilities_dict()
        )
    assert len(native_runs) == 4


def test_empty_pubs_give_empty_results():
    circuit = ANSATZ.measure_all(inplace=False)
    assert Sampler().run([(circuit, values((0,)))]).result()[0].data.meas.shape == (0,)
    assert Estimator().run([(ANSATZ, "ZZZ", values((0,)))]).result()[0].data.evs.shape == (0,)
    with pytest.warns(SimulationWarning, match="no classical register"):
        assert len(Sampler().run([scrambled(2)]).result()[0].data) == 0
    assert Sampler().run([scrambled(2, 3)], shots=4).result()[0].data.c.get_counts() == {"000": 4}


def test_aers_options_reach_the_run_and_unknown_ones_are_refused():
    estimator = Estimator(options={"backend_options": {"method": "matrix_product_state"}})
    pub = (scrambled(3), "ZZZ")
    assert estimator.run([pub]).result()[0].metadata["plan"]["regions"][0]["engine"] == "mps"
    estimator.options.run_options["method"] = "density_matrix"
    assert estimator.run([pub]).result()[0].metadata["plan"]["regions"][0]["engine"] == "density"
    for options in ({"resilience_level": 1}, {"run_options": {"resilience_level": 1}}):
        with pytest.raises(InputError, match="no option 'resilience_level'"):
            Estimator(options=options)
