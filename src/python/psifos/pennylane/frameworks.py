"""Adjoint derivatives of broadcast tapes, given to autograd, Torch and JAX directly.

PennyLane's own link to them takes one derivative for each parameter, where a broadcast one has one for each
row. It also asks for the whole Jacobian, at a backward pass for each measurement.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import autograd
import numpy as np
import pennylane as qp
from numpy.typing import NDArray
from pennylane.devices import Device, ExecutionConfig
from pennylane.devices.preprocess import null_postprocessing
from pennylane.math import Interface
from pennylane.tape import QuantumScript

from psifos.pennylane.alike import Batch
from psifos.pennylane.operations import batch_size
from psifos.pennylane.simulation import one_or_tuple
from psifos.pennylane.tracing import is_traced


def _plain(tape: QuantumScript, trainable: Sequence[int]) -> QuantumScript:
    (tape,), _ = qp.transforms.convert_to_numpy_parameters(tape)
    return type(tape)(tape.operations, tape.measurements, trainable_params=list(trainable))


def _table(tape: QuantumScript, nested: Any, *axes: int) -> NDArray[np.float64]:
    """A device's answer by measurement, by these axes and by row."""
    return np.reshape(nested, (len(tape.measurements), *axes, tape.batch_size))


class _Backward:
    """Products of cotangents, by measurement and row, with the Jacobian of one tape."""

    def __init__(self, tape: QuantumScript, device: Device, config: ExecutionConfig) -> None:
        self.shape = len(tape.measurements), tape.batch_size
        self._tape, self._device, self._config = tape, device, config
        self._is_first = True
        self._jacobian: NDArray[np.float64] | None = None

    def __call__(self, cotangents: NDArray[np.float64]) -> Sequence[Any]:
        tape = self._tape
        if self._is_first and np.isfinite(cotangents).all():
            self._is_first = False
            products: Sequence[Any] = self._device.compute_vjp(tape, tuple(cotangents), self._config)
            return products
        # Whoever asks again is taking the Jacobian, an entry at a time.
        if self._jacobian is None:
            nested = self._device.compute_derivatives(tape, self._config)
            self._jacobian = _table(tape, nested, len(tape.trainable_params))
        rows = np.einsum("mr,mpr->pr", cotangents, self._jacobian)
        return [
            each if np.ndim(value) else each.sum()
            for each, value in zip(rows, tape.get_parameters(), strict=True)
        ]


def _zeros(_parameters: Sequence[Any], backward: _Backward) -> NDArray[np.float64]:
    return np.zeros(backward.shape)


_autograd_zeros = autograd.extend.primitive(_zeros)
autograd.extend.defvjp(_autograd_zeros, lambda _result, _parameters, backward: backward)


def _under_autograd(values: Sequence[Any], parameters: Sequence[Any], backward: _Backward) -> list[Any]:
    """Adds zeros that carry the derivatives."""
    zeros = _autograd_zeros(autograd.builtins.tuple(parameters), backward)
    return [zeros[number] + value for number, value in enumerate(values)]


@cache
def _torch_zeros() -> Any:
    import torch

    class Zeros(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, backward: _Backward, *parameters: Any) -> Any:
            context.products, context.devices = backward, [each.device for each in parameters]
            return torch.zeros(backward.shape, dtype=torch.float64, device=parameters[0].device)

        @staticmethod
        def backward(context: Any, cotangents: Any) -> Any:
            pairs = zip(context.products(cotangents.detach().cpu().numpy()), context.devices, strict=True)
            return None, *(torch.as_tensor(each, device=device) for each, device in pairs)

    return Zeros


def _under_torch(values: Sequence[Any], parameters: Sequence[Any], backward: _Backward) -> list[Any]:
    zeros = _torch_zeros().apply(backward, *parameters)
    return [zero + value.to(zero.device) for zero, value in zip(zeros, values, strict=True)]


