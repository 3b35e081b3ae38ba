"""The race on tensor networks, with a stand-in for quimb and cotengra."""

import collections
import math
import os
import random
import sys
import tempfile
import unittest
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

from harness import network_race, report, wide_entries
from harness.network_circuits import qaoa, regular_graph
from harness.network_race import NetworkRace, multiply_adds
from harness.ours import Psifos
from harness.targets import target_lines

BIN = Path(os.environ["PSIFOS_BIN"])
EDGES = regular_graph(30, 3, random.Random(2))
NETWORK = [[number for number, edge in enumerate(EDGES) if vertex in edge] for vertex in range(30)]
IN_TURN = [[0, 1], *([28 + vertex, vertex] for vertex in range(2, 30))]


@dataclass(frozen=True)
class StandIn(NetworkRace):
    claims: dict = field(default_factory=dict)

    def theirs(self, request):
        answer = {"seconds": 0.5, "stopped": False, "version": "1.0", "setting": request.get("setting", "")}
        if request["work"] == "order":
            cost = multiply_adds(NETWORK, IN_TURN)
            return answer | {"network": NETWORK, "steps": IN_TURN, "multiply_adds": cost} | self.claims
        seconds = {"kahypar 4": 9, "kahypar 16": 7}.get(request["setting"], 20)
        if seconds > request.get("cap", self.cap):
            return answer | {"seconds": request["cap"], "stopped": True}
        return answer | {"seconds": seconds, "modulus": 0.5} | self.claims


class Race(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def race(self, **claims):
        return StandIn(Psifos(BIN, 2), sys.executable, self.folder, runs=2, cap=100, claims=claims)

    def test_orders_are_counted_again(self):
        row = self.race().order(qaoa(8, 1))
        self.assertLess(row["multiply_adds"], row["peers"]["cotengra"]["multiply_adds"] / 10)
        self.assertIsNone(row["peers"]["cotengra"]["disagreement"])
        self.assertIn(
            "not 5", self.race(multiply_adds=5).order(qaoa(8, 1))["peers"]["cotengra"]["disagreement"]
        )

    def test_an_amplitude_meets_the_peers_best_setting(self):
        (self.folder / "a_n53_m10.qsim").write_text("2\n0 x_1_2 0\n0 hz_1_2 1\n1 fs 0 1 0 1\n")
        rows = wide_entries.measure(self.race(), network_race.CPU_ROWS, ["amplitude-m10"], self.folder)
        peer = rows[0]["peers"]["quimb with cotengra"]
        self.assertEqual(
            [peer["setting"], peer["seconds"], peer.get("disagreement")], ["kahypar 16", 7, None]
        )
        section = {"rows": rows, "date": "", "machine": {"cpu": "", "threads": 2}}
        self.assertIn("cotengra 1.0 (kahypar 16)", report.tables_of({"networks": section})["networks"])
        wrong = wide_entries.measure(
            self.race(modulus=0.51), network_race.CPU_ROWS, ["amplitude-m10"], self.folder
        )
        self.assertEqual(len(report.disagreements({"networks": {"rows": wrong}})), 1)

    def test_a_missing_circuit_or_peer_is_a_failure(self):
        rows = wide_entries.measure(self.race(), network_race.CPU_ROWS, ["order-m12"], self.folder)
        self.assertIn("--sycamore", next(report.failures({"networks": {"rows": rows}})))
        race = NetworkRace(Psifos(BIN, 1), sys.executable, self.folder, runs=1, cap=1)
        self.assertIn("absent", race.theirs({"work": "absent"})["failure"])


class Checks(unittest.TestCase):
    def test_counting(self):
        network = [[0, 1], [1, 2], [0, 1, 2]]
        self.assertEqual(multiply_adds(network, [[0, 1], [3, 2]]), 16)
        self.assertEqual(multiply_adds([[0], [0, 1], [1]], [[0, 1], [3, 2]]), 6)
        self.assertEqual(multiply_adds(network, [[0, 1]]), math.inf)

    def test_the_graph_is_regular(self):
        self.assertEqual(set(collections.Counter(end for edge in EDGES for end in edge).values()), {3})

    def test_the_targets(self):
        def verdicts(seconds, cost):
            peers = {"cotengra": {"seconds": seconds, "stopped": False, "multiply_adds": cost}}
            row = {"circuit": "a", "kind": "order", "seconds": 1, "multiply_adds": 100, "peers": peers}
            return [line[-1] for line in target_lines({"networks": {"rows": [row]}})]

        self.assertEqual(verdicts(10.1, 99), ["yes", "**no**"])
        self.assertEqual(verdicts(9.9, 100), ["**no**", "yes"])


if __name__ == "__main__":
    unittest.main()
