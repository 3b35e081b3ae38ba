"""Converted circuits against qiskit.quantum_info."""

import operator

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import (
    AnnotatedOperation,
    ControlModifier,
    Gate,
    InverseModifier,
    Parameter,
    ParameterVector,
    PowerModifier,
    library,
)
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import (
    Operator,
    Pauli,
    SparseObservable,
    SparsePauliOp,
    Statevector,
    random_clifford,
    random_hermitian,
    random_statevector,
    random_unitary,
)
from qiskit.synthesis import SuzukiTrotter
from qiskit_support import applied, assert_same_state, scrambled

import psifos
from psifos.errors import InputError, SimulationWarning
from psifos.qiskit import Estimator

pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")

STANDARD = {
    name: gate for name, gate in library.get_standard_gate_name_mapping().items() if isinstance(gate, Gate)
}
ISING = SparsePauliOp(["ZZI", "IZZ", "XII", "IXI", "IIY", "III"], [1.0, -0.7, 0.4, 0.9, -0.3, 0.25])
COMMUTING = SparsePauliOp(["XYZ", "YXZ", "ZZI", "IIZ", "III"], [0.3, -0.8, 0.5, 1.1, -0.6])


def with_angles(gate):
    return gate.base_class(*[0.7, -1.3, 2.1, 0.4][: len(gate.params)])


def block(width=2):
    circuit = scrambled(width, seed=5)
    circuit.global_phase = 0.6
    return circuit.to_gate()


def bound(circuit, seed=0):
    return circuit.assign_parameters(np.random.default_rng(seed).uniform(-3, 3, circuit.num_parameters))


class MatrixOnly(Gate):
    def __init__(self):
        super().__init__("matrix_only", 2, [])

    def __array__(self, dtype=None, copy=None):
        return random_unitary(4, seed=3).data


@pytest.mark.parametrize("name", STANDARD)
def test_standard_gates_agree_plain_and_under_modifiers(name):
    gate = with_angles(STANDARD[name])
    assert_same_state(applied(gate))
    assert_same_state(applied(AnnotatedOperation(gate, [InverseModifier(), ControlModifier(2, 1)])))
    if gate.num_qubits < 3:
        assert_same_state(applied(gate.control(1, ctrl_state=0, annotated=False)))


@pytest.mark.parametrize("seed", range(20))
def test_random_circuits_agree(seed):
    assert_same_state(random_circuit(2 + seed % 7, 10, max_operands=min(4, 2 + seed % 7), seed=seed))


