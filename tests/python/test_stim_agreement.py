"""Seeded random circuits over every instruction that Stim has, against Stim itself, and over the
non-Clifford gates, against the density engine."""

import functools
import os
import random
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import psifos

stim = pytest.importorskip("stim")

GATES = stim.gate_data()
TAKE_PROBABILITIES = {
    alias
    for gate in GATES.values()
    if gate.is_noisy_gate or gate.produces_measurements
    for alias in gate.aliases
}
QUBITS = 4
SHOTS = 4000
STIM_SHOTS = 100_000
ROUNDS = int(os.environ.get("PSIFOS_STIM_ROUNDS", "1"))
OPENING = "H 0\nCX 0 1\nSQRT_X 2\nCY 2 3 1 2\nMPAD(0.3) 0 1"
COMMAND = os.environ.get("PSIFOS") or str(Path(psifos.__file__).parents[2] / "bin" / "psifos")


def random_paulis(rng, joint):
    factors = [
        f"{rng.choice(['', '!'])}{rng.choice('XYZ')}{q}" for q in rng.sample(range(QUBITS), rng.randint(1, 4))
    ]
    if rng.random() < 0.3:
        first, second = rng.sample(range(QUBITS), 2)
        factors += [f"X{first}", f"Z{first}", f"Y{second}", f"X{second}"]
        factors = factors[-4:] + [each for each in factors[:-4] if int(each[-1]) not in (first, second)]
    return joint.join(factors)


def random_targets(rng, gate):
    if gate.name in ("TICK", "SHIFT_COORDS"):
        return ""
    if gate.name == "MPAD":
        return str(rng.randrange(2))
    if gate.name in ("DETECTOR", "OBSERVABLE_INCLUDE"):
        return " ".join(f"rec[-{rng.randint(1, 2)}]" for _ in range(rng.randint(1, 3)))
    if gate.takes_pauli_targets:
        return random_paulis(rng, " " if gate.name in ("E", "ELSE_CORRELATED_ERROR") else "*")
    mark = ["", "!"] if gate.produces_measurements else [""]
    targets = [
        f"{rng.choice(mark)}{q}" for q in rng.sample(range(QUBITS), 2 if gate.is_two_qubit_gate else 1)
    ]
    if gate.takes_measurement_record_targets and rng.random() < 0.6:
        side = {"CZ": rng.randrange(2), "XCZ": 1, "YCZ": 1}.get(gate.name, 0)
        targets[side] = rng.choice(["rec[-1]", "rec[-2]", "sweep[1]"])
    return " ".join(targets)


def random_line(rng, name):
    gate = GATES[name]
    if name == "REPEAT":
        return "\n".join(
            ["REPEAT 2 {", *(random_line(rng, each) for each in ("CY", "C_XYZ", "MRX", "DETECTOR")), "}"]
        )
    allowed = gate.num_parens_arguments_range
    count = rng.choice(allowed[:2])
    weights = [rng.random() ** 4 for _ in range(count)]
    total = rng.uniform(0.1, 0.45)
    values = (
        [rng.randrange(2)] if name == "OBSERVABLE_INCLUDE" else [total * w / sum(weights) for w in weights]
    )
    spelling = rng.choice([str.upper, str.lower])(rng.choice(gate.aliases))
    arguments = f"({', '.join(map(str, values))})" if values else ""
    return f"{spelling}{rng.choice(['', '[tag]'])}{arguments} {random_targets(rng, gate)}"


def random_circuit(rng, names):
    """Ends by measuring the stabilizers that its gates alone leave, so that little output is uniform."""
    lines = [OPENING, *(random_line(rng, name) for name in names)]
    simulator = stim.TableauSimulator(seed=1)
    simulator.do(stim.Circuit("\n".join(lines)).without_noise())
    for stabilizer in simulator.canonical_stabilizers():
        product = "*".join(f"{'_XYZ'[stabilizer[q]]}{q}" for q in stabilizer.pauli_indices())
        lines += [f"MPP {product}", "DETECTOR rec[-1]"]
    return "\n".join([*lines, "OBSERVABLE_INCLUDE(0) rec[-1] rec[-3]", ""])


