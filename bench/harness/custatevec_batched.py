"""Sweeps by cuStateVec's batched interface: `python -m harness.custatevec_batched` answers lines of JSON.

The library has no fusion for batches, so a kernel of the race's makes each row's fused matrices on the
device. Memory comes from CuPy's pool.
"""

import ctypes
import functools
import importlib
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .batch_circuits import Ansatz, Gate
from .custatevec import DATA_TYPES, ROW_MAJOR, library
from .server import serve
from .task import Row

cupy = importlib.import_module("cupy")

# From custatevec.h.
DOUBLE, COMPUTE_DOUBLE, MATRIX_INDEXED = DATA_TYPES["double"], 16, 1
FUSION_WIDTHS = (2, 3, 4, 5, 6)
MATRIX_WIDTHS = (2, 3, 4, 5)
MARGINAL_WIDTHS = (4, 6, 8, 11)
THREADS = 128
KINDS = {"ry": 0, "rz": 1, "cx": 2}

# A thread takes one column of one row's matrix through the gates of a block. A block is its first and last
# gate, its matrices' size and their place. A gate is its kind, its target, and its control or its column.
FUSE = r"""
extern "C" __global__ void fuse(const double* table, int rows, int columns, const long long* blocks,
                                const int* gates, double2* matrices) {
  const long long* block = blocks + 4 * blockIdx.y;
  const int size = block[2], thread = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = thread / size, column = thread % size;
  if (row >= rows) return;
  double2 entries[64];
  for (int k = 0; k < size; ++k) entries[k] = make_double2(k == column, 0);
  for (const int* gate = gates + 3 * block[0]; gate != gates + 3 * block[1]; gate += 3) {
    const int kind = gate[0], target = gate[1], other = gate[2];
    double s = 0, c = 0;
    if (kind != 2) sincos(table[(long long)row * columns + other] / 2, &s, &c);
    for (int k = 0; k < size; ++k) {
      if ((k & target) || (kind == 2 && !(k & other))) continue;
      const double2 a = entries[k], b = entries[k | target];
      if (kind == 0) {
        entries[k] = make_double2(c * a.x - s * b.x, c * a.y - s * b.y);
        entries[k | target] = make_double2(s * a.x + c * b.x, s * a.y + c * b.y);
      } else if (kind == 1) {
        entries[k] = make_double2(c * a.x + s * a.y, c * a.y - s * a.x);
        entries[k | target] = make_double2(c * b.x - s * b.y, c * b.y + s * b.x);
      } else {
        entries[k] = b;
        entries[k | target] = a;
      }
    }
  }
  double2* own = matrices + block[3] + (long long)row * size * size;
  for (int k = 0; k < size; ++k) own[k * size + column] = entries[k];
}
"""

Array = Any  # CuPy's.
Readout = Callable[[Array], NDArray[np.float64]]


@functools.cache
def fuse_kernel() -> Any:
    return cupy.RawKernel(FUSE, "fuse")


@functools.cache
def handle() -> ctypes.c_void_p:
    made = ctypes.c_void_p()
    if status := library().custatevecCreate(ctypes.byref(made)):
        raise RuntimeError(f"custatevecCreate: {library().custatevecGetErrorString(status).decode()}")
    return made


def call(name: str, *arguments: object) -> None:
    if status := getattr(library(), f"custatevec{name}")(handle(), *arguments):
        raise RuntimeError(f"custatevec{name}: {library().custatevecGetErrorString(status).decode()}")


def address(array: Array, entry: int = 0) -> ctypes.c_void_p:
    first = array.ctypes.data if isinstance(array, np.ndarray) else array.data.ptr
    return ctypes.c_void_p(first + entry * array.itemsize)


def bits(qubits: Sequence[int]) -> tuple[Any, int]:
    return (ctypes.c_int32 * len(qubits))(*qubits), len(qubits)


def form_of(rows: int, qubits: int) -> tuple[Any, ...]:
    """What follows the states' address in a batched call."""
    return DOUBLE, qubits, rows, ctypes.c_int64(1 << qubits)


