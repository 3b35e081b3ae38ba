"""psifos.qubit against PennyLane's own simulators, in what its device suite leaves out."""

import numpy as np
import pennylane as qp
import pytest
from manual import run_examples
from pennylane import numpy as pnp
from pennylane.exceptions import DeviceError
from scipy.stats import unitary_group

from psifos.pennylane.operations import RULES, TABLE_NAMES

WIRES = ["b", 7, "a", -1, 0]
HERMITIAN = np.array([[1, 2 - 1j], [2 + 1j, -0.5]])


def both(function, *arguments, wires=WIRES, peer="default.qubit", peer_method=None, **settings):
    ours = qp.QNode(function, qp.device("psifos.qubit", wires=wires, seed=1), **settings)
    theirs = qp.QNode(function, qp.device(peer, wires=wires), mcm_method=peer_method)
    return ours(*arguments), theirs(*arguments)


def assert_close(ours, theirs, tolerance=1e-10):
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_close(*pair, tolerance)
        return
    assert np.shape(ours) == np.shape(theirs)
    np.testing.assert_allclose(ours, theirs, atol=tolerance)


def scramble(wires=WIRES):
    qp.StronglyEntanglingLayers(np.random.default_rng(0).normal(size=(2, len(wires), 3)), wires)


def make(name, angles):
    kind = getattr(qp, name)
    return kind(*angles[: kind.num_params], wires=WIRES[: kind.num_wires or 3])


MODIFIERS = [
    lambda op: op,
    lambda op: qp.ops.Adjoint(op),
    lambda op: qp.ops.Controlled(qp.ops.Adjoint(op), WIRES[4], [False]),
]


def test_the_manual(monkeypatch):
    run_examples("docs/pennylane.md", monkeypatch)


@pytest.mark.parametrize("name", [*TABLE_NAMES, *RULES])
def test_native_gates_and_their_derivatives(name):
    def circuit(angles, measure):
        scramble()
        for modify, own in zip(MODIFIERS, angles, strict=True):
            modify(make(name, own))
            qp.Hadamard(WIRES[0])
        return measure()

    def energy():
        return qp.expval(qp.X("b") @ qp.Y(7) + 0.3 * qp.X(0) @ qp.Z("a"))

    angles = np.random.default_rng(1).normal(size=(3, 3))
    assert_close(*both(circuit, angles, qp.state))
    if getattr(qp, name).num_params:
        node = qp.QNode(circuit, qp.device("psifos.qubit"), diff_method="adjoint")
        gradient = qp.grad(node)(pnp.array(angles), energy)
        step = 1e-5 * np.random.default_rng(2).normal(size=(3, 3))
        change = (node(angles + step, energy) - node(angles - step, energy)) / 2
        assert np.sum(gradient * step) == pytest.approx(change, abs=1e-12)


def test_matrices_and_states_keep_their_wire_order():
    def circuit():
        qp.StatePrep(unitary_group.rvs(8, random_state=1)[0], ["a", 0, "b"])
        qp.ctrl(qp.adjoint(qp.QubitUnitary(unitary_group.rvs(8, random_state=2), [0, 7, "b"])), "a")
        qp.adjoint(qp.DiagonalQubitUnitary(np.exp(1j * np.arange(8)), [7, "a", 0]))
        qp.QFT(["a", 7, -1])
        qp.RX(0.3 + 0j, 7)
        return qp.state()

    assert_close(*both(circuit))
    assert_close(*both(circuit, wires=None))


def test_a_large_state_is_loaded_whole():
    def circuit(measure):
        amplitudes = np.random.default_rng(0).normal(size=(2**13, 2)) @ [1, 1j]
        qp.AmplitudeEmbedding(amplitudes, [3, 12, *range(4, 12), 0, 2, 1], normalize=True)
        qp.CRY(0.4, [3, 0])
        return measure()

    for measure in (qp.state, lambda: (qp.expval(qp.X(3)), qp.probs([0, 12]))):
        assert_close(*both(circuit, measure, wires=13))


def every_measurement():
    scramble()
    mixed = qp.Hermitian(HERMITIAN, 7) @ qp.Y("b")
    return (
        qp.expval(0.5 * qp.X("a") @ qp.Y(0) - qp.Z("a") + 2 * qp.I(7)),
        qp.expval(mixed + 0.2 * qp.Hadamard(0)),
        qp.expval(qp.Projector([1, 0], [0, "b"])),
        qp.var(qp.X(-1) @ qp.Y("b")),
        qp.var(qp.X(0) + qp.Z(0) @ qp.Z(7)),
        qp.var(mixed),
        qp.probs([0, "b", 7]),
        qp.probs(op=qp.X(7) @ qp.Y("a")),
        qp.probs(),
    )


def test_measurements_exactly_and_from_shots():
    ours, exact = both(every_measurement)
    assert_close(ours, exact)
    for sampled in both(every_measurement, shots=(100_000, 100_000))[0]:
        assert_close(sampled, exact, 0.1)


