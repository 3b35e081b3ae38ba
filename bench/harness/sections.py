"""The sections of the race. Each returns its rows, and whatever else its tables need."""

import statistics
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from . import batch_race, network_race, peers, uncertain, wide_entries
from .circuits import BELL, DENSE, Case
from .duel import Arena, Terms
from .regret import calibrated, regrets
from .sampling import EVENTS, TALLIES
from .sampling_race import SamplingRace, surface_codes
from .task import Row
from .wide_race import WideRace

STRUCTURED = {"ghz": 1000, "brickwork": 100, "adder": 130, "blocks": 60, "bridge": 40}
CLIFFORD = {"clifford": 1000, "repetition": 201}
ENGINES = ("dense", "stabilizer", "sparse", "mps", "cut")
ON_CPU = ("--engine=dense", "--backend=cpu")
ON_GPU = ("--engine=dense", "--backend=cuda")


def cases(arena: Arena, args: Namespace, families: Sequence[str], *widths: int) -> list[Case]:
    """`--families` and `--qubits` take the place of a section's own."""
    chosen = [family for family in families if not args.families or family in args.families]
    return [arena.workloads.case(family, n, args.seed) for n in args.qubits or widths for family in chosen]


def wide_cases(arena: Arena, args: Namespace, widths: dict[str, int]) -> list[Case]:
    return [case for family, width in widths.items() for case in cases(arena, args, [family], width)]


def dense_on_cpu(arena: Arena, args: Namespace, terms: Terms) -> Row:
    chosen = cases(arena, args, DENSE, 26)
    limits = arena.psifos.host_limits(chosen[-1].qubits, arena.psifos.threads)
    return {"rows": arena.race(chosen, replace(terms, flags=ON_CPU, common_cap=True)), "limits": limits}


def single(arena: Arena, args: Namespace) -> Row:
    """The dense families in single precision, beside qsim."""
    return dense_on_cpu(arena, args, Terms([peers.QSIM], 20, precision="single"))


def single_avx2(arena: Arena, args: Namespace) -> Row:
    """The same with AVX2 on both sides, even on a CPU that has AVX-512."""
    psifos = arena.psifos.with_only("host-avx2", arena.workloads.folder / "avx2")
    terms = Terms([peers.QSIM_AVX2], 20, ON_CPU, "single", common_cap=True)
    return {
        "rows": Arena(psifos, arena.workers, arena.workloads, arena.runs).race(
            cases(arena, args, DENSE, 26), terms
        )
    }


def double(arena: Arena, args: Namespace) -> Row:
    """The dense families in double precision, beside Aer and Qulacs."""
    return dense_on_cpu(arena, args, Terms([peers.AER_DENSE, peers.QULACS_DENSE], 7.5))


def unfused(arena: Arena, args: Namespace) -> Row:
    """The dense families in double precision, beside Lightning-Kokkos and MENOS."""
    return dense_on_cpu(arena, args, Terms([peers.LIGHTNING_KOKKOS, peers.MENOS], 12))


def variants(arena: Arena, args: Namespace) -> Row:
    """The dense families at other sizes, each with a seed of its own, beside qsim."""
    chosen = [
        arena.workloads.case(c.family, c.qubits, c.seed + c.qubits) for c in cases(arena, args, DENSE, 21, 23)
    ]
    return {"rows": arena.race(chosen, Terms([peers.QSIM], 50, ON_CPU, "single"))}


def files(arena: Arena, args: Namespace) -> Row:
    """The circuits that --files names, with the automatic plan, beside Aer's best method."""
    chosen = [Case(path.stem, path.resolve()) for path in args.files]
    return {"rows": arena.race(chosen, Terms([peers.AER], 12)) if chosen else []}


