"""Holds the results against the project's targets."""

import statistics
from collections.abc import Iterator, Sequence

from .batch_report import batch_rows
from .figures import (
    Ratio,
    estimate_error,
    mean,
    peers_of,
    ratios,
    sampling_rows,
    shares_of_limits,
    sweep_seconds,
    within_bound,
)
from .markdown import duration
from .sampling import TALLIES, WORKS
from .task import Row
from .wide_accuracy import TARGET_FIDELITY
from .wide_report import title, wide_rows

# The work, the target, what was measured, and whether that meets it.
Line = tuple[str, str, str, str]


def verdict(met: bool) -> str:
    return "yes" if met else "**no**"


def at_least(work: str, goal: str, target: float, values: Sequence[Ratio]) -> Iterator[Line]:
    """Each of the values must reach the target."""
    if values:
        short = [value for value in values if value.value < target]
        met = "not shown" if short and all(value.lower_bound for value in short) else verdict(not short)
        yield work, goal.format(target), str(min(values)), met


def in_mean(work: str, rows: Sequence[Row], target: float, *names: str) -> Iterator[Line]:
    rival = names[0] if len(names) == 1 else "the faster of " + " and ".join(names)
    if average := mean(ratios(rows, *names)):
        yield from at_least(work, f"{{:g}}x {rival} in geometric mean", target, [average])


def widths(rows: Sequence[Row]) -> str:
    low, high = min(row["qubits"] for row in rows), max(row["qubits"] for row in rows)
    return f"{low} qubits" if low == high else f"{low} to {high} qubits"


def dense_lines(results: Row) -> Iterator[Line]:
    if rows := results.get("single", {}).get("rows"):
        yield from in_mean(f"Dense, {widths(rows)}, single", rows, 3, "qsim")
        yield from at_least("", "none under {:g}x", 2.5, ratios(rows, "qsim"))
    if rows := results.get("single_avx2", {}).get("rows"):
        yield from at_least(
            f"Dense, {widths(rows)}, single, AVX2", "{:g}x qsim on each", 2.5, ratios(rows, "qsim")
        )
    if rows := results.get("double", {}).get("rows"):
        yield from in_mean(f"Dense, {widths(rows)}, double", rows, 5, "Aer", "Qulacs")
    if rows := results.get("unfused", {}).get("rows"):
        yield from in_mean(f"Dense, {widths(rows)}, double", rows, 10, "Lightning-Kokkos")
        yield from in_mean("", rows, 10, "MENOS")
    if rows := results.get("gpu", {}).get("rows"):
        work = f"Dense, {widths(rows)}, double, GPU"
        if average := mean(ratios(rows, "Baseline")):
            yield from at_least(work, "{:g}x the baseline, a model, in geometric mean", 2.5, [average])
        volume = [row for row in rows if row["circuit"].startswith("qv")]
        yield from at_least("", "{:g}x on qv", 1.3, ratios(volume, "Baseline"))
        if gain := mean([Ratio(row["seconds"] / row["single_seconds"]) for row in rows]):
            yield from at_least("", "single {:g}x faster than double", 1.7, [gain])
    if rows := results.get("custatevec", {}).get("rows"):
        yield from in_mean(f"Dense, {widths(rows)}, double, GPU", rows, 5, "cuStateVec")
        yield from at_least("", "none under {:g}x", 2.5, ratios(rows, "cuStateVec"))
    for row in results.get("shots", {}).get("rows", []):
        sweeps = row["seconds"] / sweep_seconds(row["qubits"], row["limits"])
        yield f"A million shots, {widths([row])}", "10 sweeps' time", f"{sweeps:.1f}", verdict(sweeps <= 10)
    if len(rows := results.get("scaling", {}).get("rows", [])) > 1:
        one, many = rows[-2:]
        speedup = Ratio(one["seconds"] / many["seconds"])
        memory = shares_of_limits(many, many["limits"])[0]
        work = f"{many['circuit']}, {many['threads']} threads against 1"
        rates = [row["limits"]["multiply_adds_per_second"][row["precision"]] for row in (one, many)]
        arithmetic = Ratio(rates[1] / rates[0])
        measured = f"{speedup}, at {memory:.0%} of that limit; plain arithmetic gains {arithmetic}"
        yield work, "10x, or the memory's limit", measured, verdict(speedup.value >= 10 or memory >= 0.9)


def choice_line(choice: str, rows: Sequence[Row]) -> Line:
    within, goal = sum(map(within_bound, rows)), "within 1.25x + 20 ms of the best forced"
    return f"The choice of {choice}", goal, f"{within} of {len(rows)}", verdict(within == len(rows))


