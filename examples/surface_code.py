#!/usr/bin/env python3
"""How does a surface code's logical error rate fall with its distance?

sinter samples memory experiments at distances 3, 5 and 7, once with Psifos and once with Stim, and
PyMatching decodes both. The script plots the two, and fails if any pair of rates is more than five standard
errors apart. It needs `pip install 'psifos[qec]'`.
"""

import argparse
import math
import os
import sys
from pathlib import Path

import matplotlib
import sinter
import stim
from matplotlib.figure import Figure

from psifos.qec import SinterSampler

DISTANCES = {3: "#0072b2", 5: "#e69f00", 7: "#009e73"}
NOISES = (0.002, 0.003, 0.005, 0.007, 0.01)
# sinter's own decoders take their shots from Stim.
OURS, STIMS = "psifos", "pymatching"

Point = tuple[str, int, float]


def memory_experiment(distance: int, noise: float) -> sinter.Task:
    circuit = stim.Circuit.generated(
        "surface_code:rotated_memory_z",
        distance=distance,
        rounds=distance,
        after_clifford_depolarization=noise,
        after_reset_flip_probability=noise,
        before_measure_flip_probability=noise,
        before_round_data_depolarization=noise,
    )
    return sinter.Task(circuit=circuit, json_metadata={"d": distance, "p": noise})


def rate(stats: sinter.TaskStats) -> float:
    return float(stats.errors / stats.shots)


def standard_errors_apart(ours: sinter.TaskStats, theirs: sinter.TaskStats) -> float:
    pooled = (ours.errors + theirs.errors) / (ours.shots + theirs.shots)
    error = math.sqrt(pooled * (1 - pooled) * (1 / ours.shots + 1 / theirs.shots))
    return (rate(ours) - rate(theirs)) / error if error else 0.0


def plot(results: dict[Point, sinter.TaskStats], path: Path) -> None:
    figure = Figure(figsize=(6.4, 4.2), layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log")
    for distance, colour in DISTANCES.items():
        for sampler, name, shape in ((STIMS, "Stim", "-"), (OURS, "Psifos", "o")):
            curve = [results[sampler, distance, noise] for noise in NOISES]
            errors = [2 * math.sqrt(rate(stats) * (1 - rate(stats)) / stats.shots) for stats in curve]
            style = {"fmt": shape, "color": colour, "markersize": 4, "linewidth": 1}
            axes.errorbar(NOISES, list(map(rate, curve)), errors, label=f"{name}, d = {distance}", **style)
    axes.set_xticks(NOISES, [f"{noise:g}" for noise in NOISES])
    axes.set_xticks([], minor=True)
    axes.set(xlabel="Physical error rate", ylabel="Logical errors a shot, with two standard errors")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--shots", type=int, default=1_000_000, help="the most for each point")
    parser.add_argument("--errors", type=int, default=1000, help="a point ends once it has so many")
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--plot", type=Path, default=Path("surface_code.svg"))
    args = parser.parse_args()

    collected = sinter.collect(
        tasks=[memory_experiment(distance, noise) for distance in DISTANCES for noise in NOISES],
        decoders=[OURS, STIMS],
        custom_decoders={OURS: SinterSampler()},
        num_workers=args.workers,
        max_shots=args.shots,
        max_errors=args.errors,
    )
    results = {(each.decoder, each.json_metadata["d"], each.json_metadata["p"]): each for each in collected}
    plot(results, args.plot)

    print(f"{'d':>2} {'p':>6} {'Psifos':>10} {'Stim':>10} {'standard errors apart':>22}")
    furthest = 0.0
    for distance in DISTANCES:
        for noise in NOISES:
            ours, theirs = results[OURS, distance, noise], results[STIMS, distance, noise]
            apart = standard_errors_apart(ours, theirs)
            furthest = max(furthest, abs(apart))
            print(f"{distance:>2} {noise:>6} {rate(ours):>10.2e} {rate(theirs):>10.2e} {apart:>22.1f}")
    if furthest > 5:
        sys.exit("two rates are more than five standard errors apart")


# sinter's workers import this file.
if __name__ == "__main__":
    main()