def small(arena: Arena, args: Namespace) -> Row:
    """Repeated calls on 4 to 16 qubits beside Qulacs, and the whole command on a Bell pair."""
    rows = []
    for case in cases(arena, args, DENSE, 4, 8, 12, 16):
        calls = 1 + 2 ** max(2, (18 - case.qubits) // 2)
        rows += arena.race([case], Terms([peers.QULACS], 100, flags=(), calls=calls))
    bell = arena.workloads.folder / "bell.qasm"
    bell.write_text(BELL, encoding="utf-8")
    return {
        "rows": rows,
        "bell_seconds": statistics.median(arena.psifos.command_seconds(bell) for _ in range(21)),
    }


def shots(arena: Arena, args: Namespace) -> Row:
    """What a million shots add to a run, in sweeps of the state."""
    rows = []
    for case in cases(arena, args, ["qaoa"], 26):
        few, many = Terms([], 0, ON_CPU), Terms([], 0, ON_CPU, shots=1_000_000)
        turns = [arena.ours(case, many).median - arena.ours(case, few).median for _ in range(arena.runs)]
        limits = arena.psifos.host_limits(case.qubits, arena.psifos.threads)
        rows.append(
            {
                "circuit": case.name,
                "qubits": case.qubits,
                "seconds": statistics.median(turns),
                "limits": limits,
            }
        )
    return {"rows": rows}


def clifford(arena: Arena, args: Namespace) -> Row:
    """Clifford circuits at 1,000 and 100,000 shots, beside Stim."""
    chosen = wide_cases(arena, args, CLIFFORD)
    return {
        "rows": [
            row for n in (1000, 100_000) for row in arena.race(chosen, Terms([peers.STIM], 100, shots=n))
        ]
    }


def structured(arena: Arena, args: Namespace) -> Row:
    """The other structured families, beside Aer's best method and MENOS."""
    return {"rows": arena.race(wide_cases(arena, args, STRUCTURED), Terms([peers.AER, peers.MENOS], 12))}


def planner(arena: Arena, args: Namespace) -> Row:
    """The automatic plan beside each forced engine, and the error of its estimate."""
    chosen = wide_cases(arena, args, CLIFFORD | STRUCTURED | {"prefix": 22}) + cases(
        arena, args, DENSE, 12, 18, 23
    )
    rivals = {engine: [f"--engine={engine}"] for engine in ENGINES}
    return {"rows": regrets(arena.psifos, chosen, arena.runs, ["--backend=cpu"], rivals)}


def estimates(arena: Arena, args: Namespace) -> Row:
    """The same for jobs whose cost is hard to foresee."""
    with calibrated(arena.psifos, ["--backend=cpu"]) as folder:
        return {
            "rows": [uncertain.measure(arena.psifos, job, folder, arena.runs) for job in uncertain.jobs()]
        }


def gpu(arena: Arena, args: Namespace) -> Row:
    """The dense families on a GPU in both precisions, beside the stated baseline."""
    chosen = cases(arena, args, DENSE, 30)
    limits = arena.psifos.device_limits(chosen[-1].qubits)
    rows = []
    for case in chosen:
        terms = Terms([], 0, ON_GPU, calls=arena.runs)
        ours, in_single = arena.ours(case, terms), arena.ours(case, replace(terms, precision="single"))
        sweeps = arena.workloads.baseline_sweeps(case)
        sweep_seconds = limits["plain_sweep_seconds"] * 2 ** (case.qubits - chosen[-1].qubits)
        row = {"circuit": case.name, "qubits": case.qubits, "precision": "double", "seconds": ours.median}
        row |= {**ours.details, "single_seconds": in_single.median, "baseline_sweeps": sweeps}
        row["peers"] = {"Baseline": {"seconds": sweeps * sweep_seconds, "stopped": False}}
        row["disagreement"] = arena.difference(case, ours, in_single)
        rows.append(row)
    return {"rows": rows, "limits": limits}


def custatevec(arena: Arena, args: Namespace) -> Row:
    """The dense families on a GPU beside cuStateVec: at its own settings, and at those of the baseline."""
    # A device takes so long to start that each process makes all the runs.
    terms = Terms([peers.CUSTATEVEC, peers.CUSTATEVEC_AS_BASELINE], 200, ON_GPU, calls=arena.runs)
    once = Arena(arena.psifos, arena.workers, arena.workloads, runs=1)
    return {"rows": once.race(cases(arena, args, DENSE, 30), terms)}


def spaces(arena: Arena, args: Namespace) -> Row:
    """The automatic plan beside the dense engine on the CPU and on a GPU."""
    rivals = {"dense": ON_CPU, "dense on CUDA": ON_GPU}
    return {
        "rows": regrets(
            arena.psifos, cases(arena, args, ["grid", "ising"], 22, 25, 28), arena.runs, [], rivals
        )
    }


def scaling(arena: Arena, args: Namespace) -> Row:
    """All threads against one, with the limits that memory and arithmetic set for each."""
    rows = []
    for case in cases(arena, args, ["qv"], 28):
        for threads in sorted({1, arena.psifos.threads}):
            calls = arena.runs if threads > 1 else 1
            timing = arena.psifos.time(
                replace(arena.task(case, Terms([], 0, calls=calls)), threads=threads), *ON_CPU
            )
            row = {"circuit": case.name, "threads": threads, "precision": "double", "seconds": timing.median}
            rows.append(row | timing.details | {"limits": arena.psifos.host_limits(case.qubits, threads)})
    return {"rows": rows}


def chosen_files(args: Namespace, paths: Sequence[Path]) -> list[Path]:
    """Those whose names begin with one of `--families`."""
    return [path for path in paths if path.stem.startswith(tuple(args.families or [""]))]


def qec_circuits(arena: Arena, args: Namespace) -> tuple[list[Path], list[Path]]:
    """Those of the folder, and the surface codes."""
    codes = surface_codes(args.qec_python, arena.workloads.folder)
    return chosen_files(args, sorted(args.qec.glob("*.stim"))), chosen_files(args, codes)


def qec(arena: Arena, args: Namespace) -> Row:
    """On one thread, the circuits in --qec beside Clifft and xtim, and surface codes beside Stim."""
    circuits, codes = qec_circuits(arena, args)
    flags = ("--backend=cpu", "--threads=1")
    race = SamplingRace(arena.psifos, args.qec_python, flags, arena.runs, args.seconds)
    rows = []
    for work in (TALLIES, EVENTS):
        rows += race.race(circuits, work, {"Clifft": "clifft", "xtim": "xtim"}, "circuits")
    for work in (TALLIES, EVENTS):
        rows += race.race(codes, work, {"Stim": "stim"}, "codes")
    return {"rows": rows, "machine": arena.psifos.machine() | {"threads": 1, "gpu": None}}


def qec_gpu(arena: Arena, args: Namespace) -> Row:
    """On a GPU, tallies of the circuits in --qec, and surface codes beside cuStabilizer."""
    circuits, codes = qec_circuits(arena, args)
    flags = ("--backend=cuda", f"--threads={arena.psifos.threads}")
    race = SamplingRace(arena.psifos, args.qec_python, flags, arena.runs, args.seconds)
    drivers = {"cuStabilizer": "custabilizer_frames", "cuStabilizer's error model": "custabilizer_model"}
    rows = race.race(circuits, TALLIES, {}, "circuits")
    for work in (TALLIES, EVENTS):
        rows += race.race(codes, work, drivers, "codes")
    return {"rows": rows}


def wide_rows(arena: Arena, args: Namespace, entries: dict[str, wide_entries.Entry]) -> Row:
    folder = arena.workloads.folder
    race = WideRace(arena.psifos, args.wide_python, folder, arena.runs, args.cap, args.tunes)
    return {"rows": wide_entries.measure(race, entries, args.rows, args.mqt)}


def wide(arena: Arena, args: Namespace) -> Row:
    """Pauli propagation beside monoprop, the MPS beside quimb and Aer, and the circuits in --mqt."""
    return wide_rows(arena, args, wide_entries.CPU_ROWS) | {"machine": arena.psifos.machine() | {"gpu": None}}


def wide_gpu(arena: Arena, args: Namespace) -> Row:
    """On a GPU, Pauli propagation beside cuPauliProp, and the MPS beside itself on the CPU."""
    return wide_rows(arena, args, wide_entries.GPU_ROWS)


def network_rows(arena: Arena, args: Namespace, entries: dict[str, network_race.Entry]) -> Row:
    folder = arena.workloads.folder
    race = network_race.NetworkRace(arena.psifos, args.wide_python, folder, arena.runs, args.cap, args.tunes)
    return {"rows": wide_entries.measure(race, entries, args.rows, args.sycamore)}


def networks(arena: Arena, args: Namespace) -> Row:
    """An amplitude of a circuit in --sycamore beside quimb, and orders of contraction beside cotengra."""
    rows = network_rows(arena, args, network_race.CPU_ROWS)
    return rows | {"machine": arena.psifos.machine() | {"gpu": None}}


def networks_gpu(arena: Arena, args: Namespace) -> Row:
    """On a GPU, an amplitude of a deeper circuit in --sycamore."""
    return network_rows(arena, args, network_race.GPU_ROWS)


def batch_rows(arena: Arena, args: Namespace, entries: dict[str, batch_race.Entry]) -> Row:
    with closing(batch_race.BatchRace(arena, args.psifos_python, args.seed, args.cap)) as race:
        return {"rows": wide_entries.measure(race, entries, args.rows, None)}


def batches(arena: Arena, args: Namespace) -> Row:
    """From Python, batches and gradients beside PennyLane's devices and Aer; and the choice of a batch."""
    return batch_rows(arena, args, batch_race.CPU_ROWS) | {"machine": arena.psifos.machine() | {"gpu": None}}


def batches_gpu(arena: Arena, args: Namespace) -> Row:
    """On a GPU, sweeps beside cuStateVec's batched calls, trajectories, and the choice of space for both."""
    return batch_rows(arena, args, batch_race.GPU_ROWS)


Section = Callable[[Arena, Namespace], Row]
CPU: tuple[Section, ...] = (
    small,
    clifford,
    structured,
    planner,
    estimates,
    files,
    variants,
    shots,
    single,
    single_avx2,
    double,
    unfused,
)
GPU_NODE: tuple[Section, ...] = (gpu, custatevec, spaces, scaling)
# These take their circuits from --qec, and their peers from --qec-python.
QEC: tuple[Section, ...] = (qec, qec_gpu)
# These write their own circuits but for the public ones, and take their peers from --wide-python.
WIDE: tuple[Section, ...] = (wide, wide_gpu, networks, networks_gpu)
# These write their own circuits.
BATCHES: tuple[Section, ...] = (batches, batches_gpu)
