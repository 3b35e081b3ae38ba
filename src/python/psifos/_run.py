"""`run`, `explain` and `merge`. An option that is not given in memory is passed on as its flag's text."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, Unpack

from psifos import _core
from psifos._options import JobOptions, Path, native_options, warn
from psifos._plan import Plan
from psifos._result import Result
from psifos._stim import stim_text
from psifos.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    import stim
    from numpy.typing import NDArray
    from qiskit import QuantumCircuit

Program: TypeAlias = "str | os.PathLike[str] | QuantumCircuit | stim.Circuit"
_Read = TypeVar("_Read")


def _is_qiskits(value: object, module: str, *classes: str) -> bool:
    """Without importing Qiskit: whoever holds one of its objects has done so."""
    loaded = sys.modules.get(module)
    return loaded is not None and any(isinstance(value, getattr(loaded, name)) for name in classes)


def _read(program: Any, options: _core.Options) -> _core.Circuit:
    if (text := stim_text(program)) is not None:
        return _core.Circuit.parse(text, "circuit.stim", options)
    if isinstance(program, str) and any(mark in program for mark in ";\n") and not os.path.isfile(program):
        return _core.Circuit.parse(program.encode(errors="surrogateescape"), "circuit", options)
    if isinstance(program, str | os.PathLike):
        return _core.Circuit.read(os.fsencode(program), options)
    raise InputError(
        f"the circuit is a {type(program).__name__}, but must be OpenQASM text, a path, "
        "a QuantumCircuit or a stim.Circuit"
    )


def _observable(given: Any, circuit: _core.Circuit) -> _core.Observable:
    if isinstance(given, str):
        return _core.Observable.parse(given, circuit.num_qubits)
    if _is_qiskits(given, "qiskit.quantum_info", "Pauli", "SparsePauliOp"):
        from psifos.qiskit.observables import to_observable

        return to_observable(given, circuit.num_qubits)
    raise InputError(
        f"an observable is a {type(given).__name__}, but must be text such as '0.5*Z0 Z1 - X3', "
        "or Qiskit's Pauli or SparsePauliOp"
    )


def _numbers(name: str, given: Any, axes: int) -> NDArray[np.float64]:
    import numpy as np

    values = np.asarray(given)
    if values.dtype.kind not in "biuf" or values.ndim != axes:
        rule = ("a real number", "a sequence of real numbers", "rows of real numbers")[axes]
        raise InputError(f"input '{name}' is given {given!r:.60}, but needs {rule}")
    return values.astype(np.float64)


def _by_element(given: Mapping[Any, Any], axes: int) -> dict[Any, Any]:
    """A ParameterVector's values have a last axis for its elements."""
    values = {}
    for name, own in given.items():
        if not _is_qiskits(name, "qiskit.circuit", "ParameterVector"):
            values[name] = own
            continue
        table = _numbers(name.name, own, axes + 1)
        if table.shape[-1] != len(name):
            raise InputError(f"input '{name.name}' has {len(name)} elements, but is given {table.shape[-1]}")
        values.update(zip(name, table.T, strict=True))
    return values


def _table(
    inputs: list[str], sweep: Mapping[str, Any], fixed: Mapping[str, Any]
) -> tuple[list[str], NDArray[np.float64]]:
    """The names and rows of one table, which the run checks against the circuit."""
    import numpy as np

    columns = {name: _numbers(name, values, 1) for name, values in sweep.items()}
    lengths = sorted({len(values) for values in columns.values()})
    if len(lengths) != 1:
        raise InputError(f"the sweep's columns have the lengths {lengths}, but need one length")
    columns |= {name: _numbers(name, value, 0) for name, value in fixed.items()}
    # Checkpoints and shards know their job by this table, so it keeps the circuit's order.
    places = {name: place for place, name in enumerate(inputs)}
    names = sorted(columns, key=lambda name: places.get(name, len(inputs)))
    rows = np.empty((lengths[0], len(names)))
    for place, name in enumerate(names):
        rows[:, place] = columns[name]
    return names, rows


def _plain(value: Any) -> object:
    """What JSON lacks, in the noise file's forms."""
    if isinstance(value, complex):
        return [value.real, value.imag]
    if hasattr(value, "tolist"):
        return value.tolist()
    raise InputError(f"the noise holds a {type(value).__name__}, which a noise file cannot")


