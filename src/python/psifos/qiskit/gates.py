"""The gates that have a shorter or more exact form than their definitions."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from qiskit.circuit import (
    AnnotatedOperation,
    CircuitInstruction,
    ControlledGate,
    ControlModifier,
    InverseModifier,
    ParameterExpression,
    PowerModifier,
)
from qiskit.circuit.library import (
    CUGate,
    DiagonalGate,
    Initialize,
    MCMTGate,
    PauliEvolutionGate,
    PauliProductRotationGate,
    PermutationGate,
    StatePreparation,
    UGate,
    UnitaryGate,
    WeightedSumGate,
)
from qiskit.quantum_info import Operator

from psifos.errors import InputError
from psifos.qiskit.evolution import (
    WIDEST_MATRIX,
    add_evolution,
    add_product_rotation,
    evolutions_in,
    take_matrices,
)
from psifos.qiskit.frame import Frame, NeedsValuesError, Wires

if TYPE_CHECKING:
    from psifos.qiskit.convert import Converter

Lowering = Callable[["Converter", Any, Wires, Frame], None]

# Up to this width, one matrix beats the repeats of a whole power, or a definition of unknown worth.
_NARROW = 5
# The native preparation takes a gate for each amplitude, which is quadratic work.
_MOST_AMPLITUDES = 2048


def is_symbolic(operation: Any) -> bool:
    values = getattr(operation, "params", ())
    return any(isinstance(value, ParameterExpression) and value.parameters for value in values)


def _add_own_matrix(converter: "Converter", operation: Any, wires: Wires, frame: Frame) -> None:
    if is_symbolic(operation):
        raise NeedsValuesError(operation.name)
    converter.add_matrix(np.asarray(operation.to_matrix(), dtype=complex), wires, frame)


def _add_diagonal(converter: "Converter", gate: DiagonalGate, wires: Wires, frame: Frame) -> None:
    entries = np.asarray(gate.params, dtype=complex)
    converter.native.diagonal(
        entries if frame.power == 1 else entries.conj(), wires, frame.controls, frame.control_values
    )
    converter.used.update(wires, frame.controls)


def _add_permutation(converter: "Converter", gate: PermutationGate, wires: Wires, frame: Frame) -> None:
    holders = list(range(len(wires)))
    swaps = []
    for place, wanted in enumerate(gate.pattern):
        if (other := holders.index(wanted, place)) != place:
            holders[place], holders[other] = holders[other], holders[place]
            swaps.append((wires[place], wires[other]))
    for pair in swaps[:: frame.power]:
        converter.add_gate("swap", pair, (), frame)


def _add_weighted_sum(converter: "Converter", gate: WeightedSumGate, wires: Wires, frame: Frame) -> None:
    """It has no definition, since Qiskit's synthesis needs further qubits."""
    total = wires[gate.num_state_qubits :]
    flips = [
        (total[place], [wire, *total[lowest:place]])
        for wire, weight in zip(wires, gate.params, strict=False)
        for lowest in range(len(total))
        if int(weight) >> lowest & 1
        for place in reversed(range(lowest, len(total)))
    ]
    for target, controls in flips[:: frame.power]:
        converter.add_gate("x", [target], (), frame.controlled(controls, (1 << len(controls)) - 1))


