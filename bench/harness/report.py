"""Turns results into Markdown tables, and puts those between a page's markers."""

import itertools
import re
from collections.abc import Iterator, Sequence

from .batch_report import batch_headlines, batch_table
from .figures import (
    Ratio,
    best_forced,
    estimate_error,
    mean,
    peers_of,
    ratio,
    ratios,
    sampling_rows,
    shares_of_limits,
    sweep_seconds,
    within_bound,
)
from .markdown import duration, marked, table
from .network_report import network_table
from .sampling import WORKS
from .targets import target_lines, verdict, widths
from .task import SHOTS, Row
from .wide_report import wide_headlines, wide_table

NOT_MEASURED = "Not measured."


def peer_time(entry: Row) -> str:
    if "refusal" in entry:
        return "refuses"
    text = ("over " if entry["stopped"] else "") + duration(entry["seconds"])
    setting = entry.get("setting", "").removesuffix(" ahead").replace("matrix_product_state", "MPS")
    if entry.get("disagreement"):
        return f"{text}, **disagrees**"
    if entry["stopped"] and "disagreement" not in entry:
        return f"{text}, unchecked"
    return f"{text} ({setting})" if setting and not entry["stopped"] else text


def race_table(rows: Sequence[Row]) -> str:
    names = peers_of(rows)
    planned = any(not row["plan"].startswith("dense") for row in rows)
    heading = [
        "Circuit",
        *["Plan"] * planned,
        "Psifos",
        *(cell for name in names for cell in (name, "Ratio")),
    ]
    lines = []
    for row in rows:
        shots = f", {row['shots']:,} shots" if row.get("shots", SHOTS) != SHOTS else ""
        theirs = (
            cell for name in names for cell in (peer_time(row["peers"][name]), marked(ratio(row, name)))
        )
        lines.append([row["circuit"] + shots, *[row["plan"]] * planned, duration(row["seconds"]), *theirs])
    means = (cell for name in names for cell in ("", marked(mean(ratios(rows, name)))))
    return table(heading, [*lines, ["Geometric mean", *[""] * planned, "", *means]])


def limits_text(limits: Row, precision: str) -> str:
    arithmetic = limits["multiply_adds_per_second"][precision] / 1e9
    return f"{limits['bytes_per_second'] / 1e9:,.1f} GB/s and {arithmetic:,.0f} G multiply-adds/s"


def shares_text(row: Row, limits: Row) -> list[str]:
    return [f"{share:.0%}" for share in shares_of_limits(row, limits)]


def work_table(section: Row) -> str:
    def cells(row: Row) -> list[str]:
        work, size = row["work"], 2 ** row["qubits"]
        passes = [f"{work['passes']:.0f}", f"{work['amplitudes_moved'] / size:.1f}"]
        return [
            row["circuit"],
            *passes,
            f"{work['multiply_adds'] / size:,.0f}",
            *shares_text(row, section["limits"]),
        ]

    heading = [
        "Circuit",
        "Passes",
        "As full sweeps",
        "Multiply-adds an amplitude",
        "Of memory",
        "Of arithmetic",
    ]
    limits = limits_text(section["limits"], section["rows"][0]["precision"])
    return f"The measured limits are {limits}.\n\n" + table(heading, map(cells, section["rows"]))


def precision_table(section: Row) -> str:
    def cells(row: Row) -> list[object]:
        gain = Ratio(row["seconds"] / row["single_seconds"])
        return [row["circuit"], row["baseline_sweeps"], duration(row["single_seconds"]), gain]

    heading = ["Circuit", "The baseline's sweeps", "Psifos in single precision", "Gain over double"]
    sweep = duration(section["limits"]["plain_sweep_seconds"])
    return f"A sweep of the baseline takes {sweep}.\n\n" + table(heading, map(cells, section["rows"]))


def baseline_check(results: Row) -> str:
    modelled = {row["circuit"]: row["peers"]["Baseline"]["seconds"] for row in results["gpu"]["rows"]}
    lines = []
    for row in results["custatevec"]["rows"]:
        if model := modelled.get(row["circuit"]):
            real = (
                Ratio(peer["seconds"] / model) if "seconds" in peer else "" for peer in row["peers"].values()
            )
            lines.append([row["circuit"], duration(model), *real])
    names = peers_of(results["custatevec"]["rows"])
    return table(["Circuit", "The model", *(f"{name}, over the model" for name in names)], lines)


