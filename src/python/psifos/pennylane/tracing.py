"""What the frameworks of automatic differentiation are doing with an operator's values."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pennylane as qp
from pennylane.operation import Operator
from pennylane.ops import CompositeOp, ScalarSymbolicOp, SymbolicOp
from pennylane.tape import QuantumScript

from psifos._options import warn
from psifos.pennylane.operations import TABLE_NAMES

# Autograd and JAX wrap a value once for each derivative that is being taken, and keep it in these members.
_WRAPPED = {"ArrayBox": "_value", "JVPTracer": "primal", "LinearizeTracer": "primal"}


def values_of(op: Operator) -> Sequence[Any]:
    """With those that `data` leaves out, such as an exponent, or the coefficients in an evolution."""
    if op.name in TABLE_NAMES or not isinstance(op, SymbolicOp | CompositeOp):
        return tuple(op.data)
    if isinstance(op, CompositeOp):
        return [value for operand in op.operands for value in values_of(operand)]
    return [op.scalar, *values_of(op.base)] if isinstance(op, ScalarSymbolicOp) else values_of(op.base)


def is_traced(value: Any) -> bool:
    """PennyLane's own arrays claim to be trainable, but autograd wraps those that it differentiates by."""
    return qp.math.requires_grad(value) and not isinstance(value, qp.numpy.tensor)


def constant(value: Any) -> Any:
    """The value without its derivatives: a NumPy array, unless it is not known yet, as under jax.jit."""
    if not qp.math.requires_grad(value):
        return value
    detached = qp.math.detach(value)
    return detached if qp.math.is_abstract(detached) else np.asarray(qp.math.to_numpy(detached))


def _derivatives(values: Iterable[Any]) -> set[Any]:
    traces = set()
    for value in values:
        while member := _WRAPPED.get(type(value).__name__):
            traces.add(value._trace)
            value = getattr(value, member)
    return traces


def derivative_order(tape: QuantumScript) -> int:
    """How many derivatives enclose the call. It is 0 under Torch, and may be too low under jax.jit."""
    values = [value for op in tape.operations for value in values_of(op)]
    for observable in (each.obs for each in tape.measurements if each.obs is not None):
        # A Hamiltonian's weights are much quicker to list than its operators' values.
        values += values_of(observable) if observable.pauli_rep is None else observable.pauli_rep.values()
    return len(_derivatives(values))


def _warn_if_recorded(_cotangent: Any) -> None:
    if sys.modules["torch"].is_grad_enabled():
        warn("Torch records a derivative for another one, which will come out as 0 without max_diff=2")


def watching_torch(results: Sequence[Any]) -> Any:
    """The one result. Torch shows that a second derivative is coming only while it takes the first."""
    for leaf in qp.pytrees.flatten(results[0])[0]:
        if getattr(leaf, "grad_fn", None) is not None:
            leaf.register_hook(_warn_if_recorded)
    return results[0]
