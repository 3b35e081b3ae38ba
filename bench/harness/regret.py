"""Compares the automatic plan with forced ones, as whole jobs: loading modules and starting CUDA count."""

import math
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from .circuits import Case
from .ours import Psifos, plan_summary
from .task import SHOTS, Row

Rivals = Mapping[str, Sequence[str]]


def seconds(result: Row) -> float:
    return float(result["seconds"]["plan"] + result["seconds"]["execute"])


def regret(
    psifos: Psifos,
    case: Case,
    runs: int,
    flags: Sequence[str],
    rivals: Rivals,
    shots: int | None = SHOTS,
    long_seconds: float = math.inf,
    cap: float | None = None,
) -> Row:
    """A job that takes over `long_seconds` runs once."""
    automatic: list[Row] = []
    forced: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(runs):
        automatic.append(
            psifos.output("psifos", *psifos.job_words("run", case.path, *flags, shots=shots), timeout=cap)
        )
        patience = 1.3 * automatic[-1]["seconds"]["total"] + 0.05
        for name in list(forced):
            words = psifos.job_words("run", case.path, *flags, *rivals[name], shots=shots)
            if result := psifos.attempt("psifos", *words, timeout=patience):
                forced[name].append(seconds(result))
            elif not forced[name]:
                del forced[name]
        if seconds(automatic[0]) > long_seconds:
            break
    median = sorted(automatic, key=seconds)[len(automatic) // 2]
    row = {
        "circuit": case.name,
        "plan": plan_summary(median["plan"]),
        "seconds": seconds(median),
        "planning_seconds": median["seconds"]["plan"],
        "estimated_seconds": median["plan"]["estimated_seconds"],
        "actual_seconds": median["plan"]["actual_seconds"],
        "forced": {name: statistics.median(times) for name, times in forced.items()},
    }
    print(f"{case.name}: {row['plan']} {row['seconds']:.3g} s, forced {row['forced']}", file=sys.stderr)
    return row


@contextmanager
def calibrated(psifos: Psifos, flags: Sequence[str]) -> Iterator[Path]:
    """Calibrates into a folder of its own, which it yields."""
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, PSIFOS_CALIBRATION_DIR=folder):
        psifos.output("psifos", "calibrate", "--json", f"--threads={psifos.threads}", *flags)
        yield Path(folder)


def regrets(
    psifos: Psifos, cases: Sequence[Case], runs: int, flags: Sequence[str], rivals: Rivals
) -> list[Row]:
    with calibrated(psifos, flags):
        return [regret(psifos, case, runs, flags, rivals) for case in cases]
