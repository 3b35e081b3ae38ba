"""The native module. It is private: the package's front ends build circuits and run them through it.

Qubit 0 is the lowest bit of an index, and a matrix's first qubit is the lowest bit of its own.
Whatever breaks a rule raises psifos.InputError.
"""

from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Matrix: TypeAlias = NDArray[np.complex128]  # Other numeric arrays are converted.
_Angle: TypeAlias = float | Expression
_Kind: TypeAlias = Literal["bool", "uint", "int", "float"]

__version__: str

def add_module_folder(path: bytes) -> None:
    """Adds to the folders in which kernel modules are sought."""

def gate_table() -> dict[str, tuple[int, int]]:
    """The numbers of angles and of qubits of each gate that is known by name."""

def option_table() -> list[tuple[str, str, str, str, bool]]:
    """Each option's name, placeholder (empty for a switch), help, meaning when unset, and if it repeats."""

@final
class Expression:
    """An immutable tree over constants, a circuit's parameters and its classical bits."""

    @staticmethod
    def real(value: float) -> Expression: ...
    @staticmethod
    def integer(value: int) -> Expression:
        """Of up to 64 bits and a sign. Arithmetic on integers is exact; only `cast` and `assign` wrap."""

    @staticmethod
    def load(bits: Sequence[int], kind: _Kind = "uint") -> Expression:
        """Classical memory, lowest bit first. A "bool" has one bit and a "float" 64."""

    def cast(self, kind: _Kind, width: int) -> Expression: ...
    def unary(self, operator: str) -> Expression:
        """One of - ! ~ popcount floor ceiling sin cos tan arcsin arccos arctan exp log sqrt abs."""

    def binary(self, operator: str, right: Expression) -> Expression:
        """One of + - * / % ** & | ^ << >> && || == != < <= > >=, with OpenQASM 3's meaning."""

@final
class Circuit:
    """Operations are added to the end of the innermost open block.

    `controls` are further qubits, and `control_values` what each must hold (1 if it is empty). `power` is 1,
    or -1 for the inverse. Noise rules match an operation by its `label`, with the controls as the first
    operands; the label "" matches none.
    """

    def __init__(self, num_qubits: int) -> None: ...
    @staticmethod
    def parse(text: bytes, name: str, options: Options) -> Circuit:
        """Reads OpenQASM. `name` is shown in errors, and the options give the limits."""

    @staticmethod
    def read(path: bytes, options: Options) -> Circuit: ...
    def copy(self) -> Circuit: ...
    @property
    def num_qubits(self) -> int: ...
    @property
    def parameters(self) -> list[str]: ...
    def add_register(self, name: str, size: int) -> int:
        """Classical bits that are reported; returns the first.

        A circuit without registers or without measurements is measured on all qubits, into "meas".
        """

    def add_variable(self, size: int) -> int:
        """Classical bits that are not reported; returns the first."""

    def add_parameter(self, name: str) -> Expression: ...
    def gate(
        self,
        name: str,
        qubits: Sequence[int],
        angles: Sequence[_Angle] = (),
        controls: Sequence[int] = (),
        control_values: Sequence[int] = (),
        power: int = 1,
        label: str | None = None,
    ) -> None:
        """A gate of the table. Its label is `name` unless one is given. "gphase" takes no qubits."""

    def matrix(
        self,
        matrix: _Matrix,
        qubits: Sequence[int],
        controls: Sequence[int] = (),
        control_values: Sequence[int] = (),
        label: str = "",
    ) -> None:
        """A unitary."""

    def diagonal(
        self,
        entries: _Matrix,
        qubits: Sequence[int],
        controls: Sequence[int] = (),
        control_values: Sequence[int] = (),
    ) -> None:
        """A diagonal unitary."""

    def pauli_rotation(
        self,
        paulis: str,
        qubits: Sequence[int],
        angle: _Angle,
        controls: Sequence[int] = (),
        control_values: Sequence[int] = (),
    ) -> None:
        """exp(-i angle P / 2), where P has paulis[k], one of IXYZ, on qubits[k]."""

    def prepare(self, amplitudes: _Matrix, qubits: Sequence[int]) -> None:
        """Gates that take |0...0> to a normalized state, global phase included. It resets nothing."""

    def end_call(self, label: str, qubits: Sequence[int]) -> None:
        """Marks the end of a gate that was added as several, so that noise rules can match it."""

    def measure(self, qubit: int, bit: int) -> None: ...
    def reset(self, qubit: int) -> None: ...
    def channel(self, channel: Channel, qubits: Sequence[int]) -> None: ...
    def assign(self, bits: Sequence[int], value: Expression) -> None:
        """Stores the lowest bits of `value`, which should have been cast to the variable's kind."""

    def begin_if(self, condition: Expression) -> None: ...
    def begin_else(self) -> None: ...
    def begin_loop(self) -> None:
        """Its body repeats until `leave` leaves it."""

    def begin_repeat(self, turns: int) -> None:
        """Its body runs `turns` times, and is stored once. `leave` does not count it as a loop."""

    def leave(self, depth: int = 1) -> None:
        """Leaves `depth` enclosing loops."""

    def end(self) -> None:
        """Closes the innermost if, loop or repeat."""