def load(
    program: Any,
    noise: Any,
    options: _core.Options,
    read: Callable[[Any, _core.Options], _Read],
    observes: bool = False,
    reads_bits: bool = True,
    evolution: str | None = None,
) -> tuple[_core.Circuit | _Read, _core.NoiseModel | None]:
    """The circuit and its noise. `read` takes every circuit that is not Qiskit's."""
    circuit: _core.Circuit | _Read
    is_aers = _is_qiskits(noise, "qiskit_aer.noise", "NoiseModel")
    if not is_aers and not isinstance(noise, Mapping | None):
        raise InputError(
            f"noise is a {type(noise).__name__}, but must be a noise file's path, its content as a dict, "
            "or Aer's NoiseModel"
        )
    if _is_qiskits(program, "qiskit.circuit", "QuantumCircuit"):
        from psifos.qiskit.convert import to_native

        circuit, model = to_native(program, noise if is_aers else None, observes, reads_bits, evolution)
    elif is_aers:
        raise InputError("Aer's NoiseModel needs a QuantumCircuit; load the text with qiskit.qasm3.loads")
    else:
        circuit, model = read(program, options), None
    if isinstance(noise, Mapping):
        model = _core.NoiseModel.parse(json.dumps(dict(noise), default=_plain))
    return circuit, model


def _perform(
    program: Program, keywords: dict[str, Any], evolution: str | None, explain: bool
) -> _core.Result:
    def take_unless_path(name: str) -> Any:
        return None if isinstance(keywords.get(name), str | os.PathLike) else keywords.pop(name, None)

    state, sweep, noise = map(take_unless_path, ("state", "sweep", "noise"))
    if state not in (None, False, True):
        raise InputError(f"state is {state!r}, but must be True, False or a path")
    if not isinstance(sweep, Mapping | None):
        raise InputError(f"sweep is a {type(sweep).__name__}, but must map names to values, or be a path")
    if not isinstance(keywords.get("param"), Mapping | None):
        raise InputError(f"param is a {type(keywords['param']).__name__}, but must map names to values")
    if keywords.get("param"):
        keywords["param"] = _by_element(keywords["param"], 0)
    fixed = {}
    if sweep is not None:
        sweep = {str(name): values for name, values in _by_element(sweep, 1).items()}
        param = {str(name): value for name, value in (keywords.get("param") or {}).items()}
        fixed = {name: param.pop(name) for name in param.keys() - sweep.keys()}
        keywords["param"] = param
    observables = keywords.pop("observable", None)
    if not isinstance(observables, list | tuple):
        observables = [] if observables is None else [observables]

    options = native_options(keywords)
    observes = bool(observables or state or keywords.get("state"))
    observes |= any(keywords.get(name) is not None for name in ("amplitude", "density_matrix", "entropy"))
    reads_bits = not observes or any(map(keywords.get, ("shots", "probabilities")))
    began = time.monotonic()
    circuit, model = load(program, noise, options, _read, observes, reads_bits, evolution)
    sums = [_observable(each, circuit) for each in observables]
    columns, rows = (None, None) if sweep is None else _table(circuit.parameters, sweep, fixed)
    spent = time.monotonic() - began
    return _core.run(circuit, options, sums, rows, model, bool(state), explain, warn, None, columns, spent)


def run(circuit: Program, /, *, evolution: str | None = None, **options: Unpack[JobOptions]) -> Result:
    """Simulates a Qiskit circuit, or the text or file of one in OpenQASM, Stim's format or qsim's.

    The keywords are the flags of `psifos run`. Beyond what those take, `state=True` returns the state as an
    array, `param` and `sweep` map names to values, `noise` may be a dict with a noise file's content or
    Aer's NoiseModel, and `observable` may be a list, and hold Qiskit's operators. `evolution` says whether
    Qiskit's PauliEvolutionGate is "exact" or its product "formula".
    """
    return Result(
        _perform(circuit, dict(options), evolution, explain=False), options.get("sweep") is not None
    )


def explain(circuit: Program, /, *, evolution: str | None = None, **options: Unpack[JobOptions]) -> Plan:
    """Plans as `run` would, without running."""
    return Plan(_perform(circuit, dict(options), evolution, explain=True))


def merge(shards: Iterable[Result | Path]) -> Result:
    """What one job gives, from the results of all its shards, or from the command's files of them."""
    named = [
        (f"shards[{number}]".encode(), each.to_json())
        if isinstance(each, Result)
        else (os.fsencode(each), None)
        for number, each in enumerate(shards)
    ]
    return Result(_core.merge(named, warn))
