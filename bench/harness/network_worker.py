"""Times quimb with cotengra: `python -m harness.network_worker` reads a request as JSON, and prints JSON.

A request has the `work`, a `circuit` (a qsim file's path, or a width and gates), and that work's own keys.
"""

import json
import os
import signal
import sys
import time
from importlib import import_module, metadata
from typing import Any

from .network_circuits import qaoa
from .sampling_search import in_one_line
from .task import Row

# In entries: a gibibyte in single precision.
LARGEST_TENSOR = 2**27


def circuit_of(source: str | list[Any]) -> Any:
    circuit_type = import_module("quimb.tensor").Circuit
    if isinstance(source, str):
        return circuit_type.from_qsim_file(source)
    width, gates = source
    circuit = circuit_type(width)
    for name, qubits, angles in gates:
        circuit.apply_gate(name.upper(), *angles, *qubits)
    return circuit


def hyper_optimizer(request: Row, **options: Any) -> Any:
    threads = request["threads"]
    return import_module("cotengra").HyperOptimizer(parallel=threads > 1 and threads, **options)


def order(circuit: Any, request: Row) -> Row:
    """Only the search is timed. Psifos is given the same network, as quimb has simplified it."""
    network = circuit.amplitude_tn("0" * circuit.N)
    optimizer = hyper_optimizer(
        request,
        methods=["kahypar", "greedy"],
        minimize="flops",
        reconf_opts={},
        max_repeats=request["trials"],
        max_time=request["cap"],
    )
    start = time.perf_counter()
    tree = network.contraction_tree(optimizer, output_inds=())
    seconds = time.perf_counter() - start
    if set(network.ind_sizes().values()) != {2}:
        raise ValueError("the network has an index without exactly two values")
    numbers = {index: number for number, index in enumerate(network.ind_map)}
    return {
        "seconds": seconds,
        "multiply_adds": float(tree.contraction_cost()),
        "steps": [list(step) for step in tree.get_ssa_path()],
        "network": [[numbers[index] for index in tensor.inds] for tensor in network.tensors],
        "setting": f"{len(optimizer.scores)} trials",
    }


def amplitude(circuit: Any, request: Row) -> Row:
    """The setting is cotengra's method and its number of trials."""
    method, trials = request["setting"].split()
    signal.setitimer(signal.ITIMER_REAL, request["cap"])
    start = time.perf_counter()
    network = circuit.amplitude_tn(request["bits"][::-1], simplify_sequence="R", dtype="complex64")
    optimizer = hyper_optimizer(
        request,
        methods=[method],
        minimize="combo",
        slicing_reconf_opts={"target_size": LARGEST_TENSOR},
        max_repeats=int(trials),
    )
    value = network.contract(all, output_inds=(), optimize=optimizer)
    seconds = time.perf_counter() - start
    signal.setitimer(signal.ITIMER_REAL, 0)
    return {"seconds": seconds, "modulus": float(abs(value))}


def timed(request: Row) -> Row:
    work = {"order": order, "amplitude": amplitude}[request["work"]]
    # A rehearsal starts cotengra's processes, and compiles what quimb compiles lazily.
    small = qaoa(16, 2)
    rehearsal = {"trials": 4, "cap": 600, "setting": "kahypar 4", "bits": "0" * small.width}
    work(circuit_of([small.width, small.gates()]), request | rehearsal)
    return work(circuit_of(request["circuit"]), request) | {"version": metadata.version("cotengra")}


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever a peer prints is no answer.
    try:
        answer = timed(json.load(sys.stdin))
    except Exception as error:
        answer = {"failure": in_one_line(error)}
    print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
