"""Runs one tape, with the cheapest native output that gives each of its measurements."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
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
from psifos.pennylane.operations import Translation
from psifos.pennylane.outcomes import Outcomes, bases_for, readings_of
from psifos.pennylane.subsystems import WIDEST_MIXED, Subsystems, is_of_subsystems

# A variance takes the expectation of the square, which has the square of this many terms.
MOST_TERMS_TO_SQUARE = 64


def _needs_state(process: MeasurementProcess) -> bool:
    if isinstance(process, ExpectationMP) and process.obs is not None:
        return not (has_pauli_sum(process.obs) or process.obs.has_diagonalizing_gates)
    return not isinstance(process, ExpectationMP | VarianceMP | ProbabilityMP)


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
            return one_or_tuple(self._exact(translation, tape.measurements))
        bins = [one_or_tuple(each) for each in self._sampled(translation, tape.measurements, tape.shots)]
        return tuple(bins) if tape.shots.has_partitioned_shots else bins[0]

    def gradients(
        self, tape: QuantumScript, weights: Sequence[float] | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The expectations and their Jacobian, or those of their sum with these weights."""
        tape = tape.map_to_standard_wires().copy(trainable_params=tape.trainable_params)
        translation = Translation(tape, tape.trainable_params)
        if tape.shots or not all(map(has_adjoint_derivative, tape.measurements)) or postselects(tape):
            raise DeviceError("psifos.qubit differentiates only exact expectations, without postselection")
        sums = [pauli_sum(each.obs) for each in tape.measurements]
        if weights is not None:
            sums = [sum((each * weight for each, weight in zip(sums, weights, strict=True)), PauliSentence())]
        observables = [native_observable(each, translation) for each in sums]
        inputs = np.array([translation.inputs])
        result = self._run(translation.circuit, {"gradient": True}, observables=observables, rows=inputs)
        # The other parameters, of observables and of constant matrices, count as constant.
        jacobian = np.zeros((len(sums), len(tape.trainable_params)))
        if (gradients := result.gradients()) is not None:
            jacobian[:, np.searchsorted(tape.trainable_params, translation.input_parameters)] = gradients[0]
        return result.values()[0], jacobian

    def _run(self, circuit: _core.Circuit, options: Mapping[str, object], **inputs: Any) -> _core.Result:
        seed = int(self._rng.integers(2**63))
        result = _core.run(
            circuit, native_options({**self._options, **options, "seed": seed}), warn=warn, **inputs
        )
        self.plans.append(Plan(result))
        error, kind = result.error(0)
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
        return dict(zip(own, subsystems.values(result), strict=True))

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
            results |= {number: _from_state(each, state) for number, each in rest.items()}
        else:
            results |= zip(rest, self._from_outcomes(translation, list(rest.values()), None)[0], strict=True)
        return [results[number] for number in range(len(processes))]

    def _from_pauli_sums(
        self, translation: Translation, processes: Sequence[MeasurementProcess]
    ) -> dict[int, np.float64]:
        sums: list[PauliSentence] = []
        first: dict[int, int] = {}
        for number, each in enumerate(processes):
            if (
                isinstance(each, ExpectationMP | VarianceMP)
                and each.obs is not None
                and has_pauli_sum(each.obs)
            ):
                own = pauli_sum(each.obs)
                if isinstance(each, VarianceMP) and len(own) > MOST_TERMS_TO_SQUARE:
                    continue
                first[number] = len(sums)
                sums += [own, own @ own] if isinstance(each, VarianceMP) else [own]
        if not sums:
            return {}
        observables = [native_observable(each, translation) for each in sums]
        values = self._run(
            translation.circuit, {}, observables=observables, initial=translation.initial
        ).values()[0]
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
                            number, each.process_state_with_shots(state, wires, count, rng=self._rng)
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
        spans = [slice(*span) for span in shots.bins()] if shots else [slice(None)]
        parts: list[dict[int, Any]] = [{} for _ in spans]
        for basis in bases_for([reading for own in readings for reading in own]):
            options = {"shots": shots.total_shots} if shots else {"probabilities": True}
            result = self._run(basis.measured(translation), options, initial=translation.initial)
            words, weights = result.probabilities(0) or (result.shots(0), None)
            assert words is not None
            bits = unpack(words, sum(size for _, size in result.registers))
            for span, found in zip(spans, parts, strict=True):
                outcomes = Outcomes(translation, basis, bits[span], weights)
                found |= {id(reading): outcomes.result(reading) for reading in basis.readings}
        return [
            [sum((found[id(each)] for each in own[1:]), found[id(own[0])]) for own in readings]
            for found in parts
        ]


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
