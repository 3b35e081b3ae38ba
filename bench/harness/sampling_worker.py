"""Times one peer's sampler: `python -m harness.sampling_worker DRIVER FILE WORK ROW_BYTES SECONDS`.

It searches for the peer's best setting, and prints that as JSON. It then answers each line with a timed run.
"""

import functools
import json
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from . import custabilizer, sampling_drivers
from .sampling import BATCHES, MOST_BATCH_BYTES, TALLIES, Driver, Setting
from .task import Row

# A setting is tried for this share of a run's time.
TRIAL_SHARE = 0.1
# Batches stop growing once a call takes this long, or five times as long while they still gain.
LONGEST_CALL = 0.2
# The peer's other programs are left untried if its first takes longer than this to compile.
SLOW_COMPILING = 20
CAP_SECONDS = 300


class Trial(NamedTuple):
    seconds: float  # For one shot.
    setting: Setting
    batch: int


def seconds_a_call(call: Callable[[], Any], seconds: float) -> tuple[float, Any]:
    """Also gives the last result. The first call, which touches the buffers, is not timed."""
    call()
    calls, start = 0, time.perf_counter()
    while True:
        result = call()
        calls += 1
        if (elapsed := time.perf_counter() - start) >= seconds:
            return elapsed / calls, result


class Search:
    """Changes one choice at a time, and keeps what is faster."""

    def __init__(self, driver: Driver, batches: list[int], seconds: float) -> None:
        self.driver = driver
        self.batches = batches
        self.seconds = seconds
        self.compile_seconds: dict[str, float] = {}
        self.program = functools.cache(self.compile)
        self.refusals: list[str] = []

    def compile(self, kind: str) -> Any:
        start = time.perf_counter()
        program = self.driver.compile(kind)
        self.compile_seconds[kind] = time.perf_counter() - start
        return program

    def call(self, setting: Setting, batch: int) -> Callable[[], Any]:
        return self.driver.prepare(self.program(setting["program"]), setting, batch)

    def attempt(self, setting: Setting, batch: int) -> Trial:
        try:
            return Trial(seconds_a_call(self.call(setting, batch), self.seconds)[0] / batch, setting, batch)
        except Exception as error:
            self.refusals.append(" ".join(str(error).split()) or type(error).__name__)
            return Trial(float("inf"), setting, batch)

    def best_batch(self, setting: Setting, least: int = 0) -> Trial:
        trials: list[Trial] = []
        for batch in (batch for batch in self.batches if batch >= least):
            trial = self.attempt(setting, batch)
            gains = all(trial.seconds < 0.9 * earlier.seconds for earlier in trials)
            trials.append(trial)
            if trial.seconds * batch > (5 if gains else 1) * LONGEST_CALL:
                break
        return fastest(*trials)

    def best(self) -> Trial:
        choices = dict(self.driver.choices)
        first = {name: values[0] for name, values in choices.items()}
        programs = choices.pop("program")
        best = self.best_batch(first)
        if self.compile_seconds.get(programs[0], 0) < SLOW_COMPILING:
            best = fastest(best, *(self.best_batch(first | {"program": kind}) for kind in programs[1:]))
        if best.seconds == float("inf") or not choices:
            return best
        for name, values in choices.items():
            best = fastest(best, *(self.attempt({**best.setting, name: v}, best.batch) for v in values[1:]))
        return fastest(best, self.best_batch(best.setting, best.batch // 16))


def fastest(*trials: Trial) -> Trial:
    return min(trials, key=lambda trial: trial.seconds)


def serve(
    name: str, path: Path, work: str, row_bytes: int, seconds: float, say: Callable[[Row], None]
) -> None:
    module = custabilizer if name.startswith("custabilizer") else sampling_drivers
    driver = getattr(module, name)(path.read_text(encoding="utf-8"), work)
    # Only Clifft tallies without making rows.
    rowless = name == "clifft" and work == TALLIES
    batches = [batch for batch in BATCHES if rowless or batch * row_bytes <= MOST_BATCH_BYTES]
    search = Search(driver, batches, TRIAL_SHARE * seconds)
    signal.alarm(CAP_SECONDS)
    best = search.best()
    signal.alarm(0)
    if best.seconds == float("inf"):
        raise RuntimeError(search.refusals[0])
    call = search.call(best.setting, best.batch)
    setting = ", ".join(f"{name} {value}" for name, value in best.setting.items() if value != "auto")
    compiling = search.compile_seconds[best.setting["program"]]
    say({"setting": setting, "batch": best.batch, "compile_seconds": compiling, "version": driver.version})
    for _ in sys.stdin:
        elapsed, result = seconds_a_call(call, seconds)
        say({"seconds": elapsed / best.batch, "counts": driver.counts(result)})


def main() -> None:
    name, path, work, row_bytes, seconds = sys.argv[1:]
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever a peer prints is no answer.

    def say(answer: Row) -> None:
        print(json.dumps(answer), file=answers, flush=True)

    try:
        serve(name, Path(path), work, int(row_bytes), float(seconds), say)
    except Exception as error:
        say({"refusal": (" ".join(str(error).split()) or type(error).__name__)[:200]})


if __name__ == "__main__":
    main()
