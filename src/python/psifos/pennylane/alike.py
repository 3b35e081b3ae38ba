"""Tapes that differ only in their angles, as one broadcast tape."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pennylane as qp
from pennylane.measurements import (
    CountsMP,
    ExpectationMP,
    MeasurementProcess,
    ProbabilityMP,
    SampleMP,
    VarianceMP,
)
from pennylane.operation import Channel, Operator
from pennylane.ops import Adjoint, Controlled
from pennylane.tape import QuantumScript

from psifos.pennylane.operations import TABLE_NAMES, core_of, has_angles, is_broadcast, is_supported
from psifos.pennylane.rotations import PauliRotations, formula_of
from psifos.pennylane.simulation import measures_rows
from psifos.pennylane.tracing import constant, is_traced

Batch: TypeAlias = tuple[Sequence[QuantumScript], Callable[[Sequence[Any]], tuple[Any, ...]]]
"""Other tapes, and what makes the first ones' results of theirs."""

# Templates that take a batch, with the number of axes of one row.
_TEMPLATE_AXES = {qp.AngleEmbedding: 1, qp.BasicEntanglerLayers: 2, qp.StronglyEntanglingLayers: 3}
# Operators that their class, wires and numbers describe.
_DESCRIBED = {qp.Identity, qp.Barrier, qp.X, qp.Y, qp.Z, qp.Hadamard, qp.Hermitian, qp.QubitUnitary}
_DESCRIBED |= {qp.DiagonalQubitUnitary, qp.BasisState, qp.BasisEmbedding, qp.StatePrep, qp.AmplitudeEmbedding}
_PLAIN_MEASUREMENTS = (ExpectationMP, VarianceMP, ProbabilityMP, SampleMP, CountsMP)
# Tapes are joined until their table of angles has about this many entries.
MOST_ENTRIES = 1 << 23


def _takes_rows(op: Operator) -> bool:
    """Whether its parameters may differ from tape to tape."""
    if op.name in TABLE_NAMES or type(op) in _TEMPLATE_AXES:
        return True
    if isinstance(op, Controlled | Adjoint):
        return has_angles(op.base) and _takes_rows(op.base)
    return core_of(op) is op and has_angles(op)


def _shape(value: Any) -> tuple[int, ...]:
    return tuple(getattr(value, "shape", ()))


def _contents(op: Operator) -> object:
    """Or else its identity."""
    is_plain = type(op) in _DESCRIBED or (
        isinstance(op, Channel) and type(op).__module__.startswith("pennylane.") and not op.hyperparameters
    )
    if not is_plain or not all(isinstance(value, float | int | np.ndarray) for value in op.data):
        return id(op)
    arrays = map(np.asarray, op.data)
    return type(op), op.wires.labels, *((each.dtype.str, each.shape, each.tobytes()) for each in arrays)


def _form(op: Operator) -> object:
    """Operators of one form differ at most in parameters that can be broadcast."""
    if op.name in TABLE_NAMES:
        return op.name, op.wires.labels, *map(_shape, op.data)
    if not _takes_rows(op):
        return _contents(op)
    if isinstance(op, Controlled):
        return type(op), op.control_wires.labels, tuple(op.control_values), _form(op.base)
    if isinstance(op, Adjoint):
        return type(op), _form(op.base)
    settings = tuple(op.hyperparameters.items()) if type(op) in _TEMPLATE_AXES else formula_of(op)
    return type(op), op.wires.labels, settings, *map(_shape, op.data)


def _measurement_form(process: MeasurementProcess) -> object:
    observable = process.obs
    if type(process) not in _PLAIN_MEASUREMENTS or process.mv is not None:
        return id(process)
    kind = type(process), process.wires.labels, vars(process).get("all_outcomes"), vars(process).get("_dtype")
    if observable is None:
        return kind if process.eigvals() is None else id(process)
    # Other measurements depend on how the observable is diagonalized, and not on its value alone.
    words = observable.pauli_rep
    is_value = words is not None and (
        isinstance(process, ExpectationMP | VarianceMP)
        or (len(words) == 1 and type(process) is not ProbabilityMP)
    )
    if is_value and not any(map(is_traced, observable.data)):
        return kind, len(observable.data), tuple(words), tuple(map(complex, words.values()))
    return kind, _contents(observable)


class _Numbering(dict[int, int]):
    """A number for each form. Shifted tapes share most of their parts, and each is looked at once."""

    def __init__(self) -> None:
        self._forms: dict[object, int] = {}

    def of(self, parts: Sequence[Any], form: Callable[[Any], object]) -> tuple[int, ...]:
        for part in parts:
            if id(part) not in self:
                self[id(part)] = self._forms.setdefault(form(part), len(self._forms))
        return tuple(map(self.__getitem__, map(id, parts)))


def _hides_batch(op: Operator) -> bool:
    """A template need not tell that its gates are broadcast."""
    if op.batch_size is not None or (op.data and not any(map(_shape, op.data))) or is_supported(op):
        return False
    parts = op.decomposition() if op.has_decomposition else []
    return any(part.batch_size is not None or _hides_batch(part) for part in parts)