LIBRARY = {
    "qft": lambda: library.QFTGate(5),
    "inverse qft": lambda: library.QFTGate(4).inverse(),
    "grover": lambda: library.grover_operator(library.PhaseOracleGate("a & ~b & (c | d)").definition),
    "qaoa": lambda: bound(library.qaoa_ansatz(SparsePauliOp(["ZZII", "IZIZ", "IIZI"], [1, 2, -1]), reps=2)),
    "efficient su2": lambda: bound(library.efficient_su2(5)),
    "excitation preserving": lambda: bound(library.excitation_preserving(4, mode="fsim")),
    "feature map": lambda: bound(library.zz_feature_map(4)),
    "quantum volume": lambda: library.quantum_volume(6, seed=1),
    "phase estimation": lambda: library.phase_estimation(3, block().definition),
    "half adder": lambda: library.HalfAdderGate(2),
    "full adder": lambda: library.FullAdderGate(2),
    "modular adder": lambda: library.ModularAdderGate(3),
    "multiplier": lambda: library.MultiplierGate(2, 3),
    "comparator": lambda: library.IntegerComparatorGate(3, 5),
    "and": lambda: library.AndGate(3, [1, -1, 0]),
    "mcx": lambda: library.MCXGate(5, ctrl_state="01101"),
    "c3x": library.C3XGate,
    "c4x": library.C4XGate,
    "mcphase": lambda: library.MCPhaseGate(0.9, 3, ctrl_state=2),
    "mcmt": lambda: library.MCMTGate(library.RYGate(0.4), 2, 3, ctrl_state=1),
    "open cu": lambda: library.CUGate(0.3, 0.9, -1.2, 0.5, ctrl_state=0),
    "unitary 1": lambda: library.UnitaryGate(random_unitary(2, seed=1)),
    "unitary 4": lambda: library.UnitaryGate(random_unitary(16, seed=1)),
    "controlled unitary": lambda: library.UnitaryGate(random_unitary(4, seed=2)).control(2, None, 2, False),
    "hamiltonian": lambda: library.HamiltonianGate(random_hermitian(4, seed=1), 0.8),
    "diagonal": lambda: library.DiagonalGate(np.exp(1j * np.arange(16) ** 2)),
    "multiplexer": lambda: library.UCGate([random_unitary(2, seed=seed).data for seed in range(4)]),
    "ucry": lambda: library.UCRYGate([0.1, 0.7, -1.1, 2.0]),
    "permutation": lambda: library.PermutationGate([2, 4, 3, 0, 1]),
    "linear function": lambda: library.LinearFunction([[1, 1, 0], [0, 1, 0], [1, 0, 1]]),
    "pauli": lambda: library.PauliGate("XIYZ"),
    "pauli rotation": lambda: library.PauliProductRotationGate(Pauli("-XZY"), 0.7),
    "rv": lambda: library.RVGate(0.2, 0.5, -0.9),
    "clifford": lambda: random_clifford(3, seed=4),
    "preparation of a used state": lambda: library.StatePreparation(random_statevector(8, seed=1)),
    "unpreparation": lambda: library.StatePreparation(random_statevector(4, seed=1)).inverse(),
    "custom": block,
    "controlled custom": lambda: block().control(2, ctrl_state=1, annotated=False),
    "matrix only": MatrixOnly,
    "commuting evolution": lambda: library.PauliEvolutionGate(COMMUTING, 0.7),
    "evolution": lambda: library.PauliEvolutionGate(ISING, 0.7),
    "evolution of a list": lambda: library.PauliEvolutionGate([ISING, COMMUTING], 0.7, None, SuzukiTrotter()),
    "controlled evolution": lambda: library.PauliEvolutionGate(ISING, 0.7).control(2, ctrl_state=1),
    "evolution of a projector": lambda: library.PauliEvolutionGate(SparseObservable("1+Xr"), 0.7),
}


@pytest.mark.parametrize("name", LIBRARY)
def test_the_library_agrees_plain_and_under_modifiers(name):
    operation = LIBRARY[name]()
    if isinstance(operation, QuantumCircuit):
        assert_same_state(scrambled(operation.num_qubits).compose(operation))
        operation = operation.to_instruction()
    assert_same_state(applied(operation), tolerance=1e-9)
    if operation.num_qubits <= 5:
        modified = AnnotatedOperation(operation, [ControlModifier(1, 0), InverseModifier()])
        assert_same_state(applied(modified), tolerance=1e-9)


@pytest.mark.parametrize("power", [0, 2, -1, 5, -64, 0.5, -1.3])
@pytest.mark.parametrize(
    "base", [library.XGate(), library.SwapGate(), block()], ids=lambda gate: gate.num_qubits
)
def test_powers_agree(base, power):
    modifiers = [ControlModifier(1, 0), PowerModifier(power), InverseModifier(), ControlModifier(2, 2)]
    assert_same_state(applied(AnnotatedOperation(base, modifiers)))


def test_a_weighted_sum_adds():
    circuit = QuantumCircuit(7)
    circuit.h(range(3))
    circuit.append(library.WeightedSumGate(3, [3, 5, 6]), range(7))
    sums = {f"{3 * (bits & 1) + 5 * (bits >> 1 & 1) + 6 * (bits >> 2):04b}{bits:03b}" for bits in range(8)}
    assert set(psifos.run(circuit, probabilities=True).probabilities) == sums


def test_a_whole_power_of_a_wide_gate_repeats_it():
    assert_same_state(applied(AnnotatedOperation(block(6), PowerModifier(-3))))


@pytest.mark.parametrize(
    "name", ["x", "barrier", "delay", "measure", "reset", "kraus", "break_loop", "save_it", "set_statevector"]
)
def test_a_gate_that_only_borrows_a_known_name_goes_by_its_definition(name):
    circuit = scrambled(1)
    circuit.name = name
    assert_same_state(applied(circuit.to_gate()), applied(scrambled(1).to_gate()))


