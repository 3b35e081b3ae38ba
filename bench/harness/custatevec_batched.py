"""Sweeps by cuStateVec's batched interface: `python -m harness.custatevec_batched` answers lines of JSON.

Each row's gates are fused into matrices, which are on the device before the clock starts.
"""

import ctypes
import functools
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .batch_circuits import Ansatz
from .custatevec import DATA_TYPES, ROW_MAJOR, in_packages, library
from .server import serve
from .task import Row

# From custatevec.h and driver_types.h.
DOUBLE, COMPUTE_DOUBLE, MATRIX_INDEXED, ANY_DIRECTION = DATA_TYPES["double"], 16, 1, 4
AMPLITUDE_BYTES = 16
FUSION_WIDTHS = (2, 3, 4, 5, 6)
MATRIX_WIDTHS = (2, 3, 4, 5)
MARGINAL_WIDTHS = (4, 6, 8, 11)

Pointer = ctypes.c_void_p
Index = ctypes.c_int64
Size = ctypes.c_size_t
Step = Callable[[], Any]


@functools.cache
def runtime() -> ctypes.CDLL:
    return ctypes.CDLL(in_packages("nvidia/cu13/lib/libcudart.so.13"))


def cuda(name: str, *arguments: object) -> None:
    if status := getattr(runtime(), f"cuda{name}")(*arguments):
        raise RuntimeError(f"cuda{name} gave the error {status}")


@functools.cache
def handle() -> Pointer:
    made = Pointer()
    if status := library().custatevecCreate(ctypes.byref(made)):
        raise RuntimeError(f"custatevecCreate: {library().custatevecGetErrorString(status).decode()}")
    return made


def call(name: str, *arguments: object) -> None:
    if status := getattr(library(), f"custatevec{name}")(handle(), *arguments):
        raise RuntimeError(f"custatevec{name}: {library().custatevecGetErrorString(status).decode()}")


def on_host(array: NDArray[Any]) -> Pointer:
    """It keeps the array alive."""
    return array.ctypes.data_as(Pointer)


def bits(qubits: Sequence[int]) -> Any:
    return (ctypes.c_int32 * len(qubits))(*qubits)


class Memory(ExitStack):
    """On the device, until the end of a `with`."""

    def new(self, size: int) -> Pointer:
        made = Pointer()
        if size:
            cuda("Malloc", ctypes.byref(made), Size(size))
            self.callback(runtime().cudaFree, made)
        return made

    def copy_of(self, array: NDArray[Any]) -> Pointer:
        made = self.new(array.nbytes)
        cuda("Memcpy", made, on_host(np.ascontiguousarray(array)), Size(array.nbytes), ANY_DIRECTION)
        return made


class States(NamedTuple):
    """As the batched calls take them."""

    first: Pointer
    data_type: int
    qubits: int
    rows: int
    stride: Index

    @classmethod
    def new(cls, memory: Memory, qubits: int, rows: int) -> "States":
        return cls(memory.new(rows * AMPLITUDE_BYTES << qubits), DOUBLE, qubits, rows, Index(1 << qubits))

    def clearing(self, memory: Memory, ones: Sequence[int]) -> Step:
        """Leaves 1 at these indices of each state, and 0 elsewhere."""
        source, size = memory.copy_of(np.ones(self.rows, complex)), Size(AMPLITUDE_BYTES)
        pitch = AMPLITUDE_BYTES << self.qubits

        def clear() -> None:
            cuda("Memset", self.first, 0, Size(self.rows * pitch))
            for index in ones:
                target = Pointer((self.first.value or 0) + AMPLITUDE_BYTES * index)
                cuda("Memcpy2D", target, Size(pitch), source, size, size, Size(self.rows), ANY_DIRECTION)

        return clear

    def applying(self, memory: Memory, matrices: Pointer, targets: Sequence[int]) -> Step:
        """Applies each state's own matrix."""
        indices = memory.copy_of(np.arange(self.rows, dtype=np.int32))
        form = (MATRIX_INDEXED, indices, matrices, DOUBLE, ROW_MAJOR, 0, self.rows)
        size = Size()
        call(
            "ApplyMatrixBatchedGetWorkspaceSize",
            *self[1:],
            *form,
            len(targets),
            0,
            COMPUTE_DOUBLE,
            ctypes.byref(size),
        )
        wires = (bits(targets), len(targets), None, None, 0)
        return functools.partial(
            call, "ApplyMatrixBatched", *self, *form, *wires, COMPUTE_DOUBLE, memory.new(size.value), size
        )