def _add_amplitudes(converter: "Converter", amplitudes: Any, wires: Wires) -> None:
    """Takes |0...0> to these amplitudes."""
    vector = np.asarray(amplitudes, dtype=complex)
    converter.used.update(wires)
    if np.count_nonzero(vector) <= _MOST_AMPLITUDES:
        converter.native.prepare(vector, wires)
        return
    # The Schmidt form: the weights on one half, copied to the other, and then a matrix on each.
    low, high = wires[: len(wires) // 2], wires[len(wires) // 2 :]
    left, weights, right = np.linalg.svd(vector.reshape(-1, 1 << len(low)))
    _add_amplitudes(converter, weights, low)
    for pair in zip(low, high, strict=False):
        converter.add_gate("cx", pair, (), converter.top)
    converter.add_matrix(right.T, low, converter.top)
    converter.add_matrix(left, high, converter.top)


def holds_amplitudes(operation: Initialize | StatePreparation) -> bool:
    """It may hold a label or the number of a basis state instead."""
    return len(operation.params) > 1 and not isinstance(operation.params[0], str)


def _add_preparation(converter: "Converter", gate: StatePreparation, wires: Wires, frame: Frame) -> None:
    # What it does to other states than |0...0> is up to Qiskit's synthesis.
    plain = gate.name == "state_preparation" and not frame.modified
    if plain and holds_amplitudes(gate) and converter.are_fresh(wires, frame):
        _add_amplitudes(converter, gate.params, wires)
    else:
        converter.add_definition(gate, wires, (), frame)


def _add_initialize(converter: "Converter", operation: Any, wires: Wires, frame: Frame) -> None:
    if isinstance(operation, Initialize) and not holds_amplitudes(operation):
        converter.add_definition(operation, wires, (), frame)
        return
    for wire in wires:
        converter.add_reset(wire, frame)
    amplitudes = operation.params if isinstance(operation, Initialize) else operation.params[0]
    _add_amplitudes(converter, amplitudes, wires)


def _add_controlled(converter: "Converter", gate: ControlledGate, wires: Wires, frame: Frame) -> None:
    base = gate.base_gate
    targets = wires[gate.num_ctrl_qubits :]
    inner = frame.controlled(wires[: gate.num_ctrl_qubits], gate.ctrl_state)
    # Binding parameters leaves the definition of a base gate as it was, so only one without may be used.
    current = base is not None and (
        not base.params or isinstance(base, UnitaryGate) or CircuitInstruction(base).is_standard_gate()
    )
    if isinstance(gate, CUGate) or (isinstance(base, UGate) and len(gate.params) == 4):
        *turn, phase = map(converter.angles.of, gate.params)
        converter.add_gate("u", targets, turn, inner)
        converter.add_gate("gphase", (), [phase], inner)
    elif current and isinstance(gate, MCMTGate):
        for target in targets:
            converter.add_operation(base, [target], inner)
    elif current and base.num_qubits == len(targets):
        converter.add_operation(base, targets, inner)
    else:
        converter.add_definition(gate, wires, (), frame)


def _add_power(converter: "Converter", base: Any, power: float, wires: Wires, frame: Frame) -> None:
    whole = power == int(power)
    if whole and (abs(power) <= 2 or len(wires) > _NARROW or is_symbolic(base) or evolutions_in(base)):
        for _ in range(abs(int(power))):
            converter.add_operation(base, wires, frame if power > 0 else frame.inverted())
    elif is_symbolic(base):
        raise NeedsValuesError(f"{base.name} to the power {power}")
    elif len(wires) > WIDEST_MATRIX:
        raise InputError(
            f"'{base.name}' on {len(wires)} qubits is raised to the power {power}, but a fractional power "
            f"needs the matrix, which is formed for at most {WIDEST_MATRIX} qubits"
        )
    else:
        take_matrices(converter, evolutions_in(base))
        converter.add_matrix(Operator(base).power(int(power) if whole else power).data, wires, frame)


def _add_annotated(converter: "Converter", operation: AnnotatedOperation, wires: Wires, frame: Frame) -> None:
    if not operation.modifiers:
        converter.add_operation(operation.base_op, wires, frame)
        return
    *others, last = operation.modifiers
    base = AnnotatedOperation(operation.base_op, others) if others else operation.base_op
    if isinstance(last, ControlModifier):
        count = last.num_ctrl_qubits
        converter.add_operation(base, wires[count:], frame.controlled(wires[:count], last.ctrl_state))
    elif isinstance(last, InverseModifier) or last is InverseModifier:
        converter.add_operation(base, wires, frame.inverted())
    elif isinstance(last, PowerModifier):
        _add_power(converter, base, last.power, wires, frame)
    else:
        raise InputError(f"the modifier {last} of '{operation.base_op.name}' is not supported")


_BY_CLASS: dict[type, Lowering] = {
    ControlledGate: _add_controlled,
    UnitaryGate: _add_own_matrix,
    PauliEvolutionGate: add_evolution,
    PauliProductRotationGate: add_product_rotation,
    AnnotatedOperation: _add_annotated,
    DiagonalGate: _add_diagonal,
    PermutationGate: _add_permutation,
    WeightedSumGate: _add_weighted_sum,
    StatePreparation: _add_preparation,
    Initialize: _add_initialize,
}


def lowering_of(operation: Any) -> Lowering | None:
    """None for an operation that is simulated by its definition."""
    for ancestor in type(operation).__mro__:
        if ancestor in _BY_CLASS:
            return _BY_CLASS[ancestor]
    if operation.name == "set_statevector" and operation.definition is None:
        return _add_initialize
    # Like qiskit.quantum_info, go by a user's matrix, whose global phase a definition often lacks.
    if hasattr(operation, "__array__") and not type(operation).__module__.startswith("qiskit."):
        narrow = operation.num_qubits <= _NARROW and not is_symbolic(operation)
        if narrow or operation.definition is None:
            return _add_own_matrix
    return None
