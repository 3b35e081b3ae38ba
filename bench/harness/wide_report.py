"""The tables of the race on wide circuits."""

from collections.abc import Iterator, Sequence

from .figures import mean, peers_of, ratio, ratios
from .markdown import duration, marked, table
from .task import SHOTS, Row


def wide_rows(results: Row, name: str) -> list[Row]:
    """Of a section, less those on which Psifos failed."""
    return [row for row in results.get(name, {}).get("rows", []) if "failure" not in row]


def power(cutoff: float) -> str:
    digits, exponent = f"{cutoff:.2e}".split("e")
    return f"{float(digits):g}e{int(exponent)}"


def title(row: Row) -> str:
    match row.get("kind"):
        case "paulis":
            return f"Tilted Ising, cutoff {power(row['named_cutoff'])}"
        case "chain":
            return f"Heisenberg chain, bond {row['named_bond']}"
        case "step":
            return f"One step at bond {row['named_bond']:,}"
        case "noisy":
            return f"Noisy chain, {SHOTS:,} shots"
    return f"`{row['circuit']}`"


def accuracy_text(side: Row, row: Row) -> str:
    if "fidelity" in side and row["kind"] != "noisy":
        return f"fidelity {side['fidelity']:.4g}"
    if "value" in side and "reference" in row:
        return f"{abs(side['value'] - row['reference']):.4f} off"
    return ""


def side_cells(side: Row, row: Row, on_gpu: bool) -> list[str]:
    if "failure" in side:
        return ["**fails**", "", "", "", ""]
    time = "over " * side.get("stopped", False) + duration(side["seconds"])
    time += ", **disagrees**" * bool(side.get("disagreement"))
    sizes = {"terms": "{:,} terms", "max_bond": "bond {:,}"}
    size = "".join(text.format(side[key]) for key, text in sizes.items() if key in side)
    # Only the host's memory is measured.
    memory = f"{side['bytes'] / 2**20:,.0f} MiB" if "bytes" in side and not on_gpu else ""
    return [time, f"{side['value']:.5f}" if "value" in side else "", accuracy_text(side, row), size, memory]


def row_lines(row: Row) -> Iterator[list[str]]:
    on_gpu = "CUDA" in row.get("plan", "")
    ours = f"Psifos, cutoff {power(row['cutoff'])}" if row.get("kind") in ("paulis", "public") else "Psifos"
    yield [title(row), ours, "", *side_cells(row, row, on_gpu)]
    for name, entry in row["peers"].items():
        program = " ".join(filter(None, [name, entry.get("version")]))
        program += f" ({entry['setting']})" if entry.get("setting") else ""
        yield ["", program, marked(ratio(row, name)), *side_cells(entry, row, on_gpu)]
    if same := row.get("at_their_caps"):
        yield ["", "Psifos, at the peer's cap", "", *side_cells(same, row, on_gpu)]


def wide_table(rows: Sequence[Row]) -> str:
    heading = ["Work", "Program", "Ratio", "Time", "Value", "Accuracy", "Size", "Host memory"]
    return table(heading, (line for row in rows for line in row_lines(row)))


def wide_headlines(results: Row) -> Iterator[list[str]]:
    for name, kind, work in (
        ("wide", "paulis", "Pauli propagation, 100 qubits"),
        ("wide_gpu", "paulis", "Pauli propagation, 100 qubits, GPU"),
        ("wide", "chain", "Matrix product states, 50 qubits"),
        ("wide", "noisy", "Noisy shots, 50 qubits"),
    ):
        rows = [row for row in wide_rows(results, name) if row["kind"] == kind]
        if found := ratios(rows, *peers_of(rows)):
            yield [work, " or ".join(peers_of(rows)), marked(mean(found)), marked(min(found))]
