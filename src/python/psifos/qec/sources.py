"""Turns what a user calls a circuit into what samplers compile."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

from psifos import _core
from psifos.errors import InputError

if TYPE_CHECKING:
    import stim
    from qiskit import QuantumCircuit

Sampled: TypeAlias = "str | os.PathLike[str] | stim.Circuit | QuantumCircuit | _core.Circuit"

# Their arguments are coordinates or an index, which need no more digits.
_ANNOTATIONS = frozenset({"DETECTOR", "OBSERVABLE_INCLUDE", "QUBIT_COORDS", "SHIFT_COORDS"})


def exact_lines(circuit: stim.Circuit) -> Iterator[str]:
    """The lines of `str(circuit)`, but for its rounding of probabilities to six digits."""
    for instruction in circuit:
        if instruction.name == "REPEAT":
            yield f"REPEAT {instruction.repeat_count} {{"
            yield from exact_lines(instruction.body_copy())
            yield "}"
        elif instruction.name not in _ANNOTATIONS and (arguments := instruction.gate_args_copy()):
            # A tag may hold brackets, but targets do not.
            name, _, rest = str(instruction).rpartition("(")
            yield f"{name}({', '.join(map(repr, arguments))}){rest.partition(')')[2]}"
        else:
            yield str(instruction)


def _names_a_file(text: str) -> bool:
    """A missing file should be reported as one, and an instruction has a space before its targets."""
    if "\n" in text:
        return False
    return len(text.split()) == 1 or text.endswith((".stim", ".qasm")) or os.path.isfile(text)


def read_source(circuit: Any, options: _core.Options) -> _core.sampling.Source:
    # Whoever holds a circuit of Stim's has imported it.
    if isinstance(circuit, getattr(sys.modules.get("stim"), "Circuit", ())):
        return _core.sampling.Source.parse("\n".join(exact_lines(circuit)).encode(), options)
    if isinstance(circuit, _core.Circuit):
        return _core.sampling.Source.of(circuit)
    if isinstance(circuit, str) and not _names_a_file(circuit):
        return _core.sampling.Source.parse(circuit.encode(errors="surrogateescape"), options)
    if isinstance(circuit, str | os.PathLike):
        return _core.sampling.Source.read(os.fsencode(circuit), options)
    raise InputError(
        f"the circuit is a {type(circuit).__name__}, but must be text, a path, a stim.Circuit "
        "or a QuantumCircuit"
    )
