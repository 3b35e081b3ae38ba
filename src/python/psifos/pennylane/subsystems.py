"""Measurements that follow from the density matrices or the entropies of some wires, without the state."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from pennylane.measurements import DensityMatrixMP, MeasurementProcess, MutualInfoMP, PurityMP, VnEntropyMP

from psifos import _core
from psifos.pennylane.operations import Translation

# The most wires that a run takes of a mixed state, and the most in the density matrix of a pure one.
WIDEST_MIXED = 9
WIDEST_MATRIX = 12
# Up to this, NumPy gives a wide subsystem's measurements faster, from the whole state.
WIDEST_LISTED_STATE = 26


def is_of_subsystems(process: MeasurementProcess, translation: Translation) -> bool:
    if not isinstance(process, DensityMatrixMP | PurityMP | VnEntropyMP | MutualInfoMP) or not process.wires:
        return False
    if not translation.has_state or translation.num_wires <= WIDEST_LISTED_STATE:
        return len(process.wires) <= WIDEST_MIXED
    return isinstance(process, VnEntropyMP | MutualInfoMP) or len(process.wires) <= WIDEST_MATRIX


class Subsystems:
    """What one run is asked for the sake of some measurements, and what they make of its result."""

    def __init__(self, translation: Translation, processes: Iterable[MeasurementProcess]) -> None:
        self._processes = list(processes)
        self.keywords: dict[str, list[list[int]]] = {"density_matrix": [], "entropy": []}
        for process in self._processes:
            parts = [*process.raw_wires] if isinstance(process, MutualInfoMP) else []
            keyword = "density_matrix" if isinstance(process, DensityMatrixMP | PurityMP) else "entropy"
            # PennyLane's first wire is the highest bit of an index.
            self.keywords[keyword] += [translation.qubits(wires)[::-1] for wires in (*parts, process.wires)]

    def values(self, result: _core.Result) -> list[Any]:
        matrices, entropies = iter(result.density_matrices(0)), iter(result.entropies(0)[0])
        values: list[Any] = []
        for process in self._processes:
            if isinstance(process, DensityMatrixMP):
                values.append(next(matrices))
            elif isinstance(process, PurityMP):
                values.append((abs(next(matrices)) ** 2).sum())
            else:
                bits = next(entropies)
                if isinstance(process, MutualInfoMP):
                    bits += next(entropies) - next(entropies)
                values.append(np.float64(bits * math.log(2, process.log_base or math.e)))
        return values