def _under_jax(tape: QuantumScript, device: Device, config: ExecutionConfig) -> Any:
    """The tape's result. Under jax.jit, only the tangents show which parameters are differentiated."""
    import jax

    given = tape.get_parameters(trainable_only=False)
    traced = [number for number, value in enumerate(given) if is_traced(value)]
    shape, real = (len(tape.measurements), tape.batch_size), jax.numpy.result_type(float)

    def simulate(trainable: list[int], *parameters: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        with qp.QueuingManager.stop_recording():
            bound = _plain(tape.bind_new_parameters(list(map(np.asarray, parameters)), traced), trainable)
        if trainable:
            values, jacobian = device.execute_and_compute_derivatives(bound, config)
        else:
            values, jacobian = device.execute(bound, config), ()
        return _table(tape, values).astype(real), _table(tape, jacobian, len(trainable)).astype(real)

    def call(trainable: list[int], parameters: Sequence[Any]) -> Any:
        if not any(map(is_traced, parameters)):
            return map(jax.numpy.asarray, simulate(trainable, *parameters))
        shapes = shape, (shape[0], len(trainable), shape[1])
        results = tuple(jax.ShapeDtypeStruct(each, real) for each in shapes)
        return jax.pure_callback(partial(simulate, trainable), results, *parameters, vmap_method="sequential")

    def forward(*parameters: Any) -> Any:
        values, _ = call([], parameters)
        return values

    def with_tangents(parameters: Sequence[Any], tangents: Sequence[Any]) -> Any:
        pairs = zip(traced, tangents, strict=True)
        moving = {at: each for at, each in pairs if not isinstance(each, jax.custom_derivatives.SymbolicZero)}
        # A matrix that is left at this point is a constant.
        moving = {at: each for at, each in moving.items() if each.shape in ((), shape[1:])}
        values, jacobian = call(list(moving), parameters)
        change = jax.numpy.zeros_like(values)
        for axes, subscripts in enumerate(("mpr,p->mr", "mpr,pr->mr")):
            if own := {place: each for place, each in enumerate(moving.values()) if each.ndim == axes}:
                stack = jax.numpy.stack(list(own.values())).real.astype(real)
                change += jax.numpy.einsum(subscripts, jacobian[:, np.array(list(own))], stack)
        return values, change

    function = jax.custom_jvp(forward)
    function.defjvp(with_tangents, symbolic_zeros=True)
    return one_or_tuple(list(function(*(given[number] for number in traced))))


_LINKS: dict[Interface, Callable[[Sequence[Any], Sequence[Any], _Backward], list[Any]]] = {
    Interface.AUTOGRAD: _under_autograd,
    Interface.TORCH: _under_torch,
}


@qp.transform
def _linked(tape: QuantumScript, device: Device, config: ExecutionConfig) -> Any:
    if batch_size(tape) is None:
        return (tape,), null_postprocessing
    if config.interface in (Interface.JAX, Interface.JAX_JIT):
        return (), lambda _: _under_jax(tape, device, config)
    if config.interface not in _LINKS:
        return qp.transforms.broadcast_expand(tape)
    given = tape.get_parameters(trainable_only=False, operations_only=True)
    traced = {number: value for number, value in enumerate(given) if is_traced(value)}
    is_single = len(tape.measurements) == 1
    # There PennyLane's link does as well, and takes the value and the gradient from one run.
    if not traced or (is_single and not any(value.ndim for value in traced.values())):
        return (tape,), null_postprocessing
    plain = _plain(tape, ())
    backward = _Backward(_plain(plain, list(traced)), device, config)

    def link(results: Sequence[Any]) -> Any:
        values = results if is_single else results[0]
        return one_or_tuple(_LINKS[config.interface](values, list(traced.values()), backward))

    return (plain,), link


def link_broadcasts(tapes: Sequence[QuantumScript], device: Device, config: ExecutionConfig) -> Batch:
    if all(batch_size(tape) is None for tape in tapes) or not any(
        is_traced(value) for tape in tapes for value in tape.get_parameters(trainable_only=False)
    ):
        return tapes, tuple
    linked: Batch = _linked(tapes, device, config)
    return linked
