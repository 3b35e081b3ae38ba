"""Takes trainable operators apart ahead of PennyLane, into gates that carry their derivatives."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import wraps
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pennylane as qp
from pennylane.devices import ExecutionConfig
from pennylane.devices.preprocess import null_postprocessing
from pennylane.exceptions import DeviceError
from pennylane.operation import Operator
from pennylane.ops import Adjoint, Conditional, Controlled, Evolution, Exp
from pennylane.tape import QuantumScript

from psifos.pennylane import regular_forms
from psifos.pennylane.evolutions import PRODUCT_FORMULAS, as_rotations
from psifos.pennylane.operations import (
    IDLE,
    TABLE_NAMES,
    ConstantUnitary,
    core_of,
    is_broadcast,
    is_differentiable,
)
from psifos.pennylane.rotations import PauliRotations
from psifos.pennylane.tracing import constant, derivative_order, is_traced, values_of, watching_torch

_STATES = (qp.StatePrep, qp.MottonenStatePreparation, qp.MultiplexerStatePreparation)
_MATRICES = (qp.QubitUnitary, qp.SpecialUnitary)
_REFUSED = {
    qp.QROMStatePreparation: "it rounds its angles to bits; use StatePrep",
    qp.BlockEncode: "PennyLane's square roots are singular where eigenvalues meet; use FABLE",
}
_WITH_FORMS = (*_STATES, *_MATRICES, *_REFUSED, Exp, qp.BasisRotation, qp.FABLE)
# The derivatives of Mottonen's angles lose their digits as an amplitude vanishes.
_LEAST_AMPLITUDE = 1e-6


class _Place(NamedTuple):
    """What encloses an operator."""

    is_controlled: bool = False
    is_inverted: bool = False


def _shifts(config: ExecutionConfig) -> bool:
    return config.gradient_method not in (None, "adjoint")


def _is_trainable(op: Operator) -> bool:
    return any(map(qp.math.requires_grad, values_of(op)))


def _has_controls(op: Operator) -> bool:
    return isinstance(op, Controlled) or (isinstance(op, Adjoint | Conditional) and _has_controls(op.base))


def _is_traced(op: Operator) -> bool:
    return any(map(is_traced, values_of(op)))


class _Rewriter:
    """Goes through one tape's operations in order."""

    def __init__(self, config: ExecutionConfig) -> None:
        self._order = config.derivative_order
        self._differentiates = config.gradient_method is not None
        self._shifts = _shifts(config)
        self._used: set[Any] = set()
        self.needs_rows = False
        """Whether a batch is left whose rows must be rewritten apart."""

    def rewrite(self, operations: Iterable[Operator], place: _Place) -> list[Operator]:
        rewritten = []
        for op in operations:
            rewritten += [op] if self._stays(op, place) else self._parts(op, place)
            if op.name not in IDLE:
                self._used.update(op.wires)
        return rewritten

    def _stays(self, op: Operator, place: _Place) -> bool:
        if op.name in TABLE_NAMES:
            return True
        core = core_of(op)
        # PennyLane cannot give an Evolution new parameters, as it does to unwrap them and to split a batch.
        if isinstance(core, (Evolution, *PRODUCT_FORMULAS)):
            return False
        if not _is_trainable(op):
            # These are quicker as rotations than by PennyLane's decompositions.
            return not isinstance(core, Exp | qp.CommutingEvolution | qp.QDrift)
        if not self._shifts or isinstance(core, _WITH_FORMS):
            return is_differentiable(op)
        # No shift rule holds for a parameter that many rotations share.
        if isinstance(core, PauliRotations):
            return False
        # Nor does PennyLane find the shift rule of a controlled gate whose class takes any number of wires.
        if (place.is_controlled or _has_controls(op)) and core.num_wires is None:
            return isinstance(core, qp.GlobalPhase | ConstantUnitary)
        return is_differentiable(op) or getattr(op, "grad_method", None) == "A"

    def _parts(self, op: Operator, place: _Place) -> list[Operator]:
        # PennyLane would control a gate on one wire through the Euler angles of its matrix.
        if isinstance(op, Controlled):
            parts = self.rewrite([op.base], place._replace(is_controlled=True))
            return _wrapped(op, parts, lambda part: Controlled(part, op.control_wires, op.control_values))
        if isinstance(op, Conditional):
            return _wrapped(op, self.rewrite([op.base], place), lambda part: Conditional(op.meas_val, part))
        if isinstance(op, Adjoint):
            return _wrapped(op, self.rewrite([op.base], place._replace(is_inverted=True)), Adjoint)[::-1]
        if (rotations := as_rotations(op)) is not None:
            return self.rewrite([rotations], place)
        if isinstance(op, Exp) and (_is_traced(op.base) or not op.has_decomposition):
            return self._exponential(op, place)
        if isinstance(op, _WITH_FORMS) and not isinstance(op, Exp):
            return self._form(op, place)
        return self.rewrite(op.decomposition(), place) if op.has_decomposition else [op]

    def _replace(self, op: Operator, form: list[Operator], place: _Place) -> list[Operator]:
        """A measurement of all wires orders them as they first appear, which the identity keeps."""
        return [qp.Identity(op.wires), *self.rewrite(form, place)]

    def _exponential(self, op: Exp, place: _Place) -> list[Operator]:
        if _is_traced(op) and (self._differentiates or op.has_decomposition):
            return self._replace(op, regular_forms.of_exponential(op, self._order), place)
        return regular_forms.of_constant_exponential(op) if op.has_matrix else [op]

    def _form(self, op: Operator, place: _Place) -> list[Operator]:
        if not (self._differentiates and _is_traced(op)):
            if any(map(qp.math.is_abstract, op.data)):
                return [op]
            return [qp.ops.functions.bind_new_parameters(op, [constant(each) for each in op.data])]
        if op.batch_size is not None:
            self.needs_rows = True
            return [op]
        if isinstance(op, _MATRICES):
            return self._replace(op, regular_forms.of_unitary(op, self._order), place)
        if isinstance(op, qp.BasisRotation):
            return self._replace(op, regular_forms.of_basis_rotation(op, self._order), place)
        if isinstance(op, qp.FABLE):
            # At a tolerance of 0 it would drop the rotations by 0, and their derivatives with them.
            return list(op.compute_decomposition(*op.data, op.wires, tol=op.hyperparameters["tol"] or -1))
        for kind, reason in _REFUSED.items():
            if isinstance(op, kind):
                raise DeviceError(f"psifos.qubit cannot differentiate {op.name}: {reason}")
        if not place.is_inverted and self._used.isdisjoint(op.wires):
            return regular_forms.of_state(op)
        amplitudes = constant(op.data[0])
        if not qp.math.is_abstract(amplitudes) and np.abs(amplitudes).min() < _LEAST_AMPLITUDE:
            raise DeviceError(
                f"psifos.qubit cannot differentiate {op.name} on the wires {op.wires.tolist()}: inverted or "
                "on used wires it is its decomposition, which has no derivative at an amplitude of 0"
            )
        parts = op.decomposition()
        return list(parts[0].decomposition() if isinstance(op, qp.StatePrep) else parts)


