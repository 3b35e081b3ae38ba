"""The race on wide circuits, without its peers: Psifos stands in for them, on right and wrong circuits."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from dataclasses import dataclass, field, replace
from pathlib import Path

BENCH = Path(__file__).resolve().parents[2] / "bench"
sys.path.insert(0, str(BENCH))

from harness import report, wide_accuracy, wide_circuits, wide_entries  # noqa: E402
from harness.cupauliprop import CRUMBS, PLANES, packed_zs  # noqa: E402
from harness.ours import Psifos  # noqa: E402
from harness.targets import target_lines  # noqa: E402
from harness.wide_race import WidePeer, WideRace  # noqa: E402
from harness.wide_task import WideTask  # noqa: E402

BIN = Path(os.environ["PSIFOS_BIN"])
SECONDS = {"slow": 100, "quick": 50}


@dataclass(frozen=True)
class StandIns(WideRace):
    """A peer's driver is an engine. Its setting gives its time, and says what it does differently."""

    calls: list = field(default_factory=list)

    def theirs(self, peer, model, rehearsal, task):
        self.calls.append((peer.name, task.setting, task.cap))
        seconds = SECONDS.get(task.setting.split(",")[0], 10)
        if seconds > task.cap:
            return {"seconds": task.cap, "stopped": True, "setting": task.setting}
        if "finer" in task.setting:
            task = replace(task, cutoff=task.cutoff / 2, max_bond=task.max_bond * 3 // 2)
        if "coarser" in task.setting:
            task = replace(task, cutoff=task.cutoff * 2)
        if "noiseless" in task.setting:
            model = replace(model, noise=[])
        if "short" in task.setting:
            model, rehearsal = (replace(each, steps=each.steps - 1) for each in (model, rehearsal))
        answer = self.ours(model, task, "--seed=2", f"--engine={peer.driver}", "--backend=cpu")
        answer["rehearsed"] = self.ours(rehearsal, WideTask(1), "--backend=cpu").get("value")
        return answer | {"seconds": seconds, "stopped": False, "version": "1.0", "setting": task.setting}


def peer(engine, *settings, name="Peer"):
    return WidePeer(name, engine, [settings])


class Race(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.race = StandIns(Psifos(BIN, 1), sys.executable, self.folder, runs=2, cap=200)

    def lattice(self, setting):
        model = wide_circuits.tilted_ising(4, 4, 12)
        return self.race.paulis(model, model, 4e-3, peer("pauli", setting), "cpu")

    def chain(self, *peers):
        return self.race.chain(wide_circuits.heisenberg(14, 16), 8, peers)

    def test_our_cutoff_follows_the_peers_accuracy(self):
        same, finer, coarser = map(self.lattice, ("", "finer", "coarser"))
        self.assertEqual([same["cutoff"], coarser["cutoff"]], [4e-3, 4e-3])
        self.assertLess(finer["cutoff"], 4e-3)
        self.assertEqual(finer["at_their_caps"]["value"], same["value"])
        for row in (same, finer, coarser):
            ours, theirs = (abs(side["value"] - row["reference"]) for side in (row, row["peers"]["Peer"]))
            self.assertLessEqual(ours, 1.1 * theirs)
            self.assertIsNone(row["peers"]["Peer"]["disagreement"])

    def test_small_periodic_lattices_agree(self):
        def value(rows, columns):
            model = wide_circuits.tilted_ising(rows, columns, periodic=True)
            return self.race.ours(model, WideTask(1), "--engine=dense", "--backend=cpu")["value"]

        self.assertAlmostEqual(value(4, 4), value(4, 5), delta=1e-4)

    def test_our_bond_rises_to_the_peers_fidelity(self):
        self.assertEqual(self.chain(peer("mps", ""))["max_bond"], 8)
        row = self.chain(peer("mps", "finer"))
        self.assertIn(row["max_bond"], (11, 12))
        self.assertIsNone(row["peers"]["Peer"]["disagreement"])

    def test_a_missing_step_is_caught(self):
        for row in (self.lattice("short"), self.chain(peer("mps", "short"))):
            self.assertIn("on a small circuit", row["peers"]["Peer"]["disagreement"])

    def test_missing_noise_is_caught(self):
        chain = wide_circuits.noisy_chain(8)
        chain = replace(chain, noise=[rule | {"p": 0.04} if "p" in rule else rule for rule in chain.noise])
        right, wrong = (self.race.noisy(chain, peer("auto", setting)) for setting in ("", "noiseless"))
        self.assertIsNone(right["peers"]["Peer"]["disagreement"])
        self.assertIn("ones for us", wrong["peers"]["Peer"]["disagreement"])

    def test_the_fastest_setting_is_timed_and_a_slower_peer_is_stopped(self):
        row = self.chain(peer("mps", "slow", "quick"), peer("mps", "slow", name="Other"))
        expected = [
            ("Peer", "slow", 200),
            ("Peer", "quick", 101),
            ("Other", "slow", 50),
            ("Peer", "quick", 200),
        ]
        self.assertEqual(self.race.calls, expected)
        text = report.wide_table([row | {"circuit": "heisenberg-8"}])
        self.assertRegex(text, r"(?s)bond 8 \| Psifos .*Peer 1.0 \(quick\) .* 50 s .*Other .* over 50 s")

    def test_a_step_is_timed_on_saturated_bonds(self):
        before, after = wide_circuits.saturated_chains(16, 8)
        self.assertEqual(len(after.gates()) - len(before.gates()), wide_circuits.TIMED_STEPS * 3 * 15)
        self.assertEqual(self.race.saturated_step(16, 8, "cpu", 1)["max_bond"], 8)
        with self.assertRaisesRegex(SystemExit, "before the step is 4, not 8"):
            self.race.saturated_step(4, 8, "cpu", 1)

    def test_a_step_on_a_gpu_is_held_against_the_cpu(self):
        class WithoutCard(WideRace):
            def ours(self, model, task, engine, backend):
                plan = {"plan": "mps on CUDA"} if backend == "--backend=cuda" else {}
                seconds = {"seconds": (2 if plan else 30) * model.steps}
                return super().ours(model, task, engine, "--backend=cpu") | plan | seconds

        row = WithoutCard(Psifos(BIN, 1), sys.executable, self.folder, runs=1, cap=1).spaces(16, 8)
        lines = target_lines({"wide_gpu": {"rows": [row]}})
        self.assertEqual(lines, [("One step at bond 8, GPU", "10x Psifos on the CPU", "15.0x", "yes")])
        self.assertRegex(report.wide_table([row]), r"Psifos on the CPU \| 15.0x \| 30 s \|")

    def test_rows_that_ran_apart_merge_and_a_failure_is_kept(self):
        (self.folder / "ae_100.qasm").write_text(wide_circuits.heisenberg(12, 16).qasm())
        results = self.folder / "results.json"

        def race(row):
            words = ["--sections=wide", f"--rows={row}", f"--mqt={self.folder}", f"--results={results}"]
            command = [sys.executable, "-B", BENCH / "race.py", "--no-report", f"--bin={BIN}", "--runs=1"]
            return subprocess.run([*command, *words], capture_output=True, text=True)

        self.assertEqual(race("ae").returncode, 0)
        self.assertRegex(race("qnn").stderr, r"some runs failed:\nPsifos, qnn: --mqt must name")
        sections = json.loads(results.read_text())["sections"]
        reached, failed = sections["wide"]["rows"]
        self.assertGreaterEqual(reached["fidelity"], 0.99)
        self.assertLess(reached["cutoff"], 1e-3)
        self.assertIn("failure", failed)
        self.assertRegex(report.tables_of(sections)["wide"], r"(?s)`ae` .* fidelity .*`qnn` .*\*\*fails")

    def test_a_peer_that_is_not_installed_fails_by_name(self):
        race = WideRace(Psifos(BIN, 1), sys.executable, self.folder, runs=1, cap=1)
        small = wide_circuits.heisenberg(4)
        answer = race.theirs(WidePeer("None", "absent"), small, small, WideTask(1))
        self.assertIn("absent", answer["failure"])


class Checks(unittest.TestCase):
    def test_the_ladder(self):
        def rung(theirs):
            return wide_accuracy.matching_rung(lambda rung: 2.0**-rung, theirs)

        self.assertEqual([rung(error) for error in (4, 1, 0.95, 0.8, 0.25, 1e-9)], [0, 0, 0, 1, 2, None])

    def test_the_targets(self):
        def verdicts(seconds, memory):
            entry = {"seconds": seconds, "stopped": False, "bytes": memory}
            row = {"kind": "paulis", "named_cutoff": 1e-5, "seconds": 1, "bytes": 10}
            return [
                line[-1] for line in target_lines({"wide": {"rows": [row | {"peers": {"monoprop": entry}}]}})
            ]

        self.assertEqual(verdicts(2.1, 9), ["yes", "**no**"])
        self.assertEqual(verdicts(1.9, 10), ["**no**", "yes"])

    def test_rows_of_another_machine_are_not_kept(self):
        new, old = ({"machine": name, "rows": [{"circuit": name}]} for name in ("ae", "qnn"))
        self.assertEqual(wide_entries.with_earlier_rows(new, old), new)

    def test_both_of_cupauliprops_encodings(self):
        self.assertEqual(packed_zs([1, 65], 4, CRUMBS), [0b1100, 0, 0b1100, 0])
        self.assertEqual(packed_zs([1, 65], 4, PLANES), [0, 0, 0b10, 0b10])


if __name__ == "__main__":
    unittest.main()
