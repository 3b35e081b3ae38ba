"""The native circuit builder, against matrices applied by NumPy."""

from functools import reduce

import numpy as np
import pytest

import psifos
from psifos._core import Channel, Circuit, Expression, Observable, run
from psifos._options import native_options

PAULIS = {"I": np.eye(2), "X": [[0, 1], [1, 0]], "Y": [[0, -1j], [1j, 0]], "Z": np.diag([1, -1])}
WIDTH = 6


def random_state(rng, width):
    state = rng.normal(size=2**width) + 1j * rng.normal(size=2**width)
    return state / np.linalg.norm(state)


def applied(matrix, qubits, controls, values, state):
    result = np.zeros_like(state)
    for index, amplitude in enumerate(state):
        if any((index >> qubit & 1) != value for qubit, value in zip(controls, values, strict=True)):
            result[index] += amplitude
            continue
        column = sum((index >> qubit & 1) << k for k, qubit in enumerate(qubits))
        rest = index & ~sum(1 << qubit for qubit in qubits)
        for row in range(len(matrix)):
            place = rest | sum((row >> k & 1) << qubit for k, qubit in enumerate(qubits))
            result[place] += matrix[row, column] * amplitude
    return result


def state_of(circuit, *inputs):
    return run(circuit, native_options({}), rows=np.array([inputs]), state=True).state


@pytest.mark.parametrize("seed", range(30))
def test_operations_act_as_their_matrices(seed):
    rng = np.random.default_rng(seed)
    expected = random_state(rng, WIDTH) * (rng.random(2**WIDTH) < rng.choice([0.1, 0.5, 1]))
    expected[rng.integers(2**WIDTH)] = 1j
    expected /= np.linalg.norm(expected)
    circuit = Circuit(WIDTH)
    circuit.prepare(expected, range(WIDTH))
    angle = rng.normal()
    parameter = circuit.add_parameter("angle")
    for kind in rng.permutation(["matrix", "diagonal", "rotation", "open rotation"]):
        order = rng.permutation(WIDTH).tolist()
        count = rng.integers(1, 5)
        qubits, controls = order[:count], order[count : count + rng.integers(3)]
        values = rng.integers(2, size=len(controls)).tolist()
        if kind == "matrix":
            matrix = np.linalg.qr(random_state(rng, 2 * count).reshape(2**count, -1))[0]
            circuit.matrix(np.asfortranarray(matrix), qubits, controls, values)
        elif kind == "diagonal":
            matrix = np.diag(np.exp(1j * rng.integers(3, size=2**count)))
            circuit.diagonal(np.diag(matrix), qubits, controls, values)
        else:
            letters = "".join(rng.choice(list(PAULIS), count))
            word = reduce(np.kron, [np.array(PAULIS[letter]) for letter in reversed(letters)])
            matrix = np.cos(angle / 2) * np.eye(2**count) - 1j * np.sin(angle / 2) * word
            circuit.pauli_rotation(
                letters, qubits, angle if kind == "rotation" else parameter, controls, values
            )
        expected = applied(matrix, qubits, controls, values, expected)
    np.testing.assert_allclose(state_of(circuit, angle), expected, atol=1e-12)


def test_the_inverse_of_every_gate_undoes_it():
    rng = np.random.default_rng(0)
    start = random_state(rng, WIDTH)
    for name, (num_angles, num_qubits) in psifos._core.gate_table().items():
        circuit = Circuit(WIDTH)
        circuit.prepare(start, range(WIDTH))
        angles = rng.normal(size=num_angles).tolist()
        for power in (1, -1):
            circuit.gate(name, range(num_qubits), angles, [5], [0], power)
        np.testing.assert_allclose(state_of(circuit), start, atol=1e-12, err_msg=name)


def test_a_loop_counts_until_it_is_left():
    circuit = Circuit(1)
    coin, turns = [circuit.add_variable(1)], range(1, 3)
    circuit.add_register("turns", 2)
    circuit.begin_loop()
    circuit.gate("h", [0])
    circuit.measure(0, coin[0])
    circuit.begin_if(
        Expression.load(coin, "bool").binary("||", Expression.load(turns).binary("==", Expression.integer(3)))
    )
    circuit.leave()
    circuit.begin_else()
    circuit.assign(turns, Expression.load(turns).binary("+", Expression.integer(1)).cast("uint", 2))
    circuit.end()
    circuit.end()
    result = psifos.Result(run(circuit, native_options({"probabilities": True})))
    assert result.probabilities == pytest.approx({"00": 0.5, "01": 0.25, "10": 0.125, "11": 0.125})


def test_the_forms_of_an_observable_agree():
    circuit = Circuit(3)
    circuit.prepare(random_state(np.random.default_rng(1), 3), range(3))
    forms = [
        Observable.parse("0.5*X0 Y1 - 2*Z2", 3),
        Observable.from_terms([("YX", [1, 0], 0.5), ("ZI", [2, 0], -2)]),
    ]
    values = run(circuit, native_options({}), forms, np.zeros((2, 0))).values()
    assert values.shape == (2, 2)
    np.testing.assert_allclose(values, values[0, 0])


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda c: c.gate("cnot2", [0]), "no gate named"),
        (lambda c: c.gate("cx", [0]), "takes 2 qubits"),
        (lambda c: c.gate("x", [2]), "qubit 2"),
        (lambda c: c.gate("x", [1], [], [1]), "qubit 1 twice"),
        (lambda c: c.gate("rx", [0], [np.inf]), "finite"),
        (lambda c: c.gate("rx", [0], [Circuit(1).add_parameter("other")]), "lacks"),
        (lambda c: c.matrix(np.ones((2, 2)), [0]), "not unitary"),
        (lambda c: c.matrix(np.full((2, 2), np.nan), [0]), "not unitary"),
        (lambda c: c.matrix(np.eye(2), [0, 1]), "size 2"),
        (lambda c: c.diagonal(np.array([1, 2]), [0]), "not unitary"),
        (lambda c: c.prepare(np.ones(2), [0]), "norm"),
        (lambda c: c.pauli_rotation("XQ", [0, 1], 1), "only I, X, Y and Z"),
        (lambda c: c.measure(0, 0), "bit 0"),
        (lambda c: c.begin_if(Expression.load([0])), "lacks"),
        (lambda c: c.channel(Channel.paulis(["X"], [0.1]), [0, 1]), "was given 2"),
        (lambda c: Channel.kraus(np.ones((1, 2, 2))), "trace-preserving"),
        (lambda c: Channel.paulis(["X", "Y"], [0.7, 0.7]), "add up to 1.4"),
        (lambda c: c.leave(), "stands in 0"),
        (lambda c: c.begin_else(), "must follow"),
        (lambda c: c.end(), "no if or loop"),
        (lambda c: (c.begin_loop(), state_of(c)), "never ended"),
        (lambda c: reduce(lambda e, _: e.unary("sin"), range(10**4), c.add_parameter("a")), "levels"),
    ],
)
def test_refusals(misuse, words):
    with pytest.raises(psifos.InputError, match=words):
        misuse(Circuit(2))