class Workspace:
    def __init__(self, name: str, *arguments: object) -> None:
        size = ctypes.c_size_t()
        call(f"{name}GetWorkspaceSize", *arguments, COMPUTE_DOUBLE, ctypes.byref(size))
        self.memory = cupy.empty(max(size.value, 1), np.uint8)
        self.arguments = COMPUTE_DOUBLE, address(self.memory) if size.value else None, size


class Block(NamedTuple):
    qubits: list[int]
    gates: list[Gate]


def pairs_of(ansatz: Ansatz) -> Iterator[Block]:
    """Each CX, after the rotations that precede it."""
    waiting: list[Gate] = []
    for gate in ansatz.gates():
        waiting.append(gate)
        if gate.name == "cx":
            yield Block(list(gate.qubits), [each for each in waiting if each.qubits[0] in gate.qubits])
            waiting = [each for each in waiting if each.qubits[0] not in gate.qubits]


def blocks_of(pairs: Sequence[Block], width: int) -> Iterator[Block]:
    """Each takes all the pairs that are ready and fit."""
    while pairs:
        qubits: set[int] = set()
        blocked: set[int] = set()
        gates, left = [], []
        for pair in pairs:
            if blocked.isdisjoint(pair.qubits) and len(qubits.union(pair.qubits)) <= width:
                qubits.update(pair.qubits)
                gates += pair.gates
            else:
                blocked.update(pair.qubits)
                left.append(pair)
        yield Block(sorted(qubits), gates)
        pairs = left


