"""What every sampler is asked in the race for error correction, and how its answers are compared."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from .agreement import THRESHOLD

TALLIES, EVENTS = "tallies", "events"
WORKS = {TALLIES: "post-selected tallies", EVENTS: "packed events"}
# Shots to a call.
BATCHES = tuple(4**power for power in range(4, 16))
Setting = Mapping[str, str]


class Counts(NamedTuple):
    shots: int
    discards: int  # Shots with any detection event.
    errors: int  # Shots with none, and a flipped observable.
    # For packed events: the sum over shots of the bits that are 1, and of its square.
    ones: int = 0
    squared_ones: int = 0


def total(parts: Iterable[Sequence[int]]) -> Counts:
    return Counts(*map(sum, zip(*parts, strict=True)))


class Driver(NamedTuple):
    """A peer's ways to do one work on one circuit."""

    # Each choice's values, the likeliest to win first. The value of "program" is what `compile` takes.
    choices: Mapping[str, Sequence[str]]
    compile: Callable[[str], Any]
    # From a compiled program, a setting and a batch's size: the call that is timed.
    prepare: Callable[[Any, Setting, int], Callable[[], Any]]
    # What that call's result holds.
    counts: Callable[[Any], Counts]
    version: str
    # No batch is tried whose packed rows would take more.
    most_batch_bytes: float = 2**31


def shares_differ(what: str, ours: tuple[int, int], theirs: tuple[int, int]) -> str | None:
    """Each side is a count and its shots."""
    pooled = (ours[0] + theirs[0]) / (ours[1] + theirs[1])
    error = math.sqrt(pooled * (1 - pooled) * (1 / ours[1] + 1 / theirs[1]))
    first, second = ours[0] / ours[1], theirs[0] / theirs[1]
    # The allowance of a few shots keeps one rare error among the fewer shots from counting as a difference.
    if abs(first - second) <= THRESHOLD * error + 3 / min(ours[1], theirs[1]):
        return None
    return f"{what} are {first:.5g} of our shots and {second:.5g} of theirs"


def weights_differ(ours: Counts, theirs: Counts) -> str | None:
    """A large code has an event in every shot, so only their number shows a fault."""
    first, second = ours.ones / ours.shots, theirs.ones / theirs.shots
    variance = sum((s.squared_ones / s.shots - (s.ones / s.shots) ** 2) / s.shots for s in (ours, theirs))
    if abs(first - second) <= THRESHOLD * math.sqrt(max(variance, 0)) + 3 / min(ours.shots, theirs.shots):
        return None
    return f"a shot has {first:.5g} ones for us and {second:.5g} for them"


def counts_differ(ours: Counts, theirs: Counts) -> str | None:
    return (
        shares_differ("discards", (ours.discards, ours.shots), (theirs.discards, theirs.shots))
        or shares_differ("errors", (ours.errors, ours.shots), (theirs.errors, theirs.shots))
        or weights_differ(ours, theirs)
    )
