"""Measurements that follow from measured bits: from shots, or from the exact chance of each outcome."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pennylane as qp
from numpy.typing import NDArray
from pennylane.measurements import (
    CountsMP,
    ExpectationMP,
    MeasurementProcess,
    ProbabilityMP,
    SampleMP,
    VarianceMP,
)
from pennylane.operation import Operator
from pennylane.ops import MeasurementValue, SProd, Sum

from psifos import _core
from psifos.pennylane.observables import real_terms
from psifos.pennylane.operations import Modifiers, Translation, add_matrix

TO_Z_BASIS = {"X": ["h"], "Y": ["sdg", "h"], "Z": []}


@dataclass
class Reading:
    """A measurement, or one term of an expectation, that one basis serves."""

    process: MeasurementProcess
    word: dict[int, str] | None = None  # If it is that of a Pauli word, which has no table of eigenvalues.
    scale: float = 1.0

    def letters(self) -> dict[int, str] | None:
        """The basis of each wire that it reads; None if that is not a Pauli's."""
        if self.word is not None:
            return self.word
        if self.process.mv is not None:
            return {}
        return dict.fromkeys(self.process.wires, "Z") if self.process.obs is None else None


def _terms(process: MeasurementProcess, observable: Operator, scale: float) -> Iterator[Reading]:
    if observable.pauli_rep is not None:
        for word, weight in real_terms(observable.pauli_rep):
            yield Reading(process, word, scale * weight)
    elif isinstance(observable, Sum):
        for term in observable.operands:
            yield from _terms(process, term, scale)
    elif isinstance(observable, SProd):
        yield from _terms(process, observable.base, scale * float(np.real(observable.scalar)))
    else:
        yield Reading(ExpectationMP(observable), None, scale)


def readings_of(process: MeasurementProcess) -> list[Reading]:
    """Their results add up to the measurement's."""
    if process.obs is None or not isinstance(process, ExpectationMP | VarianceMP | SampleMP | CountsMP):
        return [Reading(process)]
    is_word = len(process.obs.pauli_rep or ()) == 1
    if is_word or isinstance(process, ExpectationMP):
        return list(_terms(process, process.obs, 1.0)) or [Reading(process, {}, 0.0)]
    return [Reading(process)]


@dataclass
class Basis:
    """Readings that share a run."""

    letters: dict[int, str] = field(default_factory=dict)
    observables: list[Operator] = field(default_factory=list)  # On other wires, with gates of their own.
    readings: list[Reading] = field(default_factory=list)

    @property
    def wires(self) -> list[int]:
        return [*self.letters, *(wire for each in self.observables for wire in each.wires)]

    def take(self, reading: Reading) -> bool:
        letters, observable = reading.letters(), reading.process.obs
        if letters is not None:
            clashes = any(self.letters.get(wire, letter) != letter for wire, letter in letters.items())
            if clashes or any(wire in letters for each in self.observables for wire in each.wires):
                return False
            self.letters.update(letters)
        elif not any(qp.equal(observable, each) for each in self.observables):
            if not set(observable.wires).isdisjoint(self.wires):
                return False
            self.observables.append(observable)
        self.readings.append(reading)
        return True

    def measured(self, translation: Translation) -> _core.Circuit:
        """The circuit, with the measurements that fill the columns after those of its own."""
        circuit = translation.circuit.copy()
        for qubit, letter in zip(translation.qubits(self.letters), self.letters.values(), strict=True):
            for name in TO_Z_BASIS[letter]:
                circuit.gate(name, [qubit])
        for observable in self.observables:
            for op in observable.diagonalizing_gates():
                add_matrix(circuit, op, translation.qubits(op.wires), Modifiers())
        # A circuit that measures nothing would be measured on every wire.
        qubits = translation.qubits(self.wires or [0])
        first = circuit.add_register("final", len(qubits))
        for bit, qubit in enumerate(qubits, first):
            circuit.measure(qubit, bit)
        return circuit


def bases_for(readings: Sequence[Reading]) -> list[Basis]:
    bases: list[Basis] = []
    for reading in readings:
        if not any(basis.take(reading) for basis in bases):
            bases.append(Basis())
            bases[-1].take(reading)
    return bases


def _indices(bits: NDArray[np.uint8]) -> NDArray[np.int64]:
    return bits @ (1 << np.arange(bits.shape[1], dtype=np.int64)[::-1])


def _tally(values: NDArray[Any]) -> dict[Any, np.int64]:
    distinct, counts = np.unique(values, return_counts=True)
    return dict(zip(distinct.tolist(), counts, strict=True))


def _value_counts(reading: Reading, values: NDArray[Any]) -> dict[Any, np.int64]:
    possible = []
    if reading.process.all_outcomes and reading.word is not None:
        possible = [reading.scale, -reading.scale] if reading.word else [reading.scale]
    elif reading.process.all_outcomes:
        possible = np.real(reading.process.eigvals()).astype(float).tolist()
    return dict.fromkeys(possible, np.int64(0)) | _tally(values.astype(float))


