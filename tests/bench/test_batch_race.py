"""The race on many small states, on the CPU and with stand-ins for the peers."""

import os
import sys
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

from harness import report, wide_entries
from harness.batch_circuits import Ansatz
from harness.batch_race import BatchRace, choices, entry, values_differ
from harness.circuits import Workloads
from harness.duel import Arena
from harness.ours import Psifos
from harness.server import Server
from harness.targets import target_lines

BIN = Path(os.environ["PSIFOS_BIN"])
MACHINE = {"machine": {"cpu": "a CPU", "threads": 1}, "date": "today"}


class Seeded(Psifos):
    """With `is_noiseless`, trajectories leave their noise out."""

    is_noiseless = False

    def attempt(self, program, *words, timeout=None):
        if self.is_noiseless and "--engine=trajectory" in words:
            words = [word for word in words if not str(word).startswith(("--noise", "--engine"))]
        seed = ["--seed=1"] * (program == "bench_timed_run")
        return super().attempt(program, *words, *seed, timeout=timeout)


class Peer:
    """Gives the command's own values, but for an error in the last row. It fails on 5 qubits."""

    def __init__(self, psifos, error):
        self.psifos, self.error = psifos, error

    def ask(self, request, _cap):
        if request["qubits"] == 5:
            return {"failure": "it ended"}
        table, observable = Path(request["table"]), Ansatz(request["qubits"], 1).observable()
        flags = ("--json", f"--sweep={table}", f"--observable={observable}")
        points = self.psifos.output("psifos", "run", table.with_suffix(".qasm"), *flags)["points"]
        values = [point["expectations"][0]["value"] for point in points]
        found = {"seconds": 1000.0, "setting": "best", "values": [*values[:-1], values[-1] + self.error]}
        return {"whole": found, "ready": dict(found)}

    def close(self):
        pass


class Batches(unittest.TestCase):
    def race(self, entries, error=0.0, is_noiseless=False):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        psifos = Seeded(BIN, 1)
        psifos.is_noiseless = is_noiseless
        arena = Arena(psifos, None, Workloads(folder, folder), runs=1)
        with closing(BatchRace(arena, sys.executable, seed=1, cap=60, backend="cpu")) as race:
            race.custatevec = Peer(psifos, error)
            return {"batches_gpu": MACHINE | {"rows": wide_entries.measure(race, entries, [], None)}}

    def test_a_right_peer_agrees_and_each_kind_of_row_reaches_the_tables(self):
        entries = {
            "sweep": entry(BatchRace.sweep, 4, 6, 100),
            "noisy": entry(BatchRace.trajectories, 4, 500, 1e-9),
        }
        entries |= choices(
            [(3, 2, "gradients"), (3, 2, "shots")],
            [(3, 10)],
            ["--backend=cpu"],
            {"in turn": ["--batch=never"]},
        )
        results = self.race(entries)
        self.assertEqual((report.disagreements(results), list(report.failures(results))), ([], []))
        self.assertEqual([line[-1] for line in target_lines(results)][:3], ["yes", "**no**", "yes"])
        text = report.tables_of(results)["batches_gpu"]
        for words in (
            "| 6 rows of 4 qubits |",
            "cuStateVec (best)",
            "500 trajectories of hea 4",
            "3 qubits, gradients",
        ):
            self.assertIn(words, text)

    def test_one_wrong_row_is_caught(self):
        results = self.race({"sweep": entry(BatchRace.sweep, 4, 6)}, error=1e-7)
        self.assertRegex(report.disagreements(results)[0], "cuStateVec, number 5 is")
        self.assertIn("nan", values_differ([1.0], [float("nan")]))
        self.assertIn("0 numbers", values_differ([], []))

    def test_trajectories_without_their_noise_are_caught(self):
        results = self.race({"noisy": entry(BatchRace.trajectories, 4, 500, 1)}, is_noiseless=True)
        self.assertRegex(report.disagreements(results)[0], "hea 8")

    def test_a_failure_loses_no_other_row(self):
        results = self.race({str(width): entry(BatchRace.sweep, width, 2) for width in (1, 5, 3)})
        self.assertEqual(
            [each.split(":")[0] for each in report.failures(results)],
            ["Psifos, 1", "cuStateVec, 5", "cuStateVec, matrices ready, 5"],
        )
        self.assertEqual(report.tables_of(results)["batches_gpu"].count("**fails**"), 3)
        self.assertIn("2 rows of 3 qubits", report.tables_of(results)["batches_gpu"])

    def test_a_server_is_started_again_after_it_ends_or_hangs(self):
        program = (
            "import time; from harness.server import serve; "
            "serve(lambda by, wait=0: print('a banner') or time.sleep(wait) or {'share': 1 / by})"
        )
        with closing(Server(sys.executable, "", 1)) as server:
            server.command[1:] = ["-B", "-c", program]
            self.assertIn("ZeroDivisionError", server.ask({"by": 0}, 60)["failure"])
            self.assertEqual(server.ask({"by": 1, "wait": 60}, 0.1), {"failure": "it took over 0.1 s"})
            self.assertEqual(server.ask({"by": 4}, 60), {"share": 0.25})


if __name__ == "__main__":
    unittest.main()
