"""Times one call of one peer: `python -m harness.wide_worker` reads a pickled request, and prints JSON.

Each call has a process of its own, so that its memory can be measured and it can be stopped.
"""

import json
import os
import pickle
import re
import signal
import sys
import time
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from . import cupauliprop, wide_drivers
from .sampling_search import in_one_line
from .task import Row
from .wide_circuits import Model
from .wide_task import WideTask

PACKAGES = {"aer": "qiskit-aer"}


def resident_bytes(which: str) -> int:
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return 1024 * int(re.findall(rf"{which}:\s*(\d+)", status)[0])


def timed(driver: str, model: Model, rehearsal: Model, task: WideTask) -> Row:
    """The rehearsal is a small circuit of the same kind. It also compiles what the peer compiles lazily."""
    on_gpu = driver == "cupauliprop"
    prepare = getattr(cupauliprop if on_gpu else wide_drivers, driver)
    uncapped = replace(task, cutoff=min(task.cutoff, 1e-10), max_bond=2 ** (rehearsal.width // 2), shots=2)
    rehearsed = prepare(rehearsal, uncapped)()
    run = prepare(model, task)
    before = resident_bytes("VmRSS")
    signal.setitimer(signal.ITIMER_REAL, task.cap)
    start = time.perf_counter()
    answer: Row = run()
    seconds = time.perf_counter() - start
    signal.setitimer(signal.ITIMER_REAL, 0)
    grown = resident_bytes("VmHWM") - before
    version = cupauliprop.version() if on_gpu else metadata.version(PACKAGES.get(driver, driver))
    measured = {"seconds": seconds, "bytes": grown, "rehearsed": rehearsed.get("value"), "version": version}
    return measured | answer


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever a peer prints is no answer.
    try:
        answer = timed(*pickle.load(sys.stdin.buffer))
    except Exception as error:
        answer = {"failure": in_one_line(error)}
    print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
