"""Times Psifos beside quimb with cotengra, on amplitudes and on the search for their orders."""

import collections
import contextlib
import json
import math
import os
import random
import signal
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .network_circuits import qaoa
from .ours import Psifos, plan_summary
from .peers import BENCH
from .task import Row
from .wide_circuits import Model

# cotengra's own default.
TRIALS = 128
# Our search has this many operations for each core-second that cotengra had: some 3% of its time.
OPERATIONS_ALLOWED = 2e7
SETTINGS = ("kahypar 4", "kahypar 1", "kahypar 16", "kahypar 64", "greedy 16")


def multiply_adds(network: Sequence[Sequence[int]], steps: Sequence[Sequence[int]]) -> float:
    """Both sides' orders are counted here. A step's result takes the next number."""
    tensors = {number: set(indices) for number, indices in enumerate(network)}
    holders = collections.Counter(index for indices in network for index in indices)
    total = 0.0
    for number, step in enumerate(steps, len(network)):
        operands = [tensors.pop(operand) for operand in step]
        holders.subtract(index for indices in operands for index in indices)
        touched = set().union(*operands)
        total += 2.0 ** len(touched)
        tensors[number] = {index for index in touched if holders[index]}
        holders.update(tensors[number])
    return total if len(tensors) == 1 else math.inf


def miscount(network: Sequence[Sequence[int]], run: Row) -> str | None:
    counted = multiply_adds(network, run["steps"])
    if math.isclose(counted, run["multiply_adds"], rel_tol=1e-3):
        return None
    return f"its order takes {counted:.4g} multiply-adds, not {run['multiply_adds']:.4g}"


def medians(runs: Sequence[Row], *keys: str) -> Row:
    return {key: statistics.median(run[key] for run in runs) for key in keys} | {"calls": len(runs)}


@dataclass(frozen=True)
class NetworkRace:
    psifos: Psifos
    python: str  # It has the peers.
    folder: Path
    runs: int
    cap: float  # The seconds after which a peer's call is stopped.
    tunes: bool = True  # Otherwise the peer has its first setting.

    def theirs(self, request: Row) -> Row:
        request = {"threads": self.psifos.threads, "cap": self.cap} | request
        threads = [f"{name}_NUM_THREADS={self.psifos.threads}" for name in ("OMP", "OPENBLAS")]
        # Not a pipe, which the processes of a stopped cotengra would hold open.
        with (self.folder / "answer.json").open("w+", encoding="utf-8") as printed:
            command = ["env", *threads, self.python, "-m", "harness.network_worker"]
            with subprocess.Popen(
                command, cwd=BENCH, stdin=subprocess.PIPE, stdout=printed, start_new_session=True
            ) as worker:
                try:
                    worker.communicate(json.dumps(request).encode())
                finally:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(worker.pid, signal.SIGKILL)
            printed.seek(0)
            text = printed.read()
        answer: Row = {"setting": request.get("setting", ""), "stopped": False}
        if worker.returncode == -signal.SIGALRM:
            answer |= {"seconds": request["cap"], "stopped": True}
        else:
            answer |= json.loads(text) if text else {"failure": f"it ended with status {worker.returncode}"}
        told = {key: answer[key] for key in ("setting", "seconds", "stopped", "failure") if key in answer}
        print(f"  cotengra: {told}", file=sys.stderr, flush=True)
        return answer

    def order(self, circuit: Path | Model) -> Row:
        source = str(circuit) if isinstance(circuit, Path) else [circuit.width, circuit.gates()]
        ours, theirs = [], []
        for seed in range(self.runs):
            run = self.theirs({"work": "order", "circuit": source, "trials": TRIALS})
            if "failure" in run:
                raise SystemExit(f"cotengra failed, and it makes the network: {run['failure']}")
            theirs.append(run)
            path = self.folder / "network.txt"
            path.write_text("".join(" ".join(map(str, each)) + "\n" for each in run["network"]), "utf-8")
            operations = OPERATIONS_ALLOWED * run["seconds"] * self.psifos.threads
            ours.append(self.psifos.output("bench_timed_order", path, operations, self.psifos.threads, seed))
            if fault := miscount(run["network"], ours[-1]):
                raise SystemExit(fault)
        peer = medians(theirs, "seconds", "multiply_adds") | {"stopped": False}
        peer |= {key: theirs[0][key] for key in ("setting", "version")}
        peer["disagreement"] = next(filter(None, (miscount(run["network"], run) for run in theirs)), None)
        return medians(ours, "seconds", "multiply_adds") | {"kind": "order", "peers": {"cotengra": peer}}

    def our_amplitude(self, path: Path, bits: str, backend: str) -> Row:
        flags = (f"--amplitude={bits}", "--precision=single", f"--threads={self.psifos.threads}")
        # A process keeps the orders that it has found, so it makes only one call.
        printed = self.psifos.output("bench_timed_run", path, 1, *flags, f"--backend={backend}")
        answer = {"seconds": printed["seconds"][0], "modulus": math.hypot(*printed["amplitudes"][0])}
        return answer | {"plan": plan_summary(printed["plan"])}

    def amplitude(self, path: Path, backend: str) -> Row:
        """Of a random string, search included. quimb runs only beside the CPU."""
        width = int(path.read_text(encoding="utf-8-sig").split()[0])
        bits = f"{random.Random(1).getrandbits(width):0{width}b}"
        ours = [self.our_amplitude(path, bits, backend) for _ in range(self.runs)]
        row: Row = ours[0] | medians(ours, "seconds") | {"kind": "amplitude", "peers": {}}
        if backend != "cpu":
            return row
        request = {"work": "amplitude", "circuit": str(path), "bits": bits}
        best = self.theirs(request | {"setting": SETTINGS[0]})
        for setting in SETTINGS[1:] if self.tunes and "failure" not in best else ():
            run = self.theirs(request | {"setting": setting, "cap": best["seconds"]})
            if "modulus" in run:
                best = run
        if "modulus" in best:
            # Its search is random, so the run that won may have been lucky.
            again = [self.theirs(request | {"setting": best["setting"]}) for _ in range(self.runs - 1)]
            best |= medians([best, *(run for run in again if "seconds" in run)], "seconds")
            if not math.isclose(best["modulus"], row["modulus"], rel_tol=1e-3):
                best["disagreement"] = (
                    f"the modulus is {row['modulus']:.5g} for us and {best['modulus']:.5g} for them"
                )
        return row | {"peers": {"quimb with cotengra": best}}


def sycamore(folder: Path | None, cycles: int) -> Path:
    found = sorted(folder.glob(f"*n53_m{cycles}*.qsim")) if folder else []
    if not found:
        raise SystemExit(f"--sycamore must name a folder that has *n53_m{cycles}*.qsim")
    return found[0].resolve()


# Each row by its name. Those of public circuits take the folder that has them.
Entry = Callable[[NetworkRace, Path | None], Row]
CPU_ROWS: dict[str, Entry] = {
    "amplitude-m10": lambda race, folder: race.amplitude(sycamore(folder, 10), "cpu"),
    "order-m10": lambda race, folder: race.order(sycamore(folder, 10)),
    "order-m12": lambda race, folder: race.order(sycamore(folder, 12)),
    "order-qaoa-200x1": lambda race, _: race.order(qaoa(200, 1)),
    "order-qaoa-100x2": lambda race, _: race.order(qaoa(100, 2)),
    "order-qaoa-54x4": lambda race, _: race.order(qaoa(54, 4)),
}
GPU_ROWS: dict[str, Entry] = {
    "amplitude-m12": lambda race, folder: race.amplitude(sycamore(folder, 12), "cuda"),
}
