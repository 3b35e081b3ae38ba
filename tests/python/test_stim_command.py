"""`psifos sample` and `psifos detect` against Stim's own command, byte for byte."""

import os
import random
import subprocess
from pathlib import Path

import pytest

import psifos

stim = pytest.importorskip("stim")

COMMAND = os.environ.get("PSIFOS") or str(Path(psifos.__file__).parents[2] / "bin" / "psifos")


def certain_circuit(rng, width):
    """Its errors are certain, so every program gives the same shots."""
    density = rng.choice([0.004, 0.5])
    lines = [
        f"{name} {qubit}" for name in ("X", "X_ERROR(1)") for qubit in range(width) if rng.random() < density
    ]
    lines += [f"M {rng.choice(['', '!'])}{qubit}" for qubit in range(width)]
    lines += [f"DETECTOR rec[-{back}]" for back in range(width, 0, -1)]
    lines += [
        f"OBSERVABLE_INCLUDE({index}) rec[-{rng.randint(1, width)}]" for index in range(rng.randint(1, 10))
    ]
    return "\n".join(lines)


@pytest.mark.parametrize("form", ["01", "b8", "r8", "ptb64", "hits", "dets"])
@pytest.mark.parametrize("width", [5, 64, 600])
def test_the_same_flags_write_the_same_files(tmp_path, monkeypatch, form, width):
    monkeypatch.chdir(tmp_path)
    Path("circuit").write_text(certain_circuit(random.Random(f"{form} {width}"), width))
    lines = ["sample", "sample --skip_reference_sample", "detect", "detect --append_observables"]
    lines += [
        "detect --prepend_observables",
        f"detect --out_format 01 --obs_out flips --obs_out_format {form}",
    ]

    def take_files():
        files = {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.name != "circuit"}
        for name in files:
            Path(name).unlink()
        return files

    for line in lines:
        words = [*line.split(), "--in", "circuit", "--out", "shots", "--shots", "128"]
        words += [] if "--out_format" in words else ["--out_format", form]
        assert stim.main(command_line_args=words) == 0
        wanted = take_files()
        subprocess.run([COMMAND, *words], check=True)
        assert take_files() == wanted, line
