"""How each peer is called on a wide circuit. Each function translates it, and returns the call to time."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

from .circuits import Operation
from .drivers import from_hex_counts
from .task import Row
from .wide_circuits import Model
from .wide_task import WideTask


def monoprop(model: Model, task: WideTask) -> Callable[[], Row]:
    """It has one partition to a thread, and no other setting."""
    peer = import_module("monoprop")

    def string(letters: str, qubits: list[int]) -> Any:
        return peer.PauliOperator({peer.Pauli(letters.upper(), qubits): 1.0}, num_qubits=model.width)

    gates = model.gates()
    circuit = peer.Circuit(
        gates=[peer.ExpGate(string(gate.name.removeprefix("r"), gate.qubits)) for gate in gates],
        system_size=model.width,
        parameters=[-gate.angles[0] / 2 for gate in gates],
    )
    observable = string("z" * len(model.observed), model.observed)

    def run() -> Row:
        # What it calls the cutoff is a weight, and the whole width sets none.
        propagator = peer.PauliPropagator(observable, [], cutoff=model.width, lower_atol=task.cutoff)
        propagator.propagate(circuit)
        return {"value": float(propagator.expectation_value()), "terms": propagator.size()}

    return run


def matrix_of(gate: Operation) -> Any:
    """Of X, or of a rotation about a Pauli string that has one letter throughout."""
    np = import_module("numpy")
    paulis = {"x": [[0, 1], [1, 0]], "y": [[0, -1j], [1j, 0]], "z": [[1, 0], [0, -1]]}
    axis = functools.reduce(np.kron, (np.array(paulis[letter], complex) for letter in gate.name.lstrip("r")))
    if not gate.angles:
        return axis
    return math.cos(gate.angles[0] / 2) * np.eye(len(axis)) - 1j * math.sin(gate.angles[0] / 2) * axis


def fused(model: Model) -> Iterator[tuple[list[int], Any]]:
    """One matrix for each run of gates on the same qubits. Neither peer's MPS fuses gates for itself."""
    for qubits, gates in itertools.groupby(model.gates(), lambda gate: gate.qubits):
        yield qubits, functools.reduce(lambda before, after: after @ before, map(matrix_of, gates))


def layers_of(pairs: list[tuple[int, Any]]) -> list[list[tuple[int, Any]]]:
    """Cuts gates on neighbours, each given by its first site, into runs that go rightwards and commute."""
    layers: list[list[tuple[int, Any]]] = []
    for site, matrix in pairs:
        if not layers or site < layers[-1][-1][0] + 2:
            layers.append([])
        layers[-1].append((site, matrix))
    return layers


def quimb(model: Model, task: WideTask) -> Callable[[], Row]:
    """The setting starts with the method for a bond at its cap. The model's one-qubit gates come first."""
    tensor = import_module("quimb.tensor")
    method = task.setting.split(",")[0]
    growing: Row = {"method": method.replace(":rand", ":eig"), "cutoff": task.cutoff, "cutoff_mode": "rsum2"}
    # With no oversampling it factors nothing but the sketch. One iteration would lose fidelity.
    sketch = {"cutoff": 0.0, "cutoff_mode": "rel", "oversample": 0, "num_iterations": 2, "seed": 1}
    at_cap = {"method": method} | sketch if method == "svd:rand" else growing
    gates = list(fused(model))
    layers = layers_of([(on[0], matrix.reshape(2, 2, 2, 2)) for on, matrix in gates if len(on) == 2])
    z = matrix_of(Operation("z", [], []))

    def run() -> Row:
        state = tensor.MPS_computational_state("0" * model.width, dtype="complex128")
        for on, matrix in gates:
            if len(on) == 1:
                state.gate_(matrix, on[0], contract=True)
        info: Row = {}
        for index, layer in enumerate(layers):
            # Sweeping to and fro moves the centre of orthogonality by one site for each gate.
            leftwards = index % 2
            for site, matrix in layer[:: -1 if leftwards else 1]:
                pair = (site, site + 1)
                state.canonicalize_(pair, info=info)
                split = at_cap if state.bond_size(*pair) >= task.max_bond else growing
                absorb = "left" if leftwards else "right"
                state.gate_split_(matrix, pair, absorb=absorb, max_bond=task.max_bond, **split)
                info["cur_orthog"] = (pair[not leftwards],) * 2
        # Nothing renormalises the state, so its norm holds the weights that the splits kept.
        fidelity = float(state[info["cur_orthog"][0]].norm()) ** 2
        value = state.local_expectation_canonical(z, model.observed[0], normalized=True, info=info)
        return {"value": float(value.real), "fidelity": fidelity, "max_bond": state.max_bond()}

    return run


def aer_noise(model: Model) -> Any:
    noise = import_module("qiskit_aer.noise")
    made = noise.NoiseModel()
    for name, width in {gate.name: len(gate.qubits) for gate in model.gates()}.items():
        errors = []
        for rule in (rule for rule in model.noise if name in rule["on"]):
            if rule["channel"] == "depolarizing":
                errors.append(noise.depolarizing_error(rule["p"], width))
            else:
                one = noise.thermal_relaxation_error(rule["t1"], rule["t2"], rule["time"])
                errors.append(one if width == 1 else one.expand(one))
        if errors:
            made.add_all_qubit_quantum_error(functools.reduce(lambda a, b: a.compose(b), errors), [name])
    return made


def aer(model: Model, task: WideTask) -> Callable[[], Row]:
    """The setting says whether it factors by LAPACK. Its own clock leaves out translating the circuit."""
    qiskit, qiskit_aer = import_module("qiskit"), import_module("qiskit_aer")
    circuit = qiskit.QuantumCircuit(model.width)
    options: Row = {
        "mps_lapack": "LAPACK" in task.setting,
        "max_parallel_threads": task.threads,
        # It would refuse these circuits for the memory that they take without a cap.
        "max_memory_mb": -1,
    }
    if model.observed:
        for on, matrix in fused(model):
            circuit.unitary(matrix, on)
        zs = import_module("qiskit.quantum_info").Pauli("Z" * len(model.observed))
        circuit.save_expectation_value(zs, model.observed)
        options |= {
            "matrix_product_state_max_bond_dimension": task.max_bond,
            "matrix_product_state_truncation_threshold": task.cutoff,
            "mps_omp_threads": task.threads if "OpenMP" in task.setting else 1,
        }
    else:
        gates = import_module("qiskit.circuit.library").get_standard_gate_name_mapping()
        for name, on, angles in model.gates():
            circuit.append(gates[name].base_class(*angles), on)
        circuit.measure_all()
        options |= {"noise_model": aer_noise(model), "max_parallel_shots": task.threads}
    simulator = qiskit_aer.AerSimulator(method="matrix_product_state", **options)

    def run() -> Row:
        result = simulator.run(circuit, shots=1 if model.observed else task.shots, seed_simulator=1).result()
        if not result.success:
            raise RuntimeError(result.status)
        data, clock = result.data(), {"seconds": result.metadata["time_taken_execute"]}
        if model.observed:
            return clock | {"value": data["expectation_value"]}
        return clock | {"shots": from_hex_counts(data["counts"])}

    return run
