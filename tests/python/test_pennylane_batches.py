"""Broadcasts and like tapes run as one sweep, and give what default.qubit gives."""

import numpy as np
import pennylane as qp
import pytest
from pennylane import numpy as pnp
from pennylane.exceptions import DeviceError
from test_pennylane import HERMITIAN, assert_close

from psifos import _core
from psifos.pennylane import alike, simulation
from psifos.pennylane.operations import RULES, TABLE_NAMES

RNG = np.random.default_rng(1)
INPUTS, WEIGHTS = RNG.normal(size=(5, 3)), RNG.normal(size=(2, 3, 3))


@pytest.fixture
def rows_run(monkeypatch):
    """The number of rows of each native run."""
    counts, run = [], _core.run

    def counting(*given, **named):
        result = run(*given, **named)
        counts.append(result.num_rows)
        return result

    monkeypatch.setattr(_core, "run", counting)
    return counts


def one_output():
    return qp.expval(qp.Z(0) @ qp.X(2) + 0.5 * qp.Y(1))


def three_outputs():
    return qp.expval(qp.Z(0)), qp.expval(qp.Hermitian(HERMITIAN, 1)), qp.expval(qp.X(2))


def exact_outputs():
    return qp.expval(qp.X(0) + qp.Z(1)), qp.var(qp.Y(2)), qp.probs([2, 0]), qp.probs(op=qp.X(1))


def model(measure, name="psifos.qubit", **settings):
    def circuit(inputs, weights):
        qp.AngleEmbedding(inputs, range(3), "Y")
        qp.StronglyEntanglingLayers(weights, range(3))
        qp.CRX(0.3, [2, 1])
        return measure()

    return qp.QNode(circuit, qp.device(name, seed=1), **settings)


def loss_of(node):
    def loss(inputs, weights):
        outputs = node(inputs, weights)
        table = qp.math.stack(outputs) if isinstance(outputs, tuple) else outputs
        return qp.math.sum((table - np.linspace(0, 1, len(inputs))) ** 2)

    return loss


@pytest.mark.parametrize("size", [1, 5])
def test_a_broadcast_is_one_run_for_each_kind_of_output(size, rows_run):
    assert_close(
        *(model(exact_outputs, name)(INPUTS[:size], WEIGHTS) for name in ("psifos.qubit", "default.qubit"))
    )
    assert rows_run == [size] * 2


@pytest.mark.parametrize("most", [1 << 22, 50_000])
def test_shots_of_a_broadcast_keep_their_rows_and_bins(most, monkeypatch):
    monkeypatch.setattr(simulation, "MOST_OUTCOMES", most)
    exact = model(exact_outputs, "default.qubit")(INPUTS, WEIGHTS)
    for sampled in model(exact_outputs, shots=(10_000, 12_000))(INPUTS, WEIGHTS):
        assert_close(sampled, exact, 0.06)

    def circuit(angles):
        qp.RX(angles, 0)
        return qp.sample(wires=[0, 1]), qp.sample(qp.Z(0)), qp.counts(wires=0)

    node = qp.QNode(circuit, qp.device("psifos.qubit", seed=1), shots=20_000)
    bits, signs, counts = node(np.array([0, np.pi, np.pi / 2, np.pi / 2]))
    assert bits.shape == (4, 20_000, 2) and (signs == 1 - 2 * bits[:, :, 0]).all()
    assert list(counts[:2]) == [{"0": 20_000}, {"1": 20_000}] and counts[3]["1"] == bits[3].sum()
    assert (bits[2] != bits[3]).any()


def test_like_tapes_with_a_shot_vector_keep_their_forms(rows_run):
    measurements = [qp.counts(), qp.sample(qp.Z(0)), qp.counts(qp.Z(0), all_outcomes=True), qp.sample()]
    tapes = [qp.tape.QuantumScript([qp.RX(angle, 0)], measurements, (3, 4)) for angle in (0.0, np.pi)]
    device = qp.device("psifos.qubit")
    assert repr(qp.execute(tapes, device)) == repr(tuple(map(device.execute, tapes)))
    assert rows_run == [2, 1, 1]


def test_a_loss_that_is_not_finite_gives_such_a_gradient():
    gradient = qp.grad(lambda weights: np.nan * loss_of(model(three_outputs))(INPUTS, weights))
    assert np.isnan(gradient(pnp.array(WEIGHTS))).all()


