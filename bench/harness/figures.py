"""The ratios that tables and plots are made of."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from .task import Row

AMPLITUDE_BYTES = {"single": 8, "double": 16}


class Ratio(NamedTuple):
    """A peer's time over ours."""

    value: float
    lower_bound: bool = False

    def __str__(self) -> str:
        digits = 2 if self.value < 2 else 1 if self.value < 20 else 0
        return f"{'over ' if self.lower_bound else ''}{self.value:,.{digits}f}x"


def peers_of(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row["peers"]))


def ratio(row: Row, *names: str) -> Ratio | None:
    """Against the fastest of some peers; None if all refused."""
    entries = [row["peers"][name] for name in names if "seconds" in row["peers"][name]]
    return min(
        (Ratio(entry["seconds"] / row["seconds"], entry["stopped"]) for entry in entries), default=None
    )


def ratios(rows: Sequence[Row], *names: str) -> list[Ratio]:
    return [found for row in rows if (found := ratio(row, *names))]


def mean(values: Sequence[Ratio]) -> Ratio | None:
    if not values:
        return None
    return Ratio(statistics.geometric_mean(r.value for r in values), any(r.lower_bound for r in values))


def sampling_rows(results: Row, name: str, group: str, work: str) -> list[Row]:
    """Of a section on error correction, less those on which Psifos failed."""
    rows = results.get(name, {}).get("rows", [])
    return [row for row in rows if (row["group"], row["work"]) == (group, work) and "failure" not in row]


def sweep_seconds(qubits: int, limits: Row) -> float:
    """To read and rewrite a state in double precision at the memory's limit."""
    return float(2 * AMPLITUDE_BYTES["double"] * 2**qubits / limits["bytes_per_second"])


def shares_of_limits(row: Row, limits: Row) -> tuple[float, float]:
    """What a run moved and what it multiplied, each as a share of what the machine can in that time."""
    moved = 2 * AMPLITUDE_BYTES[row["precision"]] * row["work"]["amplitudes_moved"]
    return (
        moved / limits["bytes_per_second"] / row["seconds"],
        row["work"]["multiply_adds"] / limits["multiply_adds_per_second"][row["precision"]] / row["seconds"],
    )


def best_forced(row: Row) -> tuple[float, str] | None:
    return min(((seconds, name) for name, seconds in row["forced"].items()), default=None)


def within_bound(row: Row) -> bool:
    best = best_forced(row)
    return best is None or row["seconds"] <= 1.25 * best[0] + 0.02


def estimate_error(row: Row) -> float:
    """The factor between the estimated and the actual time, whichever is longer."""
    factor = float(row["estimated_seconds"] / row["actual_seconds"])
    return max(factor, 1 / factor)
