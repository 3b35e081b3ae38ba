"""The example that takes a kicked Ising model across its angle, at several cutoffs."""

import runpy
import subprocess
import sys
from collections import Counter
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/kicked_ising.py"


def test_the_lattice_is_eagles():
    couplings = runpy.run_path(str(EXAMPLE))["heavy_hexagons"]()
    degrees = Counter(qubit for pair in couplings for qubit in pair)
    assert sorted(degrees) == list(range(127)) and Counter(degrees.values()) == {1: 2, 2: 89, 3: 36}
    assert [pair for pair in couplings if 62 in pair] == [(61, 62), (62, 63), (62, 72)]


def test_the_example(tmp_path):
    words = ["--angles=5", "--cutoffs", "0.01", "0.003", f"--plot={tmp_path / 'plot.svg'}"]
    printed = subprocess.check_output([sys.executable, EXAMPLE, *words], text=True, timeout=600)
    angle, coarse, fine = map(float, printed.splitlines()[2].split())
    assert angle == 0.393 and coarse != fine and 0.8 < fine < 1
    assert "cutoff 0.003" in (tmp_path / "plot.svg").read_text()
