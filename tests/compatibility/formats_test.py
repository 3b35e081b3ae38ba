"""Opens files of version 1 with the command that PSIFOS names. A later version gets a folder of its own.

Shards and checkpoints have their stored files in tests/shard and tests/checkpoint.
"""

import json
import shutil
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "support"))
from command_case import PSIFOS, CommandCase

STORED = Path(__file__).resolve().parent / "version-1"
OUTPUTS = ["--probabilities", "--observable", "Z0", "--observable", "0.5*X1 - Z0 Z1", "--gradient"]
POINT = ["--param", "theta=0.5"]
SHOTS = ["--shots", "100", "--seed", "7"]
NOISE = ["--noise", "noise.json"]


def stored(name):
    return json.loads((STORED / name).read_text())


def shape(value, path="", opaque=()):
    """The path and the type of everything in a JSON value, but for what lies under an opaque key."""
    found = {(path, "number" if type(value) in (int, float) else type(value).__name__)}
    if isinstance(value, list):
        for item in value:
            found |= shape(item, f"{path}[]", opaque)
    elif isinstance(value, dict):
        for key, item in value.items():
            found |= shape(type(item)() if key in opaque else item, f"{path}.{key}", opaque)
    return found


class Formats(CommandCase):
    def setUp(self):
        super().setUp()
        shutil.copytree(STORED, self.folder, dirs_exist_ok=True)

    def answer(self, *arguments, statuses=(0,)):
        ran = self.psifos(*arguments, "--json", statuses=statuses)
        self.assertNotIn("warning", ran.stderr)
        return json.loads(ran.stdout)

    def assert_keeps_keys(self, new, old, opaque=()):
        self.assertEqual(shape(old, opaque=opaque) - shape(new, opaque=opaque), set())

    def assert_keeps_values(self, new, old):
        """A release may change the plan, the times and the shots."""
        if isinstance(old, dict):
            for key in old.keys() - {"plan", "seconds", "counts"}:
                self.assert_keeps_values(new[key], old[key])
        elif isinstance(old, list):
            for pair in zip(new, old, strict=True):
                self.assert_keeps_values(*pair)
        else:
            self.assertAlmostEqual(new, old, places=11)

    def assert_gives(self, name, *flags):
        result = self.answer("run", "circuit.qasm", *flags)
        self.assert_keeps_keys(result, stored(name), opaque=["counts"])
        self.assert_keeps_values(result, stored(name))

    def test_a_result_keeps_its_keys_and_values(self):
        self.assert_gives("result.json", *OUTPUTS, *POINT, *SHOTS)
        self.assert_gives("result-sweep.json", *OUTPUTS, "--sweep", "table.csv")

    def test_a_sampled_result_keeps_its_keys(self):
        result = self.answer("run", "circuit.qasm", *OUTPUTS, *POINT, *SHOTS, *NOISE, "--engine=trajectory")
        self.assert_keeps_keys(result, stored("result-sampled.json"), opaque=["counts", "probabilities"])

    def test_every_channel_of_a_noise_file_keeps_its_meaning(self):
        self.assert_gives("result-noisy.json", *OUTPUTS, *POINT, *NOISE)

    @unittest.skipUnless(Path(PSIFOS).with_name("psifos-deck").exists(), "this build has no Teuchos")
    def test_a_deck_keeps_its_meaning(self):
        self.assert_gives("result.json", "--params", "deck.yaml")
        self.assert_gives("result.json", "--params", "deck.xml")

    def test_a_report_keeps_its_keys(self):
        of_the_node = ["gpu", "driver", "environment", "findings"]
        self.assert_keeps_keys(self.answer("doctor", statuses=(0, 4)), stored("doctor.json"), of_the_node)

    def test_a_report_describes_a_node(self):
        def plan(*flags):
            return self.answer("explain", "circuit.qasm", *POINT, "--engine=dense", *flags)["plan"]

        self.assertEqual(plan("--machine=doctor.json")["allocation"]["gpu_memory_bytes"], 0)
        self.assertEqual(plan("--machine=doctor-gpu.json", "--backend=cuda")["regions"][0]["backend"], "cuda")

    def test_a_calibration_gives_the_estimates(self):
        node = ["--backend=cpu", "--threads=1"]
        rates = stored("calibration.json")
        new = self.answer("calibrate", *node, "--memory-limit=8MiB")
        self.assert_keeps_keys(new, rates, opaque=["cards", "engine_factors"])

        # Rates are read only by the build and on the CPU that they name.
        rates["key"] = new["key"]
        rates["host"]["double"]["pass_seconds"] = 1000
        (file,) = self.folder.glob("calibration-*.json")
        file.write_text(json.dumps(rates))
        plan = self.answer("explain", "circuit.qasm", *POINT, *node, "--engine=dense", "--probabilities")[
            "plan"
        ]
        self.assertTrue(plan["calibrated"])
        self.assertGreaterEqual(plan["estimated_seconds"], 1000)


if __name__ == "__main__":
    unittest.main()
