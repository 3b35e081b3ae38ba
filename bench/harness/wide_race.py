"""Times Psifos and its peers in turn on wide circuits, at equal accuracy."""

import functools
import json
import os
import pickle
import signal
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from . import wide_accuracy as accuracy
from .ours import Psifos, plan_summary
from .peers import BENCH
from .task import SHOTS, Row
from .wide_circuits import TIMED_STEPS, Model, heisenberg, near_observed, noisy_chain, saturated_chains
from .wide_task import WideTask

# It is quimb's default, and spares every program the Schmidt values that do not matter.
SCHMIDT_CUTOFF = 1e-10
FALLING_CUTOFFS = (1e-3, 1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 3e-7, 1e-7, 1e-8)
# A peer that is slower than another is stopped, but not before this many seconds.
PATIENCE = 20
# A peer runs once if it takes this many times as long as another.
CLEARLY_SLOWER = 1.3
# Settings for shots are tried on this many.
TRIAL_SHOTS = 40


class WidePeer(NamedTuple):
    name: str
    driver: str  # Its function in wide_drivers.py or cupauliprop.py.
    # From each tuple the fastest setting is kept, and those of the next are added to it in turn.
    choices: Sequence[Sequence[str]] = (("",),)


class Ladder(NamedTuple):
    """Ever finer caps for Psifos, from the peers' own on rung 0, and how an answer's error is taken."""

    task_on: Callable[[int], WideTask]
    error_of: Callable[[Row], float]


def summary(runs: Sequence[Row]) -> Row:
    """The first run's answer, with the median time and the most memory of all."""
    kept = {key: value for key, value in runs[0].items() if key not in ("shots", "rehearsed")}
    kept |= {"seconds": statistics.median(run["seconds"] for run in runs), "calls": len(runs)}
    return kept | ({"bytes": max(run.get("bytes", 0) for run in runs)} if "bytes" in kept else {})


