"""The race on many small states: users' programs, sweeps, trajectories, and how they are planned."""

import statistics
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from .batch_circuits import Ansatz
from .circuits import Case
from .duel import Arena
from .ours import plan_summary
from .regret import Rivals, regret
from .server import Server
from .task import SHOTS_KEPT, Row, Timing

SWEEP_LAYERS, NOISY_LAYERS = 4, 10
# A density matrix checks trajectories on this many qubits.
CHECKED_QUBITS = 8
# A choice whose automatic plan takes longer than this is timed once.
LONG_SECONDS = 0.5
OUTPUTS = {"values": "expectations", "gradients": "gradients", "shots": "100 shots each"}
CUSTATEVEC = {"cuStateVec": "whole", "cuStateVec, matrices ready": "ready"}
ON_CPU = "Psifos on the CPU"


def values_differ(ours: Sequence[float], theirs: Sequence[float], tolerance: float = 1e-9) -> str | None:
    if len(ours) != len(theirs) or not ours:
        return f"{len(theirs)} numbers came back, against our {len(ours)}"
    for number, (our, their) in enumerate(zip(ours, theirs, strict=True)):
        if not abs(our - their) <= tolerance:
            return f"number {number} is {our:.12g} for us and {their:.12g} for them"
    return None


def checked(values: Sequence[float], entry: Row) -> Row:
    """A peer's entry, with a verdict in place of its numbers."""
    if "failure" in entry:
        return entry
    found = values_differ(values, entry.pop("values"), entry.pop("tolerance", 1e-9))
    return entry | {"stopped": False, "disagreement": found}


class BatchRace:
    def __init__(self, arena: Arena, python: str, seed: int, cap: float, backend: str = "cuda") -> None:
        """No process may take longer than `cap`. `backend` is the space that is held against the CPU."""
        self.arena, self.psifos, self.folder = arena, arena.psifos, arena.workloads.folder
        self.seed, self.cap, self.backend = seed, cap, backend
        self.programs = Server(python, "batch_programs", arena.psifos.threads)
        self.custatevec = Server(sys.executable, "custatevec_batched", 1)

    def close(self) -> None:
        self.programs.close()
        self.custatevec.close()

    def program(self, title: str, target: float | None, **request: object) -> Row:
        answer = self.programs.ask({"runs": self.arena.runs, "seed": self.seed, **request}, self.cap)
        if "failure" in answer:
            raise SystemExit(answer["failure"])
        peers = {name: checked(answer["values"], entry) for name, entry in answer["peers"].items()}
        return {
            "kind": "program",
            "title": title,
            "target": target,
            "seconds": answer["seconds"],
            "peers": peers,
        }

    def timed(self, circuit: Path, backend: str, *flags: str, calls: int = 0) -> Row:
        words = (
            circuit,
            calls or self.arena.runs,
            f"--backend={backend}",
            f"--threads={self.psifos.threads}",
        )
        printed = self.psifos.attempt("bench_timed_run", *words, *flags, timeout=self.cap)
        if printed is None:
            raise SystemExit(f"no plan fits on {backend}, or it took over {self.cap:g} s")
        return printed | {"median": statistics.median(printed["seconds"])}

    def sweep(self, qubits: int, rows: int, target_seconds: float | None = None) -> Row:
        ansatz = Ansatz(qubits, SWEEP_LAYERS)
        circuit, table = ansatz.write_sweep(self.folder, rows, self.seed)
        flags = (f"--sweep={table}", f"--observable={ansatz.observable()}")
        ours = self.timed(circuit, self.backend, *flags)
        request = {"qubits": qubits, "layers": SWEEP_LAYERS, "table": str(table), "runs": self.arena.runs}
        answer = self.custatevec.ask(request, self.cap)
        peers = {name: checked(ours["values"], answer.get(part, answer)) for name, part in CUSTATEVEC.items()}
        try:
            host = self.timed(circuit, "cpu", *flags)
            peers[ON_CPU] = checked(ours["values"], {"seconds": host["median"], "values": host["values"]})
        except SystemExit as failure:
            peers[ON_CPU] = {"failure": str(failure)}
        row = {"kind": "sweep", "title": f"{rows:,} rows of {qubits} qubits", "qubits": qubits}
        return row | summary_of(ours) | {"target_seconds": target_seconds, "peers": peers}

    def noisy_shots(
        self, qubits: int, shots: int, backend: str, engine: str, calls: int = 0
    ) -> tuple[Case, Row, Timing]:
        circuit, noise = Ansatz(qubits, NOISY_LAYERS).write_noisy(self.folder, self.seed)
        flags = (f"--noise={noise}", f"--shots={shots}", f"--engine={engine}")
        printed = self.timed(circuit, backend, *flags, calls=calls)
        drawn = Timing(shots=[int(shot, 16) for shot in printed["shots"]])
        return Case(f"hea {qubits}", circuit, qubits=qubits), printed, drawn

    def trajectories(self, qubits: int, shots: int, target_seconds: float) -> Row:
        case, ours, our_shots = self.noisy_shots(qubits, shots, self.backend, "trajectory")
        _, host, their_shots = self.noisy_shots(qubits, shots, "cpu", "trajectory", calls=1)
        # Shots of a wide and noisy circuit are nearly uniform, and show few faults.
        narrow, _, sampled = self.noisy_shots(CHECKED_QUBITS, SHOTS_KEPT, self.backend, "trajectory", calls=1)
        exact = self.noisy_shots(CHECKED_QUBITS, SHOTS_KEPT, "cpu", "density", calls=1)[2]
        found = self.arena.difference(case, our_shots, their_shots) or self.arena.difference(
            narrow, sampled, exact
        )
        row = {"kind": "trajectories", "title": f"{shots:,} trajectories of {case.name}"}
        entry = {"seconds": host["median"], "stopped": False, "disagreement": found}
        return row | summary_of(ours) | {"target_seconds": target_seconds, "peers": {ON_CPU: entry}}

    def choice(
        self, title: str, circuit: Path, flags: Sequence[str], rivals: Rivals, shots: int | None
    ) -> Row:
        row = regret(
            self.psifos, Case(title, circuit), self.arena.runs, flags, rivals, shots, LONG_SECONDS, self.cap
        )
        return {"kind": "choice", "title": row.pop("circuit"), "peers": {}} | row

    def sweep_choice(self, qubits: int, rows: int, output: str, flags: Sequence[str], rivals: Rivals) -> Row:
        ansatz = Ansatz(qubits, SWEEP_LAYERS)
        circuit, table = ansatz.write_sweep(self.folder, rows, self.seed)
        flags = [*flags, f"--sweep={table}", *["--gradient"] * (output == "gradients")]
        flags += [f"--observable={ansatz.observable()}"] * (output != "shots")
        title = f"{rows:,} rows of {qubits} qubits, {OUTPUTS[output]}"
        return self.choice(title, circuit, flags, rivals, 100 if output == "shots" else None)

    def noisy_choice(self, qubits: int, shots: int, flags: Sequence[str], rivals: Rivals) -> Row:
        circuit, noise = Ansatz(qubits, NOISY_LAYERS).write_noisy(self.folder, self.seed)
        return self.choice(
            f"{shots:,} trajectories of hea {qubits}", circuit, [*flags, f"--noise={noise}"], rivals, shots
        )


