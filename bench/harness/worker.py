"""Times one peer: `python -m harness.worker DRIVER MODULE...` answers each line of JSON with one.

The modules are imported once. Each task then runs in a fork, which can be stopped and leaves no threads.
"""

import json
import os
import signal
import sys
import time
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import TextIO

from . import custatevec, drivers
from .circuits import BELL
from .task import Task, Timing


def timed(driver: str, task: Task) -> Timing:
    prepare = custatevec.custatevec if driver == "custatevec" else getattr(drivers, driver)
    prepare(BELL, task).run()
    run, decode, own_seconds = prepare(Path(task.path).read_text(encoding="utf-8"), task)
    seconds = []
    for _ in range(task.calls):
        signal.setitimer(signal.ITIMER_REAL, task.cap)
        start = time.perf_counter()
        result = run()
        seconds.append(own_seconds(result) if own_seconds else time.perf_counter() - start)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return Timing(seconds, decode(result))


def serve(driver: str, task: Task, answers: TextIO) -> None:
    def answer(timing: Timing) -> None:
        print(json.dumps(asdict(timing)), file=answers, flush=True)

    child = os.fork()
    if child == 0:
        try:
            answer(timed(driver, task))
        except Exception as error:
            answer(Timing(refusal=" ".join(str(error).split()) or type(error).__name__))
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status == -signal.SIGALRM:
        answer(Timing([task.cap], stopped=True))
    elif status != 0:
        answer(Timing(refusal=f"it ended with status {status}"))


def main() -> None:
    driver, *modules = sys.argv[1:]
    for module in modules:
        import_module(module)
    answers = os.fdopen(os.dup(1), "w")
    # Peers print banners, and log each refusal at length.
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    for line in sys.stdin:
        serve(driver, Task(**json.loads(line)), answers)


if __name__ == "__main__":
    main()
