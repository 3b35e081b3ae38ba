#!/usr/bin/env python3
"""How does one spin of a 127-qubit kicked Ising model lose its magnetisation as the kick grows?

Pauli propagation gives Z62 after 20 steps, across the kick's angle, once for each cutoff. The error's bound
is of no use at this depth, so the script plots how the values settle as the cutoff falls. It fails unless
the two ends, which are Clifford circuits, are exactly 1 and 0. It needs Matplotlib.
"""

import argparse
import itertools
import math
import sys
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import psifos

ROWS, COLUMNS = 7, 15
OBSERVABLE = "Z62"


def heavy_hexagons() -> list[tuple[int, int]]:
    """Rows of qubits, joined by a qubit in every fourth column, and numbered as on IBM's Eagle."""
    # A qubit between two rows has an odd line.
    places = [
        (line, column)
        for line, column in itertools.product(range(2 * ROWS - 1), range(COLUMNS))
        if line % 2 == 0 or column % 4 == (line - 1) % 4
    ]
    for loose_corner in ((0, COLUMNS - 1), (2 * ROWS - 2, 0)):
        places.remove(loose_corner)
    qubit_at = {place: qubit for qubit, place in enumerate(places)}
    return [
        (qubit, qubit_at[neighbour])
        for (line, column), qubit in qubit_at.items()
        for neighbour in ((line, column + 1), (line + 1, column))
        if neighbour in qubit_at
    ]


def kicked_ising(steps: int) -> str:
    couplings = heavy_hexagons()
    lines = [
        "OPENQASM 3.0;",
        'include "stdgates.inc";',
        "input float theta;",
        "gate rzz(t) a, b { cx a, b; rz(t) b; cx a, b; }",
        f"qubit[{1 + max(map(max, couplings))}] q;",
        f"for int step in [1:{steps}] {{",
        "  rx(theta) q;",
        *(f"  rzz(-pi/2) q[{a}], q[{b}];" for a, b in couplings),
        "}",
    ]
    return "\n".join(lines) + "\n"


def plot(angles: NDArray[np.float64], curves: dict[float, NDArray[np.float64]], path: Path) -> None:
    figure = Figure(figsize=(6.4, 5.6), layout="constrained")
    values, changes = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    colours = matplotlib.colormaps["viridis"](np.linspace(0.85, 0, len(curves)))
    finest = min(curves)
    for (cutoff, curve), colour in zip(curves.items(), colours, strict=True):
        style = {"color": colour, "marker": "o", "markersize": 3, "linewidth": 1}
        values.plot(angles, curve, label=f"cutoff {cutoff:g}", **style)
        if cutoff != finest:
            changes.plot(angles, curve - curves[finest], **style)
    values.set(ylabel=f"Expectation of {OBSERVABLE}")
    values.legend(frameon=False)
    changes.axhline(0, color=colours[-1], linewidth=1)
    changes.set(xlabel="The kick's angle, theta", ylabel="Less the finest run's")
    changes.set_xticks(np.linspace(0, math.pi / 2, 5), ["0", "π/8", "π/4", "3π/8", "π/2"])
    for axes in (values, changes):
        axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cutoffs", type=float, nargs="+", default=[2e-3, 1e-3, 5e-4, 2.5e-4])
    parser.add_argument("--angles", type=int, default=17, help="how many, from 0 to pi/2")
    parser.add_argument("--plot", type=Path, default=Path("kicked_ising.svg"))
    args = parser.parse_args()
    cutoffs = sorted(set(args.cutoffs), reverse=True)
    if args.angles < 2 or len(cutoffs) < 2:
        parser.error("it takes at least two angles and two cutoffs")

    angles = np.linspace(0, math.pi / 2, args.angles)
    result = psifos.run(
        kicked_ising(steps=20), observable=OBSERVABLE, sweep={"theta": angles}, engine="pauli", cutoff=cutoffs
    )
    curves = {run.caps["cutoff"]: run.expectations[:, 0] for run in result.convergence}
    plot(angles, curves, args.plot)

    print(f"{'theta':>6}", *(f"{cutoff:>8g}" for cutoff in curves))
    for row, angle in enumerate(angles):
        print(f"{angle:>6.3f}", *(f"{curve[row]:>8.4f}" for curve in curves.values()))
    print(f"{'time':>6}", *(f"{run.seconds['execute']:>6.1f} s" for run in result.convergence))
    if not all(np.allclose(curve[[0, -1]], [1, 0], rtol=0, atol=1e-9) for curve in curves.values()):
        sys.exit("the Clifford circuits do not give 1 and 0")


if __name__ == "__main__":
    main()
