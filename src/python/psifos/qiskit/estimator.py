"""The counterpart of Aer's EstimatorV2."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import QuantumCircuit
from qiskit.primitives import BaseEstimatorV2, DataBin, PubResult
from qiskit.primitives.containers.estimator_pub import EstimatorPub
from qiskit.providers import BackendV2

from psifos.qiskit.alike import Joined, Member, join_alike
from psifos.qiskit.jobs import PrimitiveJob
from psifos.qiskit.observables import Term, terms_of
from psifos.qiskit.primitive import Primitive, PrimitiveOptions, pub_metadata, table_of
from psifos.qiskit.runner import Run, Runner, Table, metadata_of, over_table

Indices = NDArray[np.intp]

# One plan serves every row with every observable, unless that computes this many values for each one wanted.
_MOST_WASTE = 16


@dataclass(slots=True)
class EstimatorOptions(PrimitiveOptions):
    default_precision: float = 0.0


class Estimator(Primitive[EstimatorOptions], BaseEstimatorV2):
    """Takes expectations. Further keywords, such as `noise_model`, are options of PsifosBackend."""

    def __init__(
        self,
        *,
        default_precision: float | None = None,
        seed: int | np.random.Generator | None = None,
        options: Mapping[str, Any] | None = None,
        backend: BackendV2 | None = None,
        **backend_options: Any,
    ) -> None:
        super().__init__(
            EstimatorOptions,
            backend,
            options,
            backend_options,
            default_precision=default_precision,
            seed_simulator=seed,
        )

    @property
    def default_precision(self) -> float:
        return self.options.default_precision

    def run(self, pubs: Iterable[Any], *, precision: float | None = None) -> PrimitiveJob:
        """Returns when the work is done. A precision above 0 adds Gaussian noise of that deviation."""
        wanted = self.default_precision if precision is None else precision
        coerced = [EstimatorPub.coerce(pub, wanted) for pub in pubs]
        runner = self._runner()
        generator = np.random.default_rng(runner.seed) if any(pub.precision for pub in coerced) else None
        sums = [list(map(terms_of, pub.observables.sparse_observables_array().flat)) for pub in coerced]
        members = [
            Member(
                pub.circuit, table_of(pub.circuit, pub.parameter_values), len(coerced) > 1 and _frozen(own)
            )
            for pub, own in zip(coerced, sums, strict=True)
        ]
        found: dict[int, _Estimates] = {}
        for joined in join_alike(members):
            found |= _estimate(runner, joined, sums[min(joined.rows)], coerced)
        return PrimitiveJob([_result(pub, found[number], generator) for number, pub in enumerate(coerced)])


class _Estimates(NamedTuple):
    values: NDArray[np.float64]
    errors: NDArray[np.float64]
    metadata: Mapping[str, Any]


def _frozen(sums: Sequence[Sequence[Term]]) -> Hashable:
    return tuple(tuple((letters, weight, *qubits) for letters, qubits, weight in terms) for terms in sums)


def _blocks(rows: Indices, columns: Indices, all_values: int) -> list[Indices]:
    """Splits the wanted pairs of a row and an observable into sets that each take one run."""
    if all_values <= _MOST_WASTE * len(rows):
        return [np.arange(len(rows))] if len(rows) else []
    by_row: dict[int, list[int]] = defaultdict(list)
    for pair, row in enumerate(rows.tolist()):
        by_row[row].append(pair)
    by_columns: dict[bytes, list[int]] = defaultdict(list)
    for pairs in by_row.values():
        by_columns[columns[pairs].tobytes()] += pairs
    return [np.array(pairs) for pairs in by_columns.values()]


def _runs(runner: Runner, circuit: QuantumCircuit, table: Table, sums: Sequence[Sequence[Term]]) -> list[Run]:
    def once(bound: QuantumCircuit, rows: Table) -> Run:
        observed = (qubit for terms in sums for _, qubits, _ in terms for qubit in qubits)
        return runner.estimate(runner.convert(bound, observed), rows, sums)

    return over_table(circuit, table, once)


def _places(pub: EstimatorPub, array: Any) -> Indices:
    """Which entry of the pub's values or observables each of its results takes."""
    return np.broadcast_to(np.arange(array.size).reshape(array.shape), pub.shape).ravel()


def _estimate(
    runner: Runner, joined: Joined, sums: Sequence[Sequence[Term]], pubs: Sequence[EstimatorPub]
) -> dict[int, _Estimates]:
    circuit, table, spans = joined
    rows = np.concatenate(
        [_places(pubs[n], pubs[n].parameter_values) + own.start for n, own in spans.items()]
    )
    columns = np.concatenate([_places(pubs[n], pubs[n].observables) for n in spans])
    values, errors = np.empty(len(rows)), np.empty(len(rows))
    all_runs = []
    for pairs in _blocks(rows, columns, len(table) * len(sums)):
        own_rows, row_places = np.unique(rows[pairs], return_inverse=True)
        own_columns, column_places = np.unique(columns[pairs], return_inverse=True)
        runs = _runs(runner, circuit, table[own_rows], [sums[column] for column in own_columns])
        values[pairs] = np.concatenate([run.result.values() for run in runs])[row_places, column_places]
        errors[pairs] = np.concatenate([run.result.errors() for run in runs])[row_places, column_places]
        all_runs += runs
    metadata = metadata_of(all_runs)
    ends = np.cumsum([pubs[number].size for number in spans])[:-1]
    parts = zip(spans, np.split(values, ends), np.split(errors, ends), strict=True)
    return {number: _Estimates(own_values, own_errors, metadata) for number, own_values, own_errors in parts}


def _result(pub: EstimatorPub, found: _Estimates, generator: np.random.Generator | None) -> PubResult:
    values, errors, metadata = found
    if generator is not None and pub.precision:
        values = generator.normal(values, pub.precision)
        errors = np.hypot(errors, pub.precision)
    data = DataBin(evs=values.reshape(pub.shape), stds=errors.reshape(pub.shape), shape=pub.shape)
    return PubResult(data, pub_metadata(pub.circuit, metadata, target_precision=pub.precision))