def regret_table(rows: Sequence[Row]) -> str:
    def cells(row: Row) -> list[object]:
        best = best_forced(row)
        forced = f"{duration(best[0])} ({best[1]})" if best else "all slower"
        times = [duration(row["seconds"]), forced, verdict(within_bound(row))]
        return [
            row["circuit"],
            row["plan"],
            *times,
            duration(row["estimated_seconds"]),
            Ratio(estimate_error(row)),
        ]

    heading = ["Circuit", "Plan", "Automatic", "Best forced", "Within", "Estimate", "Its error"]
    return table(heading, map(cells, rows))


def estimates_table(rows: Sequence[Row]) -> str:
    def cells(row: Row) -> list[object]:
        if "refused_after" in row:
            return [row["circuit"], "refused", duration(row["refused_after"]), "", "", "", ""]
        top = f", up to {duration(row['most_seconds'])}" if row["most_seconds"] else ""
        estimate = duration(row["estimated_seconds"]) + top
        if "planned_after" in row:
            planned = f"{duration(row['planned_after'])} to plan"
            return [row["circuit"], row["plan"], planned, "", "", estimate, "not run"]
        best = best_forced(row)
        forced = f"{duration(best[0])} ({best[1]})" if best else "all slower"
        times = [duration(row["seconds"]), forced, verdict(within_bound(row))]
        overrun = Ratio(row["actual_seconds"] / row["estimated_seconds"])
        return [row["circuit"], row["plan"], *times, estimate, overrun]

    heading = ["Circuit", "Plan", "Automatic", "Best forced", "Within", "Estimate", "Actual over estimate"]
    return table(heading, map(cells, rows))


def scaling_table(rows: Sequence[Row]) -> str:
    alone = {row["circuit"]: row["seconds"] for row in rows if row["threads"] == 1}

    def cells(row: Row) -> list[object]:
        times = [duration(row["seconds"]), Ratio(alone[row["circuit"]] / row["seconds"])]
        limits = [limits_text(row["limits"], row["precision"]), *shares_text(row, row["limits"])]
        return [row["circuit"], row["threads"], *times, *limits]

    heading = ["Circuit", "Threads", "Time", "Gain", "Measured limits", "Of memory", "Of arithmetic"]
    return table(heading, map(cells, rows))


def shots_table(rows: Sequence[Row]) -> str:
    def cells(row: Row) -> list[object]:
        sweep = sweep_seconds(row["qubits"], row["limits"])
        return [row["circuit"], duration(row["seconds"]), duration(sweep), f"{row['seconds'] / sweep:.1f}"]

    return table(["Circuit", "A million shots add", "One sweep", "Sweeps"], map(cells, rows))


def rate(entry: Row) -> str:
    """In millions of shots a second, with the time to compile."""
    if "seconds" not in entry:
        return "refuses" if "refusal" in entry else "**fails**"
    millions = 1e-6 / entry["seconds"]
    text = f"{millions:.3g}" if millions < 999 else f"{millions:,.0f}"
    doubt = ", **disagrees**" if entry.get("disagreement") else ""
    return f"{text} ({duration(entry['compile_seconds'])}){doubt}"


def rates_table(rows: Sequence[Row]) -> str:
    names = peers_of(rows)
    # Peers of one kind are met at their fastest; cuStabilizer's two samplers are reported apart.
    rivals = [[name] for name in names] if rows[0]["group"] == "codes" else [names] * bool(names)
    timed = [row for row in rows if "failure" not in row]

    def cells(row: Row) -> list[str]:
        if "failure" in row:
            return [row["circuit"], "", rate(row), *[""] * (len(names) + len(rivals))]
        rates = [rate(row), *(rate(row["peers"][name]) for name in names)]
        return [row["circuit"], f"{row['discards']:.1%}", *rates, *(marked(ratio(row, *r)) for r in rivals)]

    titles = ["Ratio"] if len(rivals) == 1 else [f"Ratio to {rival[0]}" for rival in rivals]
    means = ["Geometric mean", *[""] * (2 + len(names)), *(marked(mean(ratios(timed, *r))) for r in rivals)]
    heading = [WORKS[rows[0]["work"]].capitalize(), "With an event", "Psifos", *names, *titles]
    return table(heading, [*map(cells, rows), *[means] * bool(rivals)])


def sampling_tables(rows: Sequence[Row]) -> str:
    versions = {name: e["version"] for row in rows for name, e in row["peers"].items() if "version" in e}
    peers = ", ".join(f"{name} {version}" for name, version in versions.items())
    about = "Millions of attempted shots a second, and in brackets the time to compile."
    groups = itertools.groupby(rows, lambda row: (row["group"], row["work"]))
    tables = (rates_table(list(own)) for _, own in groups)
    return "\n\n".join([f"{about} The peers are {peers}." if peers else about, *tables])


