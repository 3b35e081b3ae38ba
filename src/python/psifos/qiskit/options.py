"""Aer's options and ours, checked and turned into those of a native run."""

import math
import operator
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from psifos._options import CAPS, require_single_caps, warn
from psifos.errors import InputError

DEFAULTS: dict[str, Any] = {
    "shots": 1024,
    "seed_simulator": None,
    "memory": False,
    "noise_model": None,
    "method": "automatic",
    "device": None,
    "precision": "double",
    "max_parallel_threads": None,
    "max_memory_mb": None,
    "engine": None,
    "batch": None,
    "threads": None,
    "memory_limit": None,
    "time_limit": None,
    "tolerance": None,
    "max_bond": None,
    "cutoff": None,
    "max_terms": None,
    "matrix_product_state_max_bond_dimension": None,
    "matrix_product_state_truncation_threshold": 1e-16,
    "evolution": "automatic",
}

ENGINES = {
    "automatic": "auto",
    "statevector": "dense",
    "density_matrix": "density",
    "stabilizer": "stabilizer",
    "matrix_product_state": "mps",
    "extended_stabilizer": "auto",
    "tensor_network": "auto",
    "unitary": "auto",
}
_MAX_BOND = "matrix_product_state_max_bond_dimension"
_THRESHOLD = "matrix_product_state_truncation_threshold"
_DEVICES = {None: "auto", "CPU": "cpu", "GPU": "cuda"}
_CHOICES: dict[str, Collection[str | None]] = {
    "method": ENGINES,
    "device": _DEVICES,
    "precision": ("double", "single"),
    "evolution": ("automatic", "exact", "formula"),
}

# These steer only how Aer goes about its work, which the planner decides here.
_TUNING = (
    "accept_distributed_results",
    "batched_shots_gpu",
    "blocking_",
    "chop_threshold",
    "chunk_swap_buffer_qubits",
    "cuStateVec_enable",
    "enable_truncation",
    "executor",
    "extended_stabilizer_",
    "fusion_",
    "max_job_size",
    "max_parallel_experiments",
    "max_parallel_shots",
    "max_shot_size",
    "mps_lapack",
    "mps_log_data",
    "mps_omp_threads",
    "mps_parallel_threshold",
    "mps_sample_measure_algorithm",
    "mps_swap_direction",
    "num_threads_per_device",
    "runtime_parameter_bind_enable",
    "shot_branching_",
    "stabilizer_max_snapshot_probabilities",
    "statevector_parallel_threshold",
    "statevector_sample_measure_opt",
    "tensor_network_num_sampling_qubits",
    "use_cuTensorNet_autotuning",
    "validation_threshold",
    "zero_threshold",
)

# These would change the answer, so only the value that asks for nothing is taken.
_FIXED: dict[str, tuple[Any, str]] = {
    "meas_level": (2, "results are always bits"),
    "init_qubits": (True, "every shot starts from |0...0>"),
}


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that have an effect here. None stands for the default."""
    kept = {}
    for name, value in options.items():
        if name in DEFAULTS:
            kept[name] = DEFAULTS[name] if value is None else value
        elif name in _FIXED:
            if value is not None and value != _FIXED[name][0]:
                raise InputError(f"{name}={value!r} is not supported: {_FIXED[name][1]}")
        elif not name.startswith(_TUNING):
            raise InputError(f"there is no option '{name}'; the options are {', '.join(DEFAULTS)}")
    if options.get("mps_log_data"):
        warn("mps_log_data gives no log here; a result's metadata has the largest bond under 'truncation'")
    require_single_caps(kept)
    for name, choices in _CHOICES.items():
        if name in kept and kept[name] not in choices:
            raise InputError(f"{name} is {kept[name]!r}, but must be one of {', '.join(map(repr, choices))}")
    if not isinstance(threshold := kept.get(_THRESHOLD, 0), Real) or not 0 <= float(threshold) < math.inf:
        raise InputError(f"{_THRESHOLD} is {threshold!r}, but must be a number that is at least 0")
    for name in ("shots", "max_parallel_threads", "max_memory_mb", _MAX_BOND):
        if (count := kept.get(name)) is not None:
            if not isinstance(count, Real) or not float(count).is_integer():
                raise InputError(f"{name} is {count!r}, but must be a whole number")
            kept[name] = int(float(count))
    if (bond := kept.get(_MAX_BOND)) is not None and bond < 1:
        raise InputError(f"{_MAX_BOND} is {bond}, but must be at least 1")
    return kept


def overrides(options: Mapping[str, Any]) -> dict[str, Any]:
    """Of one call. As in Aer, None keeps the backend's value, but takes its noise away."""
    return {
        name: value
        for name, value in checked(options).items()
        if options[name] is not None or name == "noise_model"
    }


def names_engine(options: Mapping[str, Any]) -> bool:
    return (options["engine"] or ENGINES[options["method"]]) != "auto"


def engine_for(options: Mapping[str, Any], noisy: bool, has_idle_qubits: bool, state: bool) -> str:
    if options["engine"] is not None:
        return str(options["engine"])
    engine = ENGINES[options["method"]]
    if engine == "dense" and noisy:
        return "trajectory"
    # Aer's methods take these in their stride, and the engines of the same kind do not.
    unsuited = {"dense": has_idle_qubits, "density": state}
    return "auto" if unsuited.get(engine) else engine


def method_and_device(plan: Mapping[str, Any]) -> dict[str, str]:
    """Aer's words for the plan's widest region. An engine that Aer has nothing like keeps its own name."""
    regions = plan["regions"] or [{"qubits": [], "engine": "dense", "backend": "cpu"}]
    widest = max(regions, key=lambda region: len(region["qubits"]))
    methods = {engine: method for method, engine in ENGINES.items()} | {"trajectory": "statevector"}
    device = "GPU" if widest["backend"] == _DEVICES["GPU"] else "CPU"
    return {"method": methods.get(widest["engine"], widest["engine"]), "device": device}


def shared_keywords(options: Mapping[str, Any]) -> dict[str, Any]:
    """The native keywords that do not depend on the circuit. To Aer, a limit that is not positive is none."""
    threads, megabytes = (max(options[name] or 0, 0) for name in ("max_parallel_threads", "max_memory_mb"))
    keywords = {
        "backend": _DEVICES[options["device"]],
        "threads": threads or None,
        "memory_limit": f"{megabytes}MiB" if megabytes else None,
    }
    if (options["engine"] or ENGINES[options["method"]]) == "mps":
        # Some scripts ask for no cap with the largest integer.
        keywords["max_bond"] = options[_MAX_BOND] and min(options[_MAX_BOND], 1 << 53)
        # Aer's default drops only what is rounding.
        keywords["cutoff"] = options[_THRESHOLD] if options[_THRESHOLD] > DEFAULTS[_THRESHOLD] else None
    own = ("batch", "precision", "threads", "memory_limit", "time_limit", "tolerance", *CAPS)
    return keywords | {name: options[name] for name in own if options[name] is not None}


def checked_seed(seed: Any) -> int | None:
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(1 << 53))
    if seed is not None and not (isinstance(seed, int | np.integer) and 0 <= seed < 1 << 64):
        raise InputError(f"the seed is {seed!r}, but must be a whole number from 0 to 2^64 - 1")
    return None if seed is None else operator.index(seed)


def seed_for(seed: int | None, number: int) -> int | None:
    """Of the runs that share a seed, the first takes it and the others get unrelated ones."""
    if seed is None or number == 0:
        return seed
    return int(np.random.SeedSequence([seed, number]).generate_state(1, np.uint64)[0]) >> 11
