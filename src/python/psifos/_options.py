"""Keywords: the rows of the native table of options, with `_` for `-`. A test holds these types to it."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias, TypedDict

from psifos import _core
from psifos.errors import InputError, SimulationWarning

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from qiskit.quantum_info import Pauli, SparsePauliOp
    from qiskit_aer.noise import NoiseModel

Path: TypeAlias = str | os.PathLike[str]
PauliSum: TypeAlias = "str | Pauli | SparsePauliOp"
Subsystem: TypeAlias = int | str | Sequence[int]
Engine: TypeAlias = Literal[
    "auto",
    "dense",
    "stabilizer",
    "sparse",
    "mps",
    "cut",
    "pauli",
    "density",
    "trajectory",
    "near-clifford",
    "tensor",
]


class RunOptions(TypedDict, total=False):
    """How to simulate. Every front end takes these; None leaves an option unset."""

    seed: int | None
    engine: Engine | None
    backend: Literal["auto", "cpu", "cuda"] | None
    batch: Literal["auto", "always", "never"] | None
    precision: Literal["double", "single"] | None
    threads: int | None
    device: int | None
    memory_limit: int | str | None
    time_limit: float | str | None
    tolerance: float | None
    max_bond: int | Sequence[int] | None
    cutoff: float | Sequence[float] | None
    max_terms: int | Sequence[int] | None
    limit: Mapping[str, int] | None


class JobOptions(RunOptions, total=False):
    """The keywords of `run` and `explain`, which also say what to compute."""

    shots: int | None
    probabilities: bool | None
    state: bool | Path | None
    observable: PauliSum | Sequence[PauliSum] | None
    amplitude: str | os.PathLike[str] | Sequence[str] | None
    density_matrix: Subsystem | Sequence[Subsystem] | None
    entropy: Subsystem | Sequence[Subsystem] | None
    gradient: bool | None
    param: Mapping[str, float] | None
    sweep: Mapping[str, ArrayLike] | Path | None
    noise: Mapping[str, object] | NoiseModel | Path | None
    mitigate: bool | None
    format: Literal["auto", "qasm", "stim", "qsim"] | None
    shard: tuple[int, int] | str | None
    checkpoint: Path | None
    checkpoint_interval: float | str | None
    machine: Path | None


CAPS = ("max_bond", "cutoff", "max_terms")
_FLAGS = {name.replace("-", "_"): (name, repeats) for name, _, _, _, repeats in _core.option_table()}


def flag_text(value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    text = str(value)
    # NumPy's truth values are not bools.
    return text.lower() if text in ("True", "False") and not isinstance(value, str) else text


def _number(value: object) -> object:
    """Sweep bits often come as truth values."""
    return {"true": 1, "false": 0}.get(flag_text(value), value)


def _plain_list(value: object) -> object:
    """Ranges and NumPy's arrays, as lists."""
    if isinstance(value, range):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _subsystems(value: object) -> list[str]:
    """A list of numbers is one subsystem, and any other list has several."""
    value = _plain_list(value)
    if not isinstance(value, list | tuple):
        return [flag_text(value)]
    items = [_plain_list(each) for each in value]
    if items and all(isinstance(each, int) for each in items):
        items = [items]
    return [",".join(map(str, each)) if isinstance(each, list | tuple) else str(each) for each in items]


def _texts(keyword: str, value: object, repeats: bool) -> list[str]:
    if keyword in ("density_matrix", "entropy"):
        return _subsystems(value)
    if keyword == "amplitude" and isinstance(value, os.PathLike):
        return [f"@{flag_text(value)}"]
    if keyword in CAPS or keyword == "amplitude":
        value = _plain_list(value)
    if repeats and isinstance(value, Mapping):
        names = (str(name).replace("_", "-") if keyword == "limit" else name for name in value)
        numbers = (_number(each) if keyword == "param" else each for each in value.values())
        return [f"{name}={each}" for name, each in zip(names, numbers, strict=True)]
    if repeats and isinstance(value, list | tuple):
        return [flag_text(each) for each in value]
    if keyword == "shard" and isinstance(value, tuple):
        return ["/".join(map(str, value))]
    return [flag_text(value)]


def native_options(keywords: Mapping[str, object]) -> _core.Options:
    options = _core.Options()
    for keyword, value in keywords.items():
        if keyword not in _FLAGS:
            raise InputError(f"there is no option '{keyword}'; use {', '.join(_FLAGS)}")
        if value is None:
            continue
        flag, repeats = _FLAGS[keyword]
        for text in _texts(keyword, value, repeats):
            try:
                options.set(flag, os.fsencode(text))
            except InputError as error:
                raise InputError(str(error).replace(f"--{flag}", keyword, 1)) from None
    return options


def require_single_caps(keywords: Mapping[str, object]) -> None:
    """For a framework whose results have no place for several runs."""
    for keyword in CAPS:
        texts = _texts(keyword, keywords.get(keyword), True)
        if len(texts) > 1 or any("," in text for text in texts):
            raise InputError(
                f"{keyword} is {keywords[keyword]!r}, but must be one value here; psifos.run compares several"
            )


def warn(message: str) -> None:
    """Warns at the nearest line that is outside the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "psifos":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SimulationWarning, stacklevel=level)
