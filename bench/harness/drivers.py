"""How each peer is called. Translating a circuit into the peer's own form is never timed."""

import cmath
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Any

from .circuits import operations
from .task import SHOTS_KEPT, Prepared, Task


def packed(rows: Iterable[Iterable[int]]) -> list[int]:
    return [sum(int(bit) << place for place, bit in enumerate(row)) for row in rows]


def from_hex_counts(counts: Mapping[str, int]) -> list[int]:
    return [int(key, 16) for key, count in counts.items() for _ in range(count)]


def qsim(qasm: str, task: Task) -> Prepared:
    """The setting is the width of fused gates. Cirq, whose own time is left out, only builds the circuit."""
    cirq, qsimcirq = import_module("cirq"), import_module("qsimcirq")
    gates: dict[str, Callable[..., Any]] = {
        "h": lambda: cirq.H,
        "cx": lambda: cirq.CX,
        "cz": lambda: cirq.CZ,
        "swap": lambda: cirq.SWAP,
        "rx": cirq.rx,
        "ry": cirq.ry,
        "rz": cirq.rz,
        "cu1": lambda angle: cirq.CZ ** (angle / math.pi),
        "rzz": lambda angle: cirq.ZZ ** (angle / math.pi),
        "u3": lambda theta, phi, lam: cirq.PhasedXZGate(
            x_exponent=theta / math.pi,
            z_exponent=(phi + lam) / math.pi,
            axis_phase_exponent=0.5 - lam / math.pi,
        ),
    }
    width, steps = operations(qasm)
    line = cirq.LineQubit.range(width)
    circuit = cirq.Circuit(gates[name](*angles).on(*(line[q] for q in on)) for name, on, angles in steps)
    options = qsimcirq.QSimOptions(
        max_fused_gate_size=int(task.setting), cpu_threads=task.threads, denormals_are_zeros=True
    ).as_dict()
    # Cirq's first qubit is the highest bit of an outcome.
    options["c"], _ = qsimcirq.QSimCircuit(circuit).translate_cirq_to_qsim(line[::-1])
    options["s"] = 1
    return Prepared(lambda: qsimcirq.qsim.qsim_sample_final(options, task.shots), list)


def aer(qasm: str, task: Task) -> Prepared:
    """The setting is a method, or the width of fused gates for the state vector."""
    qiskit, qiskit_aer = import_module("qiskit"), import_module("qiskit_aer")
    circuit = qiskit.QuantumCircuit.from_qasm_str(qasm)
    if "measure" not in circuit.count_ops():
        circuit = qiskit.QuantumCircuit(*circuit.qregs).compose(circuit).measure_all(inplace=False)
    fuses = task.setting.isdigit()
    simulator = qiskit_aer.AerSimulator(
        method="statevector" if fuses else task.setting,
        precision=task.precision,
        max_parallel_threads=task.threads,
        **({"fusion_max_qubit": int(task.setting)} if fuses else {}),
    )
    while unknown := set(circuit.count_ops()) - {
        *simulator.configuration().basis_gates,
        "measure",
        "barrier",
    }:
        simpler = circuit.decompose(list(unknown))
        if simpler.count_ops() == circuit.count_ops():
            break
        circuit = simpler

    def run() -> Any:
        result = simulator.run(circuit, shots=task.shots).result()
        if not result.success:
            raise RuntimeError(result.status)
        return result

    return Prepared(
        run,
        lambda result: from_hex_counts(result.data()["counts"]),
        lambda result: result.metadata["time_taken_execute"],
    )


def phases_of_rzz(angle: float) -> list[complex]:
    return [cmath.exp(0.5j * angle * sign) for sign in (-1, 1, 1, -1)]


