"""Times Psifos's sampler and its peers' in turn on error-correction circuits, and checks their counts."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .ours import Psifos, plan_summary
from .peers import BENCH
from .sampling import counts_differ, total
from .task import Row

DISTANCES = (7, 25)
SURFACE_CODE = """
import sys, stim
knobs = ("after_clifford_depolarization", "after_reset_flip_probability",
         "before_measure_flip_probability", "before_round_data_depolarization")
distance = int(sys.argv[1])
noise = dict.fromkeys(knobs, 0.001)
print(stim.Circuit.generated("surface_code:rotated_memory_z", distance=distance, rounds=distance, **noise))
"""


def surface_codes(python: str, folder: Path) -> list[Path]:
    paths = [folder / f"surface_code_d{distance}.stim" for distance in DISTANCES]
    for distance, path in zip(DISTANCES, paths, strict=True):
        made = subprocess.run([python, "-c", SURFACE_CODE, str(distance)], capture_output=True, text=True)
        if made.returncode:
            raise SystemExit(f"{python} needs the packages of bench/requirements-qec.txt: {made.stderr}")
        path.write_text(made.stdout, encoding="utf-8")
    return paths


def answer(worker: subprocess.Popen[str]) -> Row:
    assert worker.stdout
    line = worker.stdout.readline()
    return dict(json.loads(line)) if line else {"failure": f"it ended with status {worker.wait()}"}


def timed_run(worker: subprocess.Popen[str]) -> Row:
    assert worker.stdin
    with contextlib.suppress(BrokenPipeError):
        os.write(worker.stdin.fileno(), b"\n")
    return answer(worker)


@dataclass(frozen=True)
class SamplingRace:
    psifos: Psifos
    python: str  # It has the peers.
    flags: Sequence[str]
    runs: int
    seconds: float  # The least that a run lasts.

    def ours(self, path: Path, work: str, batch: object) -> Row:
        return self.psifos.output("bench_timed_sampler", path, work, self.seconds, batch, *self.flags)

    def start(self, driver: str, path: Path, work: str, row_bytes: int) -> subprocess.Popen[str]:
        words = map(str, (driver, path, work, row_bytes, self.seconds))
        return subprocess.Popen(
            [self.python, "-m", "harness.sampling_worker", *words],
            cwd=BENCH,
            env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def duel(self, path: Path, work: str, drivers: Mapping[str, str]) -> Row:
        """`drivers` has each peer's function by its name. Times are for one shot."""
        ours = [self.ours(path, work, "best")]
        entries: Row = {}
        theirs: dict[str, list[Row]] = {name: [] for name in drivers}
        with contextlib.ExitStack() as stack:
            workers = {}
            for name, driver in drivers.items():
                workers[name] = stack.enter_context(self.start(driver, path, work, ours[0]["row_bytes"]))
                entries[name] = answer(workers[name])
            for turn in range(self.runs):
                if turn:
                    ours.append(self.ours(path, work, ours[0]["batch"]))
                for name in [name for name in drivers if "batch" in entries[name]]:
                    theirs[name].append(run := timed_run(workers[name]))
                    if "failure" in run:
                        entries[name] = run
        counts = total(run["counts"] for run in ours)
        for name, entry in entries.items():
            if "batch" in entry:
                found = counts_differ(counts, total(run["counts"] for run in theirs[name]))
                entry["seconds"] = statistics.median(run["seconds"] for run in theirs[name])
                entry |= {"stopped": False, "disagreement": found and f"{path.stem}, {work}: {found}"}
        row = {"circuit": path.stem, "work": work, "plan": plan_summary(ours[0]["plan"]["plan"])}
        row |= {key: statistics.median(run[key] for run in ours) for key in ("seconds", "compile_seconds")}
        return row | {"batch": ours[0]["batch"], "discards": counts.discards / counts.shots, "peers": entries}

    def race(self, paths: Sequence[Path], work: str, drivers: Mapping[str, str], group: str) -> list[Row]:
        """A circuit on which Psifos fails keeps a row that says so."""
        rows = []
        for path in paths:
            try:
                row = self.duel(path.resolve(), work, drivers)
            except SystemExit as failure:
                row = {"circuit": path.stem, "work": work, "failure": str(failure).strip(), "peers": {}}
            rates = (
                f"{name} {1e-6 / entry['seconds']:.4g} M/s"
                if "seconds" in entry
                else f"{name}: {entry.get('failure') or entry['refusal'][:60]}"
                for name, entry in ({"Psifos": row} | row["peers"]).items()
            )
            print(f"{path.stem}, {work}:", ", ".join(rates), file=sys.stderr, flush=True)
            rows.append(row | {"group": group})
        return rows
