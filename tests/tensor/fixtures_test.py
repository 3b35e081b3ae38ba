"""Stored checkpoints and shards of jobs with amplitudes or networks. PSIFOS names the command."""

import json
import shutil
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "support"))
from command_case import CommandCase

# These are never to be written again. Each later-*.checkpoint is another with one section's version raised.
STORED = Path(__file__).resolve().parent / "version-1"
JOBS = json.loads((STORED / "jobs.json").read_text())


class Fixtures(CommandCase):
    def setUp(self):
        super().setUp()
        shutil.copytree(STORED, self.folder, dirs_exist_ok=True)
        (self.folder / "saved").mkdir()

    def run_job(self, name, *flags, statuses=(0,)):
        command = ["run", *JOBS[name].split(), "--seed", "5", "--backend", "cpu", "--threads", "1", "--json"]
        return self.psifos(*command, *flags, statuses=statuses)

    def resume(self, name, stored, statuses=(0,)):
        shutil.copy(STORED / f"{stored}.checkpoint", self.folder / "saved" / "job.checkpoint")
        return self.run_job(name, "--checkpoint", "saved", statuses=statuses)

    def assert_as_whole(self, name, text):
        def numbers(result):
            amplitudes = [complex(*parts) for parts in result.get("amplitudes", {}).values()]
            return amplitudes + [each["value"] for each in result.get("expectations", [])]

        found, wanted = json.loads(text), json.loads(self.run_job(name).stdout)
        self.assertTrue(found["exact"])
        self.assertEqual(found.get("counts"), wanted.get("counts"))
        for one, other in zip(numbers(found), numbers(wanted), strict=True):
            self.assertLess(abs(one - other), 1e-9 * abs(other))

    def test_a_stored_checkpoint_keeps_its_work(self):
        for name in JOBS:
            with self.subTest(name):
                done = self.resume(name, name)
                self.assertNotIn("begins again", done.stderr)
                self.assertIn("resumed from a checkpoint", done.stdout)
                self.assert_as_whole(name, done.stdout)

    def test_a_section_of_a_later_version_is_refused(self):
        for name, section in (("slices", "orders"), ("slices", "slices"), ("shots", "shots")):
            with self.subTest(section):
                refusal = self.resume(name, f"later-{section}", statuses=(2,)).stderr
                self.assertIn("its tensor-network work is of a later version", refusal)

    def test_stored_shards_of_slices_merge(self):
        self.assertEqual(json.loads((STORED / "slices-0.json").read_text())["shard"]["format"], 2)
        self.assert_as_whole(
            "slices", self.psifos("merge", "slices-0.json", "slices-1.json", "--json").stdout
        )


if __name__ == "__main__":
    unittest.main()
