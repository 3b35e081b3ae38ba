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


def on_whole_batch(function: Callable[[Sequence[QuantumScript]], Batch]) -> qp.CompilePipeline:
    """A pipeline shows each step one tape at a time, but all of them before the next step.

    So one step collects the tapes, and at the first of them the next step answers for all.
    """
    local = threading.local()

    def collect_batch(tape: QuantumScript) -> Any:
        vars(local).setdefault("tapes", []).append(tape)
        return (tape,), null_postprocessing

    def transform_batch(_tape: QuantumScript) -> Any:
        if "tapes" not in vars(local):
            local.number += 1
            shared, number = local.results, local.number
            return (), lambda _: shared[number]
        tapes, restore = function(vars(local).pop("tapes"))
        results: list[Any] = []
        local.results, local.number = results, 0

        def restore_all(found: Sequence[Any]) -> Any:
            results[:] = restore(found)
            return results[0]

        return tapes, restore_all

    return qp.CompilePipeline(qp.transform(collect_batch), qp.transform(transform_batch))
