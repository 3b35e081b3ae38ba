"""NVIDIA's cuStabilizer through its C interface, with CuPy for memory and streams.

Two lanes take turns, so one batch is copied to page-locked host memory while the next is drawn. It has no
tallies of its own, so a kernel here counts its events on the device.
"""

import ctypes
import functools
import itertools
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from .custatevec import in_packages
from .sampling import TALLIES, Counts, Driver, Setting
from .sampling_drivers import CHECKED_BYTES, count_events

LIBRARY = "cuquantum/lib/libcustabilizer.so.0"
SEEDS = itertools.count(1)

# Given a stream, it queues one batch and returns the device array of bytes that will hold its output.
Draw = Callable[[Any], Any]

# A thread takes 32 shots if rows are detectors, and one if they are shots.
TEAM = 256
TALLY_KERNELS = r"""
__device__ void add(unsigned long long* counts, unsigned fired, unsigned flipped) {
  const unsigned discards = __reduce_add_sync(~0u, __popc(fired));
  const unsigned errors = __reduce_add_sync(~0u, __popc(flipped & ~fired));
  __shared__ unsigned sums[2];
  if (threadIdx.x < 2) sums[threadIdx.x] = 0;
  __syncthreads();
  if (threadIdx.x % 32 == 0) atomicAdd(sums, discards), atomicAdd(sums + 1, errors);
  __syncthreads();
  if (threadIdx.x < 2) atomicAdd(counts + threadIdx.x, (unsigned long long)sums[threadIdx.x]);
}

extern "C" __global__ void by_detector(const unsigned* events, long long rows, long long words,
                                       long long detectors, unsigned long long* counts) {
  const long long word = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  unsigned fired = 0, flipped = 0;
  if (word < words) {
#pragma unroll 16
    for (long long row = 0; row < detectors; ++row) fired |= events[row * words + word];
    for (long long row = detectors; row < rows; ++row) flipped |= events[row * words + word];
  }
  add(counts, fired, flipped);
}

extern "C" __global__ void by_shot(const unsigned* events, long long rows, long long words,
                                   long long detectors, unsigned long long* counts) {
  const long long row = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  unsigned fired = 0, flipped = 0;
  for (long long word = 0; row < rows && word < words && !fired; ++word) {
    const long long left = detectors - 32 * word;
    const unsigned mask = left >= 32 ? ~0u : left <= 0 ? 0u : (1u << left) - 1;
    fired = events[row * words + word] & mask;
    flipped |= events[row * words + word] & ~mask;
  }
  add(counts, fired != 0, flipped != 0);
}
"""


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(in_packages(LIBRARY))
    loaded.custabilizerGetErrorString.restype = ctypes.c_char_p
    return loaded


def version() -> str:
    number = library().custabilizerGetVersion()
    return f"{number // 10000}.{number // 100 % 100}.{number % 100}"


def call(name: str, *arguments: object) -> None:
    """Integers and addresses go as 64 bits, which also serves the functions' narrower integers."""
    words = (ctypes.c_uint64(word) if isinstance(word, int) else word for word in arguments)
    if status := getattr(library(), f"custabilizer{name}")(*words):
        raise RuntimeError(f"custabilizer{name}: {library().custabilizerGetErrorString(status).decode()}")


def returned(name: str, *arguments: object) -> int:
    """For the functions whose last argument receives a handle or a size."""
    result = ctypes.c_uint64()
    call(name, *arguments, ctypes.byref(result))
    return result.value


def free_memory() -> None:
    """Comes before allocating: an earlier trial's last batch may still write to dropped arrays."""
    cupy = import_module("cupy")
    cupy.cuda.runtime.deviceSynchronize()
    cupy.get_default_memory_pool().free_all_blocks()


def on_device(*shape: int, dtype: str = "uint8") -> Any:
    free_memory()
    return import_module("cupy").empty(shape, dtype)


