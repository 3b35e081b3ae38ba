"""The data of save instructions. Each comes from a run of the instructions before it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Operator, SparsePauliOp, Statevector
from qiskit.result import ProbDistribution

from psifos._options import warn
from psifos.errors import InputError, LimitError
from psifos.qiskit.convert import Converter, has_saves, is_save
from psifos.qiskit.frame import NeedsValuesError
from psifos.qiskit.observables import Term
from psifos.qiskit.private import is_aers, private
from psifos.qiskit.runner import Run, Runner, Table, over_table, rows_of

Saved = tuple[Run, list[Any]]
"""A run, and the data of each of its rows."""

# A mixed state is put together from its 4^n Pauli strings.
_WIDEST_MIXED_STATE = 9
_WIDEST_REDUCED_BY_STRINGS = 4
# A wide subsystem's matrix comes faster from NumPy's product of the whole state, if that is not too large.
_WIDEST_REDUCED_AT_ANY_WIDTH = 8
_WIDEST_REDUCED = 12
_WIDEST_LISTED_STATE = 26
_WIDEST_LISTED_OUTCOMES = 20
_STATE_OF_METHOD = {"statevector": "statevector", "density_matrix": "density_matrix", "unitary": "unitary"}
# As Aer's zero_threshold.
_LEAST_AMPLITUDE = 1e-10
# The chance that rounding may leave outside |0> on a qubit which routing has borrowed.
_MOST_LEAKAGE = 1e-10


@dataclass
class _Point:
    """A save instruction in its circuit."""

    runner: Runner
    circuit: QuantumCircuit
    table: Table
    position: int

    def __post_init__(self) -> None:
        instruction = self.circuit.data[self.position]
        self.operation = instruction.operation
        self.wires = [self.circuit.find_bit(qubit).index for qubit in instruction.qubits]

    def convert(self, spare: int = 0) -> Converter:
        converter = self.runner.converter(self.circuit, spare, reported=False)
        converter.add_own(self.position, self.runner.unseen_wires(self.circuit, self.wires))
        return converter

    def require_pure(self, converter: Converter) -> None:
        if not converter.is_pure:
            raise InputError(
                f"'{self.operation.name}' follows a measurement, a reset or noise, so shots differ in their "
                "state; save it earlier, or use save_density_matrix"
            )

    def require_no_leakage(self, leakage: float) -> None:
        if leakage > _MOST_LEAKAGE:
            raise InputError(f"'{self.operation.name}' must cover every qubit that the circuit has used")

    def amplitudes(self) -> tuple[Run, list[NDArray[np.complex128]]]:
        """Those that the instruction names, for each row. Other qubits must end in |0>."""
        converter = self.runner.converter(self.circuit, reported=False)
        converter.add_own(self.position)
        self.require_pure(converter)
        count = converter.native.num_qubits
        states = [
            f"{sum((index >> place & 1) << wire for place, wire in enumerate(self.wires)):0{count}b}"
            for index in self.indices()
        ]
        # The expected number of other qubits that are 1.
        ones: list[Term] = [
            term
            for wire in sorted(set(range(count)).difference(self.wires))
            for term in (("", [], 0.5), ("Z", [wire], -0.5))
        ]
        leakage = converter.observe([ones]) if ones else []
        run = self.runner.run(converter, self.table, leakage, amplitude=states or ["0" * count])
        if ones:
            self.require_no_leakage((run.result.values() - run.result.errors()).max())
        rows = (result.amplitudes(row) for result, row in rows_of([run]))
        return run, [np.array([found[state] for state in states], complex) for found in rows]

    def state(self, converter: Converter) -> tuple[Run, NDArray[Any]]:
        """Rows are the states of the operands, in their order, and columns those of all other wires."""
        self.require_pure(converter)
        if self.table.shape[1]:
            raise NeedsValuesError(self.operation.name)
        run = self.runner.run(converter, self.table, state=True)
        count = converter.native.num_qubits
        axes = [count - 1 - wire for wire in reversed(self.wires)]
        state = np.moveaxis(np.asarray(run.result.state).reshape([2] * count), axes, range(len(axes)))
        return run, state.reshape(1 << len(axes), -1)

    def columns(self, inputs: Sequence[int] = ()) -> tuple[Run, NDArray[Any]]:
        """The operands' state from each basis state of `inputs`. Other qubits start and must end in |0>."""
        count = self.circuit.num_qubits
        converter = self.runner.converter(self.circuit, spare=len(inputs), reported=False)
        # Applied to halves of Bell pairs, a circuit leaves its matrix in their amplitudes.
        for partner, wire in enumerate(inputs, count):
            converter.add_gate("h", [partner], (), converter.top)
            converter.add_gate("cx", [partner, wire], (), converter.top)
        converter.add_own(self.position)
        run, state = self.state(converter)
        state = state.reshape(len(state), 1 << len(inputs), -1)
        self.require_no_leakage(float(np.linalg.norm(state[:, :, 1:])) ** 2)
        return run, state[:, :, 0] * np.sqrt(1 << len(inputs)) if inputs else state[:, :, 0]

    def vector(self) -> tuple[Run, NDArray[Any]]:
        run, columns = self.columns()
        return run, columns[:, 0]

    def starting_wires(self) -> list[int]:
        """Where the operands were at the start. The transpiler moves them, and the operands with them."""
        layout = self.circuit.layout
        if layout is None:
            return self.wires
        starts: list[int] = layout.initial_index_layout(filter_ancillas=True)
        if len(starts) != len(self.wires):
            return self.wires
        if self.wires != list(range(self.circuit.num_qubits)) or starts == self.wires:
            return starts
        # So it stands if it was added after transpiling, or if routing had undone the layout by then.
        is_undone = layout.final_index_layout() == self.wires
        later = self.circuit.data[self.position + 1 :]
        is_routed_later = layout.final_layout and any(
            len(each.qubits) > 1 and not each.is_directive() for each in later
        )
        if is_undone or is_routed_later:
            when, qubits = ("before", "original") if is_undone else ("after", "physical")
            warn(
                f"'{self.operation.name}' may have been added before or after transpiling; it is taken as "
                f"added {when}, and gives the matrix on the {qubits} qubits"
            )
        return starts if is_undone else self.wires

    def probabilities(self) -> tuple[Run, list[dict[int, float]]]:
        converter = self.convert()
        wires: Sequence[int] = self.wires
        if self.runner.noise.readout(converter.measured.intersection(wires)) is not None:
            # Readout errors go by wire, so the qubits are copied to wires that have none.
            converter = self.convert(spare=len(wires))
            wires = range(self.circuit.num_qubits, converter.native.num_qubits)
            for pair in zip(self.wires, wires, strict=True):
                converter.add_gate("cx", pair, (), converter.top)
        first = converter.native.add_register("saved", len(wires))
        for place, wire in enumerate(wires):
            converter.native.measure(wire, first + place)
        draws = self.runner.noise_draws(converter)
        run = self.runner.run(converter, self.table, probabilities=True, shots=draws)
        found = (result.probabilities(row) for result, row in rows_of([run]))
        return run, [dict(zip(numbers_of(each[0]), each[1].tolist(), strict=True)) for each in found if each]

    def term(self, label: str, weight: float) -> Term:
        """The last letter of a label is that of the first operand."""
        if len(label) != len(self.wires):
            raise InputError(
                f"'{self.operation.name}' has an operator on {len(label)} qubits, but names {len(self.wires)}"
            )
        factors = [
            (letter, wire) for letter, wire in zip(label[::-1], self.wires, strict=True) if letter != "I"
        ]
        return "".join(letter for letter, _ in factors), [wire for _, wire in factors], weight

    def moments(self, count: int) -> Run:
        sums = [
            [self.term(label, weights[order]) for label, weights in self.operation.params]
            for order in range(count)
        ]
        return self.runner.estimate(self.convert(), self.table, sums)

    def indices(self) -> list[int]:
        indices = [int(index) for index in self.operation.params]
        for index in indices:
            if not 0 <= index < 1 << len(self.wires):
                raise InputError(
                    f"'{self.operation.name}' names the state {index} of {len(self.wires)} qubits"
                )
        return indices


