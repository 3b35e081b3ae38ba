"""Times one peer's sampler: `python -m harness.sampling_worker DRIVER FILE WORK ROW_BYTES SECONDS`.

It searches for the peer's best setting, and prints that as JSON. It then answers each line with a timed run.
"""

import json
import math
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from . import custabilizer, sampling_drivers
from .sampling import BATCHES, total
from .sampling_search import Search, in_one_line, seconds_a_call
from .task import Row

# A setting is tried for this share of a run's time, and shots are counted for as long.
TRIAL_SHARE = 0.1
CAP_SECONDS = 300


def serve(
    name: str, path: Path, work: str, row_bytes: int, seconds: float, say: Callable[[Row], None]
) -> None:
    module = custabilizer if name.startswith("custabilizer") else sampling_drivers
    driver = getattr(module, name)(path.read_text(encoding="utf-8"), work)
    batches = [batch for batch in BATCHES if batch * row_bytes <= driver.most_batch_bytes]
    search = Search(driver, batches, TRIAL_SHARE * seconds)
    signal.alarm(CAP_SECONDS)
    best = search.best()
    signal.alarm(0)
    if best.seconds == math.inf:
        say({"refusal": search.refusals[0]})
        return
    call = search.call(best.setting, best.batch)
    setting = ", ".join(f"{name} {value}" for name, value in best.setting.items() if value != "auto")
    compiling = search.compile_seconds[best.setting["program"]]
    say({"setting": setting, "batch": best.batch, "compile_seconds": compiling, "version": driver.version})
    for _ in sys.stdin:
        elapsed, result = seconds_a_call(call, seconds)
        # One small batch would be a weak check.
        counts, end = driver.counts(result), time.perf_counter() + TRIAL_SHARE * seconds
        while time.perf_counter() < end:
            counts = total([counts, driver.counts(call())])
        say({"seconds": elapsed / best.batch, "counts": counts})


def main() -> None:
    name, path, work, row_bytes, seconds = sys.argv[1:]
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever a peer prints is no answer.

    def say(answer: Row) -> None:
        print(json.dumps(answer), file=answers, flush=True)

    try:
        serve(name, Path(path), work, int(row_bytes), float(seconds), say)
    except Exception as error:
        say({"failure": in_one_line(error)})


if __name__ == "__main__":
    main()
