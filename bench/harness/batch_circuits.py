"""The circuit of the race on many small states: layers of RY and RZ on every qubit, and a ring of CX."""

import json
import math
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

NOISE = [
    {"on": ["cx"], "channel": "depolarizing", "p": 0.01},
    {"on": ["ry"], "channel": "amplitude_damping", "p": 0.002},
]


class Gate(NamedTuple):
    name: str
    qubits: tuple[int, ...]
    column: int = -1  # Of its angle in a row.


class Ansatz(NamedTuple):
    qubits: int
    layers: int

    @property
    def columns(self) -> int:
        return 2 * self.qubits * self.layers

    def gates(self) -> Iterator[Gate]:
        for layer in range(self.layers):
            for qubit in range(self.qubits):
                column = 2 * (layer * self.qubits + qubit)
                yield from (Gate("ry", (qubit,), column), Gate("rz", (qubit,), column + 1))
            yield from (Gate("cx", (qubit, (qubit + 1) % self.qubits)) for qubit in range(self.qubits))

    def observable(self) -> str:
        return " + ".join(f"Z{qubit} Z{qubit + 1}" for qubit in range(self.qubits - 1))

    def rows(self, count: int, seed: int) -> list[list[float]]:
        draw = random.Random(seed).uniform
        return [[draw(-math.pi, math.pi) for _ in range(self.columns)] for _ in range(count)]

    def statements(self, angles: list[str]) -> list[str]:
        return [
            name
            + (f"({angles[column]}) " if column >= 0 else " ")
            + ",".join(f"q[{q}]" for q in qubits)
            + ";"
            for name, qubits, column in self.gates()
        ]

    def write_sweep(self, folder: Path, count: int, seed: int) -> tuple[Path, Path]:
        """The circuit, with an input for each angle, and its table."""
        circuit = folder / f"sweep-{self.qubits}-{self.layers}-{count}-{seed}.qasm"
        table = circuit.with_suffix(".csv")
        if not table.exists():
            names = [f"t{column}" for column in range(self.columns)]
            lines = ['OPENQASM 3.0; include "stdgates.inc";', f"qubit[{self.qubits}] q;"]
            lines += [*(f"input float {name};" for name in names), *self.statements(names)]
            circuit.write_text("\n".join(lines), encoding="utf-8")
            pattern = ",".join(["%.6f"] * self.columns)
            rows = (pattern % tuple(row) for row in self.rows(count, seed))
            table.write_text("\n".join([",".join(names), *rows]), encoding="utf-8")
        return circuit, table

    def write_noisy(self, folder: Path, seed: int) -> tuple[Path, Path]:
        """The circuit at random angles, measured at its end, and its noise."""
        circuit, noise = folder / f"noisy-{self.qubits}-{self.layers}-{seed}.qasm", folder / "noise.json"
        lines = ['OPENQASM 2.0; include "qelib1.inc";', f"qreg q[{self.qubits}]; creg c[{self.qubits}];"]
        lines += [*self.statements(list(map(repr, self.rows(1, seed)[0]))), "measure q -> c;"]
        circuit.write_text("\n".join(lines), encoding="utf-8")
        noise.write_text(json.dumps({"format": 1, "gates": NOISE}), encoding="utf-8")
        return circuit, noise
