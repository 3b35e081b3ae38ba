"""Psifos, a quantum-circuit simulator.

`psifos.qiskit` and `psifos.pennylane` serve those frameworks, and `psifos.qec` serves Stim and sinter.
"""

import os

from psifos import _core
from psifos._options import JobOptions, RunOptions
from psifos._plan import Plan
from psifos._result import Outputs, Result
from psifos._run import explain, merge, run
from psifos.errors import (
    DeviceError,
    Error,
    InputError,
    LimitError,
    SimulationWarning,
    Stopped,
    WriteError,
)

__all__ = [
    "DeviceError",
    "Error",
    "InputError",
    "JobOptions",
    "LimitError",
    "Outputs",
    "Plan",
    "Result",
    "RunOptions",
    "SimulationWarning",
    "Stopped",
    "WriteError",
    "explain",
    "merge",
    "run",
]
__version__: str = _core.__version__

# In an editable installation, this file is not beside what was built.
_core.add_module_folder(os.fsencode(os.path.join(os.path.dirname(_core.__file__), "lib", "psifos")))
