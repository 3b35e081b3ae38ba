"""PauliEvolutionGate: exp(-i t H) itself wherever that is affordable, as qiskit.quantum_info has it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparseObservable, SparsePauliOp

from psifos._core import Expression
from psifos.qiskit.expressions import Angle, scaled
from psifos.qiskit.frame import Frame, Wires
from psifos.qiskit.observables import Term, terms_of

if TYPE_CHECKING:
    from psifos.qiskit.convert import Converter

WIDEST_MATRIX = 10


def _members(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def _commuting_groups(terms: Sequence[Term]) -> list[list[Term]]:
    """The finest split such that terms of different groups commute. Sets of terms are bit masks."""
    having: dict[tuple[str, int], int] = defaultdict(int)
    acting: dict[int, int] = defaultdict(int)
    for number, (letters, qubits, _) in enumerate(terms):
        for letter, qubit in zip(letters, qubits, strict=True):
            having[letter, qubit] |= 1 << number
            acting[qubit] |= 1 << number

    def anticommuting(term: Term) -> int:
        mask = 0
        for letter, qubit in zip(term[0], term[1], strict=True):
            mask ^= acting[qubit] ^ having[letter, qubit]
        return mask

    groups = []
    left = (1 << len(terms)) - 1
    while left:
        group, newest = 0, left & -left
        while newest:
            group |= newest
            for number in _members(newest):
                newest |= anticommuting(terms[number])
            newest &= ~group
        groups.append([terms[number] for number in _members(group)])
        left &= ~group
    return groups


def _support(group: Sequence[Term]) -> list[int]:
    return sorted({qubit for _, qubits, _ in group for qubit in qubits})


@lru_cache(maxsize=4)
def _eigensystem(
    terms: tuple[tuple[str, tuple[int, ...], float], ...], width: int
) -> tuple[NDArray[np.float64], NDArray[np.complex128]]:
    """The widest takes a second, and the steps of an evolution and the calls of a search repeat it."""
    matrix = SparsePauliOp.from_sparse_list(terms, width).to_matrix()
    energies, basis = np.linalg.eigh(matrix if matrix.imag.any() else matrix.real)
    return energies, basis.astype(complex)


def _add_group(
    converter: "Converter", group: Sequence[Term], time: Angle, wires: Wires, frame: Frame
) -> None:
    support = _support(group)
    local = tuple((letters, tuple(map(support.index, qubits)), weight) for letters, qubits, weight in group)
    energies, basis = _eigensystem(local, len(support))
    targets = [wires[qubit] for qubit in support]
    if not isinstance(time, Expression):
        converter.add_matrix((basis * np.exp(-1j * time * energies)) @ basis.conj().T, targets, frame)
        return
    # The change of basis is undone, so only the phases between need the modifiers.
    plain = frame._replace(controls=(), control_values=(), power=1)
    converter.add_matrix(basis, targets, plain.inverted())
    for state, energy in enumerate(energies):
        converter.add_gate("gphase", (), [scaled(time, -energy)], frame.controlled(targets, state))
    converter.add_matrix(basis, targets, plain)


def add_evolution(converter: "Converter", gate: PauliEvolutionGate, wires: Wires, frame: Frame) -> None:
    """A noisy frame asks for the gates of the product formula, which the noise can then follow."""
    parts = gate.operator if isinstance(gate.operator, list) else [gate.operator]
    operator = sum(map(SparseObservable, parts[1:]), SparseObservable(parts[0]))
    if len(operator) == 1 and set(operator[0].bit_labels()) - set("XYZ"):
        # Any formula is exact for one term, whose projectors would each double the Pauli strings.
        converter.add_definition(gate, wires, (), frame)
        return
    groups = _commuting_groups(terms_of(operator))
    widest = max((len(_support(group)) for group in groups if len(group) > 1), default=0)
    if frame.noisy or widest > WIDEST_MATRIX:
        if widest:
            reason = "noise needs gates" if frame.noisy else f"the exact one takes at most {WIDEST_MATRIX}"
            converter.approximations.add(
                f"a PauliEvolutionGate has terms that do not commute on {widest} qubits, and {reason}; "
                f"its product formula ({type(gate.synthesis).__name__}) is simulated instead"
            )
        converter.add_definition(gate, wires, (), frame)
        return
    time = converter.angles.of(gate.time)
    for group in groups:
        if len(group) > 1:
            _add_group(converter, group, time, wires, frame)
            continue
        letters, qubits, weight = group[0]
        targets = [wires[qubit] for qubit in qubits]
        angle = scaled(time, 2 * weight * frame.power)
        converter.native.pauli_rotation(letters, targets, angle, frame.controls, frame.control_values)
        converter.used.update(targets, frame.controls)
