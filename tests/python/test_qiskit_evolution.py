"""PauliEvolutionGate is exp(-itH) or its product formula: which one is taken, and that it is said."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import AnnotatedOperation, ControlModifier, InverseModifier, Parameter, PowerModifier
from qiskit.circuit.library import PauliEvolutionGate, PauliProductRotationGate
from qiskit.quantum_info import Operator, Pauli, SparsePauliOp, Statevector, random_pauli_list
from qiskit.synthesis import LieTrotter, MatrixExponential, QDrift, SuzukiTrotter
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_support import applied, scrambled
from scipy.sparse.linalg import expm_multiply

import psifos
from psifos.errors import InputError, LimitError, SimulationWarning
from psifos.qiskit import Estimator, PsifosBackend, evolution
from psifos.qiskit.suzuki import FORMULA_ERROR

pytestmark = pytest.mark.filterwarnings("error::psifos.errors.SimulationWarning")

COMMUTING = SparsePauliOp(["ZZ", "XX"], [1, 0.4])


def ising(width):
    terms = [("ZZ", [qubit, qubit + 1], 1.0) for qubit in range(width - 1)]
    return SparsePauliOp.from_sparse_list(terms + [("X", [qubit], 0.5) for qubit in range(width)], width)


def after_scrambling(gate):
    return scrambled(gate.num_qubits).compose(gate)


def exact_state(hamiltonian, time):
    start = Statevector(scrambled(hamiltonian.num_qubits)).data
    return expm_multiply(-1j * time * hamiltonian.to_matrix(sparse=True), start)


def saved(circuit, **options):
    circuit = circuit.copy()
    circuit.save_statevector()
    result = PsifosBackend(**options).run(circuit).result()
    return result.get_statevector().data, result.metadata


def noise_on(name, width=1):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.1, width), name)
    return model


@pytest.mark.parametrize("width", [3, 11])
def test_the_option_picks_either_meaning_at_any_width(width):
    gate = PauliEvolutionGate(ising(width), 0.4)
    exact, metadata = saved(after_scrambling(gate), evolution="exact")
    assert np.linalg.norm(exact - exact_state(ising(width), 0.4)) < FORMULA_ERROR
    assert metadata["exact"] == (width <= evolution.WIDEST_MATRIX)
    formula, metadata = saved(after_scrambling(gate), evolution="formula")
    np.testing.assert_allclose(formula, Statevector(after_scrambling(gate.definition)).data, atol=1e-12)
    assert metadata["exact"] and np.linalg.norm(exact - formula) > 0.01

    taken, words = (exact, "itself is simulated") if width == 3 else (formula, "in place of exp")
    with pytest.warns(SimulationWarning, match=f"{words}.*evolution='exact'"):
        np.testing.assert_allclose(saved(after_scrambling(gate))[0], taken, atol=1e-12)
    state = psifos.run(after_scrambling(gate), state=True, evolution="formula").state
    np.testing.assert_allclose(state, formula, atol=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_the_formula_for_wide_groups_converges(seed, monkeypatch):
    monkeypatch.setattr(evolution, "WIDEST_MATRIX", 0)
    generator = np.random.default_rng(seed)
    paulis = random_pauli_list(3, 6, seed=seed, phase=False)
    gate = PauliEvolutionGate(SparsePauliOp(paulis, generator.normal(size=6)), generator.normal())
    circuit = applied(AnnotatedOperation(gate, [InverseModifier(), ControlModifier(1)]) if seed % 2 else gate)
    state, metadata = saved(circuit, evolution="exact")
    assert np.linalg.norm(state - Statevector(circuit).data) < FORMULA_ERROR
    assert not metadata["exact"]


def test_a_wide_exact_evolution_takes_rows_of_times_and_has_a_limit(monkeypatch):
    monkeypatch.setattr(evolution, "WIDEST_MATRIX", 0)
    circuit = QuantumCircuit(1).compose(
        PauliEvolutionGate(SparsePauliOp(["X", "Z"], [0.6, 0.8]), Parameter("t"))
    )
    times = np.array([[0.0], [0.4], [-2.0]])
    values = Estimator(evolution="exact").run([(circuit, "Z", times)]).result()[0].data.evs
    np.testing.assert_allclose(values, 1 - 0.72 * np.sin(times[:, 0]) ** 2, atol=1e-10)
    with pytest.raises(LimitError, match="rotations"):
        Estimator(evolution="exact").run([(circuit, "Z", [1e6])])


@pytest.mark.parametrize(
    "gate",
    [
        PauliEvolutionGate(COMMUTING, 0.7, synthesis=SuzukiTrotter()),
        PauliEvolutionGate(SparsePauliOp(["XI", "ZZ"], [0, 1]), 0.7),
        PauliEvolutionGate(ising(2), 0.7, synthesis=MatrixExponential()),
    ],
)
def test_nothing_is_said_where_the_meanings_agree(gate):
    for option in ("automatic", "exact", "formula"):
        state, _ = saved(after_scrambling(gate), evolution=option)
        np.testing.assert_allclose(state, exact_state(gate.operator, 0.7), atol=1e-12)


def test_a_random_formula_differs_even_for_terms_that_commute():
    gate = PauliEvolutionGate(COMMUTING, 0.7, synthesis=QDrift(seed=1))
    with pytest.warns(SimulationWarning, match="QDrift"):
        exact, _ = saved(after_scrambling(gate))
    np.testing.assert_allclose(exact, exact_state(COMMUTING, 0.7), atol=1e-12)
    circuit = QuantumCircuit(2)
    circuit.append(gate, [0, 1], copy=False)
    expected = Statevector(gate.definition).data
    np.testing.assert_allclose(saved(circuit, evolution="formula")[0], expected, atol=1e-12)


def test_powers_follow_the_option():
    gate = PauliEvolutionGate(ising(2), 0.4)
    cubed, root = (after_scrambling(AnnotatedOperation(gate, PowerModifier(power))) for power in (3, 0.5))
    expected = Statevector(scrambled(2)).evolve(Operator(gate.definition).power(3)).data
    np.testing.assert_allclose(saved(cubed, evolution="formula")[0], expected, atol=1e-12)
    with pytest.warns(SimulationWarning, match="itself is simulated"):
        np.testing.assert_allclose(saved(root)[0], exact_state(ising(2), 0.2), atol=1e-12)
    with pytest.raises(InputError, match="fractional power"):
        saved(root, evolution="formula")


def test_noise_on_gates_needs_the_formula():
    circuit = after_scrambling(PauliEvolutionGate(ising(2), 0.9))

    def value(model, **options):
        return Estimator(noise_model=model, **options).run([(circuit, "ZY")]).result()[0].data.evs

    with pytest.warns(SimulationWarning, match="noise needs gates"):
        assert value(noise_on("rx")) == pytest.approx(value(noise_on("rx"), evolution="formula"))
    with pytest.raises(InputError, match="no gates for the noise model"):
        value(noise_on("rx"), evolution="exact")
    exact = value(None, evolution="exact")
    assert value(noise_on("reset"), evolution="exact") == pytest.approx(exact)
    assert value(noise_on("PauliEvolution", 2), evolution="exact") == pytest.approx(0.9 * exact)


def test_transpiling_for_an_exact_backend_keeps_the_gate():
    backend = PsifosBackend()
    circuit = after_scrambling(PauliEvolutionGate(ising(2), 0.9))
    assert "PauliEvolution" not in transpile(circuit, backend).count_ops()
    backend.set_options(evolution="exact")
    state, _ = saved(transpile(circuit, backend), evolution="exact")
    np.testing.assert_allclose(state, exact_state(ising(2), 0.9), atol=1e-10)


def test_an_unknown_meaning_is_refused():
    for call in (PsifosBackend, lambda **option: psifos.run(QuantumCircuit(1), **option)):
        with pytest.raises(InputError, match="evolution is 'trotter'"):
            call(evolution="trotter")


@pytest.mark.parametrize("synthesis", [LieTrotter(reps=3), SuzukiTrotter(4, 2, preserve_order=False)])
def test_a_trotter_formula_is_taken_as_rotations_without_its_gates(synthesis, monkeypatch):
    hamiltonian = SparsePauliOp(["XYZ", "IZZ", "III", "YIX"], [0.7, -0.4, 0.3, 0.9])

    def circuit_of(gate):
        inverse = AnnotatedOperation(gate, [InverseModifier(), ControlModifier(1, 0)])
        return scrambled(4).compose(gate, [2, 0, 1]).compose(inverse)

    gates = PauliEvolutionGate(hamiltonian, 0.6, synthesis=synthesis).definition.to_gate()
    expected = Statevector(circuit_of(gates)).data
    monkeypatch.setattr(PauliEvolutionGate, "_define", None)
    for time, param in [(0.6, None), (Parameter("t"), {"t": 0.6})]:
        circuit = circuit_of(PauliEvolutionGate(hamiltonian, time, synthesis=synthesis))
        state = psifos.run(circuit, state=True, evolution="formula", param=param).state
        np.testing.assert_allclose(state, expected, atol=1e-12)


def test_a_product_rotation_is_taken_without_its_gates(monkeypatch):
    gate = PauliProductRotationGate(Pauli("-XIZY"), 0.7)
    circuit = scrambled(4).compose(gate, [2, 0, 3, 1])
    expected = Statevector(circuit).data
    monkeypatch.setattr(PauliProductRotationGate, "definition", None)
    np.testing.assert_allclose(psifos.run(circuit, state=True).state, expected, atol=1e-12)
