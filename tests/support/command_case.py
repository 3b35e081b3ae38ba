"""A test that runs the command, which PSIFOS names, in a folder of its own."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

PSIFOS = str(Path(os.environ["PSIFOS"]).resolve())


class CommandCase(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def write(self, name, content):
        (self.folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return name

    def psifos(self, *arguments, statuses=(0,)):
        environment = {**os.environ, "PSIFOS_CALIBRATION_DIR": str(self.folder)}
        environment.pop("SLURM_JOB_END_TIME", None)
        done = subprocess.run(
            [PSIFOS, *arguments],
            cwd=self.folder,
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertIn(done.returncode, statuses, done.stderr)
        return done
