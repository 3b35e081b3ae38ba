"""Native runs of converted circuits, for the backend and the primitives alike."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import Target

from psifos import Plan, _core
from psifos._options import native_options, warn
from psifos.qiskit import options as option_rules
from psifos.qiskit.convert import Converter, lone_wires
from psifos.qiskit.frame import NeedsValuesError
from psifos.qiskit.noise import Noise
from psifos.qiskit.observables import Term

Table = NDArray[np.float64]
"""A row for each set of values, and a column for each of `circuit.parameters`."""

Output = TypeVar("Output")


@dataclass
class Run:
    """A native result, for one or more rows of a table."""

    result: _core.Result
    measures: bool
    approximations: set[str]


def rows_of(runs: Sequence[Run]) -> Iterator[tuple[_core.Result, int]]:
    return ((run.result, row) for run in runs for row in range(run.result.num_rows))


def metadata_of(runs: Sequence[Run]) -> dict[str, Any]:
    """The plan and seed of the first run, and the worst error and truncation of any."""
    if not runs:
        return {}
    errors = [run.result.error() for run in runs]
    approximations = sorted({message for run in runs for message in run.approximations})
    plan = Plan(runs[0].result)
    metadata = {"plan": plan, "seed": runs[0].result.seed, "exact": not approximations}
    metadata |= option_rules.method_and_device(plan)
    if inexact := [error for error in errors if error[1] is not None]:
        metadata["error"], metadata["error_kind"] = max(inexact)
        metadata["exact"] = False
    truncations = [run.result.truncation() for run in runs]
    if keys := sorted({key for each in truncations for key in each}):
        metadata["truncation"] = {
            key: (min if key == "fidelity" else max)(each[key] for each in truncations if key in each)
            for key in keys
        }
    if approximations:
        metadata["approximations"] = approximations
    return metadata


class Runner:
    """Serves one call of `run`. Each native run that it makes has a seed of its own."""

    def __init__(self, options: Mapping[str, Any], device: Target | None) -> None:
        self.options = options
        self.seed = option_rules.checked_seed(options["seed_simulator"])
        self._keywords = option_rules.shared_keywords(options)
        self.noise = Noise(options["noise_model"], device)
        self._runs = 0

    def converter(self, circuit: QuantumCircuit, spare: int = 0, reported: bool = True) -> Converter:
        return Converter(circuit, self.noise, self.options["evolution"], spare, reported)

    def unseen_wires(self, circuit: QuantumCircuit, observed: Iterable[int]) -> set[int]:
        """The planner drops what cannot change the output only where it chooses the engine itself."""
        return lone_wires(circuit).difference(observed) if option_rules.names_engine(self.options) else set()

    def convert(self, circuit: QuantumCircuit, observed: Iterable[int] = ()) -> Converter:
        """For a run that reads the circuit's bits, and the `observed` wires."""
        converter = self.converter(circuit)
        converter.add_own(without=self.unseen_wires(circuit, observed))
        return converter

    def run(
        self,
        converter: Converter,
        table: Table,
        observables: Sequence[_core.Observable] = (),
        state: bool = False,
        **outputs: Any,
    ) -> Run:
        idle = len(converter.used | converter.measured) < converter.native.num_qubits
        amplitudes = state or "amplitude" in outputs
        keywords = {
            "engine": option_rules.engine_for(self.options, converter.has_channels, idle, amplitudes),
            "seed": option_rules.seed_for(self.seed, self._runs),
        }
        self._runs += 1
        result = _core.run(
            converter.native,
            native_options(self._keywords | keywords | outputs),
            observables,
            rows=table if table.shape[1] else None,
            noise=self.noise.readout(converter.measured),
            state=state,
            warn=warn,
        )
        return Run(result, bool(converter.measured), converter.approximations)

    def sample(self, circuit: QuantumCircuit, table: Table, shots: int, always: bool = True) -> list[Run]:
        """Unless `always`, a circuit that measures nothing is not run."""

        def once(bound: QuantumCircuit, rows: Table) -> Run | None:
            converter = self.convert(bound)
            if not converter.measured and not always:
                return None
            converter.keep_registers()
            return self.run(converter, rows, shots=shots)

        return [run for run in over_table(circuit, table, once) if run is not None]

    def estimate(self, converter: Converter, table: Table, observables: Sequence[Sequence[Term]]) -> Run:
        native = converter.observe(observables)
        draws = self.noise_draws(converter)
        if draws is not None:
            converter.keep_registers()
        return self.run(converter, table, native, shots=draws)

    def noise_draws(self, converter: Converter) -> int | None:
        """Asking for shots draws them too, so it is done only to change the number of trajectories."""
        shots: int = self.options["shots"]
        return shots if converter.has_channels and shots != option_rules.DEFAULTS["shots"] else None


def over_table(
    circuit: QuantumCircuit, table: Table, once: Callable[[QuantumCircuit, Table], Output]
) -> list[Output]:
    """One output for all rows, or one for each if the circuit can be converted only with numbers."""
    if len(table) == 0:
        return []
    if len(table) == 1 or table.shape[1]:
        try:
            return [once(circuit, table)]
        except NeedsValuesError:
            pass
    return [once(circuit.assign_parameters(row), np.empty((1, 0))) for row in table]
