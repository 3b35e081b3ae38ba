"""HTML and SVG for notebooks. All text passes through `_element`, which escapes it."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import cycle, islice
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from psifos._result import Outputs, Result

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
    "tensor": "#8c564b",
}
OTHER_COLOUR = "#888888"
MOST_PLOTS = 4
PLOT_WIDTH = 420
PLOT_HEIGHT = 200
FIGURES = {
    "max_bond": "Largest bond",
    "fidelity": "Estimated fidelity",
    "terms": "Terms kept",
    "dropped_norm": "Norm dropped",
}


class _Markup(str):
    """Text that is escaped already."""


def _element(tag: str, /, *children: object, **attributes: object) -> _Markup:
    written = "".join(
        f' {name.replace("_", "-")}="{escape(str(value))}"' for name, value in attributes.items()
    )
    inside = "".join(child if isinstance(child, _Markup) else escape(str(child)) for child in children)
    return _Markup(f"<{tag}{written}>{inside}</{tag}>")


def _svg(rows: Sequence[Iterable[_Markup]], width: float, height: float | None = None) -> _Markup:
    groups = (
        _element("g", *row, transform=f"translate(0,{number * ROW_HEIGHT})")
        for number, row in enumerate(rows)
    )
    return _element(
        "svg",
        *groups,
        xmlns="http://www.w3.org/2000/svg",
        width=round(width),
        height=round(height or len(rows) * ROW_HEIGHT),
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
    figures = "".join(f" {FIGURES[key]}: {value:.9g}." for key, value in outputs.truncation.items())
    return [_element("p", f"Approximate, with {kind} of {outputs.error:.3g}.{figures}")]


def _small_outputs(outputs: Outputs) -> list[_Markup]:
    parts: list[_Markup] = []
    if amplitudes := outputs._amplitudes:
        rows = [
            [_shortened(key), value.real, value.imag] for key, value in islice(amplitudes.items(), MOST_ROWS)
        ]
        parts += _table(["state", "real part", "imaginary part"], rows, len(amplitudes), "amplitudes")
    for number, matrix in enumerate(outputs._density_matrices[:MOST_PLOTS]):
        cells = [
            [row, *(f"{entry:.4g}" for entry in line[:MOST_ROWS])]
            for row, line in enumerate(matrix[:MOST_ROWS])
        ]
        parts += _table(
            [f"density matrix {number}", *map(str, range(len(matrix)))], cells, len(matrix), "rows"
        )
    if total := outputs._tables.entropies.shape[2]:
        lines = list(zip(range(MOST_ROWS), outputs.entropies, outputs.entropy_errors, strict=False))
        parts += _table(["subsystem", "entropy in bits", "error"], lines, total, "entropies")
    return parts


def outputs_picture(outputs: Outputs) -> str:
    parts = _small_outputs(outputs)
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


def _values(outputs: Outputs) -> dict[str, float]:
    """The real numbers that one set of parameters gave, by name."""
    values: dict[str, float] = {}
    if outputs._tables.values.shape[1]:
        values |= {f"observable {number}": value for number, value in enumerate(outputs.expectations)}
    if outputs._tables.entropies.shape[2]:
        values |= {f"entropy {number}": value for number, value in enumerate(outputs.entropies)}
    for number, matrix in enumerate(outputs._density_matrices):
        values[f"purity {number}"] = (abs(matrix) ** 2).sum()
    for key, amplitude in islice(outputs._amplitudes.items(), MOST_ROWS):
        values[f"|amplitude {_shortened(key)}|"] = abs(amplitude)
    return values


def sweep_picture(points: Sequence[Outputs]) -> str:
    header = [*_values(points[0]), *points[0].parameters]
    rows: list[list[object]] = [
        [*_values(point).values(), *point.params.values()] for point in points[:MOST_ROWS]
    ]
    for row, point in zip(rows, points, strict=False):
        if weights := point._probabilities or point._counts:
            row.insert(0, _shortened(max(weights, key=weights.__getitem__)))
    if len(rows[0]) > len(header):
        header.insert(0, "likeliest outcome")
    worst = max(points, key=lambda point: point.error)
    return _element("div", *_table(header, rows, len(points), "points"), *_exactness(worst))


def _shares(outputs: Outputs) -> dict[str, float]:
    """The probabilities, or else the frequencies of the shots."""
    counts = outputs._counts or {}
    shots = sum(counts.values())
    return outputs._probabilities or {key: count / shots for key, count in counts.items()}


def _plot(
    title: str, places: Sequence[float], ticks: Mapping[float, str], curves: Mapping[str, Sequence[float]]
) -> _Markup:
    """A line through each curve's values at the places. The curves are named if there are several."""
    left, top = 90, 2 * ROW_HEIGHT
    first, last = min(places), max(places)
    low, high = min(map(min, curves.values())), max(map(max, curves.values()))

    def x_of(place: float) -> float:
        return left + PLOT_WIDTH * (0.05 + 0.9 * ((place - first) / (last - first) if last > first else 0.5))

    def y_of(value: float) -> float:
        return top + PLOT_HEIGHT * (0.95 - 0.9 * ((value - low) / (high - low) if high > low else 0.5))

    def text(words: str, x: float, y: float, anchor: str, colour: str = "currentColor") -> _Markup:
        return _element("text", words, x=round(x), y=round(y), text_anchor=anchor, fill=colour)

    parts = [
        text(title, left, top - 8, "start"),
        _element(
            "rect", x=left, y=top, width=PLOT_WIDTH, height=PLOT_HEIGHT, fill="none", stroke=OTHER_COLOUR
        ),
        *(
            text(f"{value:.5g}", left - 5, y_of(value) + 4, "end")
            for value in sorted({low, (low + high) / 2, high})
        ),
        *(text(words, x_of(place), top + PLOT_HEIGHT + 15, "middle") for place, words in ticks.items()),
    ]
    for number, ((name, values), colour) in enumerate(zip(curves.items(), cycle(COLOURS.values()))):
        points = [
            (round(x_of(place), 1), round(y_of(value), 1))
            for place, value in sorted(zip(places, values, strict=True))
        ]
        parts.append(
            _element(
                "polyline",
                points=" ".join(f"{x},{y}" for x, y in points),
                fill="none",
                stroke=colour,
                stroke_width=2,
            )
        )
        if len(points) <= MOST_ROWS:
            parts += [_element("circle", cx=x, cy=y, r=3, fill=colour) for x, y in points]
        if len(curves) > 1:
            parts.append(text(name, left + PLOT_WIDTH + 10, top + 12 + number * ROW_HEIGHT, "start", colour))
    return _svg([parts], left + PLOT_WIDTH + 40 + _width(curves), top + PLOT_HEIGHT + 1.5 * ROW_HEIGHT)


