"""The arrays that receive shots, in Stim's shapes: rows of booleans, or of bytes, lowest bit first."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from psifos.errors import InputError

Shots: TypeAlias = NDArray[Any]


class Destination:
    """Gives kernels `packed` to fill, which is the array that is returned wherever that can be."""

    def __init__(self, name: str, given: Shots | None, shots: int, bits: int, bit_packed: bool) -> None:
        self._given = given
        self._bits = bits
        self._bit_packed = bit_packed
        packed_shape = (shots, (bits + 7) // 8)
        if given is not None:
            _check(name, given, *((packed_shape, np.uint8) if bit_packed else ((shots, bits), np.bool_)))
        if given is not None and bit_packed and given.flags.c_contiguous:
            self.packed = given
        else:
            self.packed = np.empty(packed_shape, np.uint8)

    def kept(self, shots: int) -> Shots:
        """The first rows, once they are filled."""
        whole = shots == len(self.packed)
        rows: Shots = self.packed if whole else self.packed[:shots]
        if not self._bit_packed:
            rows = np.unpackbits(rows, axis=1, count=self._bits, bitorder="little").view(np.bool_)
        if self._given is None:
            # A view would hold on to the memory of the shots that were discarded.
            return rows.copy() if self._bit_packed and not whole else rows
        if self.packed is not self._given:
            self._given[:shots] = rows
        return self._given if whole else self._given[:shots]


def _check(name: str, given: object, shape: tuple[int, int], kind: type) -> None:
    wanted = f"an array of {np.dtype(kind)} with the shape {shape}"
    if not isinstance(given, np.ndarray):
        raise InputError(f"{name} is a {type(given).__name__}, but must be {wanted}")
    if given.dtype != kind or given.shape != shape:
        raise InputError(f"{name} has {given.dtype} and the shape {given.shape}, but must be {wanted}")
    if not given.flags.writeable:
        raise InputError(f"{name} is read-only, but must receive the shots")
