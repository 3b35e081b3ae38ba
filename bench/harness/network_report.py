"""The table of the race on tensor networks."""

from collections.abc import Iterator, Sequence

from .figures import ratio
from .markdown import duration, marked, table
from .task import Row


def network_cells(side: Row) -> list[str]:
    if "failure" in side:
        return ["**fails**", ""]
    time = "over " * side.get("stopped", False) + duration(side["seconds"])
    time += ", **disagrees**" * bool(side.get("disagreement"))
    return [time, f"{side['multiply_adds']:.2e}" if "multiply_adds" in side else ""]


def network_lines(row: Row) -> Iterator[list[str]]:
    yield [f"`{row['circuit']}`", "Psifos", "", *network_cells(row)]
    for name, entry in row["peers"].items():
        program = " ".join(filter(None, [name, entry.get("version")])) + f" ({entry['setting']})"
        yield ["", program, marked(ratio(row, name)), *network_cells(entry)]


def network_table(rows: Sequence[Row]) -> str:
    heading = ["Work", "Program", "Ratio", "Time", "Multiply-adds"]
    return table(heading, (line for row in rows for line in network_lines(row)))
