"""Runs one tape, with the cheapest native output that gives each of its measurements.

A broadcast tape is a sweep. Inside, every result goes by row, and a plain tape has one row.
"""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pennylane as qp
from numpy.typing import NDArray
from pennylane.devices.preprocess import validate_device_wires
from pennylane.exceptions import DeviceError
from pennylane.measurements import (
    ClassicalShadowMP,
    ExpectationMP,
    MeasurementProcess,
    ProbabilityMP,
    ShadowExpvalMP,
    VarianceMP,
)
from pennylane.pauli import PauliSentence
from pennylane.tape import QuantumScript

from psifos import _core
from psifos._options import native_options, warn
from psifos._plan import Plan
from psifos._result import unpack
from psifos.pennylane.observables import has_pauli_sum, native_observable, pauli_sum
from psifos.pennylane.operations import Translation, batch_size
from psifos.pennylane.outcomes import Basis, Outcomes, bases_for, readings_of
from psifos.pennylane.subsystems import WIDEST_MIXED, Subsystems, is_of_subsystems

# A variance takes the expectation of the square, which has the square of this many terms.
MOST_TERMS_TO_SQUARE = 64
# The rows of one run have about this many shots or outcomes between them, if there are several.
MOST_OUTCOMES = 1 << 22


def _needs_state(process: MeasurementProcess) -> bool:
    if isinstance(process, ExpectationMP) and process.obs is not None:
        return not (has_pauli_sum(process.obs) or process.obs.has_diagonalizing_gates)
    return not isinstance(process, ExpectationMP | VarianceMP | ProbabilityMP)


def _is_of_pauli_sum(process: MeasurementProcess) -> bool:
    if not isinstance(process, ExpectationMP | VarianceMP) or process.obs is None:
        return False
    return has_pauli_sum(process.obs) and (
        isinstance(process, ExpectationMP) or len(pauli_sum(process.obs)) <= MOST_TERMS_TO_SQUARE
    )


def measures_rows(tape: QuantumScript) -> bool:
    """Whether a sweep gives all the tape's measurements. It gives no state."""
    if postselects(tape):
        return False
    if tape.shots:
        return not any(isinstance(each, ClassicalShadowMP | ShadowExpvalMP) for each in tape.measurements)
    return all(
        _is_of_pauli_sum(each) or not (_needs_state(each) or _needs_eigenbasis(each))
        for each in tape.measurements
    )


def _as_asked(tape: QuantumScript, results: Sequence[Any]) -> Any:
    """From each measurement's results by row."""
    if batch_size(tape) is None:
        return one_or_tuple([rows[0] for rows in results])
    return one_or_tuple([np.stack(rows) if isinstance(rows, list) else rows for rows in results])


def _in_turn(pieces: Sequence[Any]) -> Any:
    """The results by row of several runs, as one array or list."""
    if len(pieces) == 1:
        return pieces[0]
    return [row for each in pieces for row in each] if isinstance(pieces[0], list) else np.concatenate(pieces)


def _with_wires(tape: QuantumScript) -> QuantumScript:
    """On wires 0 to n - 1, where a measurement of no wires names them all."""
    tape = tape.map_to_standard_wires()
    (tape,), _ = validate_device_wires(tape, qp.wires.Wires(range(max(tape.num_wires, 1))))
    return tape


