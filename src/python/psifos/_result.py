"""What `run` returns. NumPy is imported only once an array is asked for."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Literal

from psifos import _core
from psifos._lazy import Lazy
from psifos._pictures import convergence_picture, outputs_picture, sweep_picture
from psifos._plan import Plan
from psifos.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

ErrorKind = Literal["bound", "standard_error"]


def unpack(words: NDArray[np.uint64], width: int) -> NDArray[np.uint8]:
    """Rows of packed outcomes, with a column for each bit."""
    import numpy as np

    octets = words.astype("<u8", copy=False).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=width, bitorder="little")


class _Tables(Lazy):
    """The arrays of all rows, which the rows share."""

    @cached_property
    def values(self) -> NDArray[np.float64]:
        return self._native.values()

    @cached_property
    def errors(self) -> NDArray[np.float64]:
        return self._native.errors()

    @cached_property
    def gradients(self) -> NDArray[np.float64] | None:
        return self._native.gradients()

    @cached_property
    def gradient_errors(self) -> NDArray[np.float64] | None:
        return self._native.gradient_errors()

    @cached_property
    def entropies(self) -> NDArray[np.float64]:
        """The values and then the errors, each by row and subsystem."""
        import numpy as np

        rows = [self._native.entropies(row) for row in range(self._native.num_rows)]
        return np.stack(rows, axis=1) if rows else np.empty((2, 0, 0))


class Outputs(Lazy):
    """What one set of parameters gives. Asking for what was not computed raises InputError."""

    def __init__(self, native: _core.Result, tables: _Tables, row: int | None) -> None:
        super().__init__(native)
        self._tables = tables
        self._row = row  # None for a whole sweep.
        self.registers: list[tuple[str, int]] = native.registers
        """Names and sizes, in order of declaration."""

    @cached_property
    def parameters(self) -> list[str]:
        """The names of the circuit's inputs, in the order of the gradients' last axis."""
        return self._native.parameters

    @cached_property
    def params(self) -> dict[str, float]:
        """The inputs' values; empty for a whole sweep, and for a merge of shots."""
        if self._row is None:
            return {}
        return dict(zip(self.parameters, self._native.row_parameters(self._row), strict=False))

    @cached_property
    def _uncertainty(self) -> tuple[float, ErrorKind | None]:
        rows = range(self._native.num_rows) if self._row is None else [self._row]
        errors = [self._native.error(row) for row in rows]
        return max(errors, key=lambda error: (error[0], error[1] or ""), default=(0.0, None))

    @property
    def exact(self) -> bool:
        """False once anything was truncated, or a probability or expectation was estimated from samples."""
        return self.error_kind is None

    @property
    def error(self) -> float:
        return self._uncertainty[0]

    @property
    def error_kind(self) -> ErrorKind | None:
        return self._uncertainty[1]

    @cached_property
    def truncation(self) -> dict[str, float]:
        """What applies of `max_bond`, `fidelity`, `terms` and `dropped_norm`, even if nothing was dropped."""
        return self._native.truncation(self._row)

    @cached_property
    def _shots(self) -> NDArray[np.uint64] | None:
        return None if self._row is None else self._native.shots(self._row)

    @cached_property
    def _counts(self) -> dict[str, int] | None:
        return None if self._row is None else self._native.counts(self._row)

    @cached_property
    def _probabilities(self) -> dict[str, float] | None:
        table = None if self._row is None else self._native.probabilities(self._row)
        if table is None:
            return None
        return dict(zip(self._native.keys(table[0]), table[1].tolist(), strict=True))

    def _lacks(self, what: str, keyword: str) -> InputError:
        if self._row is None:
            return InputError(f"a sweep has no {what} of its own; see each of its points")
        return InputError(f"this result has no {what}; run with {keyword}")

    @property
    def counts(self) -> dict[str, int]:
        """Bit 0 is rightmost, and a space separates registers, the last declared first."""
        if self._counts is None:
            raise self._lacks("counts", "shots=N")
        return self._counts

    @property
    def probabilities(self) -> dict[str, float]:
        """Keyed as `counts` is."""
        if self._probabilities is None:
            raise self._lacks("probabilities", "probabilities=True")
        return self._probabilities

    @property
    def packed_shots(self) -> NDArray[np.uint64]:
        """A read-only view, with a row of words a shot: the registers side by side, the first lowest."""
        if self._shots is None and self._counts is not None:
            raise InputError("merged shards keep their counts, but not each shot")
        if self._shots is None:
            raise self._lacks("shots", "shots=N")
        return self._shots

    def bits(self, register: str | None = None) -> NDArray[np.uint8]:
        """A row for each shot and a column for each bit, bit 0 first, of one register or of all."""
        first = 0
        for name, size in self.registers:
            if name == register:
                return unpack(self.packed_shots, first + size)[:, first:]
            first += size
        if register is not None:
            raise InputError(
                f"there is no register '{register}'; the result has {list(dict(self.registers))}"
            )
        return unpack(self.packed_shots, first)

    def _own(self, table: NDArray[np.float64] | None, what: str, keyword: str) -> NDArray[np.float64]:
        if table is None or table.shape[1] == 0:
            raise InputError(f"this result has no {what}; run with {keyword}")
        return table if self._row is None else table[self._row]

    @property
    def expectations(self) -> NDArray[np.float64]:
        """One for each observable. In a whole sweep, this and the next three have a first axis of rows."""
        return self._own(self._tables.values, "expectations", "observable=...")

    @property
    def expectation_errors(self) -> NDArray[np.float64]:
        return self._own(self._tables.errors, "expectations", "observable=...")

    @property
    def gradients(self) -> NDArray[np.float64]:
        """By observable and parameter."""
        return self._own(self._tables.gradients, "gradients", "gradient=True")

    @property
    def gradient_errors(self) -> NDArray[np.float64]:
        return self._own(self._tables.gradient_errors, "gradients", "gradient=True")

    @cached_property
    def _amplitudes(self) -> dict[str, complex]:
        return {} if self._row is None else self._native.amplitudes(self._row)

    @cached_property
    def _density_matrices(self) -> list[NDArray[np.complex128]]:
        return [] if self._row is None else self._native.density_matrices(self._row)

    @property
    def amplitudes(self) -> dict[str, complex]:
        """By basis state, with qubit 0 rightmost."""
        if not self._amplitudes:
            raise self._lacks("amplitudes", "amplitude=...")
        return self._amplitudes

    @property
    def density_matrices(self) -> list[NDArray[np.complex128]]:
        """One for each subsystem, whose first qubit is the lowest bit of an index."""
        if not self._density_matrices:
            raise self._lacks("density matrices", "density_matrix=...")
        return self._density_matrices

    @property
    def entropies(self) -> NDArray[np.float64]:
        """In bits, one for each subsystem. A whole sweep has a first axis of rows, for the errors too."""
        return self._own(self._tables.entropies[0], "entropies", "entropy=...")

    @property
    def entropy_errors(self) -> NDArray[np.float64]:
        return self._own(self._tables.entropies[1], "entropies", "entropy=...")

    def _repr_html_(self) -> str:
        return outputs_picture(self)