class Pair(NamedTuple):
    """A CX after the rotations that precede it. Its first qubit is the lowest bit of the matrices."""

    qubits: tuple[int, ...]
    matrices: Pointer


def pairs_of(memory: Memory, ansatz: Ansatz, table: NDArray[np.float64]) -> Iterator[Pair]:
    identity = np.broadcast_to(np.eye(2, dtype=complex), (len(table), 2, 2))
    waiting: dict[int, NDArray[np.complex128]] = {}
    for name, qubits, column in ansatz.gates():
        if name == "cx":
            low, high = (waiting.pop(qubit, identity) for qubit in qubits)
            product = (high[:, :, None, :, None] * low[:, None, :, None, :]).reshape(-1, 4, 4)
            yield Pair(qubits, memory.copy_of(product[:, [0, 3, 2, 1]]))
            continue
        cos, sin = np.cos(table[:, column, None] / 2), np.sin(table[:, column, None] / 2)
        top, bottom = waiting.get(qubits[0], identity).transpose(1, 0, 2)
        if name == "ry":
            waiting[qubits[0]] = np.stack([cos * top - sin * bottom, sin * top + cos * bottom], axis=1)
        else:
            waiting[qubits[0]] = np.stack([(cos - 1j * sin) * top, (cos + 1j * sin) * bottom], axis=1)


def blocks_of(pairs: Sequence[Pair], width: int) -> Iterator[tuple[list[int], list[Pair]]]:
    """Each takes all the gates that are ready and fit."""
    while pairs:
        qubits: set[int] = set()
        blocked: set[int] = set()
        taken, left = [], []
        for pair in pairs:
            if blocked.isdisjoint(pair.qubits) and len(qubits.union(pair.qubits)) <= width:
                qubits.update(pair.qubits)
                taken.append(pair)
            else:
                blocked.update(pair.qubits)
                left.append(pair)
        yield sorted(qubits), taken
        pairs = left


def fused(memory: Memory, rows: int, qubits: list[int], pairs: Sequence[Pair]) -> Pointer:
    """A matrix is a state whose upper half of the bits numbers its rows, so the library multiplies them."""
    width = len(qubits)
    matrices = States.new(memory, 2 * width, rows)
    with Memory() as own:
        matrices.clearing(own, [index << width | index for index in range(1 << width)])()
        for pair in pairs:
            matrices.applying(own, pair.matrices, [width + qubits.index(qubit) for qubit in pair.qubits])()
        cuda("DeviceSynchronize")
    return matrices.first


def evolving(memory: Memory, states: States, pairs: Sequence[Pair], width: int) -> Step:
    steps = [states.clearing(memory, [0])]
    for qubits, taken in blocks_of(pairs, width):
        steps.append(states.applying(memory, fused(memory, states.rows, qubits, taken), qubits))
    return lambda: [step() for step in steps]


def windows(qubits: int, width: int) -> Iterator[tuple[range, NDArray[np.float64]]]:
    """Runs of neighbours that hold every ZZ once, each with the diagonal of its terms."""
    for first in range(0, qubits - 1, width - 1):
        window = range(first, min(first + width, qubits))
        signs = 1.0 - 2 * (np.arange(1 << len(window))[:, None] >> np.arange(len(window)) & 1)
        yield window, (signs[:, 1:] * signs[:, :-1]).sum(axis=1)


