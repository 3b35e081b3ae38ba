"""What every simulator is asked, and what it answers."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

SHOTS = 1000
# How many shots come back to be checked. bench_timed_run returns as many.
SHOTS_KEPT = 2000
Row = dict[str, Any]


@dataclass(frozen=True)
class Task:
    path: str
    threads: int
    precision: str = "double"
    shots: int = SHOTS
    calls: int = 1
    setting: str = ""
    cap: float = 600  # The seconds after which a peer's call is stopped.


@dataclass
class Timing:
    seconds: list[float] = field(default_factory=list)  # One for each call.
    shots: list[int] = field(default_factory=list)  # Classical bit i is bit i.
    stopped: bool = False  # Then `seconds` holds the cap.
    refusal: str = ""
    details: Row = field(default_factory=dict)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds) if self.seconds else float("inf")


class Prepared(NamedTuple):
    """A circuit in a peer's own form. Only `run` is timed, and `decode` turns its result into shots."""

    run: Callable[[], Any]
    decode: Callable[[Any], list[int]]
    # Reads the peer's own clock from its result, where `run` cannot leave translation out.
    own_seconds: Callable[[Any], float] | None = None
