"""Qiskit's observables as sums of Pauli strings."""

from typing import Any

from qiskit.primitives.containers import ObservablesArray
from qiskit.quantum_info import SparseObservable

from psifos import _core
from psifos.errors import InputError

Term = tuple[str, list[int], float]
"""Letters, their qubits and a coefficient."""

_MOST_STRINGS = 1 << 22


def terms_of(observable: SparseObservable) -> list[Term]:
    """The observable must be Hermitian. Its projectors are written out."""
    terms = observable.to_sparse_list()
    projectors = [len(letters) - sum(map(letters.count, "XYZ")) for letters, _, _ in terms]
    if any(projectors):
        if (strings := sum(1 << count for count in projectors)) > _MOST_STRINGS:
            raise InputError(
                f"the projectors of an observable make {strings} Pauli strings, and the most is "
                f"{_MOST_STRINGS}; take the outcome's probability instead"
            )
        terms = observable.as_paulis().to_sparse_list()
    return [(letters, qubits, weight.real) for letters, qubits, weight in terms]


def to_observable(observable: Any, num_qubits: int) -> _core.Observable:
    """From whatever an Estimator takes as one observable."""
    try:
        coerced = ObservablesArray.coerce_observable(observable)
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from error
    if coerced.num_qubits != num_qubits:
        raise InputError(
            f"an observable has {coerced.num_qubits} qubits, but the circuit has {num_qubits}; "
            "a transpiled circuit needs apply_layout"
        )
    return _core.Observable.from_terms(terms_of(coerced))
