"""What the tests of `psifos sample` and `psifos detect` share."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "support"))
from command_case import PSIFOS, CommandCase


def repetition_code(rounds, turn=""):
    """Two detectors for each round, and two observables. `turn` is a line that each round begins with."""
    return f"""
        MR 1 3
        REPEAT {rounds} {{
            {turn}
            X_ERROR(0.02) 0 2 4
            CX 0 1 2 3 2 1 4 3
            MR(0.01) 1 3
            DETECTOR rec[-2] rec[-4]
            DETECTOR rec[-1] rec[-3]
        }}
        M(0.01) 0 4
        OBSERVABLE_INCLUDE(0) rec[-1]
        OBSERVABLE_INCLUDE(1) rec[-2]
    """


CLIFFORD = repetition_code(5)
ROTATED = repetition_code(5, "R_X(0.1) 0 2")


def answer(result):
    return {key: value for key, value in result.items() if key not in ("plan", "seconds")}


class SamplingCase(CommandCase):
    def start(self, *arguments, **streams):
        environment = {**os.environ, "PSIFOS_CALIBRATION_DIR": str(self.folder)}
        environment.pop("SLURM_JOB_END_TIME", None)
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
        process = subprocess.Popen(
            [PSIFOS, *map(str, arguments)], cwd=self.folder, env=environment, **streams
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def call(self, *arguments, status=0, stdin=""):
        """The bytes of standard output, and the text of standard error."""
        process = self.start(*arguments, stdin=subprocess.PIPE)
        printed, messages = process.communicate(stdin.encode())
        self.assertEqual(process.returncode, status, messages.decode())
        return printed, messages.decode()

    def output(self, *arguments, stdin=""):
        printed, messages = self.call(*arguments, stdin=stdin)
        self.assertEqual(messages, "")
        return printed

    def lines(self, *arguments, stdin=""):
        return self.output(*arguments, stdin=stdin).decode().splitlines()

    def json(self, *arguments, stdin=""):
        return json.loads(self.output(*arguments, "--json", stdin=stdin))

    def read(self, name):
        return (self.folder / name).read_bytes()

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())

    def assert_refused(self, words, *arguments, status=2, stdin=""):
        printed, messages = self.call(*arguments, status=status, stdin=stdin)
        self.assertIn(words, messages)
        self.assertEqual(printed, b"")

    def assert_frequency(self, hits, shots, chance):
        self.assertAlmostEqual(
            hits / shots, chance, delta=5 * math.sqrt(chance * (1 - chance) / shots) + 1e-12
        )
