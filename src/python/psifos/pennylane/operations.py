"""PennyLane's operations as a native circuit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pennylane as qp
from numpy.typing import NDArray
from pennylane.exceptions import DeviceError
from pennylane.operation import Channel, Operation, Operator
from pennylane.ops import Adjoint, Conditional, Controlled, MeasurementValue, MidMeasure

from psifos import _core
from psifos._core import Expression
from psifos.pennylane.embedding import WIDEST_EMBEDDING, embedding_gates
from psifos.pennylane.rotations import Formula, formula_of

Angle = float | Expression

TABLE_NAMES = {
    "PauliX": "x",
    "PauliY": "y",
    "PauliZ": "z",
    "Hadamard": "h",
    "S": "s",
    "T": "t",
    "SX": "sx",
    "RX": "rx",
    "RY": "ry",
    "RZ": "rz",
    "PhaseShift": "p",
    "U1": "p",
    "U2": "u2",
    "U3": "u",
    "CNOT": "cx",
    "CZ": "cz",
    "SWAP": "swap",
    "ISWAP": "iswap",
    "PSWAP": "pswap",
    "ECR": "ecr",
    "IsingXX": "rxx",
    "IsingYY": "ryy",
    "IsingZZ": "rzz",
    "IsingXY": "xy",
    "CPhaseShift00": "cphaseshift00",
    "CPhaseShift01": "cphaseshift01",
    "CPhaseShift10": "cphaseshift10",
}
IDLE = {"Identity", "Barrier", "Snapshot", "WireCut"}
# A wider matrix is slower than the gates of its decomposition, and hides their structure from the planner.
WIDEST_PREFERRED_MATRIX = 2
MOST_OUTCOMES_IN_CONDITION = 16
IMAGINARY_TOLERANCE = 1e-8
# A state is prepared by about as many gates as it has amplitudes.
MOST_PREPARED_AMPLITUDES = 4096


class Modifiers(NamedTuple):
    controls: Sequence[int] = ()
    control_values: Sequence[int] = ()
    power: int = 1


class ConstantUnitary(Operation):
    """A matrix that is not differentiated by. Under jax.jit it seems trainable, and must yet stay whole."""

    num_params = 1
    ndim_params = (2,)
    grad_method = "A"

    @staticmethod
    def compute_matrix(matrix: Any) -> Any:
        if np.finfo(matrix.dtype).bits == 64:
            return matrix
        # What single precision has rounded is restored, but a matrix that is further off stays an error.
        left, sizes, right = np.linalg.svd(_dense(matrix))
        return left @ right if np.allclose(sizes, 1, atol=1e-4) else matrix


def _scaled(angle: Angle, factor: float) -> Angle:
    if not isinstance(angle, Expression):
        return angle * factor
    return angle if factor == 1 else angle.binary("*", Expression.real(factor))


def _rot(
    circuit: _core.Circuit, op: Operator, qubits: list[int], angles: list[Angle], how: Modifiers
) -> None:
    for name, angle in list(zip(("rz", "ry", "rz"), angles, strict=True))[:: how.power]:
        circuit.gate(name, qubits, [angle], *how)


def _global_phase(
    circuit: _core.Circuit, op: Operator, qubits: list[int], angles: list[Angle], how: Modifiers
) -> None:
    circuit.gate("gphase", [], [_scaled(angles[0], -1)], *how)


def _pauli_rotations(
    circuit: _core.Circuit, formula: Formula, qubits: list[int], angles: list[Angle], how: Modifiers
) -> None:
    if formula.repeats > 1:
        circuit.begin_repeat(formula.repeats)
    for letters, places, scale, parameter in formula.rotations[:: how.power]:
        angle = _scaled(angles[parameter], scale * how.power)
        circuit.pauli_rotation(
            letters, [qubits[place] for place in places], angle, how.controls, how.control_values
        )
    if formula.repeats > 1:
        circuit.end()


def _excitation(
    circuit: _core.Circuit, op: Operator, qubits: list[int], angles: list[Angle], how: Modifiers
) -> None:
    """Mixes |0..01..1> with its complement, from which the CX gates leave it only the first wire apart."""
    first, *rest = qubits
    pattern = [0] * (len(rest) // 2) + [1] * (len(qubits) // 2)
    for qubit in rest:
        circuit.gate("cx", [first, qubit])
    circuit.gate("ry", [first], angles, [*how.controls, *rest], [*how.control_values, *pattern], how.power)
    for qubit in rest:
        circuit.gate("cx", [first, qubit])


RULES: dict[str, Callable[[_core.Circuit, Operator, list[int], list[Angle], Modifiers], None]] = {
    "Rot": _rot,
    "GlobalPhase": _global_phase,
    "SingleExcitation": _excitation,
    "DoubleExcitation": _excitation,
}


def core_of(op: Operator) -> Operator:
    while isinstance(op, Conditional | Controlled | Adjoint):
        op = op.base
    return op


def has_angles(op: Operator) -> bool:
    """Whether the operation's parameters can become inputs of the native circuit."""
    core = core_of(op)
    return core.name in TABLE_NAMES or core.name in RULES or formula_of(core) is not None