def test_measurements_of_the_state():
    sparse = qp.SparseHamiltonian((qp.X("a") @ qp.Y(0) + qp.Z(7)).sparse_matrix(WIRES), WIRES)

    def circuit():
        scramble()
        return qp.density_matrix([0, "b"]), qp.vn_entropy(7), qp.purity("a"), qp.expval(sparse), qp.probs(0)

    assert_close(*both(circuit))


def test_samples_in_one_basis_come_from_the_same_shots():
    @qp.qnode(qp.device("psifos.qubit", seed=1), shots=200)
    def circuit():
        qp.Hadamard(0)
        for wire in range(99):
            qp.CNOT([wire, wire + 1])
        qp.X(1)
        parity = qp.prod(*map(qp.X, range(100)))
        return (
            qp.sample(qp.Z(0)),
            qp.sample(wires=[1, 99]),
            qp.counts(wires=[0, 1]),
            qp.counts(parity, all_outcomes=True),
        )

    signs, bits, counts, parities = circuit()
    np.testing.assert_array_equal(bits, np.stack([signs > 0, signs < 0], axis=1))
    assert counts == {"01": np.sum(signs > 0), "10": np.sum(signs < 0)} and 60 < counts["01"] < 140
    assert parities == {1.0: 200, -1.0: 0}


def dynamic(angle, postselect):
    scramble(range(3))
    first = qp.measure(0, reset=True)
    qp.cond(first, qp.RY, qp.RX)(angle, 1)
    second = qp.measure(1, postselect=postselect)
    third = qp.measure(2)
    qp.cond((first + second + third == 2) | ~first, qp.CRot)(0.1, angle, 0.3, [1, 0])
    return first, second, third


@pytest.mark.parametrize("postselect", [None, 1])
def test_mid_circuit_measurements(postselect):
    def circuit():
        first, second, third = dynamic(0.7, postselect)
        return (
            qp.expval(qp.X(0) + qp.Z(1) + qp.X(2)),
            qp.var(qp.Y(0)),
            qp.probs([1, 0]),
            qp.expval(first - 2 * third),
            qp.probs(op=[third, first]),
            qp.var(second),
        )

    ours, exact = both(circuit, wires=None, peer_method="deferred")
    assert_close(ours, exact)
    assert_close(both(circuit, wires=None, shots=100_000)[0], exact, 0.03)


def test_samples_of_mid_circuit_measurements():
    @qp.qnode(qp.device("psifos.qubit", seed=1), shots=500)
    def circuit():
        first, second, third = dynamic(0.7, 1)
        return (
            qp.sample([first, second]),
            qp.sample(2 * first),
            qp.counts([second, first]),
            qp.sample(third),
            qp.sample(wires=2),
        )

    pairs, doubled, counts, third, last = circuit()
    assert 0 < len(pairs) < 500 and pairs[:, 1].all()
    np.testing.assert_array_equal(doubled, 2 * pairs[:, 0])
    np.testing.assert_array_equal(third, last[:, 0])
    assert counts == {"10": np.sum(doubled == 0), "11": np.sum(doubled == 2)}


def test_state_and_gradient_after_mid_circuit_measurements():
    def circuit(angle, measure):
        dynamic(angle, None)
        return measure(0)

    assert_close(*both(circuit, 0.7, qp.density_matrix, wires=None))
    nodes = [qp.QNode(circuit, qp.device(name)) for name in ("psifos.qubit", "default.qubit")]
    assert_close(*(qp.grad(node)(pnp.array(0.7), lambda wire: qp.expval(qp.Z(wire))) for node in nodes))


def test_channels():
    def circuit():
        scramble()
        qp.AmplitudeDamping(0.3, 7)
        qp.PauliError("XZ", 0.2, ["a", 0])
        qp.CNOT([7, "a"])
        return (
            qp.expval(qp.Z("a")),
            qp.var(qp.X(0)),
            qp.probs([0, "a"]),
            qp.density_matrix([0, "b", 7]),
            qp.purity(7),
            qp.vn_entropy(["a", 0]),
            qp.mutual_info([0], ["a", 7]),
        )

    assert_close(*both(circuit, peer="default.mixed"))


@pytest.mark.parametrize("device_vjp", [False, True])
def test_jacobian_with_broadcasting_and_fixed_parameters(device_vjp):
    def circuit(inputs, weights):
        qp.QubitUnitary(unitary_group.rvs(4, random_state=1), [0, 1])
        qp.AngleEmbedding(inputs, range(3))
        qp.OrbitalRotation(weights[0], range(4))
        qp.RZ(0.4, 1)
        qp.CRot(weights[1], 0.2, weights[0], [1, 3])
        return qp.expval(qp.Hermitian(HERMITIAN, 3)), qp.expval(qp.Z(0) @ qp.X(1))

    def jacobian(node):
        inputs = np.arange(6.0).reshape(2, 3)
        return qp.jacobian(lambda weights: qp.math.stack(node(inputs, weights)))(pnp.array([0.3, 0.8]))

    device = qp.device("psifos.qubit")
    ours = jacobian(qp.QNode(circuit, device, device_vjp=device_vjp))
    assert device.plans[0]["gradient_method"] == "adjoint"
    assert_close(ours, jacobian(qp.QNode(circuit, qp.device("default.qubit"))))


