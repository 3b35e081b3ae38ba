"""Many states as the angles of one circuit, so that they are the rows of one sweep."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from pennylane.exceptions import DeviceError
from scipy.linalg import hadamard

Gate = tuple[str, list[int], list[NDArray[np.float64]]]
"""A name, its qubits, and each angle by row."""

# The circuit has as many gates as a state has amplitudes.
WIDEST_EMBEDDING = 10
_NORM_TOLERANCE = 1e-6


def _multiplexed(name: str, angles: NDArray[np.float64], qubits: Sequence[int]) -> Iterator[Gate]:
    """Turns a qubit by the angle that the ones before it select, as a walk through their Gray code."""
    count = angles.shape[1]
    level = count.bit_length() - 1
    shares = hadamard(count, dtype=float) @ angles.T / count
    codes = [number ^ (number >> 1) for number in range(count)]
    for code, following in zip(codes, [*codes[1:], 0], strict=True):
        yield name, [qubits[level]], [shares[code]]
        if level:
            yield "cx", [qubits[level - (code ^ following).bit_length()], qubits[level]], []


def embedding_gates(states: NDArray[np.complex128], qubits: Sequence[int]) -> list[Gate]:
    """They take |0...0> to each row, up to a phase. The first qubit is the highest bit of an index."""
    norms = np.linalg.norm(states, axis=1)
    if len(wrong := np.flatnonzero(~(abs(norms - 1) <= _NORM_TOLERANCE))):
        raise DeviceError(f"state {wrong[0]} of a batch has the norm {norms[wrong[0]]}, which must be 1")
    is_real = not states.imag.any()
    sizes, phases = states.real if is_real else abs(states), np.angle(states)
    turns: list[Gate] = []
    twists: list[Gate] = []
    for _ in qubits:
        low, high = sizes[:, ::2], sizes[:, 1::2]
        turns[:0] = _multiplexed("ry", 2 * np.arctan2(high, low), qubits)
        sizes = np.hypot(low, high)
        if not is_real:
            twists += _multiplexed("rz", phases[:, 1::2] - phases[:, ::2], qubits)
            phases = (phases[:, 1::2] + phases[:, ::2]) / 2
    return turns + twists
