"""A module in a process of its own, which answers each line of JSON with one."""

import json
import os
import select
import subprocess
import sys
import tempfile
from collections.abc import Callable

from .peers import BENCH
from .task import Row


def serve(answer: Callable[..., Row]) -> None:
    """Whatever a library prints goes to the log."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        print(json.dumps(answer(**json.loads(line))), file=answers, flush=True)


class Server:
    """It is started when it is first asked, and again after a failure."""

    def __init__(self, python: str, module: str, threads: int) -> None:
        self.command = [python, "-m", f"harness.{module}"]
        self.environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
        self.process: subprocess.Popen[str] | None = None

    def ask(self, request: Row, cap: float) -> Row:
        """Its answer, or one with only a "failure"."""
        if self.process is None:
            self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115
            pipes: Row = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.log}
            self.process = subprocess.Popen(self.command, cwd=BENCH, env=self.environment, text=True, **pipes)
        assert self.process.stdin and self.process.stdout
        print(json.dumps(request), file=self.process.stdin, flush=True)
        in_time = select.select([self.process.stdout], [], [], cap)[0]
        if in_time and (line := self.process.stdout.readline()):
            return dict(json.loads(line))
        status = self.process.wait() if in_time else None
        last = self.close()
        return {"failure": f"it ended with status {status}: {last}" if in_time else f"it took over {cap:g} s"}

    def close(self) -> str:
        """The last line that it logged."""
        if self.process is None:
            return ""
        self.process.kill()
        self.process.communicate()
        self.process = None
        with self.log:
            self.log.seek(0)
            return self.log.read().strip().rpartition("\n")[2][:300]
