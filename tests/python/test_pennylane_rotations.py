"""Excitations and evolutions go to the simulator as Pauli rotations, and equal their decompositions."""

import numpy as np
import pennylane as qp
import pytest
from pennylane import numpy as pnp
from test_pennylane import assert_close, scramble

WIRES = ["b", 7, "a", -1, 0, 3]


def hamiltonian(weights=(0.4, -0.7, 0.2, 0.9)):
    words = [qp.X("b") @ qp.Y(0) @ qp.Z(7), qp.Z("b"), qp.I("a"), qp.Y(-1) @ qp.X(7)]
    return qp.dot(weights, words)


def commuting(weight=0.5):
    return weight * qp.X("b") @ qp.X(7) + qp.Y("b") @ qp.Y(7) @ qp.Z(0) - 0.3 * qp.I(0)


OPERATORS = {
    "PauliRot": lambda x: qp.PauliRot(x[0], "YIXZ", WIRES[:4]),
    "MultiRZ": lambda x: qp.MultiRZ(x[0], WIRES[:3]),
    "single": lambda x: qp.FermionicSingleExcitation(x[0], WIRES[3::-1]),
    "double": lambda x: qp.FermionicDoubleExcitation(x[0], WIRES[2:5], WIRES[:2]),
    "first order": lambda x: qp.TrotterProduct(hamiltonian(), x[0], n=3),
    "second order": lambda x: qp.TrotterProduct(hamiltonian([x[1], 0.3, x[2], x[0]]), x[0], n=2, order=2),
    "fourth order": lambda x: qp.TrotterProduct(hamiltonian(), x[0], order=4),
    "approximate": lambda x: qp.ApproxTimeEvolution(hamiltonian([x[1], 0.3, 1.0, x[2]]), x[0], 2),
    "commuting": lambda x: qp.CommutingEvolution(commuting(), x[0]),
    "evolve": lambda x: qp.evolve(commuting(), x[0]),
    "exp": lambda x: qp.exp(qp.X("b") @ qp.Z(0) @ qp.Y(7), 1j * x[0]),
}
POINT = np.array([0.8, -0.5, 1.3])


def modified(op):
    return [op(), qp.Hadamard("b"), qp.ctrl(qp.adjoint(op()), WIRES[5], [False])]


@pytest.mark.parametrize("name", OPERATORS)
def test_the_state_is_that_of_pennylanes_matrix(name):
    def circuit(as_matrix):
        scramble(WIRES)
        with qp.QueuingManager.stop_recording():
            op = OPERATORS[name](POINT)
            matrix = qp.matrix(op)
        modified(lambda: qp.QubitUnitary(matrix, op.wires) if as_matrix else OPERATORS[name](POINT))
        return qp.state()

    ours, theirs = (
        qp.QNode(circuit, qp.device(each, wires=WIRES)) for each in ("psifos.qubit", "default.qubit")
    )
    assert_close(ours(False), theirs(True))


@pytest.mark.parametrize("method", ["adjoint", "parameter-shift"])
@pytest.mark.parametrize("name", OPERATORS)
def test_derivatives(name, method):
    @qp.qnode(qp.device("psifos.qubit"), diff_method=method)
    def energy(x):
        scramble(WIRES)
        OPERATORS[name](x)
        if method == "adjoint":
            modified(lambda: OPERATORS[name](x))
        return qp.expval(qp.X("b") @ qp.Y(7) + 0.3 * qp.X(3) @ qp.Z("a") + qp.Y(0) + qp.X("a"))

    step = 1e-5 * np.array([0.6, -1.1, 0.9])
    change = (energy(POINT + step) - energy(POINT - step)) / 2
    assert abs(change) > 1e-8
    assert qp.grad(energy)(pnp.array(POINT)) @ step == pytest.approx(change, abs=1e-12)


@pytest.mark.parametrize("name", OPERATORS)
def test_the_device_is_given_one_operator_and_no_ladder(name):
    device = qp.device("psifos.qubit")
    config = device.setup_execution_config(qp.devices.ExecutionConfig(gradient_method="adjoint"))
    for point in (POINT, pnp.array(POINT)):
        tape = qp.tape.QuantumScript([OPERATORS[name](point)], [qp.expval(qp.Z("b"))])
        (prepared,), _ = device.preprocess_transforms(config)([tape])
        assert len(prepared.operations) == 1


@pytest.mark.parametrize("method", ["adjoint", "parameter-shift"])
def test_uccsd(method):
    singles, doubles = qp.qchem.excitations_to_wires(*qp.qchem.excitations(2, 6))

    def energy(angles):
        qp.UCCSD(angles, range(6), singles, doubles, qp.qchem.hf_state(2, 6))
        return qp.expval(qp.X(0) @ qp.Z(1) @ qp.X(2) + 0.4 * qp.Z(3) + qp.X(0) @ qp.Y(1) @ qp.Y(4) @ qp.X(5))

    angles = pnp.array(np.random.default_rng(1).normal(size=8))
    ours = qp.QNode(energy, qp.device("psifos.qubit"), diff_method=method)
    theirs = qp.QNode(energy, qp.device("lightning.qubit", wires=6), diff_method="adjoint")
    assert_close(qp.grad(ours)(angles), qp.grad(theirs)(angles))
    assert len(ours.device.plans) == 1


def test_a_broadcast_time_and_orbitals_that_overlap():
    def circuit():
        scramble(WIRES)
        qp.evolve(qp.X("b") @ qp.Y(7), POINT)
        qp.FermionicDoubleExcitation(0.4, ["b", 7, "a"], [0, 7, 3])
        return qp.probs(WIRES)

    assert_close(*(qp.QNode(circuit, qp.device(name))() for name in ("psifos.qubit", "default.qubit")))