def tallied(draw: Draw, kernel_name: str, threads: int, detectors: int) -> Draw:
    """Its output is the discards and the errors."""
    cupy, np = import_module("cupy"), import_module("numpy")
    kernel = cupy.RawKernel(TALLY_KERNELS, kernel_name)
    counts = on_device(16)

    def tally(stream: Any) -> Any:
        events = draw(stream)
        sizes = map(np.int64, (events.shape[0], events.shape[1] // 4, detectors))
        cupy.cuda.runtime.memsetAsync(counts.data.ptr, 0, counts.nbytes, stream.ptr)
        with stream:
            kernel((-(-threads // TEAM),), (TEAM,), (events, *sizes, counts))
        return counts

    return tally


def overlapped(make_draw: Callable[[], Draw], batch: int) -> Callable[[], tuple[int, Any]]:
    """Each call queues a batch on one lane, and waits for that of the other, which it gives with its size."""
    cupy, cupyx = import_module("cupy"), import_module("cupyx")
    runtime = cupy.cuda.runtime
    draws = [make_draw(), make_draw()]
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in draws]
    shape = draws[0](streams[0]).shape
    hosts = [cupyx.empty_pinned(shape, "uint8") for _ in draws]
    turns = itertools.cycle((0, 1))

    def step() -> tuple[int, Any]:
        lane = next(turns)
        stream, host = streams[lane], hosts[lane]
        output = draws[lane](stream)
        runtime.memcpyAsync(
            host.ctypes.data, output.data.ptr, host.nbytes, runtime.memcpyDeviceToHost, stream.ptr
        )
        streams[1 - lane].synchronize()
        return batch, hosts[1 - lane]

    step()
    return step


def counter(work: str, count_rows: Callable[[Any], Counts]) -> Callable[[tuple[int, Any]], Counts]:
    if work == TALLIES:
        return lambda result: Counts(result[0], *result[1].view("uint64").tolist())
    return lambda result: count_rows(result[1])


def count_bits(bits: Any, detectors: int) -> Counts:
    """`bits` has a row for each shot, with a byte for each detector and then each observable."""
    np = import_module("numpy")
    return count_events((np.packbits(bits[:, :detectors], axis=1), np.packbits(bits[:, detectors:], axis=1)))


def without_annotations(circuit: Any) -> bytes:
    """They might take time in its kernel."""
    text = re.sub(r"^ *(TICK|QUBIT_COORDS|SHIFT_COORDS).*\n?", "", str(circuit), flags=re.MULTILINE)
    return re.sub(r"DETECTOR\(.*\)", "DETECTOR", text).encode()


def start_device() -> None:
    """That is no part of compiling."""
    library()
    free_memory()


def custabilizer_frames(text: str, work: str) -> Driver:
    """The frame simulator. It gives a row for each detector, and is not asked to transpose them."""
    np, runtime = import_module("numpy"), import_module("cupy").cuda.runtime
    stim = import_module("stim")
    detectors = stim.Circuit(text).num_detectors
    # It has no output for observables. A generated code's one observable comes last, and can be a detector.
    circuit = stim.Circuit(re.sub(r"OBSERVABLE_INCLUDE\(\d+\)", "DETECTOR", text))
    qubits, measurements, rows = circuit.num_qubits, circuit.num_measurements, circuit.num_detectors
    texts = {"loops": without_annotations(circuit), "flat": without_annotations(circuit.flattened())}
    start_device()

    def compile_program(kind: str) -> tuple[int, Any]:
        handle = returned("Create")
        size = returned("CircuitSizeFromString", handle, texts[kind])
        buffer = on_device(size)
        return returned("CreateCircuitFromString", handle, texts[kind], buffer.data.ptr, size), buffer

    def prepare(program: tuple[int, Any], setting: Setting, batch: int) -> Callable[[], Any]:
        stride = batch // 8

        def make_draw() -> Draw:
            handle = returned("Create")
            simulator = returned("CreateFrameSimulator", handle, qubits, batch, measurements, stride)
            frames, record = on_device(2, qubits, stride), on_device(measurements + rows, stride)
            tables = (frames[0].data.ptr, frames[1].data.ptr, record.data.ptr)
            events = record[measurements:]

            def draw(stream: Any) -> Any:
                runtime.memsetAsync(frames.data.ptr, 0, frames.nbytes, stream.ptr)
                # Detectors are certain without noise, so the frames need not be randomised.
                run = (simulator, program[0], 0, next(SEEDS))
                call("FrameSimulatorApplyCircuit", handle, *run, *tables, stream.ptr)
                return events

            return tallied(draw, "by_detector", batch // 32, detectors) if work == TALLIES else draw

        return overlapped(make_draw, batch)

    def count(events: Any) -> Counts:
        bits = np.unpackbits(events[:, : CHECKED_BYTES // rows], axis=1)
        return count_bits(np.ascontiguousarray(bits.T), detectors)

    # A thread takes 32 shots, so only millions of them fill a card.
    return Driver({"program": tuple(texts)}, compile_program, prepare, counter(work, count), version(), 2**33)


class Model(NamedTuple):
    """A detector error model on the device: each error's chance, and the bits that it flips."""

    chances: Any
    starts: Any
    bits: Any
    packed: Any  # The same bits as dense rows, if those are used.


def load_model(circuit: Any, row_bytes: int, dense: bool) -> Model:
    np, cupy = import_module("numpy"), import_module("cupy")
    errors = re.findall(r"^error\((.*)\)(.*)", str(circuit.detector_error_model().flattened()), re.MULTILINE)
    first = {"D": 0, "L": circuit.num_detectors}
    flipped = [sorted(first[word[0]] + int(word[1:]) for word in words.split()) for _, words in errors]
    sizes = [len(row) for row in flipped]
    bits = np.fromiter(itertools.chain.from_iterable(flipped), np.int64)
    packed = np.zeros((len(errors) if dense else 0, row_bytes), np.uint8)
    if dense:
        places = (np.repeat(np.arange(len(errors)), sizes), bits // 8)
        np.bitwise_or.at(packed, places, (1 << bits % 8).astype(np.uint8))
    chances = np.array([float(chance) for chance, _ in errors])
    free_memory()
    return Model(*map(cupy.asarray, (chances, np.cumsum([0, *sizes], dtype=np.int64), bits, packed)))


def custabilizer_model(text: str, work: str) -> Driver:
    """The calls that its DEMSampler makes, on Stim's detector error model, with the observables added."""
    np, circuit = import_module("numpy"), import_module("stim").Circuit(text)
    width = circuit.num_detectors + circuit.num_observables
    padded = -(-width // 32) * 32
    start_device()

    def prepare(model: Model, setting: Setting, batch: int) -> Callable[[], Any]:
        errors = len(model.chances)
        capacity = int(1.25 * batch * float(model.chances.get().sum())) + batch + 1024

        def make_draw() -> Draw:
            handle = returned("Create")
            size = returned("SampleProbArraySparsePrepare", handle, batch, errors)
            workspace, events = on_device(max(size, 1)), on_device(batch, padded // 8)
            fired, starts = on_device(capacity, dtype="uint64"), on_device(batch + 1, dtype="uint64")

            def draw(stream: Any) -> Any:
                used = ctypes.c_uint64(capacity)
                drawn = (fired.data.ptr, starts.data.ptr)
                chances = (batch, errors, model.chances.data.ptr, next(SEEDS))
                scratch = (workspace.data.ptr, size, stream.ptr)
                call("SampleProbArraySparseCompute", handle, *chances, ctypes.byref(used), *drawn, *scratch)
                shape, result = (handle, batch, padded, errors), (0, events.data.ptr, stream.ptr)
                if setting["program"] == "dense":
                    matrix = model.packed.data.ptr
                    call("GF2SparseDenseMatrixMultiply", *shape, used.value, *drawn, matrix, *result)
                else:
                    rows = (len(model.bits), model.bits.data.ptr, model.starts.data.ptr)
                    call("GF2SparseSparseMatrixMultiply", *shape, *drawn, *rows, *result)
                return events

            return tallied(draw, "by_shot", batch, circuit.num_detectors) if work == TALLIES else draw

        return overlapped(make_draw, batch)

    def count(events: Any) -> Counts:
        bits = np.unpackbits(events[: 8 * CHECKED_BYTES // padded], axis=1, count=width, bitorder="little")
        return count_bits(bits, circuit.num_detectors)

    def compile_program(kind: str) -> Model:
        return load_model(circuit, padded // 8, kind == "dense")

    return Driver({"program": ("sparse", "dense")}, compile_program, prepare, counter(work, count), version())
