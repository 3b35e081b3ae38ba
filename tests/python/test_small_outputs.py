"""Chosen amplitudes, density matrices and entropies, against NumPy on the whole state."""

import pickle
import random

import numpy as np
import pytest

import psifos

HEADER = 'OPENQASM 3.0; include "stdgates.inc";\n'
CLIFFORD = ["h {a};", "s {a};", "y {a};", "sx {a};", "cx {a}, {b};", "cz {a}, {b};", "swap {a}, {b};"]
ANY = [
    *CLIFFORD,
    "ry({t}) {a};",
    "rx({t}) {a};",
    "cp({t}) {a}, {b};",
    "ry({t}) {a}; cx {a}, {b};",
    "gphase({t});",
]


def random_gates(draw, qubits, count, forms=ANY):
    pairs = ([f"q[{qubit}]" for qubit in draw.sample(qubits, 2)] for _ in range(count))
    return "".join(draw.choice(forms).format(a=a, b=b, t=draw.uniform(0, 6)) for a, b in pairs)


def reduced(state, qubits):
    count = len(state).bit_length() - 1
    axes = [count - 1 - qubit for qubit in reversed(qubits)]
    rows = np.moveaxis(state.reshape([2] * count), axes, range(len(axes))).reshape(1 << len(axes), -1)
    return rows @ rows.conj().T


def entropy(matrix):
    weights = np.linalg.eigvalsh(matrix)
    return -sum(weight * np.log2(weight) for weight in weights if weight > 1e-15)


def assert_subsystems(result, matrices, others=()):
    """The result has the density matrices of the first, and the entropies of both."""
    for found, expected in zip(result.density_matrices, matrices, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-10)
    np.testing.assert_allclose(result.entropies, [entropy(each) for each in (*matrices, *others)], atol=1e-9)
    assert result.exact and not result.entropy_errors.any()


def scattered(seed, forms=ANY):
    """A circuit of two groups and an idle qubit, in any order, and what to ask of it."""
    draw = random.Random(seed)
    width = draw.choice([5, 8, 12])
    qubits = draw.sample(range(width), width)
    cut = draw.choice([2, width - 1])
    groups = [group for group in (qubits[:cut], qubits[cut:-1]) if group]
    text = (
        HEADER
        + f"qubit[{width}] q;"
        + "".join(random_gates(draw, each, 5 * len(each), forms) for each in groups)
    )
    subsystems = [draw.sample(range(width), size) for size in (1, 2, 4)]
    return text, width, subsystems, draw.sample(range(width), width - 2)


@pytest.mark.parametrize("engine", ["auto", "dense", "sparse", "mps", "stabilizer", "trajectory", "tensor"])
@pytest.mark.parametrize("seed", range(8))
def test_each_engine_agrees_with_the_whole_state(engine, seed):
    text, width, subsystems, wide = scattered(seed, CLIFFORD if engine == "stabilizer" else ANY)
    state = psifos.run(text, state=True, engine="dense").state
    indices = {*np.argsort(-abs(state))[:6].tolist(), *random.Random(seed).sample(range(1 << width), 6)}
    expected = {f"{index:0{width}b}": state[index] for index in indices}
    matrices = [reduced(state, each) for each in subsystems]
    asked = {"density_matrix": subsystems, "entropy": [*subsystems, wide], "engine": engine}
    # Each other output changes what the planner may drop.
    for other in ({}, {"shots": 3}, {"observable": "Z0 + X1"}, {"amplitude": list(expected)}):
        result = psifos.run(text, **asked, **other)
        assert_subsystems(result, matrices, [reduced(state, sorted(set(range(width)) - set(wide)))])
    assert result.amplitudes == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("engine", ["cut", "pauli", "density", "near-clifford"])
