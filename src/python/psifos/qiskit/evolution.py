"""PauliEvolutionGate, which is exp(-itH) to qiskit.quantum_info and a product formula to the transpiler."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import AnnotatedOperation
from qiskit.circuit.library import PauliEvolutionGate, PauliProductRotationGate
from qiskit.quantum_info import SparseObservable, SparsePauliOp
from qiskit.synthesis import LieTrotter, MatrixExponential, SuzukiTrotter

from psifos._core import Expression
from psifos.errors import InputError
from psifos.qiskit.expressions import Angle, scaled
from psifos.qiskit.frame import Frame, NeedsValuesError, Wires
from psifos.qiskit.observables import Term, terms_of
from psifos.qiskit.suzuki import FORMULA_ERROR, converged_formula

if TYPE_CHECKING:
    from psifos.qiskit.convert import Converter

WIDEST_MATRIX = 10
_CHOICE = "choose with evolution='exact' or evolution='formula'"


def _members(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def _anticommuting(terms: Sequence[Term]) -> list[int]:
    """For each term, the set of those that do not commute with it. Sets of terms are bit masks."""
    having: dict[tuple[str, int], int] = defaultdict(int)
    acting: dict[int, int] = defaultdict(int)
    for number, (letters, qubits, _) in enumerate(terms):
        for letter, qubit in zip(letters, qubits, strict=True):
            having[letter, qubit] |= 1 << number
            acting[qubit] |= 1 << number

    def mask_of(term: Term) -> int:
        mask = 0
        for letter, qubit in zip(term[0], term[1], strict=True):
            mask ^= acting[qubit] ^ having[letter, qubit]
        return mask

    return list(map(mask_of, terms))


def _commuting_groups(terms: Sequence[Term]) -> list[list[Term]]:
    """The finest split such that terms of different groups commute."""
    anticommuting = _anticommuting(terms)
    groups = []
    left = (1 << len(terms)) - 1
    while left:
        group, newest = 0, left & -left
        while newest:
            group |= newest
            for number in _members(newest):
                newest |= anticommuting[number]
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


def _add_rotation(converter: "Converter", term: Term, time: Angle, wires: Wires, frame: Frame) -> None:
    letters, qubits, weight = term
    targets = [wires[qubit] for qubit in qubits]
    angle = scaled(time, 2 * weight * frame.power)
    converter.native.pauli_rotation(letters, targets, angle, frame.controls, frame.control_values)
    converter.used.update(targets, frame.controls)


def _add_wide_group(
    converter: "Converter", group: Sequence[Term], time: Angle, wires: Wires, frame: Frame
) -> None:
    if isinstance(time, Expression):
        raise NeedsValuesError("PauliEvolution")
    coupling = max(sum(abs(group[other][2]) for other in _members(mask)) for mask in _anticommuting(group))
    step, count = converged_formula(group, coupling, time)
    converter.approximations.add(
        f"exp(-itH) on {len(_support(group))} qubits is simulated by a product formula of high order, whose "
        f"steps are chosen for an error under {FORMULA_ERROR:g}"
    )
    # A step reads the same backwards, so an inverse needs only the angles' signs.
    for _ in range(count):
        for term, duration in step:
            _add_rotation(converter, term, duration, wires, frame)


def add_product_rotation(
    converter: "Converter", gate: PauliProductRotationGate, wires: Wires, frame: Frame
) -> None:
    term = gate.pauli().to_label()[::-1], list(range(len(wires))), 0.5
    _add_rotation(converter, term, converter.angles.of(gate.params[0]), wires, frame)


def _add_formula(converter: "Converter", gate: PauliEvolutionGate, wires: Wires, frame: Frame) -> None:
    """As the rotations of a Trotter formula, unless noise may follow its gates or they are a user's."""
    synthesis = gate.synthesis
    is_trotters = type(synthesis) in (LieTrotter, SuzukiTrotter) and synthesis.atomic_evolution is None
    rotations = synthesis.expand(gate) if is_trotters and not frame.noisy else []
    step = rotations[: len(rotations) // synthesis.reps] if rotations else []
    if not step or any(letters.strip("XYZ") for letters, _, _ in step):
        converter.add_definition(gate, wires, (), frame)
        return
    converter.native.begin_repeat(synthesis.reps)
    for letters, qubits, angle in step[:: frame.power]:
        _add_rotation(converter, (letters, qubits, 0.5), converter.angles.of(angle), wires, frame)
    converter.native.end()


def _operator_of(gate: PauliEvolutionGate) -> SparseObservable:
    parts = gate.operator if isinstance(gate.operator, list) else [gate.operator]
    return sum(map(SparseObservable, parts[1:]), SparseObservable(parts[0]))


def _groups_of(operator: SparseObservable) -> list[list[Term]]:
    return _commuting_groups([term for term in terms_of(operator) if term[2] != 0])


def _widest(groups: Sequence[Sequence[Term]]) -> int:
    return max((len(_support(group)) for group in groups if len(group) > 1), default=0)


def _doubt(gate: PauliEvolutionGate, groups: Sequence[Sequence[Term]]) -> str | None:
    """Why the gate's formula may differ from exp(-itH), if it may."""
    if isinstance(gate.synthesis, MatrixExponential):
        return None
    if widest := _widest(groups):
        return f"a PauliEvolutionGate has terms that do not commute on {widest} qubits"
    if len(groups) > 1 and not isinstance(gate.synthesis, SuzukiTrotter):
        return "a PauliEvolutionGate has a formula that need not be exact even for terms that commute"
    return None


def _pass_over_formula(converter: "Converter", gate: PauliEvolutionGate, doubt: str | None) -> None:
    if doubt and converter.evolution == "automatic":
        converter.warnings.add(
            f"{doubt}; exp(-itH) itself is simulated, and not its product formula "
            f"({type(gate.synthesis).__name__}), which Aer or a device would run; {_CHOICE}"
        )


def evolutions_in(operation: Any) -> list[PauliEvolutionGate]:
    if isinstance(operation, PauliEvolutionGate):
        return [operation]
    if isinstance(operation, AnnotatedOperation):
        return evolutions_in(operation.base_op)
    if hasattr(operation, "__array__") or (definition := getattr(operation, "definition", None)) is None:
        return []
    return [gate for each in definition.data for gate in evolutions_in(each.operation)]


def take_matrices(converter: "Converter", gates: Sequence[PauliEvolutionGate]) -> None:
    """For gates that enter a circuit through Qiskit's matrix, which is that of exp(-itH)."""
    for gate in gates:
        operator = _operator_of(gate)
        doubt = _doubt(gate, _groups_of(operator)) if len(operator) > 1 else None
        if doubt and converter.evolution == "formula":
            raise InputError(
                f"{doubt}, and is raised to a fractional power, which takes the matrix of exp(-itH); for the "
                "power of its product formula, decompose it first"
            )
        _pass_over_formula(converter, gate, doubt)


def add_evolution(converter: "Converter", gate: PauliEvolutionGate, wires: Wires, frame: Frame) -> None:
    """In a noisy frame, errors on gates need the gates of the product formula."""
    operator = _operator_of(gate)
    if len(operator) == 1 and set(operator[0].bit_labels()) - set("XYZ"):
        # Any formula is exact for one term, whose projectors would each double the Pauli strings.
        converter.add_definition(gate, wires, (), frame)
        return
    groups = _groups_of(operator)
    doubt = _doubt(gate, groups)
    needs_gates = frame.noisy and converter.noise.has_gate_errors
    is_too_wide = converter.evolution == "automatic" and _widest(groups) > WIDEST_MATRIX
    if doubt and needs_gates and converter.evolution == "exact":
        raise InputError(
            f"{doubt}, and exp(-itH) has no gates for the noise model to follow; use evolution='formula', or "
            "give the model an error on 'PauliEvolution'"
        )
    if doubt and (needs_gates or is_too_wide) and converter.evolution == "automatic":
        reason = "noise needs gates" if needs_gates else f"a matrix is formed for at most {WIDEST_MATRIX}"
        message = f"{doubt}, and {reason}; its product formula ({type(gate.synthesis).__name__}) is simulated"
        converter.approximations.add(message)
        converter.warnings.add(f"{message} in place of exp(-itH); {_CHOICE}")
    if needs_gates or is_too_wide or (doubt and converter.evolution == "formula"):
        _add_formula(converter, gate, wires, frame)
        return
    _pass_over_formula(converter, gate, doubt)
    time = converter.angles.of(gate.time)
    for group in groups:
        if len(group) == 1:
            _add_rotation(converter, group[0], time, wires, frame)
        elif len(_support(group)) <= WIDEST_MATRIX:
            _add_group(converter, group, time, wires, frame)
        else:
            _add_wide_group(converter, group, time, wires, frame)