def test_a_controlled_custom_gate_sees_values_bound_later():
    inner = QuantumCircuit(2, global_phase=Parameter("g"))
    inner.rxx(Parameter("a"), 0, 1)
    circuit = applied(inner.to_gate().control(1, annotated=False))
    assert_same_state(circuit.assign_parameters([0.4, 1.1]))
    state = psifos.run(circuit, state=True, param={"a": 0.4, "g": 1.1}).state
    np.testing.assert_allclose(state, Statevector(circuit.assign_parameters([0.4, 1.1])).data, atol=1e-10)


@pytest.mark.parametrize("state", [random_statevector(16, seed=2), "0+l1", 11, [0] * 15 + [-1j]])
def test_states_are_prepared_with_their_phase(state):
    for method in (QuantumCircuit.initialize, QuantumCircuit.prepare_state):
        circuit = QuantumCircuit(5)
        circuit.ry(0.4, 1)
        method(circuit, state, [3, 0, 4, 2])
        assert_same_state(circuit)


def test_a_large_state_is_prepared():
    state = random_statevector(1 << 13, seed=1)
    circuit = QuantumCircuit(13)
    circuit.initialize(state)
    assert_same_state(circuit, state)


def test_initialize_resets_a_qubit_that_is_entangled():
    circuit = QuantumCircuit(2)
    circuit.ry(1.0, 0)
    circuit.cx(0, 1)
    circuit.initialize([0.6, 0.8], [0])
    values = Estimator().run([(circuit, ["IX", "IZ", "ZI", "XI"])]).result()[0].data.evs
    np.testing.assert_allclose(values, [0.96, -0.28, np.cos(1.0), 0], atol=1e-12)


def test_delays_barriers_and_boxes_change_nothing():
    circuit = scrambled(3)
    circuit.barrier()
    circuit.delay(100, 1)
    circuit.delay(circuit.add_stretch("gap"), 0)
    with circuit.box():
        circuit.cy(2, 0)
    reference = scrambled(3)
    reference.cy(2, 0)
    assert_same_state(circuit, reference)


def random_expression(generator, symbols, depth):
    if depth == 0:
        return symbols[generator.integers(len(symbols))]
    left = random_expression(generator, symbols, depth - 1)
    right = random_expression(generator, symbols, generator.integers(depth))
    other = right if generator.random() < 0.6 else float(generator.uniform(-2, 2))
    forms = [
        lambda: operator.add(*generator.permutation(np.array([left, other], dtype=object))),
        lambda: left - other,
        lambda: other - left,
        lambda: left * other,
        lambda: other / (left.abs() + 1),
        lambda: left / (right.cos() + 2),
        lambda: (left.sin() + 2) ** right.cos(),
        lambda: 1.5 ** left.arctan(),
        lambda: (left.cos() / 2).arccos() + (right.sin() / 2).arcsin().tan(),
        lambda: (left.sin().exp() + 1).log(),
        lambda: -left.conjugate() * (right + 0.123).sign(),
    ]
    return forms[generator.integers(len(forms))]()


@pytest.mark.parametrize("seed", range(30))
def test_parameter_expressions_agree(seed):
    generator = np.random.default_rng(seed)
    symbols = [Parameter(name) for name in "abc"]
    circuit = QuantumCircuit(1, global_phase=symbols[0] * symbols[1] - symbols[2])
    circuit.u(*(random_expression(generator, symbols, 3) for _ in range(3)), 0)
    values = dict(zip("abc", generator.uniform(-2, 2, 3), strict=True))
    expected = Statevector(circuit.assign_parameters(values)).data
    np.testing.assert_allclose(psifos.run(circuit, state=True, param=values).state, expected, atol=1e-9)


@pytest.mark.parametrize("hamiltonian", [ISING, COMMUTING])
def test_an_evolution_is_exact_for_a_symbolic_time(hamiltonian):
    def circuit(time):
        gate = library.PauliEvolutionGate(hamiltonian, time)
        return applied(AnnotatedOperation(gate, [InverseModifier(), ControlModifier(1)]))

    state = psifos.run(circuit(2 * Parameter("t")), state=True, param={"t": 0.35}).state
    np.testing.assert_allclose(state, Statevector(circuit(0.7)).data, atol=1e-10)