@functools.cache
def circuits():
    rng = random.Random(1)
    texts = []
    for _ in range(ROUNDS):
        names = sorted(GATES) + ["E", "ELSE_CORRELATED_ERROR", "CX", "CZ"] * 2
        rng.shuffle(names)
        texts += [random_circuit(rng, names[first : first + 5]) for first in range(0, len(names), 5)]
        texts.append(random_circuit(rng, ["E", "ELSE_CORRELATED_ERROR", "ELSE_CORRELATED_ERROR"]))
    return texts


def dialect_lines(rng):
    """Each instruction that Stim lacks."""

    def qubits(count):
        return " ".join(map(str, rng.sample(range(QUBITS), count)))

    def numbers(count, least=-2, most=2):
        return ", ".join(str(rng.uniform(least, most)) for _ in range(count))

    widths = {"T": 1, "T_DAG": 1, "S[T]": 1, "S_DAG[T]": 1, "CS": 2, "CS_DAG": 2, "CH": 2, "CCX": 3, "CCZ": 3}
    widths |= {f"R_{axes}({numbers(1)})": len(axes) for axes in ("X", "Y", "Z", "XX", "YY", "ZZ")}
    widths |= {f"U3({numbers(3)})": 1, f"I[R_Y(theta={numbers(1)}*pi)]": 1}
    widths |= {"DEPOLARIZE3(0.2)": 3, f"PAULI_CHANNEL_3({numbers(63, 0, 0.005)})": 3}
    on_products = [
        "TPP",
        "TPP_DAG",
        "SPP[T]",
        f"R_PAULI({numbers(1)})",
        f"SPP[R_PAULI(theta={numbers(1)}*pi)]",
    ]
    return [
        *(f"{name} {qubits(width)}" for name, width in widths.items()),
        *(f"{name} {random_paulis(rng, '*')}" for name in on_products),
    ]


@functools.cache
def non_clifford_circuits():
    rng = random.Random(2)
    texts = []
    for _ in range(ROUNDS):
        dialect = dialect_lines(rng)
        rng.shuffle(dialect)
        for first in range(0, len(dialect), 3):
            lines = dialect[first : first + 3] + [
                random_line(rng, name) for name in rng.sample(sorted(GATES), 3)
            ]
            rng.shuffle(lines)
            ending = [f"M{rng.choice('XYZ')} {qubit}" for qubit in range(QUBITS)]
            texts.append("\n".join([OPENING, *lines, *ending]))
    return texts


def as_taken_by(engine, texts):
    """For an engine that takes no noise, every probability becomes 0."""
    if engine != "dense":
        return texts

    def silenced(match):
        name = match[1].upper()
        noisy = name in ("DEPOLARIZE3", "PAULI_CHANNEL_3") or name in TAKE_PROBABILITIES
        return f"{match[1]}({','.join('0' for _ in match[2].split(','))})" if noisy else match[0]

    return [re.sub(r"(?m)^(\w+)(?:\[tag\])?\((.*)\)", silenced, text) for text in texts]


def distribution(rows, weights=None):
    numbers = rows.astype(np.int64) @ (1 << np.arange(rows.shape[1]))
    counts = np.bincount(numbers, weights, minlength=1 << rows.shape[1])
    return counts / counts.sum()


def parity_means(chances):
    """The mean of (-1)^parity for every subset of the bits, which together fix the distribution."""
    means = chances.reshape([2] * (chances.size.bit_length() - 1))
    for axis in range(means.ndim):
        zero, one = np.moveaxis(means, axis, 0)
        means = np.moveaxis(np.stack([zero + one, zero - one]), 0, axis)
    return means.ravel()


def assert_alike(found, shots, expected, text):
    ours, theirs = parity_means(found), parity_means(expected)
    variance = 1 - np.minimum(ours**2, theirs**2)
    allowed = 5.5 * np.sqrt(np.maximum(variance, 0) * (1 / shots + 1 / STIM_SHOTS)) + 1e-9
    assert np.all(np.abs(ours - theirs) <= allowed), text


def by_outcome(weights):
    rows = np.array([[digit == "1" for digit in reversed(outcome)] for outcome in weights])
    return distribution(rows, list(weights.values()))


@functools.cache
def stims_measurements(text):
    return stim.Circuit(text).compile_sampler(seed=1).sample(STIM_SHOTS)


@functools.cache
def stims_parities(text):
    """Relative to the noiseless value where that is certain, and raw otherwise."""
    circuit = stim.Circuit(text)
    converter = circuit.compile_m2d_converter(skip_reference_sample=True)

    def raw(measurements):
        return converter.convert(measurements=measurements, append_observables=True)

    always_odd = raw(circuit.without_noise().compile_sampler(seed=2).sample(256)).all(axis=0)
    return raw(stims_measurements(text)) ^ always_odd


