"""The cells and tables that every part of the report is written with."""

from collections.abc import Iterable, Sequence

from .figures import Ratio


def duration(seconds: float) -> str:
    value, unit = (seconds, "s") if seconds >= 0.9995 else (1e3 * seconds, "ms")
    return f"{value:.3g} {unit}" if value < 999 else f"{value:,.0f} {unit}"


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["| " + " | ".join(map(str, cells)) + " |" for cells in (heading, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(heading), *lines[1:]])


def marked(found: Ratio | None) -> str:
    """A loss is in bold."""
    return "" if found is None else f"**{found}**" if found.value < 1 else str(found)