def _bit_counts(process: CountsMP, bits: NDArray[np.uint8]) -> dict[str, np.int64]:
    width = bits.shape[1]
    counts = {f"{index:0{width}b}": np.int64(0) for index in range(1 << width if process.all_outcomes else 0)}
    keys = np.ascontiguousarray(bits + ord("0")).view(f"S{width}")
    return counts | {key.decode(): count for key, count in _tally(keys).items()}


class Outcomes:
    """Lines of measured bits that pass postselection: shots, or outcomes with their `weights`.

    `rows` has the row of a sweep that each line belongs to, in order. Only one row may be postselected.
    """

    def __init__(
        self,
        translation: Translation,
        basis: Basis,
        bits: NDArray[np.uint8],
        rows: NDArray[np.int64],
        weights: NDArray[np.float64] | None = None,
    ) -> None:
        self._num_rows = int(rows[-1]) + 1
        for op, bit in translation.bit_of.items():
            if op.postselect is not None:
                kept = bits[:, bit] == op.postselect
                bits, rows, weights = bits[kept], rows[kept], None if weights is None else weights[kept]
        self._bits = bits
        self._rows = rows
        self._weights = weights
        self._bit_of = translation.bit_of
        self._column = {
            wire: column for column, wire in enumerate(basis.wires, len(translation.mid_measures))
        }

    def result(self, reading: Reading) -> NDArray[Any] | list[Any]:
        """By row. It is a list where a row's result need not be an array."""
        process = reading.process
        if isinstance(process, ExpectationMP):
            return self._means(self._values(reading))
        if isinstance(process, VarianceMP):
            values = self._values(reading)
            return self._means((values - self._means(values)[self._rows]) ** 2)
        if isinstance(process, ProbabilityMP):
            bits = self._own_bits(process)
            width = bits.shape[1]
            totals = np.bincount(self._rows << width | _indices(bits), self._weights, self._num_rows << width)
            return self._shares(totals.reshape(self._num_rows, -1).T).T
        if not isinstance(process, SampleMP | CountsMP):
            samples = self._by_row(self._own_bits(process).astype(np.int64))
            return [process.process_samples(each, process.wires) for each in samples]
        has_values = process.obs is not None or isinstance(process.mv, MeasurementValue)
        has_values = has_values or (process.mv is None and process.eigvals() is not None)
        samples = self._by_row(self._values(reading) if has_values else self._own_bits(process))
        if isinstance(process, CountsMP):
            return [
                _value_counts(reading, each) if has_values else _bit_counts(process, each) for each in samples
            ]
        return samples.astype(process._dtype or (samples.dtype if has_values else np.int64), copy=False)

    def _by_row(self, shots: NDArray[Any]) -> NDArray[Any]:
        return shots.reshape(self._num_rows, len(shots) // self._num_rows, *shots.shape[1:])

    def _shares(self, sums: NDArray[Any]) -> NDArray[np.float64]:
        """Of each row's whole weight. They are NaN for a row of which nothing is kept."""
        with np.errstate(invalid="ignore"):
            return np.asarray(sums / np.bincount(self._rows, self._weights, self._num_rows))

    def _means(self, values: NDArray[Any]) -> NDArray[np.float64]:
        weighted = values if self._weights is None else values * self._weights
        return self._shares(np.bincount(self._rows, weighted, self._num_rows))

    def _on(self, wires: Sequence[int]) -> NDArray[np.uint8]:
        return self._bits[:, [self._column[wire] for wire in wires]]

    def _concrete(self, value: MeasurementValue) -> NDArray[Any]:
        columns = {op: self._bits[:, self._bit_of[op]].astype(np.int64) for op in value.measurements}
        return np.asarray(value.concretize(columns))

    def _own_bits(self, process: MeasurementProcess) -> NDArray[np.uint8]:
        if process.mv is None:
            return self._on(process.wires)
        if isinstance(process.mv, MeasurementValue):
            return self._bits[:, [self._bit_of[op] for op in process.mv.measurements]]
        return np.stack([self._concrete(value) for value in process.mv], axis=1).astype(np.uint8)

    def _values(self, reading: Reading) -> NDArray[Any]:
        process = reading.process
        if reading.word is not None:
            parity = np.bitwise_xor.reduce(self._on(list(reading.word)), axis=1)
            return np.asarray(reading.scale * (1.0 - 2.0 * parity))
        if isinstance(process.mv, MeasurementValue):
            return self._concrete(process.mv)
        eigenvalues = np.real(process.eigvals())
        return np.asarray(reading.scale * eigenvalues[_indices(self._own_bits(process))])
