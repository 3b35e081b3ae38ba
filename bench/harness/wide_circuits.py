"""The wide circuits of the race. Psifos reads each as OpenQASM, and a peer gets its list of gates."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from .circuits import Operation
from .task import Row

# OpenQASM 3's library has no rotations of two qubits.
DEFINITIONS = {
    "rzz": "gate rzz(t) a, b { cx a, b; rz(t) b; cx a, b; }",
    "rxx": "gate rxx(t) a, b { h a; h b; rzz(t) a, b; h a; h b; }",
    "ryy": "gate ryy(t) a, b { rx(pi/2) a; rx(pi/2) b; rzz(t) a, b; rx(-pi/2) a; rx(-pi/2) b; }",
}

# Times are in microseconds. With t2 under t1, Aer draws relaxation as resets, which is its fastest way.
DEVICE_NOISE: list[Row] = [
    {"on": ["u3"], "channel": "thermal_relaxation", "t1": 100, "t2": 80, "time": 0.07},
    {"on": ["cx"], "channel": "depolarizing", "p": 0.01},
    {"on": ["cx"], "channel": "thermal_relaxation", "t1": 100, "t2": 80, "time": 0.3},
]

# One step on a GPU is too short to show in the difference of two runs.
TIMED_STEPS = 3


def statement(gate: Operation) -> str:
    angles = f"({', '.join(map(str, gate.angles))})" if gate.angles else ""
    return f"{gate.name}{angles} {', '.join(f'q[{qubit}]' for qubit in gate.qubits)};"


@dataclass(frozen=True)
class Model:
    """The gates of `start`, and then those of `step` again and again."""

    width: int
    start: list[Operation]
    step: list[Operation] = field(default_factory=list)
    steps: int = 0
    observed: list[int] = field(default_factory=list)  # The product of their Z's; with none, shots are drawn.
    noise: list[Row] = field(default_factory=list)  # The entries of a noise file's "gates".

    def gates(self) -> list[Operation]:
        return self.start + self.step * self.steps

    def observable(self) -> str:
        return " ".join(f"Z{qubit}" for qubit in self.observed)

    def qasm(self) -> str:
        used = {gate.name for gate in self.start + self.step}
        lines = ["OPENQASM 3.0;", 'include "stdgates.inc";']
        lines += [text for name, text in DEFINITIONS.items() if name in used]
        lines += [f"qubit[{self.width}] q;", *map(statement, self.start)]
        if self.steps:
            lines += [f"for int step in [1:{self.steps}] {{", *(f"  {statement(g)}" for g in self.step), "}"]
        return "\n".join(lines) + "\n"


def tilted_ising(rows: int = 10, columns: int = 10, steps: int = 21, periodic: bool = False) -> Model:
    """A square lattice in a field along X and Z, with a pair of neighbours near its centre observed."""
    width = rows * columns
    pairs = [[a, a + 1] for a in range(width) if (a + 1) % columns]
    pairs += [[a, a + columns] for a in range(width - columns)]
    if periodic:
        pairs += [[a, a + columns - 1] for a in range(0, width, columns)]
        pairs += [[a, a + width - columns] for a in range(columns)]
    step = [Operation("rzz", pair, [0.075]) for pair in pairs]
    step += [Operation(name, [qubit], [0.05]) for name in ("rz", "rx") for qubit in range(width)]
    centre = columns * (rows // 2) + columns // 2
    return Model(width, [], step, steps, [centre - 1, centre])


def near_observed(model: Model) -> Model:
    """Four steps on the observed qubits and their neighbours, with angles that make every sign matter."""
    near = {q for gate in model.step if set(gate.qubits) & set(model.observed) for q in gate.qubits}
    kept = (gate for gate in model.step if set(gate.qubits) <= near)
    return replace(model, step=[gate._replace(angles=[5 * gate.angles[0]]) for gate in kept], steps=4)


def exchange_layer(sites: int, first: int, angle: float) -> Iterator[Operation]:
    for site in range(first, sites - 1, 2):
        yield from (Operation(name, [site, site + 1], [angle]) for name in ("rxx", "ryy", "rzz"))


def heisenberg(sites: int = 50, layers: int = 40, angle: float = 0.25) -> Model:
    """A chain that starts with alternating spins. A Trotter step is two layers, and lasts 2 angle / J."""
    start = [Operation("x", [site], []) for site in range(1, sites, 2)]
    even, odd = (list(exchange_layer(sites, first, angle)) for first in (0, 1))
    if layers % 2:
        return Model(sites, start + even, odd + even, layers // 2, [sites // 2])
    return Model(sites, start, even + odd, layers // 2, [sites // 2])


def saturated_chains(sites: int, bond: int) -> tuple[Model, Model]:
    """A chain whose bonds have all just reached a power of two, and the same some steps later."""
    # At this angle every layer doubles the bonds that it acts on, and no Schmidt value is near rounding.
    layers = math.ceil(math.log2(bond)) + 1
    return heisenberg(sites, layers, 1.0), heisenberg(sites, layers + 2 * TIMED_STEPS, 1.0)


def noisy_chain(width: int = 50, layers: int = 6) -> Model:
    """A brickwork of CX. Its rotations are small, so that the noise shows in the number of ones."""
    draw = random.Random(1)
    gates = []
    for layer in range(layers + 1):
        for qubit in range(width):
            angles = [round(draw.uniform(0, top), 6) for top in (0.3, math.tau, math.tau)]
            gates.append(Operation("u3", [qubit], angles))
        if layer < layers:
            gates += [Operation("cx", [a, a + 1], []) for a in range(layer % 2, width - 1, 2)]
    return Model(width, gates, noise=DEVICE_NOISE)