def numbers_of(outcomes: NDArray[np.uint64]) -> list[int]:
    """From rows of words, lowest first."""
    if outcomes.shape[1] == 1:
        return list(outcomes[:, 0].tolist())
    return [int.from_bytes(row.tobytes(), "little") for row in outcomes]


def _statevector(point: _Point) -> Saved:
    run, vector = point.vector()
    return run, [Statevector(vector)]


def _statevector_dict(point: _Point) -> Saved:
    run, vector = point.vector()
    indices = np.flatnonzero(abs(vector) > _LEAST_AMPLITUDE)
    return run, [{hex(index): complex(vector[index]) for index in indices}]


def _unitary(point: _Point) -> Saved:
    if point.circuit.layout is None and len(point.wires) != point.circuit.num_qubits:
        raise InputError("'save_unitary' must cover every qubit of the circuit")
    run, matrix = point.columns(point.starting_wires())
    return run, [Operator(matrix)]


def _density_matrix(point: _Point) -> Saved:
    converter = point.convert()
    count = len(point.wires)
    if converter.is_pure and count > _WIDEST_REDUCED_BY_STRINGS:
        is_wide = converter.native.num_qubits > _WIDEST_LISTED_STATE
        if count <= (_WIDEST_REDUCED if is_wide else _WIDEST_REDUCED_AT_ANY_WIDTH):
            run = point.runner.run(converter, point.table, density_matrix=point.wires)
            return run, [DensityMatrix(result.density_matrices(row)[0]) for result, row in rows_of([run])]
        run, state = point.state(converter)
        return run, [DensityMatrix(state @ state.conj().T)]
    if count > _WIDEST_MIXED_STATE:
        raise InputError(
            f"'save_density_matrix' covers {count} qubits, but takes at most {_WIDEST_MIXED_STATE} after a "
            "measurement, a reset or noise"
        )
    labels = ["".join(letters) for letters in product("IXYZ", repeat=count)]
    run = point.runner.estimate(converter, point.table, [[point.term(label, 1.0)] for label in labels])
    weights = run.result.values() / (1 << count)
    return run, [DensityMatrix(SparsePauliOp(labels, row).to_matrix()) for row in weights]


