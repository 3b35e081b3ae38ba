"""Times Psifos and its peers in turn on the same circuits, and checks their answers."""

import math
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .agreement import likelihoods_differ, moments_differ, spans_differ
from .circuits import Case, Workloads
from .ours import Psifos
from .peers import STIM, Peer, Workers
from .task import SHOTS, Row, Task, Timing

# Up to this width, shots are also weighed against a state that Psifos writes.
WIDEST_STATE = 26
# Widths of fusion are first tried on a circuit this much narrower.
QUBITS_LESS = 5
# A peer that was stopped, or a circuit too wide for a state, is checked on this many qubits.
CHECKED_QUBITS = 13
# A peer that takes longer than this, and this many times our time, runs once.
SLOW_SECONDS, SLOW_RATIO = 2, 3
LEAST_CAP = 1


@dataclass(frozen=True)
class Terms:
    peers: Sequence[Peer]
    multiple: float  # A peer is stopped at about this many times our time.
    flags: Sequence[str] = ("--backend=cpu",)
    precision: str = "double"
    shots: int = SHOTS
    calls: int = 1
    # For a target in geometric mean, the same cap for all circuits proves the most in the least time.
    common_cap: bool = False


class Arena:
    def __init__(self, psifos: Psifos, workers: Workers, workloads: Workloads, runs: int) -> None:
        self.psifos = psifos
        self.workers = workers
        self.workloads = workloads
        self.runs = runs
        # The last answer of any peer, which stands in where a later one is stopped.
        self.answers: dict[tuple[Case, int], Timing] = {}

    def task(self, case: Case, terms: Terms) -> Task:
        return Task(str(case.path), self.psifos.threads, terms.precision, terms.shots, terms.calls)

    def ours(self, case: Case, terms: Terms) -> Timing:
        return self.psifos.time(self.task(case, terms), *terms.flags)

    def state_of(self, case: Case) -> Path | None:
        if not 0 < case.qubits <= WIDEST_STATE or case.path.read_text(encoding="utf-8").count("measure") > 1:
            return None
        state = case.path.with_suffix(".npy")
        if not state.exists():
            self.psifos.write_state(case.path, state)
        return state

    def difference(self, case: Case, ours: Timing, theirs: Timing, clifford: bool = False) -> str | None:
        if len(ours.shots) != len(theirs.shots):
            return f"{case.name}: {len(theirs.shots)} shots came back, not {len(ours.shots)}"
        found = moments_differ(ours.shots, theirs.shots)
        if not found and clifford:
            found = spans_differ(ours.shots, theirs.shots)
        if not found and (state := self.state_of(case)):
            found = likelihoods_differ(ours.shots, theirs.shots, state)
        return f"{case.name}: {found}" if found else None

    def best_setting(self, peer: Peer, settings: Sequence[str], task: Task) -> tuple[str, Timing]:
        """Each setting is stopped once it cannot beat the best so far."""
        tried: list[tuple[str, Timing]] = []
        for setting in settings:
            tried.append((setting, self.workers.time(peer, replace(task, setting=setting))))
            if task.calls == 1:
                task = replace(task, cap=min(task.cap, 1.05 * tried[-1][1].median))
        return min(tried, key=lambda item: item[1].median)

    def settings_to_try(self, case: Case, terms: Terms, peer: Peer) -> Sequence[str]:
        if not peer.tunes_narrow:
            return peer.settings
        narrow = self.workloads.case(case.family, max(case.qubits - QUBITS_LESS, 4), case.seed)
        best = peer.settings.index(self.best_setting(peer, peer.settings, self.task(narrow, terms))[0])
        # A narrow state fits the cache, where fusion pays less.
        return peer.settings[best : best + 2]

    def check(self, case: Case, terms: Terms, peer: Peer, setting: str, ours: Timing, theirs: Timing) -> Row:
        """A row's entries on whether the answers agree; none if no peer's shots could be had."""
        if not theirs.stopped:
            self.answers[case, terms.shots] = theirs
        found = []
        if answer := self.answers.get((case, terms.shots)):
            found.append(self.difference(case, ours, answer, peer is STIM))
        if case.family and (theirs.stopped or case.qubits > WIDEST_STATE):
            # A stopped peer has given no shots, and a wide circuit's shots show less than a state does.
            narrow = self.workloads.case(case.family, min(case.qubits, CHECKED_QUBITS), case.seed)
            once = replace(terms, calls=1)
            answer = self.workers.time(peer, replace(self.task(narrow, once), setting=setting))
            found.append(self.difference(narrow, self.ours(narrow, once), answer, peer is STIM))
        return {"disagreement": next(filter(None, found), None)} if found else {}

    def first_turn(
        self, case: Case, terms: Terms, peer: Peer, ours: Timing, cap: float
    ) -> tuple[Row, Timing]:
        settings = self.settings_to_try(case, terms, peer)
        setting, timing = self.best_setting(peer, settings, replace(self.task(case, terms), cap=cap))
        if timing.refusal:
            print(f"{case.name}: {peer.name} refuses: {timing.refusal}", file=sys.stderr)
            return {"refusal": timing.refusal[:200]}, timing
        entry: Row = {"setting": setting, "stopped": timing.stopped}
        return entry | self.check(case, terms, peer, setting, ours, timing), timing

    def duel(self, case: Case, terms: Terms, ours: Timing, cap: float) -> Row:
        entries: Row = {}
        timings: dict[Peer, Timing] = {}
        for peer in terms.peers:
            entries[peer.name], timing = self.first_turn(case, terms, peer, ours, cap)
            if not timing.refusal:
                timings[peer] = timing
        slow = max(SLOW_SECONDS, SLOW_RATIO * ours.median)
        for _ in range(self.runs - 1):
            ours.seconds += self.ours(case, terms).seconds
            for peer, timing in timings.items():
                if not timing.stopped and timing.median < slow:
                    task = replace(self.task(case, terms), setting=entries[peer.name]["setting"])
                    timing.seconds += self.workers.time(peer, task).seconds
        for peer, timing in timings.items():
            entries[peer.name] |= {"seconds": timing.median, "calls": len(timing.seconds)}
        row = {"circuit": case.name, "shots": terms.shots, "precision": terms.precision}
        row |= {"qubits": case.qubits, "seconds": ours.median, **ours.details, "peers": entries}
        theirs = (f"{peer.name} {timing.median:.3g} s" for peer, timing in timings.items())
        print(f"{case.name}: Psifos {ours.median:.3g} s", *theirs, sep=", ", file=sys.stderr)
        return row

    def race(self, cases: Sequence[Case], terms: Terms) -> list[Row]:
        firsts = [self.ours(case, terms) for case in cases]
        typical = statistics.geometric_mean(timing.median for timing in firsts)
        rows = []
        for case, ours in zip(cases, firsts, strict=True):
            cap = terms.multiple * (typical if terms.common_cap else ours.median)
            rows.append(
                self.duel(case, terms, ours, math.ceil(10 * max(cap, 1.5 * ours.median, LEAST_CAP)) / 10)
            )
        return rows