class Simulation:
    def __init__(self, options: Mapping[str, object], rng: np.random.Generator) -> None:
        self._options = options
        self._rng = rng
        self.plans: list[Plan] = []
        self.truncations: list[dict[str, float]] = []

    def results(self, tape: QuantumScript) -> Any:
        """In the form that Device.execute returns for a tape."""
        tape = _with_wires(tape)
        is_noisy = any(isinstance(op, qp.operation.Channel) for op in tape.operations)
        is_dense = not is_noisy and self._options.get("engine") in (None, "auto", "dense")
        translation = Translation(tape, may_load=is_dense)
        if not tape.shots:
            return _as_asked(tape, self._exact(translation, tape.measurements))
        bins = [_as_asked(tape, each) for each in self._sampled(translation, tape.measurements, tape.shots)]
        return tuple(bins) if tape.shots.has_partitioned_shots else bins[0]

    def gradients(
        self, tape: QuantumScript, weights: NDArray[np.float64] | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The expectations by row, and their Jacobian by measurement, trainable parameter and row.

        With `weights`, by row and measurement, the Jacobian has one measurement: their sum with those.
        """
        trainable = list(tape.trainable_params)
        tape = tape.map_to_standard_wires()
        translation = Translation(tape, trainable)
        if tape.shots or not all(map(has_adjoint_derivative, tape.measurements)) or postselects(tape):
            raise DeviceError("psifos.qubit differentiates only exact expectations, without postselection")
        sums = [pauli_sum(each.obs) for each in tape.measurements]
        if weights is not None and len(weights) == 1:
            # As one observable, the sum takes one backward pass on any engine.
            shares = zip(sums, weights[0].tolist(), strict=True)
            sums, weights = [sum((each * weight for each, weight in shares), PauliSentence())], None
        observables = [native_observable(each, translation) for each in sums]
        # The other parameters, of observables and of constant matrices, count as constant.
        input_of = translation.input_of
        inputs = {place: input_of[number] for place, number in enumerate(trainable) if number in input_of}
        given = {
            "observables": observables,
            "rows": translation.table(),
            "cotangents": weights if inputs else None,
        }
        result = self._run(translation.circuit, {"gradient": bool(inputs)}, **given)
        jacobian = np.zeros((len(sums) if weights is None else 1, len(trainable), translation.num_rows))
        if (gradients := result.gradients()) is not None:
            by_input = gradients[:, : len(jacobian)].transpose(1, 2, 0)
            jacobian[:, list(inputs)] = by_input[:, list(inputs.values())]
        return np.ascontiguousarray(result.values().T), jacobian

    def _run(self, circuit: _core.Circuit, options: Mapping[str, object], **inputs: Any) -> _core.Result:
        seed = int(self._rng.integers(2**63))
        result = _core.run(
            circuit, native_options({**self._options, **options, "seed": seed}), warn=warn, **inputs
        )
        self.plans.append(Plan(result))
        error, kind = result.error()
        self.truncations.append({"error": error, **result.truncation()})
        if kind == "bound" and result.caps():
            warn(
                "the caps truncated a run, so its result is approximate; the device's truncations say how far"
            )
        if kind == "standard_error":
            warn(f"the noise was sampled, so an analytic result has a standard error of {error:.2g}")
        return result

    def _state(self, translation: Translation, process: MeasurementProcess) -> NDArray[np.complexfloating]:
        if not translation.has_state:
            raise DeviceError(
                f"{process} needs a state vector, and a circuit with channels or qp.measure has none; "
                f"without postselection, density_matrix and its kin take up to {WIDEST_MIXED} "
                "wires, and mcm_method='deferred' does away with qp.measure"
            )
        state = self._run(translation.circuit, {}, state=True, initial=translation.initial).state
        assert state is not None
        return state.reshape((2,) * translation.num_wires)

    def _from_subsystems(
        self, translation: Translation, processes: Sequence[MeasurementProcess]
    ) -> dict[int, Any]:
        own = {number: each for number, each in enumerate(processes) if is_of_subsystems(each, translation)}
        if not own:
            return {}
        subsystems = Subsystems(translation, own.values())
        result = self._run(translation.circuit, subsystems.keywords, initial=translation.initial)
        return {number: [value] for number, value in zip(own, subsystems.values(result), strict=True)}

    def _exact(self, translation: Translation, processes: Sequence[MeasurementProcess]) -> list[Any]:
        results: dict[int, Any] = {}
        if all(op.postselect is None for op in translation.mid_measures):
            results |= self._from_pauli_sums(translation, processes)
            results |= self._from_subsystems(translation, processes)
        rest = {number: each for number, each in enumerate(processes) if number not in results}

        # What is left with an observable would take a matrix as wide as that observable to diagonalize.
        wants_state = [
            each
            for each in rest.values()
            if _needs_state(each) or (translation.has_state and _needs_eigenbasis(each))
        ]
        if wants_state:
            state = self._state(translation, wants_state[0])
            results |= {number: [_from_state(each, state)] for number, each in rest.items()}
        else:
            results |= zip(rest, self._from_outcomes(translation, list(rest.values()), None)[0], strict=True)
        return [results[number] for number in range(len(processes))]

    def _from_pauli_sums(
        self, translation: Translation, processes: Sequence[MeasurementProcess]
    ) -> dict[int, NDArray[np.float64]]:
        sums: list[PauliSentence] = []
        first: dict[int, int] = {}
        for number, each in enumerate(processes):
            if _is_of_pauli_sum(each):
                own = pauli_sum(each.obs)
                first[number] = len(sums)
                sums += [own, own @ own] if isinstance(each, VarianceMP) else [own]
        if not sums:
            return {}
        observables = [native_observable(each, translation) for each in sums]
        result = self._run(
            translation.circuit,
            {},
            observables=observables,
            rows=translation.table(),
            initial=translation.initial,
        )
        values = np.ascontiguousarray(result.values().T)
        return {
            number: values[at + 1] - values[at] ** 2
            if isinstance(processes[number], VarianceMP)
            else values[at]
            for number, at in first.items()
        }

    def _sampled(
        self, translation: Translation, processes: Sequence[MeasurementProcess], shots: qp.measurements.Shots
    ) -> list[list[Any]]:
        shadows = [each for each in processes if isinstance(each, ClassicalShadowMP | ShadowExpvalMP)]
        plain = [each for each in processes if not isinstance(each, ClassicalShadowMP | ShadowExpvalMP)]
        bins = self._from_outcomes(translation, plain, shots)
        if shadows:
            state = self._state(translation, shadows[0])
            wires = qp.wires.Wires(range(translation.num_wires))
            for results, count in zip(bins, shots, strict=True):
                for number, each in enumerate(processes):
                    if isinstance(each, ClassicalShadowMP | ShadowExpvalMP):
                        results.insert(
                            number, [each.process_state_with_shots(state, wires, count, rng=self._rng)]
                        )
        return bins

    def _from_outcomes(
        self,
        translation: Translation,
        processes: Sequence[MeasurementProcess],
        shots: qp.measurements.Shots | None,
    ) -> list[list[Any]]:
        """By bin of the shot vector, and by measurement. It takes a run for each basis."""
        readings = [readings_of(each) for each in processes]
        bins: list[dict[int, list[Any]]] = [defaultdict(list) for _ in shots or [None]]
        for basis in bases_for([reading for own in readings for reading in own]):
            for outcomes_by_bin in self._outcomes(translation, basis, shots):
                for outcomes, found in zip(outcomes_by_bin, bins, strict=True):
                    for reading in basis.readings:
                        found[id(reading)].append(outcomes.result(reading))
        return [
            [reduce(operator.add, (_in_turn(found[id(each)]) for each in own)) for own in readings]
            for found in bins
        ]

    def _outcomes(
        self, translation: Translation, basis: Basis, shots: qp.measurements.Shots | None
    ) -> Iterator[list[Outcomes]]:
        """For some rows at a time, and by bin of the shot vector."""
        circuit, table = basis.measured(translation), translation.table()
        width = len(translation.mid_measures) + max(len(basis.wires), 1)
        options = {"shots": shots.total_shots} if shots else {"probabilities": True}
        step = max(MOST_OUTCOMES // (shots.total_shots if shots else 1 << width), 1)
        for first in range(0, translation.num_rows, step):
            own = None if table is None else table[first : first + step]
            result = self._run(circuit, options, rows=own, initial=translation.initial)
            if not shots:
                rows, words, weights = result.all_probabilities()
                yield [Outcomes(translation, basis, unpack(words, width), rows, weights)]
                continue
            drawn, found = result.all_shots(), []
            for start, end in shots.bins():
                bits = unpack(np.ascontiguousarray(drawn[:, start:end]).reshape(-1, drawn.shape[2]), width)
                found.append(Outcomes(translation, basis, bits, np.arange(len(drawn)).repeat(end - start)))
            yield found


def _needs_eigenbasis(process: MeasurementProcess) -> bool:
    return process.obs is not None and not isinstance(process, ProbabilityMP)


def _from_state(process: MeasurementProcess, state: NDArray[np.complexfloating]) -> Any:
    if isinstance(process, VarianceMP) and process.obs is not None and process.obs.has_sparse_matrix:
        vector = state.reshape(-1)
        image = process.obs.sparse_matrix(wire_order=range(state.ndim)) @ vector
        return np.vdot(image, image).real - np.vdot(vector, image).real ** 2
    return qp.devices.qubit.measure(process, state)


def postselects(tape: QuantumScript) -> bool:
    return any(getattr(op, "postselect", None) is not None for op in tape.operations)


def has_adjoint_derivative(process: MeasurementProcess) -> bool:
    return isinstance(process, ExpectationMP) and process.obs is not None and has_pauli_sum(process.obs)


def one_or_tuple(items: Sequence[Any]) -> Any:
    return items[0] if len(items) == 1 else tuple(items)
