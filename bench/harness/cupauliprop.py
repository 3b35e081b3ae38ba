"""NVIDIA's cuPauliProp through its C interface, with CuPy for memory.

A setting starts with "every N": terms are merged and truncated after every Nth gate. It may add "planes",
for the other encoding, and "sorted". The library's fused application takes no rotations.
Allocating is not timed.
"""

import ctypes
import functools
from collections.abc import Callable
from importlib import import_module
from typing import Any

from .circuits import Operation
from .custatevec import in_packages
from .task import Row
from .wide_circuits import Model
from .wide_task import WideTask

LIBRARY = "cuquantum/lib/libcupauliprop.so.0"

# From cupauliprop.h and library_types.h.
CRUMBS, PLANES = 0, 1
UNSORTED, IN_ITS_OWN_ORDER = 0, 1
DEVICE, HOST = 0, 1
SCRATCH = 0
BY_COEFFICIENT = 0
PAULIS = {"x": 1, "y": 2, "z": 3}
REAL_DOUBLE = 1
DEFAULT_STREAM = 0


class Strategy(ctypes.Structure):
    _fields_ = (("kind", ctypes.c_int), ("parameters", ctypes.POINTER(ctypes.c_double)))


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(in_packages(LIBRARY))
    loaded.cupaulipropGetErrorString.restype = ctypes.c_char_p
    return loaded


def version() -> str:
    number = library().cupaulipropGetVersion()
    return f"{number // 10000}.{number // 100 % 100}.{number % 100}"


@functools.cache
def function(name: str, words: int) -> Any:
    """Integers and addresses go as 64 bits, which also serves the functions' narrower integers."""
    found = getattr(library(), f"cupauliprop{name}")
    found.argtypes = [ctypes.c_void_p] * words
    return found


def check(name: str, status: int) -> None:
    if status:
        raise RuntimeError(f"cupauliprop{name}: {library().cupaulipropGetErrorString(status).decode()}")


def call(name: str, *arguments: object) -> None:
    check(name, function(name, len(arguments))(*arguments))


def returned(name: str, *arguments: object) -> int:
    """For the functions whose last argument receives a handle or a size."""
    result = ctypes.c_uint64()
    call(name, *arguments, ctypes.byref(result))
    return result.value


def rotation(handle: int, gate: Operation) -> int:
    name = "CreatePauliRotationGateOperator"
    count, made = len(gate.qubits), ctypes.c_uint64()
    qubits = (ctypes.c_int32 * count)(*gate.qubits)
    paulis = (ctypes.c_int32 * count)(*(PAULIS[letter] for letter in gate.name.removeprefix("r")))
    angle = ctypes.c_double(gate.angles[0])
    create = getattr(library(), f"cupauliprop{name}")
    check(name, create(ctypes.c_void_p(handle), angle, count, qubits, paulis, ctypes.byref(made)))
    return made.value


def packed_zs(qubits: list[int], words: int, encoding: int) -> list[int]:
    bits = sum(3 << 2 * qubit if encoding == CRUMBS else 1 << 32 * words + qubit for qubit in qubits)
    return [bits >> 64 * word & 2**64 - 1 for word in range(words)]


class Workspace:
    def __init__(self, handle: int, memory: Any) -> None:
        self.handle = handle
        self.memory = memory
        self.descriptor = returned("CreateWorkspaceDescriptor", handle)
        self.on_host = ctypes.create_string_buffer(0)

    def attach(self) -> None:
        """Preparing a step detaches the memory, and says how much that step needs."""
        handles = (self.handle, self.descriptor)
        device, host = (returned("WorkspaceGetMemorySize", *handles, s, SCRATCH) for s in (DEVICE, HOST))
        call("WorkspaceSetMemory", *handles, DEVICE, SCRATCH, self.memory.data.ptr if device else 0, device)
        if host:
            self.on_host = ctypes.create_string_buffer(host)
            call("WorkspaceSetMemory", *handles, HOST, SCRATCH, self.on_host, host)