def qulacs(qasm: str, task: Task) -> Prepared:
    """The setting is "none", "light" or a width of fused gates. With " ahead", fusing is not timed."""
    library = import_module("qulacs")
    gate = library.gate

    def controlled_phase(control: int, target: int, angle: float) -> Any:
        phase = gate.to_matrix_gate(gate.U1(target, angle))
        phase.add_control_qubit(control, 1)
        return phase

    gates: dict[str, Callable[..., Any]] = {
        "h": gate.H,
        "cx": gate.CNOT,
        "cz": gate.CZ,
        "swap": gate.SWAP,
        "rx": gate.RotX,
        "ry": gate.RotY,
        "rz": gate.RotZ,
        "cu1": controlled_phase,
        "rzz": lambda a, b, angle: gate.DiagonalMatrix([a, b], phases_of_rzz(angle)),
        "u3": gate.U3,
    }
    width, steps = operations(qasm)
    circuit = library.QuantumCircuit(width)
    for name, on, angles in steps:
        circuit.add_gate(gates[name](*on, *angles))
    fusion, _, ahead = task.setting.partition(" ")

    def fused() -> Any:
        if fusion == "none":
            return circuit
        copy = circuit.copy()
        optimizer = library.circuit.QuantumCircuitOptimizer()
        optimizer.optimize_light(copy)
        if fusion != "light":
            optimizer.optimize(copy, int(fusion))
        return copy

    ready = fused() if ahead else None

    def run() -> Any:
        state = library.QuantumState(width)
        (fused() if ready is None else ready).update_quantum_state(state)
        return state.sampling(task.shots)

    return Prepared(run, list)


def lightning_kokkos(qasm: str, task: Task) -> Prepared:
    qml = import_module("pennylane")
    gates: dict[str, Callable[..., Any]] = {
        "h": qml.Hadamard,
        "cx": qml.CNOT,
        "cz": qml.CZ,
        "swap": qml.SWAP,
        "rx": qml.RX,
        "ry": qml.RY,
        "rz": qml.RZ,
        "cu1": qml.ControlledPhaseShift,
        "rzz": qml.IsingZZ,
        "u3": lambda theta, phi, lam, wires: qml.Rot(lam, theta, phi, wires=wires),
    }
    width, steps = operations(qasm)
    applied = [gates[name](*angles, wires=on) for name, on, angles in steps]
    tape = qml.tape.QuantumScript(applied, [qml.sample(wires=range(width))], shots=task.shots)
    return Prepared(lambda: qml.device("lightning.kokkos", wires=width).execute(tape), packed)


def menos(qasm: str, task: Task) -> Prepared:
    library = import_module("menos")
    opcodes = {"u3": "U", "cu1": "CP", "sdg": "Sdg"}
    width, steps = operations(qasm)
    circuit = library.Circuit(width, width)
    for name, on, angles in steps:
        if name in ("measure", "reset"):
            raise NotImplementedError("it has no reset and no measurement before the end")
        if name == "rzz":
            phases = phases_of_rzz(*angles)
            circuit.append_unitary(on, [phases[i] if i == j else 0j for i in range(4) for j in range(4)])
        else:
            circuit.append(getattr(library.Opcode, opcodes.get(name, name.upper())), on, angles)
    for qubit in range(width):
        circuit.append_measure(qubit, qubit)
    options = library.RunOptions()
    options.shots, options.seed, options.max_threads = task.shots, 1, task.threads
    return Prepared(lambda: library.run(circuit, options), lambda result: from_hex_counts(result.counts))


def stim(qasm: str, task: Task) -> Prepared:
    """The setting is how many shots are drawn at a time, or "all"."""
    names = {"sdg": "S_DAG", "measure": "M", "reset": "R"}
    width, steps = operations(qasm)
    lines = [" ".join([names.get(name, name.upper()), *map(str, on)]) for name, on, _ in steps]
    circuit = import_module("stim").Circuit("\n".join([*lines, " ".join(["M", *map(str, range(width))])]))
    overwritten = circuit.num_measurements - width
    batch = task.shots if task.setting == "all" else int(task.setting)

    def run() -> Any:
        sampler = circuit.compile_sampler()
        sizes = (min(batch, task.shots - first) for first in range(0, task.shots, batch))
        return [sampler.sample(size, bit_packed=True) for size in sizes]

    def decode(batches: Any) -> list[int]:
        rows = itertools.islice(itertools.chain(*batches), SHOTS_KEPT)
        return [int.from_bytes(row.tobytes(), "little") >> overwritten for row in rows]

    return Prepared(run, decode)
