"""exp(-itH) on too many qubits for a matrix: Suzuki's formula of order 8, in short enough steps."""

import math
from collections.abc import Sequence

from psifos._suzuki import stages
from psifos.errors import LimitError
from psifos.qiskit.observables import Term

FORMULA_ERROR = 1e-10
_ORDER = 8
# The error goes as (sum of weights) * time * (coupling * step)^8. The proven factor would ask for far
# more steps, so this one is over ten times the largest found against exact matrices.
_ERROR_FACTOR = 1e-6
_MOST_ROTATIONS = 2_000_000


def converged_formula(
    terms: Sequence[Term], coupling: float, time: float
) -> tuple[list[tuple[Term, float]], int]:
    """One step, as terms with the time of each, and the number of steps.

    `coupling` is the largest sum of the weights of the terms that do not commute with any one term.
    """
    action = abs(time) * sum(abs(weight) for _, _, weight in terms)
    count = max(
        math.ceil(abs(time) * coupling * max(action * _ERROR_FACTOR / FORMULA_ERROR, 1) ** (1 / _ORDER)), 1
    )
    lengths = stages(_ORDER)
    if (rotations := count * len(lengths) * 2 * len(terms)) > _MOST_ROTATIONS:
        raise LimitError(
            f"exp(-itH) of {len(terms)} terms for the time {time:g} takes {rotations} rotations, and the "
            f"most is {_MOST_ROTATIONS}; use evolution='formula', with a synthesis that is accurate enough"
        )
    there_and_back = [*terms, *reversed(terms)]
    return [(term, stage * time / (2 * count)) for stage in lengths for term in there_and_back], count
