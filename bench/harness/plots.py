"""`python -m harness.plots RESULTS FOLDER` draws each peer's time over ours."""

import json
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from .figures import peers_of, ratio
from .targets import widths
from .task import SHOTS, Row

# For each file, its panels: a section and a title.
PLOTS = {
    "dense": {
        "single": "CPU, single, {}",
        "double": "CPU, double, {}",
        "unfused": "CPU, double, {}",
        "custatevec": "GPU, double, {}",
    },
    "structured": {"clifford": "Clifford circuits", "structured": "Other structured circuits"},
    "small": {"small": "Repeated calls, {}"},
}
# Okabe and Ito's, which stay apart under colour blindness.
COLOURS = ("#0072b2", "#e69f00")


def label(row: Row, one_width: bool) -> str:
    name = str(row["circuit"]).split()[0] if one_width else str(row["circuit"])
    return name + (f"\n{row['shots']:,} shots" if row["shots"] != SHOTS else "")


def draw_panel(axes: Any, title: str, rows: list[Row]) -> None:
    """Bars grow from 1, so a loss points left."""
    names = peers_of(rows)
    height = 0.8 / len(names)
    values = [1.0]
    for index, (name, colour) in enumerate(zip(names, COLOURS, strict=False)):
        axes.plot([], [], "s", color=colour, label=name)
        for place, row in enumerate(rows):
            y = place - 0.4 + (index + 0.5) * height
            found = ratio(row, name)
            if found:
                values.append(found.value)
                axes.barh(
                    y,
                    found.value - 1,
                    0.9 * height,
                    left=1,
                    color=colour,
                    alpha=0.45 if found.lower_bound else 1,
                )
            axes.text(1.06 * max(found.value if found else 1, 1), y, found or "refuses", va="center", size=8)
    axes.set(xscale="log", xlim=(min(values) / 1.15, max(values) ** 1.3 * 1.3), ylim=(len(rows) - 0.5, -0.5))
    axes.set_yticks(range(len(rows)), [label(row, len({r["qubits"] for r in rows}) == 1) for row in rows])
    ticks = [
        tick
        for tick in (0.1, 0.3, 1, 3, 10, 30, 100, 1000)
        if min(values) / 1.15 <= tick <= 1.5 * max(values)
    ]
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    axes.set_title(title.format(widths(rows)), loc="left", size=10, weight="bold", pad=20)
    axes.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, borderpad=0, borderaxespad=0.2
    )


def draw(path: Path, panels: list[tuple[str, list[Row]]]) -> None:
    columns = min(len(panels), 2)
    lines = -(-len(panels) // columns)
    bars = max(len(rows) * len(peers_of(rows)) for _, rows in panels)
    size = (8.4, lines * (0.9 + 0.17 * max(bars, 10)) + 0.3)
    figure = import_module("matplotlib.figure").Figure(figsize=size, layout="constrained")
    for index, (title, rows) in enumerate(panels):
        draw_panel(figure.add_subplot(lines, columns, index + 1), title, rows)
    figure.supxlabel(
        "The peer's time over Psifos's. A pale bar is a lower bound: the peer was stopped.", size=9
    )
    figure.savefig(path, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))


def main() -> None:
    results = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))["sections"]
    folder = Path(sys.argv[2])
    folder.mkdir(exist_ok=True)
    # Text stays text, and names of shapes repeat, so that the files are small and change little.
    settings = {"svg.fonttype": "none", "svg.hashsalt": "psifos", "font.size": 9}
    import_module("matplotlib").rcParams.update(settings | {"font.sans-serif": ["DejaVu Sans", "Verdana"]})
    for name, titles in PLOTS.items():
        if panels := [(title, results[key]["rows"]) for key, title in titles.items() if key in results]:
            draw(folder / f"{name}.svg", panels)


if __name__ == "__main__":
    main()
