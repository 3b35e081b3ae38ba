"""Caps, and measurements of a few wires of a wide circuit."""

import numpy as np
import pennylane as qp
import pytest

import psifos


def chain(width, layers):
    for layer in range(layers):
        for wire in range(width):
            qp.Rot(0.3 * layer, 0.5 + 0.1 * wire, 0.2, wire)
        for wire in range(width - 1):
            qp.CZ([wire, wire + 1])


def test_a_few_wires_of_a_wide_chain_are_those_of_a_short_one():
    def circuit(width):
        chain(width, 2)
        return (
            qp.vn_entropy([2, 3]),
            qp.vn_entropy([3], log_base=2),
            qp.density_matrix([3, 1]),
            qp.purity([1, 2]),
            qp.mutual_info([1], [3, 2], log_base=10),
        )

    device = qp.device("psifos.qubit")
    ours, theirs = qp.QNode(circuit, device)(50), qp.QNode(circuit, qp.device("default.qubit"))(8)
    for pair in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(*pair, atol=1e-10)
    assert len(device.plans) == 1


def test_the_entropy_of_half_a_wide_chain():
    @qp.qnode(qp.device("psifos.qubit"))
    def circuit():
        chain(50, 1)
        return qp.vn_entropy(range(25))

    @qp.qnode(qp.device("default.qubit"))
    def middle():
        for wire in (24, 25):
            qp.Rot(0, 0.5 + 0.1 * wire, 0.2, wire)
        qp.CZ([24, 25])
        return qp.vn_entropy([24])

    assert circuit() == pytest.approx(middle())


def test_a_capped_device_says_what_it_dropped():
    def circuit():
        chain(8, 5)
        return qp.expval(qp.Z(4))

    device = qp.device("psifos.qubit", engine="mps", max_bond=2)
    with pytest.warns(psifos.SimulationWarning, match="approximate"):
        value = qp.QNode(circuit, device)()
    (figures,) = device.truncations
    assert figures["max_bond"] == 2 and figures["fidelity"] < 1
    assert 0 < abs(value - qp.QNode(circuit, qp.device("default.qubit"))()) <= figures["error"]
    with pytest.raises(psifos.InputError, match="one value"):
        qp.device("psifos.qubit", cutoff=[1e-3, 1e-4])