def test_best_method_differentiates_coefficients_and_probabilities():
    def energy(x):
        qp.RX(x[0], 0)
        return qp.expval(qp.Hamiltonian([x[1]], [qp.Z(0)]))

    def chance(x):
        qp.RX(x[0], 0)
        return qp.probs(0)

    device, x = qp.device("psifos.qubit"), pnp.array([0.3, 2.0])
    assert_close(qp.grad(qp.QNode(energy, device))(x), [-2 * np.sin(0.3), np.cos(0.3)])
    assert_close(qp.jacobian(qp.QNode(chance, device))(x)[1], [np.sin(0.3) / 2, 0])


@pytest.mark.filterwarnings("ignore:Differentiating with respect to the input parameters")
def test_best_method_is_right_or_refuses_where_no_shift_rule_holds():
    def postselected(angle):
        scramble(range(2))
        qp.CRY(angle, [0, 1])
        qp.measure(1, postselect=1)
        return qp.probs(0)

    def by_matrix(matrix):
        scramble(range(2))
        return qp.expval(qp.Hermitian(matrix, 0))

    ours, theirs = (qp.device(name) for name in ("psifos.qubit", "default.qubit"))
    assert_close(
        *(qp.jacobian(qp.QNode(postselected, each))(pnp.array(0.7)) for each in (ours, theirs)), 1e-8
    )
    for node, argument in [
        (qp.QNode(postselected, ours, shots=99), 0.7),
        (qp.QNode(by_matrix, ours), np.eye(2)),
    ]:
        node(pnp.array(argument))
        with pytest.raises(DeviceError, match="cannot differentiate"):
            qp.jacobian(node)(pnp.array(argument))


@pytest.mark.parametrize("measure", [qp.purity, qp.vn_entropy, lambda wires: qp.mutual_info(wires, [1])])
def test_gradients_of_what_is_not_linear_in_the_state(measure):
    def circuit(angles):
        scramble(range(3))
        qp.IsingXY(angles[0, 0], [0, 1])
        qp.BasicEntanglerLayers(angles, [2, 0])
        return measure([0])

    nodes = [qp.QNode(circuit, qp.device(name)) for name in ("psifos.qubit", "default.qubit")]
    assert_close(*(qp.grad(node)(pnp.array([[0.7, 0.2]])) for node in nodes), 1e-9)


@pytest.mark.filterwarnings("ignore:Differentiating with respect to the input parameters")
@pytest.mark.parametrize(
    "observable",
    [lambda: qp.Hermitian(pnp.array(HERMITIAN), 0), lambda: qp.Hamiltonian(pnp.array([0.75]), [qp.Z(0)])],
)
def test_constants_of_an_observable_in_pennylanes_arrays_leave_the_adjoint_method(observable):
    def circuit(angle):
        qp.RX(angle, 0)
        return qp.expval(observable())

    ours, theirs = (qp.device(name) for name in ("psifos.qubit", "default.qubit"))
    assert_close(*(qp.grad(qp.QNode(circuit, each))(pnp.array(0.7)) for each in (ours, theirs)))
    assert ours.plans[0]["gradient_method"] == "adjoint"


def test_a_seed_repeats_a_device_but_not_each_call():
    def calls():
        node = qp.QNode(
            lambda: (qp.Hadamard(0), qp.sample(wires=0))[1],
            qp.device("psifos.qubit", seed=np.array([5, 6])),
            shots=64,
        )
        return node().tolist(), node().tolist()

    first, second = calls()
    assert first != second and (first, second) == calls()


def test_refusals():
    def postselected():
        qp.measure(0, postselect=0)
        return qp.state()

    def noisy():
        qp.BitFlip(0.1, 0)
        return qp.state()

    with pytest.raises(DeviceError, match="no option 'c_dtype'"):
        qp.device("psifos.qubit", c_dtype=complex)
    with pytest.raises(DeviceError, match="the seed is -1"):
        qp.device("psifos.qubit", seed=-1)
    for function, words in [
        (postselected, "needs a state vector"),
        (noisy, "needs a state vector"),
        (lambda: (qp.RX(np.complex128(1 + 1j), 0), qp.probs(0))[1], "must be real"),
        (lambda: qp.expval(1j * qp.Z(0)), "not Hermitian"),
    ]:
        with pytest.raises(DeviceError, match=words):
            qp.QNode(function, qp.device("psifos.qubit"))()