class Fusion:
    """All that one width of fusion needs but the angles."""

    def __init__(self, ansatz: Ansatz, rows: int, width: int) -> None:
        self.rows, self.qubits, self.width, self.entries = rows, ansatz.qubits, width, 0
        self.indices = cupy.asarray(np.arange(rows, dtype=np.int32))
        self.steps = []
        gates: list[tuple[int, int, int]] = []
        blocks = []
        for qubits, own in blocks_of(list(pairs_of(ansatz)), width):
            blocks.append((len(gates), len(gates) + len(own), 1 << len(qubits), self.entries))
            for name, on, column in own:
                masks = [1 << qubits.index(qubit) for qubit in on]
                gates.append((KINDS[name], masks[-1], masks[0] if name == "cx" else column))
            self.steps.append((self.entries, bits(qubits)))
            self.entries += rows << 2 * len(qubits)
        self.blocks, self.gates = (
            cupy.asarray(np.array(blocks, np.int64)),
            cupy.asarray(np.array(gates, np.int32)),
        )
        some = self.given(address(cupy.empty(self.entries, complex)))
        self.workspaces = {
            size: Workspace("ApplyMatrixBatched", *form_of(rows, self.qubits), *some, size, 0)
            for size in {size for _, (_, size) in self.steps}
        }

    def given(self, matrices: ctypes.c_void_p) -> tuple[Any, ...]:
        return MATRIX_INDEXED, address(self.indices), matrices, DOUBLE, ROW_MAJOR, 0, self.rows

    def matrices(self, angles: NDArray[np.float64]) -> Array:
        matrices = cupy.empty(self.entries, complex)
        grid = -(-(self.rows << self.width) // THREADS), len(self.steps)
        table = cupy.asarray(angles), *map(np.int32, angles.shape)
        fuse_kernel()(grid, (THREADS,), (*table, self.blocks, self.gates, matrices))
        return matrices

    def states(self, matrices: Array) -> Array:
        states, form = cupy.zeros((self.rows, 1 << self.qubits), complex), form_of(self.rows, self.qubits)
        states[:, 0] = 1
        for first, targets in self.steps:
            own, workspace = self.given(address(matrices, first)), self.workspaces[targets[1]].arguments
            call("ApplyMatrixBatched", address(states), *form, *own, *targets, None, None, 0, *workspace)
        return states


def windows(qubits: int, width: int) -> Iterator[tuple[tuple[Any, int], NDArray[np.float64]]]:
    """Runs of neighbours that hold every ZZ once, each with the diagonal of its terms."""
    for first in range(0, qubits - 1, width - 1):
        window = range(first, min(first + width, qubits))
        signs = 1.0 - 2 * (np.arange(1 << len(window))[:, None] >> np.arange(len(window)) & 1)
        yield bits(window), (signs[:, 1:] * signs[:, :-1]).sum(axis=1)


def by_matrices(rows: int, qubits: int, width: int) -> Readout:
    form, steps = form_of(rows, qubits), []
    for window, diagonal in windows(qubits, width):
        matrix = cupy.asarray(np.diag(diagonal + 0j))
        given = address(matrix), DOUBLE, ROW_MAJOR, 1
        steps.append(
            (matrix, given, window, Workspace("ComputeExpectationBatched", *form, *given, window[1]))
        )

    def read(states: Array) -> Any:
        found = cupy.empty((len(steps), rows), complex)
        for number, (_, given, window, workspace) in enumerate(steps):
            own = address(found, number * rows), *given, *window, *workspace.arguments
            call("ComputeExpectationBatched", address(states), *form, *own)
        return cupy.asnumpy(found).real.sum(axis=0)

    return read


def by_marginals(rows: int, qubits: int, width: int) -> Readout:
    steps = [(window, cupy.asarray(diagonal)) for window, diagonal in windows(qubits, width)]

    def read(states: Array) -> Any:
        energies = cupy.zeros(rows)
        for window, diagonal in steps:
            found = cupy.empty((rows, len(diagonal)))
            own = address(found), ctypes.c_int64(len(diagonal)), *window, None, None, 0
            call("Abs2SumArrayBatched", address(states), *form_of(rows, qubits), *own)
            energies += (found * diagonal).sum(axis=1)
        return cupy.asnumpy(energies)

    return read


def timed(step: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    cupy.cuda.runtime.deviceSynchronize()
    start = time.perf_counter()
    result = step(*arguments)
    cupy.cuda.runtime.deviceSynchronize()
    return time.perf_counter() - start, result


def fastest(settings: dict[str, Any], attempt: Callable[[Any], float]) -> tuple[str, Row]:
    """Also each one's time, or why the library refused it."""
    tried: Row = {}
    for name, setting in settings.items():
        try:
            tried[name] = attempt(setting)
        except (RuntimeError, MemoryError) as error:
            tried[name] = str(error)
    if working := [name for name in settings if isinstance(tried[name], float)]:
        return min(working, key=tried.__getitem__), tried
    raise RuntimeError("; ".join(dict.fromkeys(tried.values())))


def best_of(step: Callable[..., Any], *arguments: Any) -> float:
    """The first call compiles, and fills the pool."""
    return min(timed(step, *arguments)[0] for _ in range(2))


def sweep(qubits: int, layers: int, table: str, runs: int) -> Row:
    """The "whole" way from the table on the host, and the part that is left once the matrices are "ready"."""
    angles = np.loadtxt(table, delimiter=",", skiprows=1, ndmin=2)
    rows = len(angles)

    def evolution(width: int, is_ready: bool) -> Callable[[], Array]:
        fusion = Fusion(Ansatz(qubits, layers), rows, width)
        if is_ready:
            return functools.partial(fusion.states, fusion.matrices(angles))
        return lambda: fusion.states(fusion.matrices(angles))

    ways = ("matrices", by_matrices, MATRIX_WIDTHS), ("marginals", by_marginals, MARGINAL_WIDTHS)
    readouts = {
        f"{name} {w}": functools.partial(way, rows, qubits, w) for name, way, widths in ways for w in widths
    }
    states = evolution(FUSION_WIDTHS[0], False)()
    readout, readouts_tried = fastest(readouts, lambda prepare: best_of(prepare(), states))
    read = readouts[readout]()

    def entry(is_ready: bool) -> Row:
        widths = {f"fusion {width}": width for width in FUSION_WIDTHS}
        fusion, tried = fastest(widths, lambda width: best_of(evolution(width, is_ready)))
        evolve = evolution(widths[fusion], is_ready)
        turns = [timed(lambda: read(evolve())) for _ in range(1 + runs)][1:]
        found = {"setting": f"{fusion}, {readout}", "tried": tried | readouts_tried}
        return found | {
            "seconds": statistics.median(each for each, _ in turns),
            "values": turns[-1][1].tolist(),
        }

    return {"whole": entry(False), "ready": entry(True)}


if __name__ == "__main__":
    serve(sweep)