def _probabilities(point: _Point) -> Saved:
    run, rows = point.probabilities()
    arrays = np.zeros((len(rows), 1 << len(point.wires)))
    for array, row in zip(arrays, rows, strict=True):
        array[list(row)] = list(row.values())
    return run, list(arrays)


def _probabilities_dict(point: _Point) -> Saved:
    run, rows = point.probabilities()
    return run, [ProbDistribution(row) for row in rows]


def _amplitudes_squared(point: _Point) -> Saved:
    converter = point.convert()
    if (
        len(point.wires) > _WIDEST_LISTED_OUTCOMES
        and converter.is_pure
        and converter.used <= set(point.wires)
    ):
        # An engine that gives no amplitudes may still have few outcomes to list.
        with suppress(LimitError):
            run, amplitudes = point.amplitudes()
            return run, [abs(row) ** 2 for row in amplitudes]
    run, rows = point.probabilities()
    return run, [np.array([row.get(index, 0.0) for index in point.indices()]) for row in rows]


def _expectation(point: _Point) -> Saved:
    run = point.moments(1)
    return run, run.result.values()[:, 0].tolist()


def _expectation_and_variance(point: _Point) -> Saved:
    run = point.moments(2)
    return run, [np.array([mean, square - mean**2]) for mean, square in run.result.values()]


READERS: dict[str, Callable[[_Point], Saved]] = {
    "save_statevector": _statevector,
    "save_statevector_dict": _statevector_dict,
    "save_amplitudes": _Point.amplitudes,
    "save_unitary": _unitary,
    "save_density_matrix": _density_matrix,
    "save_probabilities": _probabilities,
    "save_probabilities_dict": _probabilities_dict,
    "save_amplitudes_sq": _amplitudes_squared,
    "save_expval": _expectation,
    "save_expval_var": _expectation_and_variance,
}


def _name_and_label(operation: Any, method: str) -> tuple[str, str]:
    name, label = operation.name, operation.label
    if name == "save_state":
        if method not in _STATE_OF_METHOD:
            raise InputError(f"'save_state' needs one of the methods {', '.join(_STATE_OF_METHOD)}")
        name, label = f"save_{method}", method if label == "_method_" else label
    if name not in READERS:
        raise InputError(f"'{name}' is not supported; these are: {', '.join(READERS)} and save_state")
    if is_aers(operation) and private(operation, "_subtype") not in ("single", "average"):
        raise InputError(f"'{name}' is not supported with pershot, conditional or unnormalized")
    return name, label


def saved_data(
    runner: Runner, circuit: QuantumCircuit, table: Table
) -> tuple[list[Run], dict[str, list[Any]]]:
    """The runs, and under each label the data of every row."""
    runs: list[Run] = []
    data: dict[str, list[Any]] = {}
    if not has_saves(circuit):
        return runs, data
    for position, instruction in enumerate(circuit.data):
        if not is_save(instruction):
            continue
        name, label = _name_and_label(instruction.operation, runner.options["method"])
        if label in data or label in ("counts", "memory"):
            raise InputError(f"'{name}' has the label '{label}', which is taken; give it another")

        def once(bound: QuantumCircuit, rows: Table, name: str = name, position: int = position) -> Saved:
            return READERS[name](_Point(runner, bound, rows, position))

        outputs = over_table(circuit, table, once)
        runs += [run for run, _ in outputs]
        data[label] = [value for _, values in outputs for value in values]
    return runs, data