@pytest.mark.parametrize("size", [1, 5])
@pytest.mark.parametrize("argnums", [0, 1, (0, 1)])
@pytest.mark.parametrize("device_vjp", [False, True])
@pytest.mark.parametrize("measure", [one_output, three_outputs])
def test_gradients_by_inputs_and_weights(measure, device_vjp, argnums, size, rows_run):
    nodes = model(measure, device_vjp=device_vjp), model(measure, "default.qubit")
    given = pnp.array(INPUTS[:size]), pnp.array(WEIGHTS)
    assert_close(*(qp.grad(loss_of(node), argnums=argnums)(*given) for node in nodes))
    assert rows_run in ([size], [size, size])


def test_a_jacobian_takes_no_run_for_each_entry(rows_run):
    def jacobian(node):
        return qp.jacobian(lambda *given: qp.math.stack(node(*given)))(pnp.array(INPUTS), pnp.array(WEIGHTS))

    assert_close(jacobian(model(three_outputs)), jacobian(model(three_outputs, "default.qubit")))
    assert rows_run == [5] * 3 * 2


@pytest.mark.parametrize("measure", [one_output, three_outputs])
def test_jax_in_both_modes_and_compiled(measure, rows_run):
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    given = jax.numpy.array(INPUTS), jax.numpy.array(WEIGHTS)
    loss, reference = loss_of(model(measure)), loss_of(model(measure, "default.qubit"))
    expected = qp.grad(reference)(pnp.array(INPUTS), pnp.array(WEIGHTS))
    assert_close(jax.grad(loss, (0, 1))(*given), expected)
    assert_close(jax.jit(jax.grad(loss, 1))(*given), expected[1])
    assert_close(jax.jacfwd(jax.jit(loss))(*given), expected[0])
    assert rows_run == [5] * 3
    both = jax.numpy.stack([given[1], -given[1]])
    values = [reference(INPUTS, WEIGHTS), reference(INPUTS, -WEIGHTS)]
    assert_close(jax.jit(jax.vmap(loss, (None, 0)))(given[0], both), values)


@pytest.mark.parametrize("interface", ["autograd", "jax"])
def test_a_constant_broadcast_beside_a_trainable_tape(interface):
    def cost(angle, name):
        measurements = [qp.expval(qp.Z(0)), qp.expval(qp.Y(0))]
        tapes = [
            qp.tape.QuantumScript([gate], measurements) for gate in (qp.RY(angle, 0), qp.RX(INPUTS[0], 0))
        ]
        plain, broadcast = qp.execute(tapes, qp.device(name), diff_method="best")
        return plain[0] * qp.math.sum(broadcast[1])

    grad, angle = (
        (qp.grad, pnp.array(0.4)) if interface == "autograd" else (pytest.importorskip("jax").grad, 0.4)
    )
    assert_close(grad(cost)(angle, "psifos.qubit"), np.sin(0.4) * np.sin(INPUTS[0]).sum(), 1e-6)