def by_matrices(memory: Memory, states: States, width: int) -> Step:
    parts = list(windows(states.qubits, width))
    found, steps = np.zeros((len(parts), states.rows), complex), []
    for (window, diagonal), own in zip(parts, found, strict=True):
        form, size = (memory.copy_of(np.diag(diagonal + 0j)), DOUBLE, ROW_MAJOR, 1), Size()
        call(
            "ComputeExpectationBatchedGetWorkspaceSize",
            *states[1:],
            *form,
            len(window),
            COMPUTE_DOUBLE,
            ctypes.byref(size),
        )
        steps.append(
            (on_host(own), *form, bits(window), len(window), COMPUTE_DOUBLE, memory.new(size.value), size)
        )

    def read() -> Any:
        for arguments in steps:
            call("ComputeExpectationBatched", *states, *arguments)
        cuda("DeviceSynchronize")
        return found.real.sum(axis=0)

    return read


def by_marginals(_: Memory, states: States, width: int) -> Step:
    parts = list(windows(states.qubits, width))
    found = [np.zeros((states.rows, len(diagonal))) for _, diagonal in parts]

    def read() -> Any:
        for (window, diagonal), own in zip(parts, found, strict=True):
            order = (bits(window), len(window), None, None, 0)
            call("Abs2SumArrayBatched", *states, on_host(own), Index(len(diagonal)), *order)
        cuda("DeviceSynchronize")
        return sum(own @ diagonal for (_, diagonal), own in zip(parts, found, strict=True))

    return read


def timed(*steps: Step) -> tuple[float, Any]:
    cuda("DeviceSynchronize")
    start = time.perf_counter()
    results = [step() for step in steps]
    cuda("DeviceSynchronize")
    return time.perf_counter() - start, results[-1]


def fastest(settings: dict[str, Callable[[Memory], Step]], tried: Row) -> str:
    """Notes in `tried` each one's time, or why the library refused it."""
    for name, prepare in settings.items():
        try:
            with Memory() as memory:
                step = prepare(memory)
                tried[name] = min(timed(step)[0] for _ in range(2))
        except RuntimeError as error:
            tried[name] = str(error)
    if working := [name for name in settings if isinstance(tried[name], float)]:
        return min(working, key=tried.__getitem__)
    raise RuntimeError("; ".join(dict.fromkeys(tried[name] for name in settings)))


def sweep(qubits: int, layers: int, table: str, runs: int) -> Row:
    angles = np.loadtxt(table, delimiter=",", skiprows=1, ndmin=2)
    with Memory() as memory:
        states = States.new(memory, qubits, len(angles))
        pairs = list(pairs_of(memory, Ansatz(qubits, layers), angles))
        fusions: dict[str, Callable[[Memory], Step]] = {
            f"fusion {width}": functools.partial(evolving, states=states, pairs=pairs, width=width)
            for width in FUSION_WIDTHS
        }
        readouts: dict[str, Callable[[Memory], Step]] = {
            f"{name} {width}": functools.partial(way, states=states, width=width)
            for name, way, widths in (
                ("matrices", by_matrices, MATRIX_WIDTHS),
                ("marginals", by_marginals, MARGINAL_WIDTHS),
            )
            for width in widths
        }
        tried: Row = {}
        fusion, readout = fastest(fusions, tried), fastest(readouts, tried)
        steps = fusions[fusion](memory), readouts[readout](memory)
        turns = [timed(*steps) for _ in range(runs)]
    seconds = statistics.median(seconds for seconds, _ in turns)
    return {
        "seconds": seconds,
        "setting": f"{fusion}, {readout}",
        "tried": tried,
        "values": turns[-1][1].tolist(),
    }


if __name__ == "__main__":
    serve(sweep)