@functools.cache
def exact_chances(text):
    return psifos.run(text, format="stim", engine="density", probabilities=True, threads=1).probabilities


def command_rows(text, *arguments):
    if not Path(COMMAND).is_file():
        pytest.skip("PSIFOS does not name the command")
    flags = ["--shots", str(SHOTS), "--seed", "1", "--threads", "1"]
    done = subprocess.run(
        [COMMAND, *arguments, *flags], input=text.encode(), capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode() + text
    return np.frombuffer(done.stdout, np.uint8).reshape(SHOTS, -1)[:, :-1] == ord("1")


def test_the_random_circuits_hold_every_instruction():
    assert {instruction.name for text in circuits() for instruction in stim.Circuit(text)} == set(GATES)


def test_every_alias_means_what_its_instruction_does():
    for name, gate in GATES.items():
        line = random_line(random.Random(name), name)
        rest = line[len(line.split("[")[0].split("(")[0].split(" ")[0]) :]
        texts = [f"{OPENING}\n{alias}{rest}\nMX 0 1\nMY 2 3" for alias in gate.aliases]
        first, *others = (by_outcome(exact_chances(text)) for text in texts)
        for other in others:
            np.testing.assert_allclose(other, first, atol=1e-12, err_msg=name)


@pytest.mark.parametrize(
    "name", sorted(name for name, gate in GATES.items() if gate.unitary_matrix is not None)
)
def test_a_gate_has_stims_matrix_with_its_phase(name):
    matrix = GATES[name].unitary_matrix
    operands = "0 1" if len(matrix) == 4 else "0"
    opening = f"U3(0.3, 0.2, 0.1) {operands}\nR_X(0.15) 0\n"
    before = psifos.run(opening, format="stim", state=True).state
    after = psifos.run(f"{opening}{name} {operands}", format="stim", state=True).state
    np.testing.assert_allclose(after, matrix @ before, atol=1e-6)


@pytest.mark.parametrize("engine", ["dense", "density"])
def test_run_gives_stims_measurements(engine):
    for text in as_taken_by(engine, circuits()):
        counts = psifos.run(text, format="stim", engine=engine, shots=SHOTS, seed=1, threads=1).counts
        assert_alike(by_outcome(counts), SHOTS, distribution(stims_measurements(text)), text)


ENGINES = ["stabilizer", "near-clifford", "dense", "density", "sparse", "mps"]


@pytest.mark.parametrize("engine", ENGINES)
def test_sample_gives_stims_measurements(engine):
    for text in as_taken_by(engine, circuits()):
        rows = command_rows(text, "sample", "-", "--engine", engine)
        assert_alike(distribution(rows), SHOTS, distribution(stims_measurements(text)), text)


@pytest.mark.parametrize("engine", ENGINES)
def test_detect_gives_stims_events(engine):
    for text in as_taken_by(engine, circuits()):
        rows = command_rows(text, "detect", "-", "--append_observables", "--engine", engine)
        assert_alike(distribution(rows), SHOTS, distribution(stims_parities(text)), text)


def test_an_observable_tracks_paulis_as_stims_does():
    text = """
        RX 0
        OBSERVABLE_INCLUDE(0) X0 Z1
        CX 0 1
        PAULI_CHANNEL_1(0.05, 0.1, 0.2) 0 1
        MZZ 0 1
        OBSERVABLE_INCLUDE(1) X0 X1 rec[-1]
        OBSERVABLE_INCLUDE(0) Y0 Y1
    """
    expected = stim.Circuit(text).compile_detector_sampler(seed=1).sample(STIM_SHOTS, append_observables=True)
    rows = command_rows(text, "detect", "-", "--append_observables")
    assert_alike(distribution(rows), SHOTS, distribution(expected), text)


@pytest.mark.parametrize("engine", ["near-clifford", "trajectory", "dense", "sparse", "mps"])
def test_non_clifford_shots_follow_the_density_matrix(engine):
    for text in as_taken_by(engine, non_clifford_circuits()):
        rows = command_rows(text, "sample", "-", "--engine", engine)
        assert_alike(distribution(rows), SHOTS, by_outcome(exact_chances(text)), text)
