"""Qiskit's and Aer's errors as native channels, split into the smallest parts that act independently.

A device's error on two qubits is a depolarizing channel and a relaxation of each qubit, multiplied out. The
parts run in the fast kernels, and a trajectory draws them ahead; their product would do neither.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import QuantumCircuit, Reset
from qiskit.circuit.library import PauliGate
from qiskit.quantum_info import Kraus, Operator, SuperOp

from psifos import _core
from psifos.errors import InputError

Matrices = NDArray[np.complex128]
Part = tuple[_core.Channel, Sequence[int]]
"""A channel, and the positions of its qubits among the operands."""

_LETTERS = {"id": "I", "x": "X", "y": "Y", "z": "Z"}
_RESET = np.array([[[1, 0], [0, 0]], [[0, 1], [0, 0]]], dtype=complex)
_ROUNDING = 1e-12


class _Step(NamedTuple):
    """An instruction of one of an error's circuits, in a form that can be compared."""

    qubits: tuple[int, ...]
    letters: str = ""
    """A Pauli string, if it is one."""
    kraus: bytes = b""
    """Otherwise, its matrices."""


_Mixture = dict[tuple[_Step, ...], float]


def kraus_of(operation: Any) -> Matrices:
    if isinstance(operation, Reset):
        return _RESET
    if operation.name == "kraus":
        return np.asarray(operation.params, dtype=complex)
    channel = SuperOp(operation.params[0]) if operation.name == "superop" else operation
    return np.asarray(Kraus(channel).data, dtype=complex)


def _steps_of(circuit: QuantumCircuit) -> tuple[_Step, ...]:
    steps = []
    places = {qubit: place for place, qubit in enumerate(circuit.qubits)}
    for instruction in circuit.data:
        qubits = tuple(places[qubit] for qubit in instruction.qubits)
        if instruction.name in _LETTERS and instruction.is_standard_gate():
            steps.append(_Step(qubits, _LETTERS[instruction.name]))
        elif isinstance(instruction.operation, PauliGate):
            steps.append(_Step(qubits, instruction.params[0][::-1]))
        else:
            steps.append(_Step(qubits, kraus=kraus_of(instruction.operation).tobytes()))
    return tuple(steps)


def _independent_parts(mixture: _Mixture) -> list[_Mixture]:
    """Cuts the sequences wherever what comes before says nothing about what comes after."""
    for cut in range(1, min(map(len, mixture))):
        before: _Mixture = defaultdict(float)
        after: _Mixture = defaultdict(float)
        for steps, chance in mixture.items():
            before[steps[:cut]] += chance
            after[steps[cut:]] += chance
        if len(before) * len(after) == len(mixture) and all(
            math.isclose(chance, before[steps[:cut]] * after[steps[cut:]], rel_tol=_ROUNDING)
            for steps, chance in mixture.items()
        ):
            return [before, *_independent_parts(after)]
    return [mixture]


def _pauli_parts(strings: Iterable[_Step], chances: Iterable[float]) -> list[Part]:
    factors = [
        {qubit: letter for qubit, letter in zip(step.qubits, step.letters, strict=True) if letter != "I"}
        for step in strings
    ]
    support = sorted({qubit for each in factors for qubit in each})
    if not support:
        return []
    letters = ["".join(each.get(qubit, "I") for qubit in support) for each in factors]
    return [(_core.Channel.paulis(letters, list(chances)), support)]


def _kraus_part(mixture: _Mixture) -> Part:
    support = sorted({qubit for steps in mixture for step in steps for qubit in step.qubits})
    size = 1 << len(support)
    identity = Operator(np.eye(size))
    matrices: list[Matrices] = []
    for steps, chance in mixture.items():
        products = np.sqrt(chance) * np.eye(size, dtype=complex)[None]
        for step in steps:
            if step.letters:
                own = Operator.from_label(step.letters[::-1]).data[None]
            else:
                own = np.frombuffer(step.kraus, complex).reshape(-1, *2 * [1 << len(step.qubits)])
            if list(step.qubits) != support:
                places = [support.index(qubit) for qubit in step.qubits]
                own = np.array([identity.compose(Operator(matrix), places).data for matrix in own])
            products = _fewest((own[:, None] @ products[None]).reshape(-1, size, size))
        matrices.extend(products)
    return _core.Channel.kraus(_fewest(np.array(matrices))), support


def _fewest(kraus: Matrices) -> Matrices:
    """The same channel in no more matrices than one has entries."""
    count, size, _ = kraus.shape
    if count <= size * size:
        return kraus
    _, weights, rows = np.linalg.svd(kraus.reshape(count, -1), full_matrices=False)
    return np.asarray((weights[:, None] * rows)[weights > _ROUNDING].reshape(-1, size, size), dtype=complex)


def _pauli_steps(paulis: Any) -> list[_Step]:
    qubits = tuple(range(paulis.num_qubits))
    return [_Step(qubits, label.lstrip("-i")[::-1]) for label in paulis.to_labels()]


def parts_of(error: Any) -> list[Part]:
    """Of a QuantumError, a PauliError or a PauliLindbladError, in the order in which they act."""
    if hasattr(error, "circuits"):
        mixture: _Mixture = defaultdict(float)
        for circuit, chance in zip(error.circuits, error.probabilities, strict=True):
            mixture[_steps_of(circuit)] += chance
        parts = []
        for each in _independent_parts(mixture):
            if all(len(steps) == 1 and steps[0].letters for steps in each):
                parts += _pauli_parts((steps[0] for steps in each), each.values())
            elif any(each):
                parts.append(_kraus_part(each))
        return parts
    if not error.is_cptp():
        raise InputError(f"{error!r} has negative probabilities or rates, or does not preserve the trace")
    if hasattr(error, "generators"):
        chances = -np.expm1(-2 * np.maximum(error.rates, 0)) / 2
        generators = zip(_pauli_steps(error.generators), chances, strict=True)
        return [part for step, chance in generators for part in _pauli_parts([step], [chance])]
    return _pauli_parts(_pauli_steps(error.paulis), np.maximum(error.probabilities, 0))