def summary_of(printed: Row) -> Row:
    return {
        "seconds": printed["median"],
        "each_call": printed["seconds"],
        "plan": plan_summary(printed["plan"]),
    }


Entry = Callable[[BatchRace, Path | None], Row]


def entry(method: Callable[..., Row], *arguments: object, **keywords: object) -> Entry:
    return lambda race, _: method(race, *arguments, **keywords)


def choices(
    sweeps: Sequence[tuple[int, int, str]],
    noisy: Sequence[tuple[int, int]],
    flags: Sequence[str],
    rivals: Rivals,
) -> dict[str, Entry]:
    terms = {"flags": flags, "rivals": rivals}
    return {f"choice-{job[0]}-{job[2]}": entry(BatchRace.sweep_choice, *job, **terms) for job in sweeps} | {
        f"choice-{job[0]}-noisy": entry(BatchRace.noisy_choice, *job, **terms) for job in noisy
    }


program = partial(entry, BatchRace.program)
INPUTS: Row = {"contest": "classifier", "qubits": 8, "rows": 1024}
BINDS: Row = {"contest": "parameter_binds", "qubits": 12, "rows": 1000}
CPU_ROWS: dict[str, Entry] = {
    "classifier": program("PennyLane, 1,024 inputs on 8 qubits", 10, **INPUTS, outputs=1),
    "classifier-8": program("PennyLane, 1,024 inputs on 8 qubits, 8 outputs", 10, **INPUTS, outputs=8),
    "classifier-jit": program(
        "PennyLane, 1,024 inputs on 8 qubits, `jax.jit`", None, **INPUTS, outputs=1, jit=True
    ),
    "uccsd": program("UCCSD on 16 qubits", 10, contest="uccsd", qubits=16),
    "vqe": program("VQE on 20 qubits, 400 angles", 2, contest="vqe", qubits=20, layers=10),
    "energies": program("Qiskit, 1,000 rows of 12 qubits, energies", 3, **BINDS, counts=False),
    "counts": program("Qiskit, 1,000 rows of 12 qubits, counts", 3, **BINDS, counts=True),
} | choices(
    [(*size, output) for size in ((4, 64), (10, 4096), (14, 512), (18, 32), (22, 4)) for output in OUTPUTS],
    [(12, 4000), (16, 400)],
    ["--backend=cpu"],
    {"a batch": ["--batch=always"], "in turn": ["--batch=never"]},
)
GPU_ROWS: dict[str, Entry] = {
    "sweep-14": entry(BatchRace.sweep, 14, 2048, 0.015),
    "trajectories": entry(BatchRace.trajectories, 16, 4000, 0.15),
    **{
        f"sweep-{n}": entry(BatchRace.sweep, n, rows)
        for n, rows in ((10, 4096), (12, 4096), (16, 1024), (18, 512), (20, 128))
    },
} | choices(
    [(10, 4096, "values"), (14, 2048, "gradients"), (18, 512, "shots"), (20, 1024, "values")],
    [(16, 4000), (20, 1000)],
    [],
    {"CPU": ["--backend=cpu"], "CUDA": ["--backend=cuda"]},
)