@final
class Channel:
    @staticmethod
    def kraus(matrices: _Matrix) -> Channel:
        """From a trace-preserving set, of shape (count, 2^n, 2^n). A mixture of Paulis is recognized."""

    @staticmethod
    def paulis(strings: Sequence[str], probabilities: Sequence[float]) -> Channel:
        """Letter k of a string acts on the channel's qubit k. The identity takes what is left of 1."""

@final
class NoiseModel:
    def __init__(self) -> None: ...
    @staticmethod
    def parse(json: str) -> NoiseModel:
        """From the text of a noise file."""

    def add_readout_rule(self, qubits: Sequence[int], p01: float, p10: float) -> None:
        """`p01` is the chance of reading 1 for a true 0. Empty `qubits` stand for all."""

@final
class Observable:
    """A Pauli sum with real coefficients."""

    @staticmethod
    def from_terms(terms: Sequence[tuple[str, Sequence[int], float]]) -> Observable:
        """Each term has letters, their qubits and a coefficient."""

    @staticmethod
    def parse(text: str, num_qubits: int) -> Observable:
        """A value of the command's --observable."""

@final
class Options:
    def __init__(self) -> None: ...
    def set(self, name: str, value: bytes) -> None:
        """As the command's flag `name` does; a switch takes "true" or "false"."""

@final
class Result:
    """Has a row for each row of parameters, or one. An outcome is a row of 64-bit words, lowest first, that
    holds the registers side by side, the first declared lowest. What was not asked for is None or empty.
    """

    @property
    def seed(self) -> int: ...
    @property
    def is_sweep(self) -> bool:
        """False for a single row of parameters."""

    @property
    def num_rows(self) -> int: ...
    @property
    def partial(self) -> bool: ...
    @property
    def registers(self) -> list[tuple[str, int]]:
        """Names and sizes."""

    @property
    def parameters(self) -> list[str]: ...
    @property
    def seconds(self) -> dict[str, float]: ...
    @property
    def state(self) -> NDArray[np.complex128] | NDArray[np.complex64] | None: ...
    def plan_json(self) -> str: ...
    def plan_text(self) -> str: ...
    def json(self) -> str:
        """What the command prints with --json."""

    def text(self) -> str: ...
    def values(self) -> NDArray[np.float64]:
        """The expectations, of shape (rows, observables)."""

    def errors(self) -> NDArray[np.float64]: ...
    def gradients(self) -> NDArray[np.float64] | None:
        """Of shape (rows, observables, parameters)."""

    def gradient_errors(self) -> NDArray[np.float64] | None: ...
    def row_parameters(self, row: int) -> list[float]: ...
    def error(self, row: int | None = None) -> tuple[float, Literal["bound", "standard_error"] | None]:
        """Of one row, or the largest of all."""

    def shots(self, row: int) -> NDArray[np.uint64] | None:
        """A read-only view of shape (shots, words), in shot order."""

    def all_shots(self) -> NDArray[np.uint64]:
        """Of shape (rows, shots, words)."""

    def counts(self, row: int) -> dict[str, int] | None:
        """Keyed as the command's are."""

    def probabilities(self, row: int) -> tuple[NDArray[np.uint64], NDArray[np.float64]] | None:
        """Read-only views of the outcomes that can occur, in numerical order, and of their probabilities."""

    def all_probabilities(self) -> tuple[NDArray[np.int64], NDArray[np.uint64], NDArray[np.float64]]:
        """The same for all rows in turn, after the row of each outcome."""

    def amplitudes(self, row: int) -> dict[str, complex]: ...
    def density_matrices(self, row: int) -> list[NDArray[np.complex128]]: ...
    def entropies(self, row: int) -> tuple[list[float], list[float]]:
        """In bits, and their errors."""

    def truncation(self, row: int | None = None) -> dict[str, float]:
        """What applies of the JSON's keys: of one row, or the worst of all."""

    def caps(self) -> dict[str, float]:
        """Those that are set."""

    def convergence(self) -> list[Result]: ...
    def unfinished(self) -> list[dict[str, float]]: ...
    def keys(self, outcomes: NDArray[np.uint64]) -> list[str]:
        """Outcomes as the keys of `counts`."""

