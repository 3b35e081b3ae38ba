"""The steps of preprocessing that keep a broadcast tape whole, so that it runs as one sweep."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pennylane as qp
from pennylane.devices.preprocess import null_postprocessing
from pennylane.tape import QuantumScript

from psifos.pennylane.alike import Batch
from psifos.pennylane.operations import batch_size, has_angles, is_embedding
from psifos.pennylane.simulation import measures_rows

BatchTransform = Callable[[Sequence[QuantumScript]], Batch]


class Sweep(QuantumScript):
    """PennyLane caches results by a tape's printed values, and NumPy prints few of an array's."""

    @cached_property
    def hash(self) -> int:
        arrays = [value for op in self.operations if op.batch_size for value in op.data]
        return hash((super().hash, *(np.asarray(qp.math.to_numpy(each)).tobytes() for each in arrays)))


def _is_sweep(tape: QuantumScript) -> bool:
    operations = tape.operations[1:] if is_embedding(tape.operations[0]) else tape.operations
    return measures_rows(tape) and all(op.batch_size is None or has_angles(op) for op in operations)


@qp.transform
def sweep_or_expand(tape: QuantumScript) -> Any:
    """A broadcast that no sweep can run becomes a tape for each row."""
    if batch_size(tape) is None:
        return (tape,), null_postprocessing
    if batch_size(tape) == 0 or not _is_sweep(tape):
        return qp.transforms.broadcast_expand(tape)
    return (
        Sweep(tape.operations, tape.measurements, tape.shots, tape.trainable_params),
    ), null_postprocessing


class _Batch(threading.local):
    """What the two steps share. JAX may run one pipeline on several threads."""

    def __init__(self) -> None:
        self.tapes: list[QuantumScript] = []
        self.results: list[Any] = []
        self.number = 0

    def __reduce__(self) -> tuple[Any, ...]:
        """Lets a pipeline be copied."""
        return _Batch, ()


@qp.transform
def collect_batch(tape: QuantumScript, batch: _Batch) -> Any:
    batch.tapes.append(tape)
    return (tape,), null_postprocessing


@qp.transform
def transform_batch(_tape: QuantumScript, batch: _Batch, function: BatchTransform) -> Any:
    if not batch.tapes:
        batch.number += 1
        shared, number = batch.results, batch.number
        return (), lambda _: shared[number]
    results: list[Any] = []
    collected, batch.tapes, batch.results, batch.number = batch.tapes, [], results, 0
    tapes, restore = function(collected)

    def restore_all(found: Sequence[Any]) -> Any:
        results[:] = restore(found)
        return results[0]

    return tapes, restore_all


def add_batch_transform(pipeline: qp.CompilePipeline, function: BatchTransform) -> None:
    """A pipeline shows each step one tape at a time, but all of them before the next step.

    So one step collects the tapes, and at the first of them the next step answers for all.
    """
    batch = _Batch()
    pipeline.add_transform(collect_batch, batch)
    pipeline.add_transform(transform_batch, batch, function)
