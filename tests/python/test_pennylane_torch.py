"""Derivatives under Torch, where that is installed."""

import numpy as np
import pennylane as qp
import pytest

from psifos.errors import SimulationWarning

torch = pytest.importorskip("torch")


@pytest.mark.filterwarnings("error::psifos.errors.SimulationWarning")
def test_a_batch_of_features_with_zeros():
    @qp.qnode(qp.device("psifos.qubit"))
    def circuit(features):
        qp.AmplitudeEmbedding(features, 0, normalize=True)
        return qp.expval(qp.X(0))

    features = torch.tensor([[1.0, 0.0], [0.0, 2.0]], requires_grad=True)
    circuit(features).sum().backward()
    np.testing.assert_allclose(features.grad, [[0, 2], [1, 0]], atol=1e-6)


@pytest.mark.parametrize("method", ["best", "parameter-shift"])
def test_a_second_derivative_without_max_diff_is_warned_of(method):
    def second_derivative(**settings):
        def circuit(angle):
            qp.RY(angle, 0)
            return qp.expval(qp.Z(0))

        node = qp.QNode(circuit, qp.device("psifos.qubit"), diff_method=method, **settings)
        return torch.autograd.functional.hessian(node, torch.tensor(0.3)).item()

    with pytest.warns(SimulationWarning, match="max_diff=2"):
        second_derivative()
    assert second_derivative(max_diff=2) == pytest.approx(-np.cos(0.3))


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("is_first_layer", [False, True])
def test_a_layer_runs_its_batch_as_one_sweep(outputs, is_first_layer):
    def gradients(device):
        def circuit(inputs, weights):
            qp.AngleEmbedding(inputs, range(3))
            qp.StronglyEntanglingLayers(weights, range(3))
            return [qp.expval(qp.Z(wire)) for wire in range(outputs)]

        torch.manual_seed(1)
        layer = qp.qnn.TorchLayer(qp.QNode(circuit, device), {"weights": (2, 3, 3)})
        model = layer if is_first_layer else torch.nn.Sequential(torch.nn.Linear(3, 3), layer)
        ((model(torch.randn(6, 3)) - torch.randn(6, outputs)) ** 2).sum().backward()
        return torch.cat([each.grad.ravel() for each in model.parameters()])

    ours = qp.device("psifos.qubit")
    np.testing.assert_allclose(gradients(ours), gradients(qp.device("default.qubit")), atol=1e-5)
    assert len(ours.plans) == 1


@pytest.mark.parametrize("method", ["adjoint", "parameter-shift"])
def test_like_tapes_of_evolutions(method):
    def jacobian(device, **settings):
        def circuit(time, weight):
            qp.TrotterProduct(weight * qp.X(0) + qp.Y(0) @ qp.Z(1), time, n=2, order=2)
            qp.exp(qp.X(1), 1j * time)
            return qp.expval(qp.Z(0) @ qp.Z(1))

        def values(times, weight):
            tapes = [qp.tape.make_qscript(circuit)(time, weight) for time in times]
            return torch.stack(qp.execute(tapes, device, **settings))

        given = torch.tensor([0.3, 0.0, 1.1], dtype=torch.float64), torch.tensor(0.7, dtype=torch.float64)
        return torch.column_stack(torch.autograd.functional.jacobian(values, given))

    expected = jacobian(qp.device("default.qubit"), diff_method="backprop")
    np.testing.assert_allclose(jacobian(qp.device("psifos.qubit"), diff_method=method), expected, atol=1e-7)
