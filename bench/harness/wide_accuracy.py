"""Brings Psifos to a peer's accuracy on a wide circuit, and checks that their answers agree.

Two programs differ at one cap, since each drops terms or Schmidt values at its own moments.
"""

import math
from collections.abc import Callable, Sequence

from .agreement import moments_differ
from .sampling import Counts, weights_differ
from .task import Row

# Our caps move on a ladder, with this many rungs to a factor of two in the cutoff, and in the bond.
CUTOFF_RUNGS, BOND_RUNGS = 4, 8
FINEST_RUNG = 8
# Errors that are within this factor count as equal.
SLACK = 1.1
# What a public circuit's run must reach.
TARGET_FIDELITY = 0.99


def matching_rung(error_at: Callable[[int], float], theirs: float) -> int | None:
    """The first on which our error is no more than theirs. None is coarser: an error can be small by luck."""
    return next((rung for rung in range(FINEST_RUNG + 1) if error_at(rung) <= SLACK * theirs), None)


def distance(answer: Row, reference: float) -> float:
    """The floor is how far the reference itself may be off."""
    return max(abs(float(answer["value"]) - reference), 1e-4)


def lost_weight(answer: Row) -> float:
    """The weights that an MPS's splits dropped add up to this. The floor is a cutoff's share of it."""
    return max(-math.log(answer["fidelity"]), 1e-6)


def values_differ(ours: Row, theirs: Row) -> str | None:
    """Truncation moves a local value far less than its bound: correct programs were 0.025 (1 - F) apart."""
    lost = 1 - min(side.get("fidelity", 1) for side in (ours, theirs))
    if abs(ours["value"] - theirs["value"]) <= 1e-3 + 0.05 * lost:
        return None
    return f"the value is {ours['value']:.6f} for us and {theirs['value']:.6f} for them"


def shots_differ(ours: Sequence[int], theirs: Sequence[int]) -> str | None:
    """Weak noise shows in no single bit, but in the number of ones."""

    def counts(shots: Sequence[int]) -> Counts:
        ones = [shot.bit_count() for shot in shots]
        return Counts(len(ones), 0, 0, sum(ones), sum(count * count for count in ones))

    if len(ours) != len(theirs):
        return f"{len(theirs)} shots came back, not {len(ours)}"
    return weights_differ(counts(ours), counts(theirs)) or moments_differ(ours, theirs)
