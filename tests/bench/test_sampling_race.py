"""The race for error correction, with a plain sampler of one noisy bit in place of its peers."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

from harness import report
from harness.ours import Psifos
from harness.sampling import BATCHES, EVENTS, TALLIES, Counts, Driver, counts_differ
from harness.sampling_race import SamplingRace
from harness.sampling_search import Search, Trial
from harness.targets import target_lines

# Stands in for the peers' Python. The name of its driver is the chance that it gives the event.
WORKER = f"""#!{sys.executable}
import json, sys
driver, _, work = sys.argv[3:6]
if driver == "crash":
    sys.exit(9)
if driver == "refuse":
    sys.exit(print(json.dumps(dict(refusal="no such gate"))))
print(json.dumps(dict(setting="", batch=1, compile_seconds=1, version="1.0")), flush=True)
for _ in sys.stdin:
    fired = int(float(driver) * 10**6)
    ones = [2 * fired, 4 * fired] if work == "events" else [0, 0]
    print(json.dumps(dict(seconds=1e-3, counts=[10**6, fired, 0, *ones])), flush=True)
"""


class Race(unittest.TestCase):
    def race(self, work, drivers):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "bad.stim").write_text("HH 0")
        (folder / "bit.stim").write_text(
            "X_ERROR(0.25) 0\nM 0\nDETECTOR rec[-1]\nOBSERVABLE_INCLUDE(0) rec[-1]"
        )
        python = folder / "python"
        python.write_text(WORKER)
        python.chmod(0o755)
        psifos = Psifos(Path(os.environ["PSIFOS_BIN"]), 1)
        race = SamplingRace(psifos, str(python), ["--backend=cpu", "--threads=1"], runs=2, seconds=0.01)
        rows = race.race(sorted(folder.glob("*.stim")), work, drivers, "circuits")
        return {"qec": {"rows": rows, "machine": {"cpu": "A CPU", "threads": 1}, "date": "today"}}

    def test_a_wrong_peer_is_caught_and_a_failure_stops_nothing_else(self):
        for work in (TALLIES, EVENTS):
            results = self.race(work, {"Clifft": "0.25", "xtim": "0.5", "Other": "refuse"})
            (found,) = report.disagreements(results)
            self.assertRegex(found, f"xtim, bit, {work}: discards")
            (failure,) = report.failures(results)
            self.assertRegex(failure, "^Psifos, bad, .*bad.stim:1")
            self.assertRegex(report.tables_of(results)["qec"], r"(?s)\*\*fails.*disagrees\*\* \| refuses")

    def test_a_missing_rival_is_a_failure(self):
        for xtim, words in (
            ("crash", "xtim, bit, tallies: it ended with status 9"),
            ("refuse", "every peer"),
        ):
            _, failure = report.failures(self.race(TALLIES, {"Clifft": "refuse", "xtim": xtim}))
            self.assertIn(words, failure)


class Checks(unittest.TestCase):
    def test_events_in_every_shot_are_told_apart_by_their_number(self):
        def counts(mean):
            return Counts(1000, 1000, 0, 1000 * mean, 1000 * (mean**2 + mean))

        self.assertIsNone(counts_differ(counts(300), counts(301)))
        self.assertIn("300 ones", counts_differ(counts(300), counts(310)))

    def test_one_rare_error_is_no_difference(self):
        self.assertIsNone(counts_differ(Counts(10**9, 0, 900), Counts(10**4, 0, 1)))
        self.assertIn("errors", counts_differ(Counts(10**9, 0, 900), Counts(10**4, 0, 30)))

    def test_the_search_passes_over_what_a_peer_refuses(self):
        def prepare(program, setting, batch):
            if (program, setting["path"]) == ("good", "refused"):
                raise ValueError("no such path")
            return lambda: None

        choices = {"program": ("bad", "good"), "path": ("plain", "refused")}
        driver = Driver(choices, {"good": "good"}.__getitem__, prepare, Counts._make, "1.0")
        self.assertEqual(Search(driver, [1], 0).best().setting, {"program": "good", "path": "plain"})

    def test_the_search_finds_choices_that_pay_only_together(self):
        class Modelled(Search):
            def timed(self, setting, batch, seconds):
                self.program(setting["program"])
                each = {"00": 3, "10": 4, "01": 2, "11": 1}[setting["path"] + setting["lanes"]]
                return Trial(1e-6 * (each + 1000 / batch + batch / 16_000), setting, batch)

        choices = {"program": ("only",), "path": "01", "lanes": "01"}
        best = Modelled(Driver(choices, str, None, None, "1.0"), list(BATCHES), 0).best()
        self.assertEqual((best.setting["path"], best.setting["lanes"], best.batch), ("1", "1", 4096))

    def test_the_target_is_the_faster_peer_on_each_circuit(self):
        def verdicts(*times):
            rows = [
                {
                    "group": "circuits",
                    "work": EVENTS,
                    "seconds": 1,
                    "peers": {"Clifft": entry(a), "xtim": entry(b)},
                }
                for a, b in times
            ]
            return [line[-1] for line in target_lines({"qec": {"rows": rows}})]

        def entry(seconds):
            return {"seconds": seconds, "stopped": False} if seconds else {"refusal": "no"}

        self.assertEqual(verdicts((9, 1.5), (3, None)), ["yes", "yes"])
        self.assertEqual(verdicts((9, 0.9), (3, None)), ["**no**", "**no**"])


if __name__ == "__main__":
    unittest.main()