class Result(Outputs):
    """A run's outputs, seed, plan and times. A sweep's outcomes are in its `points`."""

    def __init__(self, native: _core.Result, is_sweep: bool = False) -> None:
        super().__init__(native, _Tables(native), None if is_sweep or native.is_sweep else 0)
        self.seed: int = native.seed
        self.seconds: dict[str, float] = native.seconds
        self.partial: bool = native.partial
        """True for a shard whose amplitudes are sums over only its own slices."""

    @cached_property
    def plan(self) -> Plan:
        return Plan(self._native)

    @cached_property
    def points(self) -> list[Outputs]:
        """One for each row of a sweep; empty without one."""
        rows = self._native.num_rows if self._row is None else 0
        return [Outputs(self._native, self._tables, row) for row in range(rows)]

    @cached_property
    def caps(self) -> dict[str, float]:
        """The `max_bond`, `cutoff` and `max_terms` that this run had."""
        return self._native.caps()

    @cached_property
    def convergence(self) -> list[Result]:
        """If a cap had several values: the runs that finished, in their order. This result is the finest."""
        return [Result(run, self._row is None) for run in self._native.convergence()]

    @cached_property
    def unfinished(self) -> list[dict[str, float]]:
        """The caps of the runs that did not fit the limits."""
        return self._native.unfinished()

    @cached_property
    def _state(self) -> NDArray[np.complex128] | NDArray[np.complex64] | None:
        return self._native.state

    @property
    def state(self) -> NDArray[np.complex128] | NDArray[np.complex64]:
        """The state before the final measurements. Qubit 0 is the lowest bit of an index."""
        if self._state is None:
            raise InputError("this result has no state; run with state=True")
        return self._state

    @cached_property
    def _json(self) -> str:
        return self._native.json()

    @cached_property
    def _text(self) -> str:
        return self._native.text()

    def to_json(self) -> str:
        """What the command prints with --json."""
        return self._json

    def __str__(self) -> str:
        return self._text.rstrip("\n")

    def __repr__(self) -> str:
        exactness = "exact" if self.exact else f"{self.error_kind} {self.error:.2g}"
        return f"<Result {exactness}, seed {self.seed}, {self.plan!r}>"

    def _repr_html_(self) -> str:
        if self.convergence:
            return convergence_picture(self)
        return sweep_picture(self.points) if self.points else outputs_picture(self)
