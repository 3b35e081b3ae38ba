"""Turns what a user calls a circuit into what samplers compile."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, TypeAlias

from psifos import _core
from psifos._stim import stim_text
from psifos.errors import InputError

if TYPE_CHECKING:
    import stim
    from qiskit import QuantumCircuit

Sampled: TypeAlias = "str | os.PathLike[str] | stim.Circuit | QuantumCircuit | _core.Circuit"


def _names_a_file(text: str) -> bool:
    """A missing file should be reported as one, and an instruction has a space before its targets."""
    if "\n" in text:
        return False
    return len(text.split()) == 1 or text.endswith((".stim", ".qasm")) or os.path.isfile(text)


def read_source(circuit: Any, options: _core.Options) -> _core.sampling.Source:
    if (text := stim_text(circuit)) is not None:
        return _core.sampling.Source.parse(text, options)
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