def cupauliprop(model: Model, task: WideTask) -> Callable[[], Row]:
    cupy, np = import_module("cupy"), import_module("numpy")
    choices = task.setting.split(", ")
    encoding = PLANES if "planes" in choices else CRUMBS
    order = IN_ITS_OWN_ORDER if "sorted" in choices else UNSORTED
    interval = int(choices[0].removeprefix("every "))

    handle = returned("Create")
    words = 2 * -(-model.width // 64)
    # The library works out of place, on two expansions in turn. Half of the memory is left for its workspace.
    cupy.get_default_memory_pool().free_all_blocks()
    eighth = cupy.cuda.runtime.memGetInfo()[0] // 8
    capacity = eighth // (8 * words + 8)
    arrays = [(cupy.empty(capacity * words, "uint64"), cupy.empty(capacity, "float64")) for _ in range(2)]
    workspace = Workspace(handle, cupy.empty(4 * eighth, "uint8"))
    arrays[0][0][:words].set(np.array(packed_zs(model.observed, words, encoding), "uint64"))
    arrays[0][1][:1].set(np.ones(1))
    cupy.cuda.runtime.deviceSynchronize()

    step = [rotation(handle, gate) for gate in model.step]
    gates = [rotation(handle, gate) for gate in model.start] + step * model.steps
    strategy = Strategy(BY_COEFFICIENT, ctypes.pointer(ctypes.c_double(task.cutoff)))

    def expansion(index: int, terms: int) -> int:
        paulis, coefficients = arrays[index]
        buffers = (paulis.data.ptr, paulis.nbytes, coefficients.data.ptr, coefficients.nbytes)
        return returned(
            "CreatePauliExpansion", handle, model.width, encoding, *buffers, REAL_DOUBLE, terms, UNSORTED, 0
        )

    def view_of(source: int) -> tuple[int, int]:
        terms = returned("PauliExpansionGetNumTerms", handle, source)
        return returned("PauliExpansionCreateContiguousView", handle, source, 0, terms), terms

    def apply(gate: int, source: int, target: int, merges: bool) -> None:
        view, _ = view_of(source)
        truncation = (1, ctypes.byref(strategy)) if merges else (0, None)
        how = (1, order if merges else UNSORTED, int(not merges), *truncation)
        pauli_bytes, coefficient_bytes = ctypes.c_int64(), ctypes.c_int64()
        sizes = (workspace.memory.nbytes, ctypes.byref(pauli_bytes), ctypes.byref(coefficient_bytes))
        space = workspace.descriptor
        call("PauliExpansionViewPrepareOperatorApplication", handle, view, gate, *how, *sizes, space)
        if coefficient_bytes.value > 8 * capacity:
            raise RuntimeError(f"it needs room for more than {capacity} terms")
        workspace.attach()
        name = "PauliExpansionViewComputeOperatorApplication"
        call(name, handle, view, target, gate, *how, space, DEFAULT_STREAM)
        call("DestroyPauliExpansionView", view)

    def run() -> Row:
        source, target = expansion(0, 1), expansion(1, 0)
        for index in reversed(range(len(gates))):
            apply(gates[index], source, target, merges=index % interval == 0)
            source, target = target, source
        view, terms = view_of(source)
        space = workspace.descriptor
        call("PauliExpansionViewPrepareTraceWithZeroState", handle, view, workspace.memory.nbytes, space)
        workspace.attach()
        significand, exponent = ctypes.c_double(), ctypes.c_double()
        trace = (ctypes.byref(significand), ctypes.byref(exponent))
        call("PauliExpansionViewComputeTraceWithZeroState", handle, view, *trace, space, DEFAULT_STREAM)
        cupy.cuda.runtime.deviceSynchronize()
        return {"value": significand.value * 2**exponent.value, "terms": terms}

    return run