def _can_lead(tape: QuantumScript) -> bool:
    if tape.batch_size == 0 or not measures_rows(tape) or any(map(_hides_batch, tape.operations)):
        return False
    return all(is_broadcast(op) and _takes_rows(op) for op in tape.operations if op.batch_size is not None)


def _distinct(items: Sequence[Any]) -> tuple[list[Any], list[int]]:
    """The distinct objects, and the place of each item among them."""
    objects = dict(zip(map(id, items), items, strict=True))
    places = {key: place for place, key in enumerate(objects)}
    return list(objects.values()), list(map(places.__getitem__, map(id, items)))


def _stacked(values: Sequence[Any], places: Sequence[int], axes: int, rows_each: int) -> Any:
    """One parameter of all tapes, each of which has the value at its place. None if one value serves all."""
    is_broadcast = len(_shape(values[0])) > axes
    if not is_broadcast and all(value is values[0] for value in values):
        return None
    if any(map(is_traced, values)):
        stack = qp.math.stack(values)
    else:
        stack = np.array([value if type(value) is float else constant(value) for value in values])
        if not is_broadcast and (stack == stack[0]).all():
            return None
    if is_broadcast:
        return qp.math.reshape(stack[np.array(places)], (-1, *_shape(values[0])[1:]))
    return stack[np.repeat(places, rows_each)]


def _with_values(op: Operator, values: Sequence[Any]) -> Operator:
    """PennyLane's excitations refuse a batch, and its MultiRZ would not notice one."""
    if isinstance(op, Controlled):
        return Controlled(_with_values(op.base, values), op.control_wires, op.control_values)
    if isinstance(op, Adjoint):
        return Adjoint(_with_values(op.base, values))
    if formula := formula_of(op):
        return PauliRotations(*values, wires=op.wires, formula=formula)
    return qp.ops.functions.bind_new_parameters(op, values)


def _joined_operator(ops: Sequence[Operator], rows_each: int) -> Operator:
    first = ops[0]
    if not first.data or not _takes_rows(first):
        return first
    distinct, places = _distinct(ops)
    axes = _TEMPLATE_AXES.get(type(first), 0)
    columns = zip(*(op.data for op in distinct), strict=True)
    stacks = [_stacked(values, places, axes, rows_each) for values in columns]
    if all(stack is None for stack in stacks):
        return first
    values = [own if stack is None else stack for own, stack in zip(first.data, stacks, strict=True)]
    return _with_values(first, values)


def _joined(tapes: Sequence[QuantumScript]) -> QuantumScript | None:
    """None if they do not differ at all."""
    first = tapes[0]
    in_step = zip(*(tape.operations for tape in tapes), strict=True)
    operations = [_joined_operator(ops, first.batch_size or 1) for ops in in_step]
    if all(new is old for new, old in zip(operations, first.operations, strict=True)):
        return None
    return QuantumScript(operations, first.measurements, first.shots, first.trainable_params)


def _groups(tapes: Sequence[QuantumScript], by_trainable: bool) -> list[list[int]]:
    numbering = _Numbering()
    by_form: dict[object, list[int]] = defaultdict(list)
    for number, tape in enumerate(tapes):
        parts = numbering.of(tape.operations, _form), numbering.of(tape.measurements, _measurement_form)
        by_form[parts, tuple(tape.shots), by_trainable and tuple(tape.trainable_params)].append(number)
    groups = []
    for members in by_form.values():
        first, size = tapes[members[0]], 1
        if len(members) > 1 and _can_lead(first):
            size = max(MOST_ENTRIES // ((first.batch_size or 1) * max(len(first.par_info), 1)), 1)
        groups += [members[start : start + size] for start in range(0, len(members), size)]
    return groups


def _rows(result: Any, rows: int | slice) -> Any:
    return result[rows] if hasattr(result, "shape") else tuple(_rows(part, rows) for part in result)


def join_alike(tapes: Sequence[QuantumScript], by_trainable: bool = False) -> Batch:
    """It parts results and Jacobians alike. For the latter, `by_trainable` must be set."""
    if len(tapes) < 2:
        return tapes, tuple
    joined: list[QuantumScript] = []
    sources: dict[int, tuple[int, int | slice | None]] = {}
    with qp.QueuingManager.stop_recording():
        for members in _groups(tapes, by_trainable):
            tape = _joined([tapes[number] for number in members]) if len(members) > 1 else None
            if tape is None:
                for number in members:
                    sources[number] = len(joined), None
                    joined.append(tapes[number])
                continue
            size = tapes[members[0]].batch_size
            for place, number in enumerate(members):
                sources[number] = len(joined), slice(place * size, (place + 1) * size) if size else place
            joined.append(tape)

    def part(results: Sequence[Any]) -> tuple[Any, ...]:
        pairs = map(sources.__getitem__, range(len(tapes)))
        return tuple(results[at] if rows is None else _rows(results[at], rows) for at, rows in pairs)

    return joined, part