def _is_only(op: Operator, parts: list[Operator]) -> bool:
    return len(parts) == 1 and parts[0] is op


def _wrapped(op: Operator, parts: list[Operator], wrap: Callable[[Operator], Operator]) -> list[Operator]:
    return [op] if _is_only(op.base, parts) else list(map(wrap, parts))


def _with_parts(tape: QuantumScript, rewritten: list[list[Operator]]) -> QuantumScript:
    """Numbers the trainable parameters anew. While a gradient is taken, their values need not show them."""
    trainable = set(tape.trainable_params)
    old = (number in trainable for number in range(len(tape.par_info)))
    new: list[bool] = []
    for op, parts in zip(tape.operations, rewritten, strict=True):
        own = list(islice(old, len(op.data)))
        values = [value for part in parts for value in part.data]
        if _is_only(op, parts):
            new += own
        else:
            new += map(qp.math.requires_grad, values) if _is_trainable(op) else [any(own)] * len(values)
    numbers = [number for number, is_trainable in enumerate([*new, *old]) if is_trainable]
    # The tape's own `copy` would copy each term of a Hamiltonian.
    return type(tape)(chain.from_iterable(rewritten), tape.measurements, tape.shots, numbers)


def _check(tape: QuantumScript, config: ExecutionConfig) -> None:
    if (order := derivative_order(tape)) > config.derivative_order:
        raise DeviceError(f"a derivative of order {order} is being taken, which needs max_diff={order}")
    if order > 2 and config.interface == qp.math.Interface.AUTOGRAD:
        raise DeviceError(f"a derivative of order {order} would come out as 0 under autograd; use JAX")
    if config.interface != qp.math.Interface.NUMPY:
        return
    for op in tape.operations:
        if op.name not in TABLE_NAMES and _is_traced(op) and not any(map(is_traced, op.data)):
            raise DeviceError(
                f"{op.name} holds a trainable value that PennyLane does not count among its parameters; "
                "name the QNode's interface, such as interface='autograd'"
            )


@qp.transform
def regularize(tape: QuantumScript, config: ExecutionConfig) -> Any:
    """The tape itself, if it has nothing to rewrite."""
    _check(tape, config)
    rewriter = _Rewriter(config)
    with qp.QueuingManager.stop_recording():
        rewritten = [rewriter.rewrite([op], _Place()) for op in tape.operations]
    if not all(map(_is_only, tape.operations, rewritten)):
        tape = _with_parts(tape, rewritten)
    # PennyLane's gradient transforms take no trainable batch.
    shifts_batch = _shifts(config) and any(is_broadcast(op) and _is_traced(op) for op in tape.operations)
    if not (rewriter.needs_rows or shifts_batch):
        is_watched = config.interface == qp.math.Interface.TORCH and config.derivative_order == 1
        return (tape,), watching_torch if is_watched else null_postprocessing
    rows, join_rows = qp.transforms.broadcast_expand(tape)
    tapes, join_parts = regularize(rows, config)
    return tapes, lambda results: join_rows(join_parts(results))


def regularizing(method: Any, config: ExecutionConfig) -> Any:
    """A gradient transform that rewrites a tape before it decomposes it, as it does ahead of the device."""
    if hasattr(method.expand_transform, "regularizes"):
        return method
    own_expansion = qp.transform(method.expand_transform)

    @wraps(method.expand_transform)
    def expand(tape: QuantumScript, *arguments: Any, **keywords: Any) -> Any:
        regular, join_regular = regularize(tape, config)
        tapes, join_expanded = own_expansion(regular, *arguments, **keywords)
        return tapes, lambda results: join_regular(join_expanded(results))

    vars(expand)["regularizes"] = True
    return qp.transform(method.tape_transform, expand_transform=expand)
