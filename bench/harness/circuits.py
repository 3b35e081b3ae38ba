"""The circuits to time, and a reader for the plain OpenQASM that workloads are written in."""

import functools
import re
import runpy
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, cast

DENSE = ("qv", "grid", "qft", "qaoa", "ising", "hea")
BELL = """OPENQASM 2.0;
include "qelib1.inc";
qreg q[2];
creg c[2];
h q[0];
cx q[0],q[1];
measure q -> c;
"""


@dataclass(frozen=True)
class Case:
    name: str
    path: Path
    family: str = ""  # Empty for a circuit that came as a file, like the next two.
    qubits: int = 0
    seed: int = 0


class Workloads:
    """Writes what a Python file's circuit(family, qubits, seed) returns into a folder."""

    def __init__(self, source: Path, folder: Path) -> None:
        self.source = source
        self.folder = folder

    @functools.cached_property
    def circuit(self) -> Callable[[str, int, int], str]:
        """Read when it is first needed, as some sections need none."""
        return cast(Callable[[str, int, int], str], runpy.run_path(str(self.source))["circuit"])

    def case(self, family: str, qubits: int, seed: int = 1) -> Case:
        path = self.folder / f"{family}-{qubits}-{seed}.qasm"
        if not path.exists():
            path.write_text(self.circuit(family, qubits, seed), encoding="utf-8")
        return Case(
            f"{family} {qubits}" + (f", seed {seed}" if seed != 1 else ""), path, family, qubits, seed
        )

    def baseline_sweeps(self, case: Case) -> int:
        """The count that baseline_sweeps.py, beside the workloads, gives."""
        sys.path.insert(0, str(self.source.parent))
        try:
            sweeps = runpy.run_path(str(self.source.with_name("baseline_sweeps.py")))["sweeps"]
        finally:
            sys.path.pop(0)
        return int(sweeps(case.path.read_text(encoding="utf-8")))


class Operation(NamedTuple):
    name: str
    qubits: list[int]
    angles: list[float]


def operations(qasm: str) -> tuple[int, list[Operation]]:
    """The width, and all that stands between the declarations and the final `measure q -> c;`."""
    lines = qasm.splitlines()
    width = re.fullmatch(r"qreg q\[(\d+)\];", lines[2])
    if width is None or lines[-1] != "measure q -> c;":
        raise ValueError("a workload declares q on its third line, and ends in 'measure q -> c;'")
    found = []
    for line in lines[4:-1]:
        parts = re.fullmatch(r"(\w+)(?:\((.*)\))? (q\[[^-]*)(?:-> c\[\d+\])?;", line)
        if parts is None:
            raise ValueError(f"a workload has one operation on q to a line, unlike {line!r}")
        angles = [float(angle) for angle in parts[2].split(",")] if parts[2] else []
        found.append(Operation(parts[1], [int(q) for q in re.findall(r"\d+", parts[3])], angles))
    return int(width[1]), found