@dataclass(frozen=True)
class WideRace:
    psifos: Psifos
    python: str  # It has the peers.
    folder: Path
    runs: int
    cap: float  # The seconds after which a peer's call is stopped.
    tunes: bool = True  # Otherwise each peer has its first setting.

    def run_file(self, path: Path, *flags: str, timeout: float | None = None) -> Row | None:
        # A GPU loads each kernel when it is first called, which a peer's rehearsal keeps out of its time.
        calls = 2 if {"--engine=pauli", "--backend=cuda"} <= set(flags) else 1
        printed = self.psifos.attempt("bench_timed_run", path, calls, "--seed=1", *flags, timeout=timeout)
        if printed is None:
            return None
        answer = {"seconds": printed["seconds"][-1], "bytes": printed["bytes"], **printed["truncation"]}
        answer |= {"plan": plan_summary(printed["plan"])}
        if printed["values"]:
            return answer | {"value": printed["values"][0]}
        return answer | {"shots": [int(shot, 16) for shot in printed["shots"]]}

    def ours(self, model: Model, task: WideTask, *flags: str) -> Row:
        circuit, noise = self.folder / "wide.qasm", self.folder / "wide-noise.json"
        circuit.write_text(model.qasm(), encoding="utf-8")
        words = [f"--observable={model.observable()}" if model.observed else f"--shots={task.shots}"]
        if model.noise:
            noise.write_text(json.dumps({"gates": model.noise}), encoding="utf-8")
            words.append(f"--noise={noise}")
        answer = self.run_file(circuit, *words, *task.flags(), *flags)
        if answer is None:
            raise SystemExit(f"no plan fits with {' '.join([*task.flags(), *flags])}")
        return answer

    def theirs(self, peer: WidePeer, model: Model, rehearsal: Model, task: WideTask) -> Row:
        threads = str(task.threads)
        variables = {"OMP_NUM_THREADS": threads, "monoprop_NUM_THREADS": threads}
        variables["OPENBLAS_NUM_THREADS"] = "1" if "serial BLAS" in task.setting else threads
        done = subprocess.run(
            [self.python, "-m", "harness.wide_worker"],
            cwd=BENCH,
            env=os.environ | variables,
            input=pickle.dumps((peer.driver, model, rehearsal, task)),
            stdout=subprocess.PIPE,
        )
        if done.returncode == -signal.SIGALRM:
            answer: Row = {"seconds": task.cap, "stopped": True}
        elif done.returncode:
            answer = {"failure": f"it ended with status {done.returncode}"}
        else:
            answer = {"stopped": False} | json.loads(done.stdout)
        told = {key: answer[key] for key in ("seconds", "stopped", "value", "failure") if key in answer}
        print(f"  {peer.name} {task.setting}: {told}", file=sys.stderr, flush=True)
        return answer | {"setting": task.setting}

    def first_run(self, peer: WidePeer, model: Model, rehearsal: Model, task: WideTask) -> Row:
        """At the peer's best setting. Each is stopped once it cannot beat the best so far."""
        trial = task if model.observed else replace(task, shots=min(task.shots, TRIAL_SHOTS))
        best = self.theirs(peer, model, rehearsal, replace(trial, setting=peer.choices[0][0]))
        # If the likeliest to win fails or is stopped, so would the rest be.
        for index, choices in enumerate(peer.choices if self.tunes and best.get("version") else ()):
            base = best["setting"] + ", " if index else ""
            for choice in choices[1:]:
                attempt = replace(trial, setting=base + choice, cap=min(task.cap, best["seconds"] + 1))
                run = self.theirs(peer, model, rehearsal, attempt)
                if run.get("version") and run["seconds"] < best["seconds"]:
                    best = run
        if trial == task or "failure" in best:
            return best
        return self.theirs(peer, model, rehearsal, replace(task, setting=best["setting"]))

    def first_runs(self, peers: Sequence[WidePeer], model: Model, rehearsal: Model, task: WideTask) -> Row:
        firsts: Row = {}
        cap = self.cap
        for peer in peers:
            firsts[peer.name] = self.first_run(peer, model, rehearsal, replace(task, cap=cap))
            cap = min(cap, max(PATIENCE, firsts[peer.name].get("seconds", cap)))
        return firsts

    def duel(
        self,
        peers: Sequence[WidePeer],
        models: tuple[Model, Model],
        task: WideTask,
        flags: Sequence[str],
        ladder: Ladder | None = None,
    ) -> Row:
        """`models` are the circuit and its rehearsal. The first peer sets the accuracy."""
        model, rehearsal = models
        ours_at = functools.cache(lambda caps: self.ours(model, caps, *flags))
        ours_at(task)  # If Psifos fails, no time goes to the peers.
        firsts = self.first_runs(peers, model, rehearsal, task)
        rival = firsts[peers[0].name]
        matched: WideTask | None = task
        if ladder and "value" in rival:
            task_on, error_of = ladder
            rung = accuracy.matching_rung(lambda rung: error_of(ours_at(task_on(rung))), error_of(rival))
            matched = None if rung is None else task_on(rung)
        ours = [ours_at(matched or task)]

        theirs = {name: [run] for name, run in firsts.items() if "seconds" in run}
        fastest = min((runs[0]["seconds"] for runs in theirs.values()), default=0)
        for _ in range(self.runs - 1):
            ours.append(self.ours(model, matched or task, *flags))
            for peer in peers:
                first = firsts[peer.name]
                if first.get("version") and first["seconds"] <= CLEARLY_SLOWER * fastest:
                    again = self.theirs(peer, *models, replace(task, setting=first["setting"], cap=self.cap))
                    theirs[peer.name] += [again] * ("seconds" in again)

        entries = firsts | {name: summary(runs) for name, runs in theirs.items()}
        for name, run in firsts.items():
            if "shots" in run:
                entries[name]["disagreement"] = accuracy.shots_differ(ours[0]["shots"], run["shots"])
            elif "value" in run:
                entries[name]["disagreement"] = self.difference(rehearsal, task, ours[0], run)
        if not matched:
            entries[peers[0].name]["disagreement"] = "none of our caps near theirs has the same accuracy"
        row = summary(ours) | {"cutoff": (matched or task).cutoff, "peers": entries}
        return row | ({"at_their_caps": summary([ours_at(task)])} if matched and matched != task else {})

    def difference(self, rehearsal: Model, task: WideTask, ours: Row, theirs: Row) -> str | None:
        """The rehearsal is small enough to have an exact value, which shows faults that truncation hides."""
        exact = self.ours(rehearsal, WideTask(task.threads), "--backend=cpu")
        if found := accuracy.values_differ(exact, {"value": theirs["rehearsed"]}):
            return f"on a small circuit, {found}"
        return accuracy.values_differ(ours, theirs) if task.max_bond else None

    def paulis(self, model: Model, small: Model, cutoff: float, peer: WidePeer, backend: str) -> Row:
        """`small` has the same value, and few enough qubits for a state vector."""
        task = WideTask(self.psifos.threads, cutoff)
        reference = self.ours(small, WideTask(task.threads), "--engine=dense", "--backend=cpu")["value"]
        ladder = Ladder(
            lambda rung: replace(task, cutoff=float(f"{cutoff / 2 ** (rung / accuracy.CUTOFF_RUNGS):.3g}")),
            lambda answer: accuracy.distance(answer, reference),
        )
        # The rehearsal has the same width, as a peer has code of its own for each.
        models = (model, near_observed(model))
        row = self.duel([peer], models, task, ["--engine=pauli", f"--backend={backend}"], ladder)
        return row | {"kind": "paulis", "named_cutoff": cutoff, "reference": reference}

    def chain(self, model: Model, bond: int, peers: Sequence[WidePeer]) -> Row:
        task = WideTask(self.psifos.threads, SCHMIDT_CUTOFF, bond)
        ladder = Ladder(
            lambda rung: replace(task, max_bond=round(bond * 2 ** (rung / accuracy.BOND_RUNGS))),
            accuracy.lost_weight,
        )
        row = self.duel(peers, (model, heisenberg(12)), task, ["--engine=mps", "--backend=cpu"], ladder)
        return row | {"kind": "chain", "named_bond": bond}

    def noisy(self, model: Model, peer: WidePeer) -> Row:
        row = self.duel([peer], (model, noisy_chain(4)), WideTask(self.psifos.threads), ["--backend=cpu"])
        return row | {"kind": "noisy"}

    def saturated_step(self, sites: int, bond: int, backend: str, runs: int) -> Row:
        """What each further step adds to a run whose bonds are all at the cap."""
        task = WideTask(self.psifos.threads, max_bond=bond)
        turns = []
        for _ in range(runs):
            flags = ("--engine=mps", f"--backend={backend}")
            before, after = (self.ours(model, task, *flags) for model in saturated_chains(sites, bond))
            if before["max_bond"] != bond:
                raise SystemExit(f"the largest bond before the step is {before['max_bond']}, not {bond}")
            turns.append(after | {"seconds": (after["seconds"] - before["seconds"]) / TIMED_STEPS})
        return summary(turns)

    def spaces(self, sites: int, bond: int) -> Row:
        """The CPU is so much the slower that it runs once."""
        ours = self.saturated_step(sites, bond, "cuda", self.runs)
        if "CUDA" not in ours["plan"]:
            raise SystemExit(f"the plan was {ours['plan']}, which is not on the GPU")
        host = self.saturated_step(sites, bond, "cpu", 1)
        host |= {"stopped": False, "disagreement": accuracy.values_differ(ours, host)}
        return ours | {"kind": "step", "named_bond": bond, "peers": {"Psifos on the CPU": host}}

    def to_fidelity(self, path: Path) -> Row:
        """The first of the falling cutoffs that is faithful enough, or else the last that ends in time."""
        flags = ["--engine=mps", "--backend=cpu", f"--shots={SHOTS}"]
        best: Row | None = None
        for cutoff in FALLING_CUTOFFS:
            caps = WideTask(self.psifos.threads, cutoff).flags()
            run = self.run_file(path, *flags, *caps, timeout=self.cap)
            if run is None:
                break
            best, words = run | {"cutoff": cutoff}, [*flags, *caps]
            if run["fidelity"] >= accuracy.TARGET_FIDELITY:
                break
        if best is None:
            raise SystemExit(f"nothing came in {self.cap:g} s, even at cutoff {FALLING_CUTOFFS[0]:g}")
        repeats = (self.run_file(path, *words) for _ in range(self.runs - 1))
        return summary([best, *filter(None, repeats)]) | {"kind": "public", "peers": {}}
