"""HTML and SVG for notebooks. All text passes through `_element`, which escapes it."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from psifos._result import Outputs

MOST_ROWS = 32
LONGEST_LABEL = 41
ROW_HEIGHT = 20
LETTER_WIDTH = 7.3
BAR_WIDTH = 320
# Okabe and Ito's colours, which the colour-blind can tell apart, and which show on light and dark themes.
COLOURS = {
    "dense": "#0072b2",
    "stabilizer": "#009e73",
    "mps": "#e69f00",
    "sparse": "#cc79a7",
    "cut": "#d55e00",
    "pauli": "#56b4e9",
    "density": "#b8a900",
    "near-clifford": "#7b5ea7",
}
OTHER_COLOUR = "#888888"


class _Markup(str):
    """Text that is escaped already."""


def _element(tag: str, /, *children: object, **attributes: object) -> _Markup:
    written = "".join(
        f' {name.replace("_", "-")}="{escape(str(value))}"' for name, value in attributes.items()
    )
    inside = "".join(child if isinstance(child, _Markup) else escape(str(child)) for child in children)
    return _Markup(f"<{tag}{written}>{inside}</{tag}>")


def _svg(rows: Sequence[Iterable[_Markup]], width: float) -> _Markup:
    groups = (
        _element("g", *row, transform=f"translate(0,{number * ROW_HEIGHT})")
        for number, row in enumerate(rows)
    )
    return _element(
        "svg",
        *groups,
        xmlns="http://www.w3.org/2000/svg",
        width=round(width),
        height=len(rows) * ROW_HEIGHT,
        font_family="monospace",
        font_size=12,
        fill="currentColor",
    )


def _label(text: str, x: float, anchor: str = "start") -> _Markup:
    return _element("text", text, x=round(x), y=14, text_anchor=anchor)


def _bar(x: float, width: float, colour: str, opacity: float = 1) -> _Markup:
    return _element(
        "rect", x=f"{x:.1f}", y=3, width=f"{max(width, 0.5):.1f}", height=15, fill=colour, opacity=opacity
    )


def _width(texts: Iterable[str]) -> float:
    return LETTER_WIDTH * max(map(len, texts), default=0) + 10


def _shortened(text: str) -> str:
    half = LONGEST_LABEL // 2
    return text if len(text) <= LONGEST_LABEL else f"{text[:half]}…{text[-half:]}"


def _left_out(total: int, what: str) -> list[_Markup]:
    return [_element("p", f"{MOST_ROWS} of {total} {what} are shown.")] if total > MOST_ROWS else []


def _histogram(title: str, weights: Mapping[str, float]) -> list[_Markup]:
    keys = sorted(heapq.nlargest(MOST_ROWS, weights, key=weights.__getitem__))
    left = _width(map(_shortened, keys))
    scale = BAR_WIDTH / max(weights.values())
    rows = []
    for key in keys:
        weight = weights[key]
        length = max(weight, 0) * scale
        figure = str(weight) if isinstance(weight, int) else f"{weight:.4g}"
        rows.append(
            [
                _element("title", key),
                _label(_shortened(key), 0),
                _bar(left, length, COLOURS["dense"]),
                _label(figure, left + length + 5),
            ]
        )
    picture = _svg(rows, left + BAR_WIDTH + 90)
    return [_element("p", title), picture, *_left_out(len(weights), "outcomes, the likeliest,")]


def _table(header: Sequence[str], rows: Sequence[Sequence[object]], total: int, what: str) -> list[_Markup]:
    def line(tag: str, cells: Sequence[object]) -> _Markup:
        shown = (f"{cell:.8g}" if isinstance(cell, float) else cell for cell in cells[:MOST_ROWS])
        more = [_element(tag, "…")] if len(cells) > MOST_ROWS else []
        return _element("tr", *(_element(tag, cell) for cell in shown), *more)

    table = _element("table", line("th", header), *(line("td", row) for row in rows))
    return [table, *_left_out(total, what)]


def _exactness(outputs: Outputs) -> list[_Markup]:
    if outputs.exact:
        return []
    kind = "an error bound" if outputs.error_kind == "bound" else "a standard error"
    return [_element("p", f"Approximate, with {kind} of {outputs.error:.3g}.")]


def outputs_picture(outputs: Outputs) -> str:
    parts: list[_Markup] = []
    registers = ", ".join(f"{name}[{size}]" for name, size in reversed(outputs.registers))
    if counts := outputs._counts:
        parts += _histogram(f"Counts of {registers} in {sum(counts.values())} shots", counts)
    if probabilities := outputs._probabilities:
        parts += _histogram(f"Probabilities of {registers}", probabilities)
    if total := outputs._tables.values.shape[1]:
        names = [] if outputs._tables.gradients is None else outputs.parameters
        rows = [
            [number, value, outputs.expectation_errors[number], *(outputs.gradients[number] if names else ())]
            for number, value in enumerate(outputs.expectations[:MOST_ROWS])
        ]
        header = ["observable", "expectation", "error", *(f"d/d{name}" for name in names)]
        parts += _table(header, rows, total, "observables")
    return _element("div", *(parts or [_element("p", repr(outputs))]), *_exactness(outputs))


def sweep_picture(points: Sequence[Outputs]) -> str:
    observables = points[0]._tables.values.shape[1]
    header = [*(f"observable {number}" for number in range(observables)), *points[0].parameters]
    rows: list[list[object]] = [
        [*(point.expectations if observables else ()), *point.params.values()] for point in points[:MOST_ROWS]
    ]
    for row, point in zip(rows, points, strict=False):
        if weights := point._probabilities or point._counts:
            row.insert(0, _shortened(max(weights, key=weights.__getitem__)))
    if len(rows[0]) > len(header):
        header.insert(0, "likeliest outcome")
    worst = max(points, key=lambda point: point.error)
    return _element("div", *_table(header, rows, len(points), "points"), *_exactness(worst))


def _runs(qubits: Iterable[int]) -> list[list[int]]:
    """The first and the length of each run of consecutive numbers."""
    runs: list[list[int]] = []
    for qubit in sorted(qubits):
        if runs and sum(runs[-1]) == qubit:
            runs[-1][1] += 1
        else:
            runs.append([qubit, 1])
    return runs


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def _figures(region: Mapping[str, Any]) -> str:
    text = f"qubits {len(region['qubits'])}, gates {region['gates']}"
    if "actual_seconds" in region:
        text += f", took {_duration(region['actual_seconds'])}"
    else:
        text += f", about {_duration(region['estimated_seconds'])}"
    after = [str(number + 1) for number in region.get("after", [])]
    if after:
        text += f", after {', '.join(after)}" if len(after) <= 3 else f", after {len(after)} regions"
    return text


def plan_picture(plan: Mapping[str, Any]) -> str:
    """A line for each region, with its qubits marked on a scale of all of them."""
    regions = plan["regions"][:MOST_ROWS]
    last = max((max(region["qubits"], default=0) for region in plan["regions"]), default=0)
    names = [f"{number} {each['engine']} on {each['backend']}" for number, each in enumerate(regions, 1)]
    figures = [_figures(region) for region in regions]
    left = _width(names)
    right = left + BAR_WIDTH
    scale = BAR_WIDTH / (last + 1)
    rows = [[_label("qubit 0", left), _label(str(last), right, "end")]]
    for region, name, figure in zip(regions, names, figures, strict=True):
        colour = COLOURS.get(region["engine"], OTHER_COLOUR)
        rows.append(
            [
                _element("title", region["reason"]),
                _label(name, 0),
                _bar(left, BAR_WIDTH, OTHER_COLOUR, 0.2),
                *(
                    _bar(left + first * scale, size * scale, colour)
                    for first, size in _runs(region["qubits"])
                ),
                _label(figure, right + 10),
            ]
        )
    return _element(
        "div",
        _element("p", f"Plan: {plan['strategy']}, estimated at {_duration(plan['estimated_seconds'])}"),
        _svg(rows, right + 10 + _width(figures)),
        *_left_out(len(plan["regions"]), "regions"),
        *(_element("p", note) for note in plan.get("notes", [])),
    )