def is_differentiable(op: Operator) -> bool:
    return has_angles(op) or isinstance(core_of(op), ConstantUnitary)


def is_broadcast(op: Operator) -> bool:
    """Some operators, such as MultiRZ, keep their batch size when PennyLane splits them into rows."""
    return op.batch_size is not None and (not op.data or any(map(qp.math.ndim, op.data)))


def batch_size(tape: qp.tape.QuantumScript) -> int | None:
    size: int | None = tape.batch_size
    return size if size is not None and any(map(is_broadcast, tape.operations)) else None


def is_embedding(op: Operator) -> bool:
    """Whether it is a batch of states that, coming first, is prepared by gates whose angles are inputs."""
    return isinstance(op, qp.StatePrep) and op.batch_size is not None and len(op.wires) <= WIDEST_EMBEDDING


def is_trainable(op: Operator) -> bool:
    return any(qp.math.requires_grad(value) for value in op.data)


def is_supported(op: Operator) -> bool:
    """Whether the operation is taken as it is, rather than decomposed."""
    if op.name in TABLE_NAMES or isinstance(op, MidMeasure | Channel) or is_differentiable(op):
        return True
    core = core_of(op)
    if core.name in IDLE:
        return True
    if isinstance(core, qp.Projector) or not (core.has_matrix or core.has_sparse_matrix):
        return False
    if not op.has_decomposition:
        return True
    given_whole = core.name in ("QubitUnitary", "DiagonalQubitUnitary")
    return (given_whole or len(core.wires) <= WIDEST_PREFERRED_MATRIX) and not is_trainable(op)


def _condition(truths: NDArray[np.bool_], bits: Sequence[int]) -> Expression:
    """An expression with this table of truth values, which has an axis for each bit."""
    if truths.all() or not truths.any():
        return Expression.integer(int(truths.all())).cast("bool", 1)
    if np.array_equal(truths[0], truths[1]):
        return _condition(truths[0], bits[1:])
    bit = Expression.load(bits[:1], "bool")
    if np.array_equal(truths[0], ~truths[1]):
        return bit.binary("!=", _condition(truths[0], bits[1:]))
    if_set = bit.binary("&&", _condition(truths[1], bits[1:]))
    return if_set.binary("||", bit.unary("!").binary("&&", _condition(truths[0], bits[1:])))