def chain(width, coupled):
    terms = [("ZZ", [qubit, qubit + 1], 1.0) for qubit in coupled]
    return SparsePauliOp.from_sparse_list(terms + [("X", [qubit], 0.5) for qubit in range(width)], width)


def test_evolutions_share_an_eigensystem_only_if_their_terms_are_the_same(monkeypatch):
    calls, solve = [], np.linalg.eigh
    circuit = scrambled(3)
    for weight, time, qubits in [(0.123, 1, [0, 1]), (0.123, 2, [2, 0]), (0.321, 1, [0, 1])]:
        circuit.append(library.PauliEvolutionGate(SparsePauliOp(["XZ", "ZI"], [1, weight]), time), qubits)
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: calls.append(matrix) or solve(matrix))
    assert_same_state(circuit)
    assert len(calls) == 2


def test_a_wide_evolution_is_exact_if_it_falls_into_commuting_groups():
    circuit = QuantumCircuit(40)
    circuit.append(library.PauliEvolutionGate(chain(40, range(0, 40, 2)), 0.9), range(40))
    result = Estimator().run([(circuit, "I" * 38 + "YZ")]).result()[0]
    pair = Statevector.from_label("00").evolve(Operator(library.PauliEvolutionGate(chain(2, [0]), 0.9)))
    assert result.data.evs == pytest.approx(pair.expectation_value(Pauli("YZ")).real)
    assert result.metadata["exact"]


def test_a_wide_evolution_that_does_not_commute_says_that_it_takes_the_product_formula():
    circuit = QuantumCircuit(11)
    gate = library.PauliEvolutionGate(chain(11, range(10)), 0.9, synthesis=SuzukiTrotter(reps=2))
    circuit.append(gate, range(11))
    observable = Pauli("I" * 9 + "YZ")
    with pytest.warns(SimulationWarning, match="do not commute on 11 qubits.*SuzukiTrotter"):
        result = Estimator().run([(circuit, observable)]).result()[0]
    assert result.data.evs == pytest.approx(Statevector(gate.definition).expectation_value(observable).real)
    assert not result.metadata["exact"]


def test_gradients_reach_the_parameters_of_a_qiskit_circuit():
    circuit = QuantumCircuit(1)
    circuit.ry(3 * Parameter("a"), 0)
    result = psifos.run(circuit, observable=[Pauli("Z")], gradient=True, param={"a": 0.2})
    assert np.ravel(result.gradients) == pytest.approx([-3 * np.sin(0.6)])


def test_a_parameter_vector_takes_the_values_of_all_its_elements():
    vector = ParameterVector("v", 12)
    circuit = QuantumCircuit(12)
    for qubit, angle in enumerate(vector):
        circuit.rx(angle, qubit)
    rows, observables = np.arange(24.0).reshape(2, 12), [f"Z{qubit}" for qubit in range(12)]
    for given, values in (("param", rows[1]), ("sweep", rows)):
        result = psifos.run(circuit, observable=observables, **{given: {vector: values}})
        np.testing.assert_allclose(result.expectations, np.cos(values), atol=1e-12)
    with pytest.raises(InputError, match="'v' has 12 elements, but is given 2"):
        psifos.run(circuit, param={vector: [1, 2]})


def test_an_observable_must_be_as_wide_as_the_circuit():
    with pytest.raises(InputError, match="has 2 qubits, but the circuit has 3"):
        psifos.run(scrambled(3), observable=Pauli("ZZ"))


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (Gate("opaque", 1, []), "'opaque' on the qubits .* neither a definition nor a matrix"),
        (library.RXGate(1j * Parameter("a")), "must be real"),
        (AnnotatedOperation(library.Reset(), InverseModifier()), "not unitary"),
        (AnnotatedOperation(library.RXGate(Parameter("a")), PowerModifier(0.5)), "assign_parameters"),
        (AnnotatedOperation(library.QFTGate(11), PowerModifier(0.5)), "at most 10 qubits"),
    ],
)
def test_what_cannot_be_simulated_is_refused(operation, message):
    with pytest.raises(InputError, match=message):
        psifos.run(applied(operation))
