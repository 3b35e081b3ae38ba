"""check_installed.py BELL.qasm: for the Python of an environment that holds only psifos and NumPy."""

import importlib.metadata
import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

import psifos

bell = Path(sys.argv[1])
package = Path(psifos.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert importlib.util.find_spec("qiskit") is None and importlib.util.find_spec("pennylane") is None
assert (package / "py.typed").exists() and (package / "_core.pyi").exists()
assert importlib.metadata.version("psifos") == psifos.__version__
assert "psifos.qubit" in importlib.metadata.entry_points(group="pennylane.plugins").names

result = psifos.run(bell, engine="dense", shots=1000, seed=7, state=True)
assert set(result.counts) == {"00", "11"}, result.counts
np.testing.assert_allclose(result.state, np.array([1, 0, 0, 1]) / np.sqrt(2), atol=1e-12)

command = [Path(sys.prefix, "bin", "psifos"), "run", bell, "--engine=dense", "--shots=1000", "--seed=7"]
printed = json.loads(subprocess.check_output([*command, "--json"]))
assert printed["counts"] == result.counts
print(
    f"psifos {psifos.__version__} ran on Kokkos's {result.plan['regions'][0]['space']} space: {result.counts}"
)