class Translation:
    """A tape's operations, on wires 0 to n - 1. Wire 0 is the highest qubit, as in PennyLane's states.

    Broadcast parameters, and those numbered in `trainable`, become the circuit's inputs. If `may_load`, a
    large state that is prepared first is left in `initial` rather than made by gates.
    """

    def __init__(
        self, tape: qp.tape.QuantumScript, trainable: Iterable[int] = (), may_load: bool = False
    ) -> None:
        self.num_wires = max(tape.num_wires, 1)
        self.circuit = _core.Circuit(self.num_wires)
        self.num_rows: int = batch_size(tape) or 1
        self.input_of: dict[int, int] = {}  # For each of the tape's parameters that has one.
        self._columns: list[float | NDArray[np.float64]] = []
        self.initial: NDArray[np.complex128] | None = None  # What the run starts from, if not |0...0>.
        self.mid_measures = [op for op in tape.operations if isinstance(op, MidMeasure)]
        self.bit_of = {op: bit for bit, op in enumerate(self.mid_measures)}
        self.has_state = not self.mid_measures
        self._trainable = set(trainable)
        self._next_parameter = 0
        self.circuit.add_register("mid", len(self.mid_measures))
        for number, op in enumerate(tape.operations):
            if number == 0 and isinstance(op, qp.operation.StatePrepBase):
                self._prepare(op, may_load)
            else:
                self._add(op, Modifiers())

    def qubits(self, wires: Iterable[int]) -> list[int]:
        return [self.num_wires - 1 - wire for wire in wires]

    def table(self) -> NDArray[np.float64] | None:
        """The values of the inputs, by row. None if there are none."""
        if not self._columns:
            return None
        table = np.empty((self.num_rows, len(self._columns)))
        table[:] = [each if isinstance(each, float) else 0.0 for each in self._columns]
        if broadcast := {at: each for at, each in enumerate(self._columns) if not isinstance(each, float)}:
            table[:, list(broadcast)] = np.array(list(broadcast.values())).T
        return table

    def _input(self, column: float | NDArray[np.float64]) -> Expression:
        self._columns.append(column)
        return self.circuit.add_parameter(f"angle {len(self._columns) - 1}")

    def _angles(self, op: Operator) -> list[Angle]:
        angles: list[Angle] = []
        for given in op.data:
            value = _real(op, given)
            if isinstance(value, float) and self._next_parameter not in self._trainable:
                angles.append(value)
            else:
                self.input_of[self._next_parameter] = len(self._columns)
                angles.append(self._input(value))
            self._next_parameter += 1
        return angles

    def _pass_over(self, op: Operator) -> None:
        first = self._next_parameter
        self._next_parameter += len(op.data)
        if isinstance(op, ConstantUnitary):
            return
        if not self._trainable.isdisjoint(range(first, self._next_parameter)):
            raise DeviceError(f"psifos.qubit cannot differentiate {op.name}; use diff_method='finite-diff'")

    def _prepare(self, op: Operator, may_load: bool) -> None:
        self._pass_over(op)
        if isinstance(op, qp.BasisState):
            for qubit, value in zip(self.qubits(op.wires), op.data[0], strict=True):
                if value:
                    self.circuit.gate("x", [qubit])
            return
        if is_embedding(op):
            for name, qubits, angles in embedding_gates(_dense(op.data[0]), self.qubits(op.wires)):
                self.circuit.gate(name, qubits, list(map(self._input, angles)))
            return
        amplitudes = _dense(op.state_vector()).reshape(-1)
        is_whole = len(op.wires) == self.num_wires
        if may_load and is_whole and np.count_nonzero(amplitudes) > MOST_PREPARED_AMPLITUDES:
            self.initial = _dense(op.state_vector(wire_order=qp.wires.Wires(range(self.num_wires)))).reshape(
                -1
            )
        else:
            self.circuit.prepare(amplitudes, self.qubits(op.wires)[::-1])

    def _add(self, op: Operator, how: Modifiers) -> None:
        name = op.name
        if name in TABLE_NAMES:
            self.circuit.gate(TABLE_NAMES[name], self.qubits(op.wires), self._angles(op), *how)
        elif name in RULES:
            RULES[name](self.circuit, op, self.qubits(op.wires), self._angles(op), how)
        elif formula := formula_of(op):
            _pauli_rotations(self.circuit, formula, self.qubits(op.wires), self._angles(op), how)
        elif isinstance(op, Controlled):
            controls = [*how.controls, *self.qubits(op.control_wires)]
            values = [*how.control_values, *map(int, op.control_values)]
            self._add(op.base, Modifiers(controls, values, how.power))
        elif isinstance(op, Adjoint):
            self._add(op.base, how._replace(power=-how.power))
        elif isinstance(op, Conditional):
            self.circuit.begin_if(self._truth_of(op.meas_val))
            self._add(op.base, how)
            self.circuit.end()
        elif isinstance(op, MidMeasure):
            self._measure(op)
        elif name in IDLE:
            self._pass_over(op)
        elif isinstance(op, Channel):
            self._pass_over(op)
            self.has_state = False
            kraus = _core.Channel.kraus(np.array(op.kraus_matrices(), dtype=complex))
            self.circuit.channel(kraus, self.qubits(op.wires)[::-1])
        else:
            self._pass_over(op)
            add_matrix(self.circuit, op, self.qubits(op.wires), how)

    def _measure(self, op: MidMeasure) -> None:
        (qubit,) = self.qubits(op.wires)
        self.circuit.measure(qubit, self.bit_of[op])
        if op.reset:
            self.circuit.reset(qubit)
        else:
            # Observables would see the state from before a measurement that nothing follows.
            self.circuit.gate("id", [qubit])

    def _truth_of(self, value: MeasurementValue) -> Expression:
        """The value is an opaque function, so it is tried on every outcome."""
        count = len(value.measurements)
        if count > MOST_OUTCOMES_IN_CONDITION:
            raise DeviceError(
                f"a condition reads {count} measurements, but psifos.qubit takes at most "
                f"{MOST_OUTCOMES_IN_CONDITION}; split it into several"
            )
        truths = np.broadcast_to(value.processing_fn(*np.indices((2,) * count)), (2,) * count)
        return _condition(truths.astype(bool), [self.bit_of[op] for op in value.measurements])


def _real(op: Operator, value: Any) -> float | NDArray[np.float64]:
    """Decompositions make real angles of complex type."""
    if type(value) is float:
        return value
    if getattr(value, "ndim", 0):
        values = np.asarray(value)
        if values.dtype.kind == "c":
            _real(op, values[abs(values.imag).argmax()])
        return np.asarray(values.real, dtype=float)
    number = complex(value)
    if abs(number.imag) > IMAGINARY_TOLERANCE:
        raise DeviceError(f"{op.name} has the angle {number}, which must be real")
    return number.real


def _dense(array: Any) -> NDArray[np.complex128]:
    return np.asarray(array.toarray() if hasattr(array, "toarray") else array, dtype=complex)


def add_matrix(circuit: _core.Circuit, op: Operator, qubits: list[int], how: Modifiers) -> None:
    if op.name == "DiagonalQubitUnitary":
        entries = _dense(op.data[0])
        circuit.diagonal(
            entries if how.power == 1 else entries.conj(), qubits[::-1], how.controls, how.control_values
        )
        return
    if not (op.has_matrix or op.has_sparse_matrix):
        raise DeviceError(
            f"psifos.qubit does not support {op.name}; pass the tape through preprocess_transforms"
        )
    matrix = _dense(op.matrix() if op.has_matrix else op.sparse_matrix())
    if not qubits:
        circuit.gate("gphase", [], [float(np.angle(matrix.item()))], *how)
        return
    circuit.matrix(
        matrix if how.power == 1 else matrix.conj().T, qubits[::-1], how.controls, how.control_values
    )
