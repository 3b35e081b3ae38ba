"""Runs Psifos: through the library for a race, and as the command where the whole job counts."""

import json
import shutil
import subprocess
import time
from pathlib import Path

from .task import SHOTS, Row, Task, Timing

NO_PLAN_FITS = 3


def plan_summary(plan: Row) -> str:
    names = ", ".join(
        dict.fromkeys(
            region["engine"] + (" on CUDA" if region["backend"] == "cuda" else "")
            for region in plan["regions"]
        )
    )
    return names if plan["strategy"] in ("single", "cut") else f"{plan['strategy']}: {names}"


class Psifos:
    def __init__(self, folder: Path, threads: int) -> None:
        self.folder = folder
        self.threads = threads

    def with_only(self, module: str, prefix: Path) -> "Psifos":
        """A copy of the programs in a new folder, where they find no kernel module but this one."""
        copies = {self.folder / name: prefix / "bin" for name in ("psifos", "bench_timed_run")}
        copies[self.folder.resolve().parent / f"lib/psifos/psifos-{module}.so"] = prefix / "lib/psifos"
        for source, folder in copies.items():
            if not source.exists():
                raise SystemExit(f"{source} is missing")
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, folder)
        found = [each["name"] for each in Psifos(prefix / "bin", self.threads).doctor()["modules"]]
        if found != [module]:
            raise SystemExit(
                f"the copy finds the modules {found}, not {module} alone: unset PSIFOS_MODULE_PATH"
            )
        return Psifos(prefix / "bin", self.threads)

    def attempt(self, program: str, *words: object, timeout: float | None = None) -> Row | None:
        """What a program prints as JSON; None if no plan fits, or if it outlasts the timeout."""
        path = self.folder / program
        if not path.exists():
            raise SystemExit(f"{path} is missing: build with -DPSIFOS_BUILD_BENCHMARKS=ON, or name --bin")
        try:
            done = subprocess.run(
                [str(path), *map(str, words)], capture_output=True, text=True, timeout=timeout
            )
        except subprocess.TimeoutExpired:
            return None
        if done.returncode not in (0, NO_PLAN_FITS):
            raise SystemExit(f"{program} failed: {done.stderr}")
        return json.loads(done.stdout) if done.returncode == 0 else None

    def output(self, program: str, *words: object, timeout: float | None = None) -> Row:
        printed = self.attempt(program, *words, timeout=timeout)
        if printed is None:
            late = f", or it took over {timeout:g} s" if timeout else ""
            raise SystemExit(f"no plan fits{late}: {program} {' '.join(map(str, words))}")
        return printed

    def time(self, task: Task, *flags: str) -> Timing:
        options = (f"--shots={task.shots}", f"--threads={task.threads}", f"--precision={task.precision}")
        printed = self.output("bench_timed_run", task.path, task.calls, *options, *flags)
        details = {"plan": plan_summary(printed["plan"]), "work": printed["work"]}
        return Timing(printed["seconds"], [int(shot, 16) for shot in printed["shots"]], details=details)

    def job_words(self, command: str, path: Path, *flags: str, shots: int | None = SHOTS) -> list[object]:
        drawn = [f"--shots={shots}"] if shots else []
        return [command, path, "--json", *drawn, "--seed=1", f"--threads={self.threads}", *flags]

    def command_seconds(self, path: Path) -> float:
        """From starting the process to its end."""
        start = time.perf_counter()
        self.output("psifos", "run", path, "--json")
        return time.perf_counter() - start

    def write_state(self, circuit: Path, state: Path) -> None:
        options = ("--precision=single", "--backend=cpu", "--engine=dense", f"--threads={self.threads}")
        self.output("psifos", "run", circuit, "--json", f"--state={state}", *options)

    def host_limits(self, qubits: int, threads: int) -> Row:
        return self.output("bench_host_limits", qubits, threads)

    def device_limits(self, qubits: int) -> Row:
        return self.output("bench_device_limits", qubits)

    def doctor(self) -> Row:
        done = subprocess.run([self.folder / "psifos", "doctor", "--json"], capture_output=True, text=True)
        return dict(json.loads(done.stdout))

    def machine(self) -> Row:
        node = self.doctor()
        card = node["gpu"].get("card", {}).get("name")
        return {"cpu": node["host"]["cpu_model"], "threads": self.threads, "gpu": card}
