"""The race's harness, without its peers: Psifos stands in for them, on the right circuit or a wrong one."""

import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

BENCH = Path(__file__).resolve().parents[2] / "bench"
sys.path.insert(0, str(BENCH))

from harness import agreement, report  # noqa: E402
from harness.circuits import Workloads  # noqa: E402
from harness.duel import Arena, Terms  # noqa: E402
from harness.ours import Psifos  # noqa: E402
from harness.peers import Peer  # noqa: E402
from harness.targets import target_lines  # noqa: E402
from harness.task import Task, Timing  # noqa: E402

BIN = Path(os.environ["PSIFOS_BIN"])
WORKLOADS = """
import random

def circuit(family, qubits, seed):
    rng = random.Random(seed)
    lines = ["OPENQASM 2.0;", 'include "qelib1.inc";', f"qreg q[{qubits}];", f"creg c[{qubits}];"]
    for _ in range(3 * qubits):
        order = rng.sample(range(qubits), qubits)
        lines += [f"u3({rng.uniform(1, 2)},{rng.uniform(0, 6)},0) q[{q}];" for q in order]
        lines += [f"cz q[{a}],q[{b}];" for a, b in zip(order[::2], order[1::2])]
    return "\\n".join([*lines, "measure q -> c;"]) + "\\n"
"""


class Seeded(Psifos):
    """Each call draws other shots, but every run of the test draws the same."""

    def __init__(self):
        super().__init__(BIN, 1)
        self.seeds = itertools.count(1)

    def time(self, task, *flags):
        return super().time(task, f"--seed={next(self.seeds)}", *flags)


class StandIn:
    """Setting "slow" is stopped on a wide circuit, "wrong" leaves out one gate, and "mute" gives no shots."""

    def __init__(self, psifos):
        self.psifos = psifos

    def time(self, peer, task):
        path = Path(task.path)
        lines = path.read_text().splitlines()
        if "slow" in task.setting and "q[14]" in lines[2]:
            return Timing([task.cap], stopped=True)
        if "mute" in task.setting:
            return Timing([0.1])
        if "wrong" in task.setting:
            del lines[next(i for i in range(len(lines) // 2, len(lines)) if lines[i].startswith("u3"))]
        copy = path.with_name("theirs.qasm")
        copy.write_text("\n".join(lines))
        return self.psifos.time(replace(task, path=str(copy)))


class Race(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.workloads = self.folder / "workloads.py"
        self.workloads.write_text(WORKLOADS)

    def race(self, *settings):
        psifos = Seeded()
        arena = Arena(psifos, StandIn(psifos), Workloads(self.workloads, self.folder), runs=2)
        peers = [
            Peer(name, "", (), (setting,)) for name, setting in zip(("qsim", "Aer"), settings, strict=False)
        ]
        return {"variants": {"rows": arena.race([arena.workloads.case("qv", 14)], Terms(peers, 10))}}

    def test_a_right_peer_agrees_and_is_timed_in_each_run(self):
        results = self.race("right")
        self.assertEqual(report.disagreements(results), [])
        self.assertEqual(results["variants"]["rows"][0]["peers"]["qsim"]["calls"], 2)

    def test_one_missing_gate_in_a_random_circuit_is_caught(self):
        self.assertRegex(report.disagreements(self.race("wrong"))[0], "qsim, qv 14: the mean log-probability")

    def test_a_stopped_peer_is_a_lower_bound_and_is_checked_on_fewer_qubits(self):
        results = self.race("slow, wrong")
        self.assertRegex(report.disagreements(results)[0], "qv 13")
        self.assertRegex(report.race_table(results["variants"]["rows"]), r"over 1 s, \*\*disagrees.* over \d")

    def test_an_earlier_answer_stands_in_for_a_stopped_peer(self):
        self.assertRegex(report.disagreements(self.race("wrong", "slow"))[1], "Aer, qv 14: the mean")

    def test_a_peer_that_gives_no_shots_does_not_agree(self):
        self.assertRegex(report.disagreements(self.race("mute"))[0], "0 shots came back")

    def test_a_copy_runs_on_one_module_alone(self):
        psifos = Psifos(BIN, 1).with_only("host", self.folder / "copy")
        case = Workloads(self.workloads, self.folder).case("qv", 10)
        self.assertEqual(len(psifos.time(Task(str(case.path), 1), "--engine=dense").shots), 1000)
        with self.assertRaisesRegex(SystemExit, "psifos-none.so is missing"):
            psifos.with_only("none", self.folder / "other")

    def test_sections_that_ran_apart_merge(self):
        def race(*words):
            command = [sys.executable, "-B", BENCH / "race.py", "--no-report", f"--bin={BIN}", *words]
            subprocess.run(command, check=True, capture_output=True)

        first, second = self.folder / "first.json", self.folder / "second.json"
        small = ["--qubits=10", "--runs=1", "--threads=2"]
        race(self.workloads, *small, "--sections=scaling", f"--results={first}")
        race(self.workloads, *small, "--sections=shots", f"--results={second}", f"--merge={first}")
        results = json.loads(second.read_text())["sections"]
        self.assertEqual(list(results), ["scaling", "shots"])
        self.assertGreater(results["scaling"]["rows"][0]["work"]["multiply_adds"], 2**10)
        page = "a\n<!-- race: scaling -->\nstale\n<!-- end -->\n<!-- race: gpu -->\n<!-- end -->\nb"
        filled = report.fill(page, report.tables_of(results))
        self.assertRegex(filled, r"(?s)^a\n.*\| qv 10 \| 2 \|.*Not measured.*b$")
        self.assertNotIn("stale", filled)


class Checks(unittest.TestCase):
    def test_bits_and_their_neighbours(self):
        rng = random.Random(1)

        def cat(flips=0):
            return [rng.choice((0, 2**100 - 1)) ^ flips for _ in range(1000)]

        self.assertIsNone(agreement.moments_differ(cat(), cat()))
        self.assertIn("bits 69 and 70", agreement.moments_differ(cat(), cat(1 << 70)))
        self.assertIn("bit 0 is 1", agreement.moments_differ(cat(), [0] * 1000))

    def test_one_wrong_sign_among_random_bits(self):
        rng = random.Random(1)

        def with_parity(parity):
            words = (rng.getrandbits(99) for _ in range(300))
            return [word | (word.bit_count() + parity) % 2 << 99 for word in words]

        self.assertIsNone(agreement.spans_differ(with_parity(0), with_parity(0)))
        self.assertIn("together 100", agreement.spans_differ(with_parity(0), with_parity(1)))

    def test_a_lower_bound_proves_no_miss(self):
        def verdicts(seconds, stopped):
            rows = [{"qubits": 9, "seconds": 1, "peers": {"qsim": {"seconds": seconds, "stopped": stopped}}}]
            return [line[-1] for line in target_lines({"single": {"rows": rows}})]

        self.assertEqual(verdicts(4, True), ["yes", "yes"])
        self.assertEqual(verdicts(2, True), ["not shown", "not shown"])
        self.assertEqual(verdicts(0.9, False), ["**no**", "**no**"])


if __name__ == "__main__":
    unittest.main()
