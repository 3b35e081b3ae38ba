"""NVIDIA's cuStabilizer through its C interface, with CuPy for memory and streams.

Two lanes take turns, so one batch is copied to page-locked host memory while the next is drawn.
"""

import ctypes
import functools
import itertools
import re
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from .custatevec import in_packages
from .sampling import Counts, Driver, Setting
from .sampling_drivers import CHECKED_BYTES, count_events

LIBRARY = "cuquantum/lib/libcustabilizer.so.0"
SEEDS = itertools.count(1)

# Given a stream, it queues one batch and returns the device array that will hold its events.
Draw = Callable[[int], Any]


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


def wait_for_device() -> None:
    """Comes before allocating: an earlier setting's last batch may still write to arrays that were freed."""
    import_module("cupy").cuda.runtime.deviceSynchronize()


def on_device(*shape: int, dtype: str = "uint8") -> Any:
    wait_for_device()
    return import_module("cupy").empty(shape, dtype)


def overlapped(make_draw: Callable[[], Draw]) -> Callable[[], Any]:
    """Each call queues a batch on one lane, and waits for that of the other."""
    cupy, cupyx = import_module("cupy"), import_module("cupyx")
    draws = [make_draw(), make_draw()]
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in draws]
    wait_for_device()
    shape = draws[0](streams[0].ptr).shape
    hosts = [cupyx.empty_pinned(shape, "uint8") for _ in draws]
    turns = itertools.cycle((0, 1))

    def step() -> Any:
        lane = next(turns)
        stream, host = streams[lane].ptr, hosts[lane]
        events = draws[lane](stream)
        runtime = cupy.cuda.runtime
        runtime.memcpyAsync(
            host.ctypes.data, events.data.ptr, host.nbytes, runtime.memcpyDeviceToHost, stream
        )
        streams[1 - lane].synchronize()
        return hosts[1 - lane]

    step()
    return step


def count_bits(bits: Any, detectors: int) -> Counts:
    """`bits` has a row for each shot, with a byte for each detector and then each observable."""
    np = import_module("numpy")
    return count_events((np.packbits(bits[:, :detectors], axis=1), np.packbits(bits[:, detectors:], axis=1)))


def custabilizer_frames(text: str, work: str) -> Driver:
    """The frame simulator. It gives a row for each detector, and is not asked to transpose them."""
    np, runtime = import_module("numpy"), import_module("cupy").cuda.runtime
    stim = import_module("stim")
    original = stim.Circuit(text)
    # It has no output for observables. A generated code's one observable comes last, and can be a detector.
    circuit = stim.Circuit(re.sub(r"OBSERVABLE_INCLUDE\(\d+\)", "DETECTOR", text))
    qubits, measurements, rows = circuit.num_qubits, circuit.num_measurements, circuit.num_detectors
    texts = {"loops": str(circuit).encode(), "flat": str(circuit.flattened()).encode()}
    wait_for_device()  # Starting it is no part of compiling.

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

            def draw(stream: int) -> Any:
                runtime.memsetAsync(frames.data.ptr, 0, frames.nbytes, stream)
                # Detectors are certain without noise, so the frames need not be randomised.
                seed = next(SEEDS)
                call("FrameSimulatorApplyCircuit", handle, simulator, program[0], 0, seed, *tables, stream)
                return events

            return draw

        return overlapped(make_draw)

    def count(events: Any) -> Counts:
        bits = np.unpackbits(events[:, : CHECKED_BYTES // rows], axis=1)
        return count_bits(np.ascontiguousarray(bits.T), original.num_detectors)

    return Driver({"program": tuple(texts)}, compile_program, prepare, count, version())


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
    wait_for_device()
    return Model(*map(cupy.asarray, (chances, np.cumsum([0, *sizes], dtype=np.int64), bits, packed)))


def custabilizer_model(text: str, work: str) -> Driver:
    """The calls that its DEMSampler makes, on Stim's detector error model, with the observables added."""
    np, circuit = import_module("numpy"), import_module("stim").Circuit(text)
    width = circuit.num_detectors + circuit.num_observables
    padded = -(-width // 32) * 32
    wait_for_device()

    def prepare(model: Model, setting: Setting, batch: int) -> Callable[[], Any]:
        errors = len(model.chances)
        capacity = int(1.25 * batch * float(model.chances.get().sum())) + batch + 1024

        def make_draw() -> Draw:
            handle = returned("Create")
            size = returned("SampleProbArraySparsePrepare", handle, batch, errors)
            workspace, events = on_device(max(size, 1)), on_device(batch, padded // 8)
            fired, starts = on_device(capacity, dtype="uint64"), on_device(batch + 1, dtype="uint64")

            def draw(stream: int) -> Any:
                used = ctypes.c_uint64(capacity)
                drawn = (fired.data.ptr, starts.data.ptr)
                chances = (batch, errors, model.chances.data.ptr, next(SEEDS))
                scratch = (workspace.data.ptr, size, stream)
                call("SampleProbArraySparseCompute", handle, *chances, ctypes.byref(used), *drawn, *scratch)
                shape, result = (handle, batch, padded, errors), (0, events.data.ptr, stream)
                if setting["program"] == "dense":
                    matrix = model.packed.data.ptr
                    call("GF2SparseDenseMatrixMultiply", *shape, used.value, *drawn, matrix, *result)
                else:
                    rows = (len(model.bits), model.bits.data.ptr, model.starts.data.ptr)
                    call("GF2SparseSparseMatrixMultiply", *shape, *drawn, *rows, *result)
                return events

            return draw

        return overlapped(make_draw)

    def count(events: Any) -> Counts:
        bits = np.unpackbits(events[: 8 * CHECKED_BYTES // padded], axis=1, count=width, bitorder="little")
        return count_bits(bits, circuit.num_detectors)

    def compile_program(kind: str) -> Model:
        return load_model(circuit, padded // 8, kind == "dense")

    return Driver({"program": ("sparse", "dense")}, compile_program, prepare, count, version())