def test_other_engines_give_subsystems_from_expectations(engine):
    text, width, subsystems, _ = scattered(1)
    state = psifos.run(text, state=True).state
    result = psifos.run(text, density_matrix=subsystems, entropy=subsystems, engine=engine)
    assert_subsystems(result, [reduced(state, each) for each in subsystems])
    assert {region["engine"] for region in result.plan["regions"]} == {engine}
    every = [f"{index:0{width}b}" for index in range(1 << width)]
    if engine in ("cut", "near-clifford"):
        found = psifos.run(text, amplitude=every, engine=engine).amplitudes
        np.testing.assert_allclose(list(found.values()), state, atol=1e-10)
    else:
        with pytest.raises(psifos.LimitError, match="no amplitudes"):
            psifos.run(text, amplitude=every[0], engine=engine)


def test_a_dense_state_is_read_in_pieces_and_in_single_precision():
    text = HEADER + "qubit[20] q;" + random_gates(random.Random(3), range(20), 200)
    state = psifos.run(text, state=True).state
    for precision, close in (("double", 1e-12), ("single", 1e-5)):
        result = psifos.run(
            text, density_matrix=[19, 3, 7], amplitude="01" * 10, engine="dense", precision=precision
        )
        np.testing.assert_allclose(result.density_matrices[0], reduced(state, [19, 3, 7]), atol=close)
        assert result.amplitudes["01" * 10] == pytest.approx(state[int("01" * 10, 2)], abs=close)


def test_the_entropies_of_wide_subsystems_of_full_and_of_low_rank():
    for count in (30, 400):
        text = HEADER + "qubit[14] q;" + random_gates(random.Random(count), range(14), count)
        state = psifos.run(text, state=True).state
        found = psifos.run(text, entropy=["0-6", "3-8"], engine="dense").entropies
        np.testing.assert_allclose(
            found, [entropy(reduced(state, each)) for each in (range(7), range(3, 9))], atol=1e-9
        )


def test_a_long_circuit_stays_compact():
    text = (
        HEADER
        + "qubit[4] q; for int i in [1:100000] { ry(1e-5) q[0]; cx q[0], q[1]; cx q[0], q[1]; h q[2]; }"
    )
    result = psifos.run(text + "cx q[0], q[1];", amplitude="0011", density_matrix=[1, 2])
    assert result.amplitudes["0011"] == pytest.approx(np.sin(0.5))
    pruned = psifos.run(text + "cx q[0], q[1];", density_matrix=[1, 2])
    for each in (result, pruned):
        np.testing.assert_allclose(
            each.density_matrices[0], np.diag([np.cos(0.5) ** 2, np.sin(0.5) ** 2, 0, 0]), atol=1e-9
        )


def test_hidden_phases_and_final_measurements_leave_a_subsystem_as_it_is():
    text = HEADER + "qubit[2] q; bit c; h q[0]; s q[0]; h q[1]; c = measure q[0];"
    result = psifos.run(text, density_matrix=0, shots=10)
    np.testing.assert_allclose(result.density_matrices[0], [[0.5, -0.5j], [0.5j, 0.5]], atol=1e-12)


def test_wide_states_need_no_state_vector():
    pairs = (
        HEADER
        + "qubit[400] q; h q[0:199]; cx q[0:199], q[200:399]; for int i in [0:198] { cz q[i], q[i + 1]; }"
    )
    assert psifos.run(pairs, entropy=[range(200), range(100, 300)]).entropies.tolist() == [200, 200]
    chain = HEADER + "qubit[90] q; ry(1) q[0]; for int i in [0:88] { cx q[i], q[i + 1]; }"
    weights = np.diag([np.cos(0.5) ** 2, np.sin(0.5) ** 2])
    for engine in ("auto", "sparse", "mps"):
        result = psifos.run(chain, amplitude=["1" * 90, "1" + "0" * 89], entropy="0-44", engine=engine)
        assert list(result.amplitudes.values()) == pytest.approx([np.sin(0.5), 0])
        assert result.entropies[0] == pytest.approx(entropy(weights))


