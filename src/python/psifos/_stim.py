"""Circuits of Stim's own class, which Psifos takes without importing Stim."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import stim

# Their arguments are coordinates or an index, which need no more digits.
_ANNOTATIONS = frozenset({"DETECTOR", "OBSERVABLE_INCLUDE", "QUBIT_COORDS", "SHIFT_COORDS"})


def _exact_lines(circuit: stim.Circuit) -> Iterator[str]:
    """The lines of `str(circuit)`, but for its rounding of probabilities to six digits."""
    for instruction in circuit:
        if instruction.name == "REPEAT":
            yield f"REPEAT {instruction.repeat_count} {{"
            yield from _exact_lines(instruction.body_copy())
            yield "}"
        elif instruction.name not in _ANNOTATIONS and (arguments := instruction.gate_args_copy()):
            # A tag may hold brackets, but targets do not.
            name, _, rest = str(instruction).rpartition("(")
            yield f"{name}({', '.join(map(repr, arguments))}){rest.partition(')')[2]}"
        else:
            yield str(instruction)


def stim_text(circuit: object) -> bytes | None:
    """None for anything but a `stim.Circuit`. Whoever holds one has imported Stim."""
    if isinstance(circuit, getattr(sys.modules.get("stim"), "Circuit", ())):
        return "\n".join(_exact_lines(circuit)).encode()
    return None
