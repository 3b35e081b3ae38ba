"""PennyLane's evolutions and product formulas as one operator of Pauli rotations, without their gates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain, combinations
from typing import Any, TypeAlias

import numpy as np
import pennylane as qp
from pennylane.operation import Operator
from pennylane.ops import Evolution, Exp, SProd, Sum

from psifos._suzuki import stages
from psifos.pennylane.operations import IMAGINARY_TOLERANCE
from psifos.pennylane.rotations import Formula, PauliRotations, Rotation
from psifos.pennylane.tracing import constant, is_traced

Term: TypeAlias = tuple[Mapping[Any, str], Any]
"""A Pauli word and its weight, which may be traced or broadcast."""

PRODUCT_FORMULAS = (qp.TrotterProduct, qp.ApproxTimeEvolution)


def _real(value: Any) -> Any:
    """None if it is known not to be real."""
    if "complex" not in qp.math.get_dtype_name(qp.math.asarray(value)):
        return value
    present = constant(value)
    is_real = qp.math.is_abstract(present) or np.abs(np.imag(present)).max() <= IMAGINARY_TOLERANCE
    return qp.math.real(value) if is_real else None


def _weight(value: Any) -> Any:
    """A float, unless it is traced or broadcast; None if it is not real."""
    if is_traced(value) or getattr(value, "shape", None):
        return _real(value)
    number = complex(value)
    return number.real if abs(number.imag) <= IMAGINARY_TOLERANCE else None


def _terms(op: Operator, factor: Any = 1.0) -> list[Term] | None:
    if isinstance(op, SProd):
        return _terms(op.base, factor * op.scalar)
    if op.pauli_rep is not None and not any(map(is_traced, op.data)):
        return [(word, factor * _number(weight)) for word, weight in op.pauli_rep.items()]
    if not isinstance(op, Sum):
        return None
    parts = [_terms(each, factor) for each in op.operands]
    return None if None in parts else list(chain.from_iterable(filter(None, parts)))


def _number(weight: Any) -> complex | float:
    number = complex(weight)
    return number if number.imag else number.real


def _commuting_terms(op: Operator) -> list[Term] | None:
    """The exponential of their sum is the product of theirs."""
    terms = _terms(op)
    if terms is None or len(terms) == 1:
        return terms
    bits = {wire: 1 << place for place, wire in enumerate(op.wires)}
    masks = [
        [sum(bits[wire] for wire, letter in word.items() if letter != other) for other in "ZX"]
        for word, _ in terms
    ]
    if any(x for x, _ in masks):
        for (x, z), (other_x, other_z) in combinations(masks, 2):
            if ((x & other_z) ^ (z & other_x)).bit_count() % 2:
                return None
    return terms


def _product(
    op: Operator, time: Any, terms: Sequence[Term], step: Sequence[tuple[int, float]], repeats: int = 1
) -> PauliRotations | None:
    """Each pair in `step` is exp(-i share time term), for the term of that number."""
    place_of = {wire: place for place, wire in enumerate(op.wires)}
    parameters, rotations = [time], []
    for word, given in terms:
        if (weight := _weight(given)) is None:
            return None
        letters, places = "".join(word.values()), tuple(place_of[wire] for wire in word)
        if type(weight) is float:
            rotations.append(Rotation(letters, places, 2 * weight))
        else:
            rotations.append(Rotation(letters, places, 2, len(parameters)))
            parameters.append(weight * time)
    once = tuple(rotations[term]._replace(scale=rotations[term].scale * share) for term, share in step)
    return PauliRotations(*parameters, wires=op.wires, formula=Formula(once, repeats))


def _of_exponential(op: Exp) -> Operator | None:
    terms = _commuting_terms(op.base)
    time = _real(op.param if isinstance(op, Evolution) else 1j * op.coeff)
    if terms is None or time is None:
        return None
    if len(terms) == 1 and (weight := _weight(terms[0][1])) is not None:
        letters = "".join(terms[0][0].get(wire, "I") for wire in op.wires)
        return qp.PauliRot(2 * weight * time, letters, op.wires)
    return _product(op, time, terms, [(term, 1) for term in range(len(terms))])


def _of_trotter_product(op: qp.TrotterProduct) -> PauliRotations | None:
    """It approximates exp(+iHt), and its last operand acts first."""
    steps, order = op.hyperparameters["n"], op.hyperparameters["order"]
    terms: list[Term] = []
    for operand in op.hyperparameters["base"].operands:
        if (own := _commuting_terms(operand)) is None:
            return None
        terms += own
    forwards = range(len(terms))
    if order == 1:
        step = [(term, -1 / steps) for term in reversed(forwards)]
    else:
        both_ways = [*forwards, *reversed(forwards)]
        step = [(term, -stage / (2 * steps)) for stage in stages(order) for term in both_ways]
    return _product(op, op.data[-1], terms, step, steps)


def _of_approximate_evolution(op: qp.ApproxTimeEvolution) -> PauliRotations | None:
    """It leaves out the phase of the constant term."""
    steps = op.hyperparameters["n"]
    terms = [(word, weight) for word, weight in op.hyperparameters["hamiltonian"].pauli_rep.items() if word]
    return _product(op, op.data[-1], terms, [(term, 1 / steps) for term in range(len(terms))], steps)


def as_rotations(op: Operator) -> Operator | None:
    """None if the operator is no evolution, or has no such form."""
    if not op.wires:
        return None
    if isinstance(op, Exp):
        return _of_exponential(op)
    if not isinstance(op, PRODUCT_FORMULAS) or op.hyperparameters["n"] < 1:
        return None
    return _of_trotter_product(op) if isinstance(op, qp.TrotterProduct) else _of_approximate_evolution(op)