def test_a_dynamic_circuit_gives_the_mixture_of_its_branches():
    draw = random.Random(5)
    before, flip, after = (random_gates(draw, range(3), count) for count in (20, 4, 10))
    text = HEADER + f"qubit[4] q; bit c; {before} h q[3]; c = measure q[3]; if (c) {{ {flip} }} {after}"
    states = [
        psifos.run(HEADER + f"qubit[3] q; {before} {each} {after}", state=True).state for each in ("", flip)
    ]
    mixtures = [sum(reduced(state, qubits) for state in states) / 2 for qubits in ([2, 0], [0, 1, 2])]
    assert_subsystems(
        psifos.run(text, density_matrix=["2,0", "0-2"], entropy=["2,0", "0-2"], shots=5), mixtures
    )
    with pytest.raises(psifos.InputError, match="this circuit has none"):
        psifos.run(text, amplitude="0000")


NOISY_PAIR = HEADER + "qubit[10] q; x q[0]; cx q[0], q[1];"
FLIPS = {"gates": [{"on": ["x"], "channel": "bit_flip", "p": 0.25}]}


def test_noise_gives_the_mixed_state_or_says_that_it_was_sampled():
    mixture = np.diag([0.25, 0, 0, 0.75])
    asked = {"noise": FLIPS, "density_matrix": [0, 1], "entropy": [0, 1]}
    assert_subsystems(psifos.run(NOISY_PAIR, **asked), [mixture])
    sampled = psifos.run(NOISY_PAIR, **asked, engine="trajectory", seed=1)
    distance = abs(np.linalg.eigvalsh(sampled.density_matrices[0] - mixture)).sum() / 2
    assert sampled.error_kind == "standard_error" and 0 < distance < 4 * sampled.error < 0.1
    assert abs(sampled.entropies[0] - entropy(mixture)) < 4 * sampled.entropy_errors[0]
    with pytest.raises(psifos.LimitError, match="the most is 9 for a mixed state"):
        psifos.run(NOISY_PAIR, noise=FLIPS, entropy=range(10))


@pytest.mark.parametrize("max_bond", [1, 2, 4, 7])
def test_truncated_outputs_are_within_their_errors(max_bond):
    layer = "for int i in [0:7] { ry(0.2 + 0.03 * i) q[i]; } for int i in [0:6] { cz q[i], q[i + 1]; }"
    text = HEADER + "qubit[8] q;" + 5 * layer
    asked = {"amplitude": "00000000", "density_matrix": [3, 4], "entropy": ["0-3", "4"]}
    exact, found = psifos.run(text, **asked), psifos.run(text, **asked, engine="mps", max_bond=max_bond)
    assert found.error_kind == "bound" and found.truncation["max_bond"] == max_bond
    assert abs(found.amplitudes["00000000"] - exact.amplitudes["00000000"]) <= found.error
    assert (
        abs(np.linalg.eigvalsh(found.density_matrices[0] - exact.density_matrices[0])).sum() / 2
        <= found.error
    )
    assert all(abs(found.entropies - exact.entropies) <= found.entropy_errors)
    assert all(found.entropy_errors <= [4, 1])


@pytest.mark.parametrize("noise", [None, FLIPS])
def test_sweeps_and_gradients_give_them_too(noise):
    text = HEADER + "input float a; qubit[3] q; ry(a) q[0]; cx q[0], q[1]; x q[2];"
    angles = np.array([0.3, 1.0, 2.0])
    expected = [[entropy(np.diag([weight, 1 - weight]))] for weight in np.cos(angles / 2) ** 2]
    for other in ({}, {"observable": "Z1", "gradient": True}):
        result = pickle.loads(
            pickle.dumps(psifos.run(text, sweep={"a": angles}, entropy=0, noise=noise, **other))
        )
        np.testing.assert_allclose(result.entropies, expected, atol=1e-10)
    np.testing.assert_allclose(result.gradients[:, 0, 0], -np.sin(angles), atol=1e-10)
    assert "entropy 0" in result._repr_html_()


def test_a_notebook_shows_them(tmp_path):
    (tmp_path / "bits.txt").write_text("10\n")
    result = psifos.run(
        HEADER + "qubit[2] q; x q[1];", amplitude=tmp_path / "bits.txt", density_matrix=1, entropy=0
    )
    assert result.amplitudes == {"10": 1}
    assert all(
        words in result._repr_html_() for words in ("<td>10</td>", "density matrix 0", "entropy in bits")
    )
    with pytest.raises(psifos.InputError, match="shots=N"):
        _ = result.counts
