"""The tables and targets of the race on many small states."""

from collections.abc import Iterator, Sequence

from .figures import mean, ratio, ratios
from .markdown import duration, marked, table
from .task import Row
from .wide_report import wide_rows


def batch_rows(results: Row, name: str, *kinds: str) -> list[Row]:
    return [row for row in wide_rows(results, name) if row["kind"] in kinds]


def row_lines(row: Row) -> Iterator[list[str]]:
    if "failure" in row:
        yield [f"`{row['circuit']}`", "**fails**", "", "", ""]
        return
    ours = [row["title"], duration(row["seconds"])]
    for name, entry in row["peers"].items():
        peer = f"{name} ({entry['setting']})" if "setting" in entry else name
        time = "**fails**" if "failure" in entry else duration(entry["seconds"])
        yield [
            *ours,
            peer,
            time + ", **disagrees**" * bool(entry.get("disagreement")),
            marked(ratio(row, name)),
        ]
        ours = ["", ""]


def batch_table(rows: Sequence[Row]) -> str:
    ordered = sorted(rows, key=lambda row: row.get("qubits", float("inf")))
    return table(
        ["Work", "Psifos", "Peer", "Its time", "Ratio"], (line for row in ordered for line in row_lines(row))
    )


def batch_headlines(results: Row) -> Iterator[list[str]]:
    for row in batch_rows(results, "batches", "program"):
        if row["circuit"] in ("classifier", "uccsd"):
            for name in row["peers"]:
                yield [f"{row['title']}, value and gradient", name, *[marked(ratio(row, name))] * 2]
    if found := ratios(batch_rows(results, "batches_gpu", "sweep"), "cuStateVec"):
        yield ["Sweeps of small states, GPU", "cuStateVec", marked(mean(found)), marked(min(found))]