class sampling:
    """A submodule, for psifos.qec. Its calls run without the GIL, and Ctrl-C stops all but reading."""

    @final
    class Source:
        """A circuit to sample."""

        @staticmethod
        def parse(text: bytes, options: Options) -> sampling.Source:
            """Reads Stim's format, unless the options name another."""

        @staticmethod
        def read(path: bytes, options: Options) -> sampling.Source: ...
        @staticmethod
        def of(circuit: Circuit) -> sampling.Source: ...

    @final
    class Sampler:
        """One thread uses it at a time. A row is whole bytes, lowest bit first."""

        def __init__(
            self,
            source: sampling.Source,
            detects: bool,
            options: Options,
            noise: NoiseModel | None,
            seconds_spent: float,
            warn: Callable[[str], None],
        ) -> None: ...
        @property
        def num_qubits(self) -> int: ...
        @property
        def num_measurements(self) -> int: ...
        @property
        def num_detectors(self) -> int: ...
        @property
        def num_observables(self) -> int: ...
        @property
        def seed(self) -> int: ...
        @property
        def next_shot(self) -> int: ...
        def seek(self, shot: int) -> None: ...
        def postselect(self, detectors: str) -> None:
            """In the words of --postselect; "" keeps every shot."""

        def row_bits(self, prepend_observables: bool, append_observables: bool) -> int: ...
        def sample(
            self,
            shots: int,
            rows: NDArray[np.uint8],
            prepend_observables: bool,
            append_observables: bool,
            observables: NDArray[np.uint8] | None,
            warn: Callable[[str], None],
        ) -> int:
            """Fills contiguous arrays, and returns how many shots were kept. Those come first."""

        def write(self, shots: int, files: Options, warn: Callable[[str], None]) -> None:
            """The options give the files, their formats and the place of the observables."""

        def tally(self, shots: int, warn: Callable[[str], None]) -> tuple[int, int, list[int], list[int]]:
            """The discards, the errors, and the counts of the detectors and of the observables."""

        def plan_json(self) -> str: ...
        def plan_text(self) -> str: ...

def merge(shards: Sequence[tuple[bytes, str | None]], warn: Callable[[str], None]) -> Result:
    """Each shard has a name, and its JSON unless the name is its file's."""

def run(
    circuit: Circuit,
    options: Options,
    observables: Sequence[Observable] = (),
    rows: NDArray[np.float64] | None = None,
    noise: NoiseModel | None = None,
    state: bool = False,
    explain: bool = False,
    warn: Callable[[str], None] | None = None,
    initial: _Matrix | None = None,
    columns: Sequence[str] | None = None,
    seconds_spent: float = 0.0,
    cotangents: NDArray[np.float64] | None = None,
) -> Result:
    """Runs without the GIL, on any thread. On the main thread, Ctrl-C raises KeyboardInterrupt.

    `rows` has shape (rows, parameters), and `columns` names its columns, by default as `circuit.parameters`
    does. `warn` is given each warning after the run. An `initial` state of all qubits needs the dense engine,
    and makes gradients go by parameter shift. `seconds_spent` in reading count towards the time limit.
    With `cotangents`, of shape (rows, observables), a row's first gradient is that of the weighted sum.
    """