@pytest.mark.parametrize("inputs", [INPUTS[0], INPUTS])
def test_shifted_tapes_are_one_sweep(inputs, rows_run):
    nodes = model(one_output, diff_method="parameter-shift"), model(one_output, "default.qubit")
    assert_close(*(qp.jacobian(node)(inputs, pnp.array(WEIGHTS)) for node in nodes))
    assert rows_run == [inputs.size // 3, 2 * WEIGHTS.size * inputs.size // 3]


@pytest.mark.parametrize("measure", [one_output, three_outputs])
def test_batch_input_and_batch_params(measure, rows_run):
    ours, theirs = model(measure), model(measure, "default.qubit")
    weights = pnp.array(WEIGHTS)
    batched = qp.batch_input(ours, argnum=0)
    assert_close(*(qp.grad(loss_of(node))(INPUTS, weights) for node in (batched, theirs)))
    assert set(rows_run) == {5} and len(rows_run) <= 2

    def circuit(many):
        qp.BasicEntanglerLayers(many, range(3))
        return measure()

    rows_run.clear()
    nodes = [
        qp.batch_params(qp.QNode(circuit, qp.device(name))) for name in ("psifos.qubit", "default.qubit")
    ]
    many = pnp.array(np.stack([WEIGHTS[0], WEIGHTS[1], -WEIGHTS[0]]))
    assert_close(*(qp.grad(lambda x, n=node: qp.math.sum(qp.math.stack(n(x)) ** 3))(many) for node in nodes))
    assert rows_run == [3, 3]


def tape_of(angle, wire=1, word="XY", matrix=HERMITIAN, control=1, weight=1.0):
    operations = [
        qp.BasisState(np.array([0, 1]), [0, 1]),
        qp.QubitUnitary(qp.math.expm(1j * matrix), 0),
        qp.RX(angle, wire),
        qp.PauliRot(2 * angle, word, [0, 1]),
        qp.ctrl(qp.adjoint(qp.RY(angle, 0)), 1, [control]),
        qp.FermionicSingleExcitation(angle, [0, 2, 1]),
    ]
    return qp.tape.QuantumScript(operations, [qp.expval(qp.X(0) + weight * qp.Z(1)), qp.probs([1, 0])])


def test_only_tapes_that_differ_in_nothing_but_angles_are_joined(rows_run, monkeypatch):
    others = [
        {"wire": 0},
        {"word": "YX"},
        {"matrix": HERMITIAN + 1e-7 * np.diag([1, 0])},
        {"control": 0},
        {"weight": 1 + 1e-7},
    ]
    tapes = [tape_of(0.3), *(tape_of(0.5, **each) for each in others), tape_of(-1.0), tape_of(0.3)]
    expected = qp.execute(tapes, qp.device("default.qubit"))
    assert_close(qp.execute(tapes, qp.device("psifos.qubit")), expected)
    assert_close(qp.device("psifos.qubit").execute(tapes), expected)
    assert rows_run == ([3, 3] + [1] * 10) * 2
    rows_run.clear()
    monkeypatch.setattr(alike, "MOST_ENTRIES", 1)
    assert_close(qp.execute(tapes, qp.device("psifos.qubit")), expected)
    assert rows_run == [1] * 16


@pytest.mark.parametrize("shots", [None, 100_000])
def test_products_on_the_same_wires_are_told_apart(shots):
    def tape(angle, gates, letters):
        operations = [qp.RY(angle, 0), qp.RX(1, 1), gates[0](0) @ gates[1](1)]
        return qp.tape.QuantumScript(operations, [qp.probs(op=letters[0](0) @ letters[1](1))], shots)

    pairs = (qp.X, qp.Y), (qp.Z, qp.X)
    tapes = [tape(0.4 + 0.1 * n, pairs[n % 2], pairs[n // 2]) for n in range(4)]
    expected = qp.execute([each.copy(shots=None) for each in tapes], qp.device("default.qubit"))
    assert_close(qp.execute(tapes, qp.device("psifos.qubit", seed=1)), expected, 0.01 if shots else 1e-10)


def test_like_tapes_keep_a_large_first_state_and_their_clifford_angles(rows_run):
    amplitudes = np.random.default_rng(3).normal(size=2**13)
    tapes = [
        qp.tape.QuantumScript(
            [qp.StatePrep(amplitudes, range(13), normalize=True), qp.RY(angle, 4)], [qp.expval(qp.X(4))]
        )
        for angle in (0.3, 1.2)
    ]
    assert_close(*(qp.execute(tapes, qp.device(name)) for name in ("psifos.qubit", "default.qubit")))

    def wide(quarters):
        chain = [qp.CNOT([wire, wire + 1]) for wire in range(79)]
        return qp.tape.QuantumScript([qp.RY(quarters * np.pi / 2, 0), *chain], [qp.probs([0, 79])])

    device = qp.device("psifos.qubit", engine="stabilizer")
    assert_close(qp.execute([wide(1), wide(2)], device), [[0.5, 0, 0, 0.5], [0, 0, 0, 1]])
    assert rows_run == [2, 2]


@pytest.mark.parametrize("name", [*TABLE_NAMES, *RULES, "MultiRZ"])
def test_each_gate_in_like_tapes_and_in_a_broadcast_that_is_split(name, rows_run):
    kind = getattr(qp, name)

    def tape(angles, measurement):
        gate = kind(*angles[: kind.num_params], wires=range(kind.num_wires or 3))
        mixing = [qp.Rot(*WEIGHTS[0, wire % 3], wire) for wire in range(5)]
        gates = [*mixing, gate, qp.RX(angles[0], 0), qp.ctrl(qp.adjoint(gate), 4), *mixing]
        return qp.tape.QuantumScript(gates, [measurement])

    ours, theirs = qp.device("psifos.qubit"), qp.device("default.qubit")
    states = qp.execute([tape(row, qp.state()) for row in INPUTS[:2]], theirs)
    assert_close(qp.execute([tape(row, qp.probs(range(5))) for row in INPUTS[:2]], ours), np.abs(states) ** 2)
    assert rows_run == [2]
    assert_close(qp.execute([tape(INPUTS[:2].T, qp.state())], ours)[0], np.array(states))


def test_jacobians_of_like_tapes_from_the_device(rows_run):
    def tape(angle, trainable):
        gates = [qp.RX(angle, 0), qp.RY(0.3, 1), qp.IsingXX(angle, [0, 1])]
        return qp.tape.QuantumScript(
            gates, [qp.expval(qp.Z(0)), qp.expval(qp.X(1))], trainable_params=trainable
        )

    tapes = [tape(0.1, [0, 1]), tape(0.2, [1, 2]), tape(0.3, [0, 1])]
    assert_close(*(qp.device(name).compute_derivatives(tapes) for name in ("psifos.qubit", "default.qubit")))
    assert rows_run == [2, 1]


def test_a_batch_that_a_template_does_not_declare_is_not_taken_for_the_tapes():
    shared = qp.BasicEntanglerLayers(WEIGHTS, range(3))
    tapes = [qp.tape.QuantumScript([qp.RY(angle, 0), shared], [one_output()]) for angle in (0.2, 0.9)]
    assert_close(*(qp.execute(tapes, qp.device(name)) for name in ("psifos.qubit", "default.qubit")))


def test_the_cache_tells_long_broadcasts_apart():
    first = np.zeros(2000)
    second = first.copy()
    second[1000] = np.pi
    device, cache = qp.device("psifos.qubit"), {}
    for angles in (first, second):
        tape = qp.tape.QuantumScript([qp.RX(angles, 0)], [qp.expval(qp.Z(0))])
        assert_close(qp.execute([tape], device, cache=cache)[0], np.cos(angles))


@pytest.mark.parametrize("imaginary", [0, 1j])
@pytest.mark.parametrize("wires", [[1], [2, 0, 1]])
def test_a_batch_of_amplitudes(wires, imaginary, rows_run):
    def circuit(features, weights):
        qp.AmplitudeEmbedding(features, wires, normalize=True)
        qp.StronglyEntanglingLayers(weights, range(3))
        return one_output()

    features = np.random.default_rng(2).normal(size=(4, 1 << len(wires), 2)) @ [1, imaginary]
    features[0, 1:], features[1, : len(features[1]) // 2] = 0, 0
    nodes = [qp.QNode(circuit, qp.device(name)) for name in ("psifos.qubit", "default.qubit")]
    assert_close(*(qp.jacobian(node)(features, pnp.array(WEIGHTS)) for node in nodes))
    assert rows_run == [4]


def test_what_no_sweep_gives_runs_row_by_row():
    def matrices(inputs, _):
        qp.QubitUnitary(qp.RX.compute_matrix(inputs[:, 0]), 0)
        return qp.expval(qp.Y(0))

    def postselected(inputs, _):
        qp.RX(inputs[:, 0], 0), qp.RY(1, 1), qp.CRY(2, [1, 0])
        qp.measure(1, postselect=1)
        return qp.probs(0)

    for circuit in (matrices, postselected, model(qp.state).func, model(lambda: qp.purity(0)).func):
        nodes = [qp.QNode(circuit, qp.device(name)) for name in ("psifos.qubit", "default.qubit")]
        assert_close(*(node(INPUTS, WEIGHTS) for node in nodes))


def test_a_noisy_and_dynamic_broadcast(rows_run):
    def circuit(angles):
        qp.RX(angles, 0)
        qp.BitFlip(0.1, 0)
        qp.cond(qp.measure(0), qp.RY)(angles, 1)
        return qp.expval(qp.X(1))

    angles = INPUTS[0]
    chance = 0.1 + 0.8 * np.sin(angles / 2) ** 2
    assert_close(qp.QNode(circuit, qp.device("psifos.qubit"))(angles), chance * np.sin(angles))
    assert rows_run == [3]


def test_a_wrong_row_is_refused():
    for operator, words in [
        (qp.RX(np.array([1, 2 + 1j]), 0), r"RX has the angle \(2\+1j\)"),
        (qp.StatePrep(np.array([[1.0, 0], [2, 0]]), 0), "state 1 of a batch has the norm 2"),
    ]:
        with pytest.raises(DeviceError, match=words):
            qp.execute([qp.tape.QuantumScript([operator], [qp.probs(0)])], qp.device("psifos.qubit"))