def _caps_text(caps: Mapping[str, float]) -> str:
    return ", ".join(f"{key}={value:.12g}" for key, value in caps.items()) or "no cap"


def _compared(outputs: Outputs, finest: Outputs) -> dict[str, float]:
    """Its values, and its shares of the outcomes that are likeliest in the finest run."""
    best, own = _shares(finest), _shares(outputs)
    likeliest = heapq.nlargest(MOST_PLOTS, best, key=best.__getitem__)
    return _values(outputs) | {f"outcome {_shortened(key)}": own.get(key, 0.0) for key in likeliest}


def _plots_by_caps(result: Result, values: Sequence[Mapping[str, float]]) -> list[_Markup]:
    runs = result.convergence
    varied = [
        key for key in ("max_bond", "cutoff", "max_terms") if len({run.caps.get(key) for run in runs}) > 1
    ]
    ticks = {
        float(place): ", ".join(f"{run.caps.get(key, 0):.12g}" for key in varied)
        for place, run in enumerate(runs)
    }
    return [
        _plot(
            f"{name} by {', '.join(varied) or 'run'}",
            list(ticks),
            ticks,
            {name: [own[name] for own in values]},
        )
        for name in islice(values[0], MOST_PLOTS)
    ]


def _plots_by_input(result: Result) -> list[_Markup]:
    """A curve for each run, along the one input that the sweep varies, or else along its rows."""
    points = result.points
    varied = [name for name in result.parameters if len({point.params[name] for point in points}) > 1]
    axis = varied[0] if len(varied) == 1 else "row"
    places = [point.params[axis] if len(varied) == 1 else float(row) for row, point in enumerate(points)]
    ticks = {place: f"{place:.4g}" for place in (min(places), (min(places) + max(places)) / 2, max(places))}
    values = {
        _caps_text(run.caps): [_compared(point, points[0]) for point in run.points]
        for run in result.convergence
    }
    return [
        _plot(
            f"{name} by {axis}",
            places,
            ticks,
            {caps: [row[name] for row in rows] for caps, rows in values.items()},
        )
        for name in islice(_compared(points[0], points[0]), MOST_PLOTS)
    ]


def convergence_picture(result: Result) -> str:
    """Plots of the first few values, and a table with a column for each run."""
    runs = result.convergence
    rows: list[list[object]] = []
    if result._row is None:
        plots = _plots_by_input(result) if result.points else []
    else:
        values = [_compared(run, result) for run in runs]
        plots = _plots_by_caps(result, values)
        rows = [[name, *(own[name] for own in values)] for name in values[0]]
    shown = rows[:MOST_ROWS]
    shown.append(["Error", *("exact" if run.exact else f"{run.error:.3g}" for run in runs)])
    for key, name in FIGURES.items():
        if any(key in run.truncation for run in runs):
            shown.append([name, *(run.truncation.get(key, "") for run in runs)])
    shown.append(["Time", *(_duration(run.seconds["total"]) for run in runs)])
    return _element(
        "div",
        *plots,
        *_table(["", *(_caps_text(run.caps) for run in runs)], shown, len(rows), "values"),
        *(
            _element("p", f"The run with {_caps_text(caps)} did not fit the limits.")
            for caps in result.unfinished
        ),
    )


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