def batch_tables(rows: Sequence[Row]) -> str:
    races = [row for row in rows if row.get("kind") != "choice"]
    choices = [row | {"circuit": row["title"]} for row in rows if row.get("kind") == "choice"]
    return "\n\n".join([batch_table(races)] * bool(races) + [regret_table(choices)] * bool(choices))


def section_text(name: str, section: Row) -> str:
    own = {"planner": regret_table, "spaces": regret_table, "scaling": scaling_table, "shots": shots_table}
    own |= {"estimates": estimates_table, "qec": sampling_tables, "qec_gpu": sampling_tables}
    own |= {"wide": wide_table, "wide_gpu": wide_table}
    own |= {"networks": network_table, "networks_gpu": network_table}
    own |= {"batches": batch_tables, "batches_gpu": batch_tables}
    machine = section["machine"]
    card = f"; {machine['gpu']}" if machine.get("gpu") and name != "scaling" else ""
    threads = "1 thread" if machine["threads"] == 1 else f"{machine['threads']} threads"
    about = f"{machine['cpu']}, {threads}{card}; {section['date']}."
    parts = [about, own.get(name, race_table)(section["rows"])]
    if name == "gpu":
        parts.append(precision_table(section))
    if name in ("single", "double", "gpu"):
        parts.append(work_table(section))
    if name == "small":
        parts.append(f"The whole command on a Bell pair takes {duration(section['bell_seconds'])}.")
    return "\n\n".join(parts)


def headline(results: Row) -> str:
    works = {
        "single": "Six dense families, {}, single precision",
        "double": "Six dense families, {}, double precision",
        "unfused": "Six dense families, {}, double precision",
        "custatevec": "Six dense families, {}, double precision, GPU",
        "small": "Repeated calls, {}",
        "clifford": "Clifford circuits, {}",
        "structured": "Shallow, arithmetic and separable circuits, {}",
    }
    lines = []
    for name, work in works.items():
        rows = results.get(name, {}).get("rows", [])
        for peer in peers_of(rows)[: 1 if name == "custatevec" else None]:
            if found := ratios(rows, peer):
                lines.append([work.format(widths(rows)), peer, marked(mean(found)), marked(min(found))])
    for name, group, title in (
        ("qec", "circuits", "Error-correction circuits, {}"),
        ("qec", "codes", "Surface codes, {}"),
        ("qec_gpu", "codes", "Surface codes, {}, GPU"),
    ):
        for work, words in WORKS.items():
            rows = sampling_rows(results, name, group, work)
            if found := ratios(rows, *peers_of(rows)):
                rival = " or ".join(peers_of(rows)[: 1 if name == "qec_gpu" else None])
                lines.append([title.format(words), rival, marked(mean(found)), marked(min(found))])
    lines += [*batch_headlines(results), *wide_headlines(results)]
    return table(["Work", "Against", "Geometric mean", "At worst"], lines)


def tables_of(results: Row) -> dict[str, str]:
    tables = {name: section_text(name, section) for name, section in results.items()}
    tables["targets"] = table(["Work", "Target", "Measured", "Met"], target_lines(results))
    tables["headline"] = headline(results)
    if "gpu" in results and "custatevec" in results:
        tables["baseline"] = baseline_check(results)
    return tables


def fill(page: str, tables: dict[str, str]) -> str:
    return re.sub(
        r"(<!-- race: (\w+) -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}\n{tables.get(found[2], NOT_MEASURED)}\n\n{found[3]}",
        page,
        flags=re.DOTALL,
    )


def disagreements(results: Row) -> list[str]:
    return [
        f"{name}, {peer}, {entry['disagreement']}"
        for name, section in results.items()
        for row in section["rows"]
        for peer, entry in (row.get("peers", {}) | {"single precision": row}).items()
        if entry.get("disagreement")
    ]


def failures(results: Row) -> Iterator[str]:
    """Of the sections that go on after one. A circuit that every peer refused would miss the means."""
    names = ("qec", "qec_gpu", "wide", "wide_gpu", "networks", "networks_gpu", "batches", "batches_gpu")
    for row in (row for name in names for row in results.get(name, {}).get("rows", [])):
        case = ", ".join(row[key] for key in ("circuit", "work") if key in row)
        for name, entry in ({"Psifos": row} | row["peers"]).items():
            if "failure" in entry:
                yield f"{name}, {case}: {entry['failure']}"
        if row["peers"] and all("refusal" in entry for entry in row["peers"].values()):
            yield f"{case}: every peer refuses"