def other_lines(results: Row) -> Iterator[Line]:
    if small := results.get("small"):
        work = f"Repeated calls, {widths(small['rows'])}"
        yield from at_least(work, "no slower than Qulacs on any", 1, ratios(small["rows"], "Qulacs"))
        bell = 1e3 * small["bell_seconds"]
        yield "The command on a Bell pair", "20 ms", f"{bell:.1f} ms", verdict(bell <= 20)
    if rows := results.get("clifford", {}).get("rows"):
        yield from at_least("Clifford circuits", "no slower than Stim on any", 1, ratios(rows, "Stim"))
    if rows := results.get("structured", {}).get("rows"):
        work = "Other structured circuits"
        yield from at_least(work, "{:g}x Aer's best method on each", 10, ratios(rows, "Aer"))
        yield from at_least("", "ahead of MENOS on each", 1, ratios(rows, "MENOS"))
    for name, choice in (("planner", "engine"), ("spaces", "space")):
        if rows := results.get(name, {}).get("rows"):
            yield choice_line(choice, rows)
            error = statistics.median(map(estimate_error, rows))
            yield "", "median error of the estimate under 1.3x", f"{error:.2f}x", verdict(error < 1.3)


def sampling_lines(results: Row) -> Iterator[Line]:
    for work, words in WORKS.items():
        rows = sampling_rows(results, "qec", "circuits", work)
        yield from in_mean(f"Error correction, {len(rows)} circuits, {words}", rows, 2, "Clifft", "xtim")
        yield from at_least("", "slower on none", 1, ratios(rows, "Clifft", "xtim"))
    for work, words in WORKS.items():
        rows = sampling_rows(results, "qec", "codes", work)
        yield from at_least(f"Surface codes, {words}", "{:g}x Stim on each", 10, ratios(rows, "Stim"))
    for row in sampling_rows(results, "qec_gpu", "circuits", TALLIES):
        if row["circuit"].startswith("msc_d5"):
            billions = 1e-9 / row["seconds"]
            work = f"Cultivation at distance 5, {WORKS[TALLIES]}, GPU"
            yield work, "5 billion shots a second", f"{billions:.2f}", verdict(billions >= 5)
    for work, words in WORKS.items():
        rows = sampling_rows(results, "qec_gpu", "codes", work)
        for name in peers_of(rows):
            yield from at_least(
                f"Surface codes, {words}, GPU", f"{{:g}}x {name} on each", 2, ratios(rows, name)
            )


def wide_lines(results: Row) -> Iterator[Line]:
    for name, targets in (
        ("wide", {"paulis": 2, "chain": 3, "noisy": 10}),
        ("wide_gpu", {"paulis": 10, "step": 10}),
    ):
        for row in wide_rows(results, name):
            work = title(row) + ", GPU" * (name == "wide_gpu")
            if row["kind"] == "public":
                measured = f"{row['fidelity']:.4f} in {row['seconds']:.2g} s"
                met = row["fidelity"] >= TARGET_FIDELITY and row["seconds"] <= 10
                yield work, f"fidelity {TARGET_FIDELITY} in 10 s", measured, verdict(met)
                continue
            names = list(row["peers"])
            goal = "{:g}x " + (names[0] if len(names) == 1 else "the faster of " + " and ".join(names))
            yield from at_least(work, goal, targets[row["kind"]], ratios([row], *names))
            if theirs := row["peers"].get("monoprop", {}).get("bytes"):
                yield "", "in no more memory", f"{row['bytes'] / theirs:.0%}", verdict(row["bytes"] <= theirs)


def network_lines(results: Row) -> Iterator[Line]:
    for row in wide_rows(results, "networks"):
        work, names = f"`{row['circuit']}`", list(row["peers"])
        target = 10 if row["kind"] == "order" else 5
        yield from at_least(work, "{:g}x " + names[0], target, ratios([row], *names))
        if row["kind"] == "order":
            share = row["multiply_adds"] / row["peers"][names[0]]["multiply_adds"]
            yield "", "no more multiply-adds", f"{100 * share:.3g}%", verdict(share <= 1)
    for row in wide_rows(results, "networks_gpu"):
        yield f"`{row['circuit']}`, GPU", "15 s", f"{row['seconds']:.3g} s", verdict(row["seconds"] <= 15)


def batch_lines(results: Row) -> Iterator[Line]:
    for row in batch_rows(results, "batches", "program"):
        for name in row["peers"] if row["target"] else ():
            yield from at_least(row["title"], "{:g}x " + name, row["target"], ratios([row], name))
    for row in batch_rows(results, "batches_gpu", "sweep", "trajectories"):
        if most := row["target_seconds"]:
            yield (
                f"{row['title']}, GPU",
                duration(most),
                duration(row["seconds"]),
                verdict(row["seconds"] <= most),
            )
    if rows := batch_rows(results, "batches_gpu", "sweep"):
        goal = "{:g}x cuStateVec's batched calls on each"
        yield from at_least(f"Sweeps, {widths(rows)}, GPU", goal, 10, ratios(rows, "cuStateVec"))
    for name, choice in (("batches", "a batch"), ("batches_gpu", "space for many runs")):
        if rows := batch_rows(results, name, "choice"):
            yield choice_line(choice, rows)


def target_lines(results: Row) -> list[Line]:
    parts = (dense_lines, other_lines, batch_lines, sampling_lines, wide_lines, network_lines)
    return [line for lines in parts for line in lines(results)]
