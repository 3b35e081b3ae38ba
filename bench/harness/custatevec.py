"""NVIDIA's cuStateVec through its C interface: its own gate fusion, kernels and sampler."""

import cmath
import ctypes
import functools
import math
import os
import random
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .circuits import operations
from .drivers import phases_of_rzz
from .task import Prepared, Task

LIBRARY = "cuquantum/lib/libcustatevec.so.1"
LIBRARY_VARIABLE = "PSIFOS_BENCH_CUSTATEVEC"

# From custatevecEx.h, custatevec.h and library_types.h.
DATA_TYPES = {"single": 4, "double": 5}
DENSE, DIAGONAL, ANTI_DIAGONAL = 1, 2, 4
ROW_MAJOR = 1
DENSE_FUSION_SIZE, DIAGONAL_FUSION_SIZE = 1, 2
IN_ORDER_DRAWN = 0


# The library does not promise to copy a queued gate's arrays.
ARRAYS: list[Any] = []


def u3(theta: float, phi: float, lam: float) -> list[complex]:
    cos, sin = math.cos(theta / 2), math.sin(theta / 2)
    return [cos, -cmath.rect(sin, lam), cmath.rect(sin, phi), cmath.rect(cos, phi + lam)]


# Each gate's number of controls, kind of matrix and entries.
GATES: dict[str, tuple[int, int, Callable[..., Sequence[complex]]]] = {
    "h": (0, DENSE, lambda: u3(math.pi / 2, 0, math.pi)),
    "cx": (1, ANTI_DIAGONAL, lambda: [1, 1]),
    "cz": (0, DIAGONAL, lambda: [1, 1, 1, -1]),
    "swap": (0, DENSE, lambda: [1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 1]),
    "rx": (0, DENSE, lambda angle: u3(angle, -math.pi / 2, math.pi / 2)),
    "ry": (0, DENSE, lambda angle: u3(angle, 0, 0)),
    "rz": (0, DIAGONAL, lambda angle: [1, cmath.rect(1, angle)]),
    "cu1": (0, DIAGONAL, lambda angle: [1, 1, 1, cmath.rect(1, angle)]),
    "rzz": (0, DIAGONAL, phases_of_rzz),
    "u3": (0, DENSE, u3),
}


def in_packages(relative: str) -> str:
    """The file in an installed Python package, or else its bare name for the loader to find."""
    paths = (Path(folder, relative) for folder in sys.path)
    return next((str(path) for path in paths if path.exists()), Path(relative).name)


@functools.cache
def library() -> ctypes.CDLL:
    for name in ("libcublasLt.so.13", "libcublas.so.13"):
        ctypes.CDLL(in_packages(f"nvidia/cu13/lib/{name}"), ctypes.RTLD_GLOBAL)
    loaded = ctypes.CDLL(os.environ.get(LIBRARY_VARIABLE) or in_packages(LIBRARY))
    loaded.custatevecGetErrorString.restype = ctypes.c_char_p
    return loaded


def call(name: str, *arguments: object) -> None:
    if status := getattr(library(), f"custatevecEx{name}")(*arguments):
        raise RuntimeError(f"custatevecEx{name}: {library().custatevecGetErrorString(status).decode()}")


def create(name: str, *arguments: object) -> ctypes.c_void_p:
    handle = ctypes.c_void_p()
    call(name, ctypes.byref(handle), *arguments)
    return handle


def array(kind: Any, values: Sequence[float]) -> Any:
    ARRAYS.append((kind * len(values))(*values) if values else None)
    return ARRAYS[-1]


def updater_for(task: Task) -> ctypes.c_void_p:
    items = (
        []
        if task.setting == "default"
        else [(DENSE_FUSION_SIZE, int(task.setting)), (DIAGONAL_FUSION_SIZE, 0)]
    )
    # An item is 48 bytes, with its name first and its value at byte 16.
    words = [word for name, value in items for word in (name, 0, 0, 0, value, *[0] * 7)]
    config = create(
        "ConfigureSVUpdater", DATA_TYPES[task.precision], array(ctypes.c_int32, words), len(items)
    )
    return create("SVUpdaterCreate", config, None)


def custatevec(qasm: str, task: Task) -> Prepared:
    """The setting is "default", or a width of fused gates, with no separate fusion of diagonal ones."""
    width, steps = operations(qasm)
    updater = updater_for(task)
    for name, on, angles in steps:
        count, kind, entries = GATES[name]
        matrix = array(ctypes.c_double, [part for z in entries(*angles) for part in (z.real, z.imag)])
        targets = (array(ctypes.c_int32, on[count:]), len(on) - count)
        controls = (array(ctypes.c_int32, on[:count]), None, count)
        form = (DATA_TYPES["double"], kind, ROW_MAJOR, 0)
        call("SVUpdaterEnqueueMatrix", updater, matrix, *form, *targets, *controls)
    config = create("ConfigureStateVectorSingleDevice", DATA_TYPES[task.precision], width, width, 0, 0)
    wires = array(ctypes.c_int32, range(width))
    draws = array(ctypes.c_double, [random.random() for _ in range(task.shots)])

    def run() -> Any:
        shots = (ctypes.c_int64 * task.shots)()
        state = create("StateVectorCreateSingleProcess", config, None, 0, None)
        call("SVUpdaterApply", updater, state, None, 0)
        call("Sample", state, shots, wires, width, draws, task.shots, IN_ORDER_DRAWN, None)
        call("StateVectorSynchronize", state)
        call("StateVectorDestroy", state)
        return shots

    return Prepared(run, list)
