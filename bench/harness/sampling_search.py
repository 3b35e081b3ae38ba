"""Finds a peer's fastest setting and size of batch for one circuit."""

import functools
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from .sampling import Driver, Setting

# Batches stop growing once a call takes this many seconds, or the second while they still gain.
LONG_CALL, LONGEST_CALL = 0.05, 5
# The peer's other programs are left untried if its first takes longer than this to compile.
SLOW_COMPILING = 20
FINALISTS = 3


class Trial(NamedTuple):
    seconds: float  # For one shot.
    setting: Setting
    batch: int


def fastest(*trials: Trial) -> Trial:
    return min(trials, key=lambda trial: trial.seconds)


def in_one_line(error: Exception) -> str:
    return (" ".join(str(error).split()) or type(error).__name__)[:200]


def seconds_a_call(call: Callable[[], Any], seconds: float) -> tuple[float, Any]:
    """Also gives the last result. The first call, which touches the buffers, is not timed."""
    call()
    calls, start = 0, time.perf_counter()
    while True:
        result = call()
        calls += 1
        if (elapsed := time.perf_counter() - start) >= seconds:
            return elapsed / calls, result
        # Its memory can then serve the next call.
        del result


class Search:
    """Changes one choice at a time, and keeps what is faster. A trial lasts `seconds`."""

    def __init__(self, driver: Driver, batches: list[int], seconds: float) -> None:
        self.driver = driver
        self.batches = batches
        self.seconds = seconds
        self.compile_seconds: dict[str, float] = {}
        self.program = functools.cache(self.compile)
        self.trials: dict[tuple[object, ...], Trial] = {}
        self.refusals: list[str] = []

    def compile(self, kind: str) -> Any:
        start = time.perf_counter()
        program = self.driver.compile(kind)
        self.compile_seconds[kind] = time.perf_counter() - start
        return program

    def call(self, setting: Setting, batch: int) -> Callable[[], Any]:
        return self.driver.prepare(self.program(setting["program"]), setting, batch)

    def timed(self, setting: Setting, batch: int, seconds: float) -> Trial:
        try:
            return Trial(seconds_a_call(self.call(setting, batch), seconds)[0] / batch, setting, batch)
        except Exception as error:
            self.refusals.append(in_one_line(error))
            return Trial(math.inf, setting, batch)

    def attempt(self, setting: Setting, batch: int) -> Trial:
        key = (batch, *setting.values())
        if key not in self.trials:
            self.trials[key] = self.timed(setting, batch, self.seconds)
        return self.trials[key]

    def best_batch(self, setting: Setting, least: int = 0) -> Trial:
        trials: list[Trial] = []
        for batch in (batch for batch in self.batches if batch >= least):
            trial = self.attempt(setting, batch)
            gains = all(trial.seconds < 0.9 * earlier.seconds for earlier in trials)
            trials.append(trial)
            if trial.seconds * batch > (LONGEST_CALL if gains else LONG_CALL):
                break
        return fastest(*trials)

    def challenge(self, best: Trial, setting: Setting) -> Trial:
        """A setting may be slower by hundreds of times, which a small part of the batch already shows."""
        if (whole := best.seconds * best.batch) > LONG_CALL / 10:
            part = max(best.batch // 16, 1)
            if whole < self.timed(setting, part, 0).seconds * part < math.inf:
                return best
        return fastest(best, self.attempt(setting, best.batch))

    def improved(self, best: Trial) -> Trial:
        for name, values in self.driver.choices.items():
            for value in values:
                setting = {**best.setting, name: value}
                untried = (best.batch, *setting.values()) not in self.trials
                if untried and setting["program"] in self.compile_seconds:
                    best = self.challenge(best, setting)
        return fastest(best, self.best_batch(best.setting, best.batch // 4))

    def best(self) -> Trial:
        """Its time is infinite if the peer refused everything."""
        first = {name: values[0] for name, values in self.driver.choices.items()}
        best = self.best_batch(first)
        if self.compile_seconds.get(first["program"], 0) < SLOW_COMPILING:
            others = self.driver.choices["program"][1:]
            best = fastest(best, *(self.best_batch(first | {"program": kind}) for kind in others))
        if best.seconds == math.inf:
            return best
        if len(first) > 1:
            # One choice may pay only after another has changed.
            self.improved(self.improved(best))
        # A short trial may have been lucky.
        finalists = sorted(self.trials.values(), key=lambda trial: trial.seconds)[:FINALISTS]
        return fastest(*(self.timed(each.setting, each.batch, 3 * self.seconds) for each in finalists))
