"""The rows of the race on wide circuits, and the peers that each is held against."""

import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from . import batch_race, network_race
from .task import Row
from .wide_circuits import heisenberg, noisy_chain, tilted_ising
from .wide_race import WidePeer, WideRace

MONOPROP = WidePeer("monoprop", "monoprop")
CUPAULIPROP = WidePeer(
    "cuPauliProp", "cupauliprop", [("every 4", "every 1", "every 10"), ("", "planes"), ("", "sorted")]
)
QUIMB = WidePeer("quimb", "quimb", [("svd:rand, serial BLAS", "svd:eig, serial BLAS", "svd:rand", "svd:eig")])
AER = WidePeer("Aer", "aer", [("LAPACK",), ("", "serial BLAS"), ("", "OpenMP")])
AER_SHOTS = WidePeer("Aer", "aer", [("serial BLAS",), ("", "LAPACK")])

# Each row by its name. Those of public circuits take the folder that has them.
Entry = Callable[[WideRace, Path | None], Row]


def public(name: str) -> Entry:
    def entry(race: WideRace, folder: Path | None) -> Row:
        found = sorted(folder.glob(f"{name}_*100.qasm")) if folder else []
        if not found:
            raise SystemExit(f"--mqt must name a folder that has {name}_*100.qasm")
        return race.to_fidelity(found[0].resolve())

    return entry


# Correlations reach few sites, so periodic lattices of 4 x 4 to 5 x 5 agree within 1e-4 and stand for any.
LATTICES = (tilted_ising(), tilted_ising(4, 5, periodic=True))
CPU_ROWS: dict[str, Entry] = {
    "ising-1e-5": lambda race, _: race.paulis(*LATTICES, 1e-5, MONOPROP, "cpu"),
    "ising-1e-6": lambda race, _: race.paulis(*LATTICES, 1e-6, MONOPROP, "cpu"),
    "heisenberg-64": lambda race, _: race.chain(heisenberg(), 64, [QUIMB, AER]),
    "heisenberg-256": lambda race, _: race.chain(heisenberg(), 256, [QUIMB, AER]),
    "noisy": lambda race, _: race.noisy(noisy_chain(), AER_SHOTS),
    "ae": public("ae"),
    "qnn": public("qnn"),
}
GPU_ROWS: dict[str, Entry] = {
    "ising-1e-6": lambda race, _: race.paulis(*LATTICES, 1e-6, CUPAULIPROP, "cuda"),
    "step-1024": lambda race, _: race.spaces(50, 1024),
}
ROW_NAMES = list(CPU_ROWS | GPU_ROWS | network_race.CPU_ROWS | network_race.GPU_ROWS)
ROW_NAMES += batch_race.CPU_ROWS | batch_race.GPU_ROWS
Race = TypeVar("Race")


def measure(
    race: Race,
    entries: dict[str, Callable[[Race, Path | None], Row]],
    names: Sequence[str],
    folder: Path | None,
) -> list[Row]:
    """The rows with those names, or else all. One on which Psifos fails says so."""
    rows = []
    for name in (name for name in entries if not names or name in names):
        try:
            row = entries[name](race, folder)
        except SystemExit as failure:
            row = {"failure": str(failure).strip(), "peers": {}}
        rows.append({"circuit": name} | row)
        print(json.dumps(rows[-1]), file=sys.stderr, flush=True)
    return rows


def with_earlier_rows(section: Row, earlier: Row) -> Row:
    """Rows can run one at a time, so those that the same machine gave before are kept."""
    if section["machine"] != earlier["machine"]:
        return section
    rows = {row["circuit"]: row for row in earlier["rows"] + section["rows"]}
    return section | {"rows": [rows[name] for name in ROW_NAMES if name in rows]}
