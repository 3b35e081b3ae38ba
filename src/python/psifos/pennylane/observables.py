"""PennyLane's observables as Pauli sums."""

from __future__ import annotations

import operator
from functools import reduce

import pennylane as qp
from pennylane.exceptions import DeviceError
from pennylane.operation import Operator
from pennylane.ops import Prod, SProd, Sum
from pennylane.pauli import PauliSentence

from psifos import _core
from psifos.pennylane.operations import IMAGINARY_TOLERANCE, Translation

# A matrix on n wires has 4^n terms.
WIDEST_EXPANDED_MATRIX = 6


def has_pauli_sum(observable: Operator) -> bool:
    if observable.pauli_rep is not None:
        return True
    if isinstance(observable, Sum | Prod):
        return all(map(has_pauli_sum, observable.operands))
    if isinstance(observable, SProd):
        return has_pauli_sum(observable.base)
    has_matrix = observable.has_matrix or observable.has_sparse_matrix
    return has_matrix and len(observable.wires) <= WIDEST_EXPANDED_MATRIX


def pauli_sum(observable: Operator) -> PauliSentence:
    """Of an observable that has one."""
    if observable.pauli_rep is not None:
        return observable.pauli_rep
    if isinstance(observable, Sum | Prod):
        join = operator.add if isinstance(observable, Sum) else operator.matmul
        return reduce(join, map(pauli_sum, observable.operands))
    if isinstance(observable, SProd):
        return pauli_sum(observable.base) * observable.scalar
    matrix = observable.matrix() if observable.has_matrix else observable.sparse_matrix().toarray()
    return qp.pauli_decompose(matrix, wire_order=observable.wires, pauli=True, check_hermitian=False)


def real_terms(sentence: PauliSentence) -> list[tuple[dict[int, str], float]]:
    weights = [complex(weight) for weight in sentence.values()]
    scale = max(map(abs, weights), default=0)
    for word, weight in zip(sentence, weights, strict=True):
        if abs(weight.imag) > IMAGINARY_TOLERANCE * max(scale, 1):
            raise DeviceError(f"an observable is not Hermitian: its term {word} has the coefficient {weight}")
    return [(word, weight.real) for word, weight in zip(sentence, weights, strict=True)]


def native_observable(sentence: PauliSentence, translation: Translation) -> _core.Observable:
    terms = real_terms(sentence)
    return _core.Observable.from_terms(
        [("".join(word.values()), translation.qubits(word), weight) for word, weight in terms]
    )
