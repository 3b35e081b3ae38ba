"""psifos.qec's samplers, against Stim's."""

import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import stim
from test_parity import lacking
from test_process import succeeds

import psifos
from psifos import _core, qec
from psifos._stim import stim_text

# Noise that is certain, so that Stim's bytes are known. Neither kind of row fills whole bytes.
CERTAIN = stim.Circuit(
    "X 1 2\nX_ERROR(1) 0 2 3 8 10\nM 0 1 2 3 4 5 6 7 8 9 10\n"
    + "".join(f"DETECTOR rec[-{k}]\n" for k in range(11, 0, -1))
    + "OBSERVABLE_INCLUDE(0) rec[-1]\nOBSERVABLE_INCLUDE(1) rec[-10]\nOBSERVABLE_INCLUDE(6) rec[-9]"
)
CODE = stim.Circuit.generated(
    "surface_code:rotated_memory_x",
    distance=3,
    rounds=3,
    after_clifford_depolarization=0.01,
    before_measure_flip_probability=0.02,
)
FORMATS = ["01", "b8", "r8", "ptb64", "hits", "dets"]
PLACES = [
    {},
    {"append_observables": True},
    {"prepend_observables": True},
    {"append_observables": True, "prepend_observables": True},
    {"separate_observables": True},
]


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    pairs = zip(ours, theirs, strict=True) if isinstance(ours, tuple) else [(ours, theirs)]
    for mine, stims in pairs:
        np.testing.assert_array_equal(mine, stims, strict=True)


def near(count, shots, chance):
    return abs(count - shots * chance) <= 5 * math.sqrt(shots * chance * (1 - chance))


@pytest.mark.parametrize(
    "circuit", [CERTAIN, stim.Circuit("M 0"), stim.Circuit()], ids=["full", "M", "empty"]
)
def test_arrays_are_stims(circuit):
    detectors, measurements = qec.compile_detector_sampler(circuit), qec.compile_sampler(circuit)
    for shots, bit_packed in itertools.product([0, 1, 70], [False, True]):
        for places in PLACES:
            expected = circuit.compile_detector_sampler().sample(shots, bit_packed=bit_packed, **places)
            assert_same(detectors.sample(shots, bit_packed=bit_packed, **places), expected)
        expected = circuit.compile_sampler().sample(shots, bit_packed=bit_packed)
        assert_same(measurements.sample(shots, bit_packed=bit_packed), expected)
    assert_same(measurements.sample_bit_packed(3), circuit.compile_sampler().sample(3, bit_packed=True))
    expected = circuit.compile_detector_sampler().sample(3, bit_packed=True, append_observables=True)
    assert_same(detectors.sample_bit_packed(3, append_observables=True), expected)


@pytest.mark.parametrize(("bit_packed", "order"), list(itertools.product([False, True], "CF")))
@pytest.mark.parametrize("places", PLACES[:2] + PLACES[4:], ids=str)
def test_the_callers_arrays_are_filled_and_returned(bit_packed, order, places):
    stims = CERTAIN.compile_detector_sampler()
    events, flips = stims.sample(5, bit_packed=bit_packed, separate_observables=True)
    if "append_observables" in places:
        events = stims.sample(5, bit_packed=bit_packed, **places)
    dets_out, obs_out = np.array(~events, order=order), np.array(~flips, order=order)
    sampler = qec.compile_detector_sampler(CERTAIN)
    result = sampler.sample(5, bit_packed=bit_packed, dets_out=dets_out, obs_out=obs_out, **places)
    assert_same((dets_out, obs_out), (events, flips))
    if "separate_observables" in places:
        assert result[0] is dets_out and result[1] is obs_out
    else:
        assert result is dets_out


@pytest.mark.parametrize("format", FORMATS)
def test_files_have_stims_bytes(format, tmp_path):
    def written(sampler, apart=False, **keywords):
        paths = tmp_path / "shots", tmp_path / "flips"
        if apart:
            keywords |= {"obs_out_filepath": paths[1], "obs_out_format": format}
        sampler.sample_write(128, filepath=str(paths[0]), format=format, **keywords)
        return [path.read_bytes() for path in paths[: 1 + apart]]

    assert written(qec.compile_sampler(CERTAIN)) == written(CERTAIN.compile_sampler())
    for keywords in [*PLACES[:3], {"apart": True}]:
        ours = written(qec.compile_detector_sampler(CERTAIN), **keywords)
        assert ours == written(CERTAIN.compile_detector_sampler(), **keywords), keywords


def test_a_code_has_stims_rates_and_correlations():
    shots = 50_000
    sides = [
        sampler.sample(shots, append_observables=True).astype(np.float32)
        for sampler in (qec.compile_detector_sampler(CODE, seed=1), CODE.compile_detector_sampler(seed=1))
    ]
    ours, theirs = (side.T @ side for side in sides)
    assert ours.min() > 20
    assert (abs(ours - theirs) < 5 * np.sqrt(ours + theirs)).all()


def test_text_paths_and_tags_give_the_same_shots(tmp_path):
    tagged = "RX 0\nS[T] 0\nMX 0"
    path = tmp_path / "a circuit"
    path.write_text(tagged)
    forms = [tagged, tagged.replace("S[T]", "T"), stim.Circuit(tagged), path, str(path)]
    first, *others = (qec.compile_sampler(form, seed=5).sample(20_000) for form in forms)
    assert near(first.sum(), 20_000, math.sin(math.pi / 8) ** 2)
    assert all(np.array_equal(first, other) for other in others)
    assert qec.compile_sampler("M !0").sample(1).tolist() == [[True]]


def test_other_circuits_noise_and_sweep_bits():
    text = 'include "stdgates.inc"; qubit[2] q; bit[2] c; x q[1]; c = measure q;'
    assert qec.compile_sampler(text, format="qasm").sample(1).tolist() == [[False, True]]
    misread = {"readout": [{"p01": 1, "p10": 1}]}
    assert qec.compile_sampler(text, format="qasm", noise=misread).sample(1).tolist() == [[True, False]]
    built = _core.Circuit(3)
    built.gate("x", [0])
    assert qec.compile_sampler(built).sample(1).tolist() == [[True, False, False]]
    for bits in ({"sweep[3]": 1}, {"sweep[0]": False, "sweep[3]": np.True_}):
        swept = qec.compile_sampler("CX sweep[0] 0 sweep[3] 1\nM 0 1", param=bits)
        assert swept.sample(1).tolist() == [[False, True]]


def test_a_circuit_of_stims_keeps_every_digit():
    circuit = stim.Circuit("REPEAT 2 {\nE[a(b)](0.1234567891234) X0 Y1\nM(1e-30) !0\nDETECTOR(1) rec[-1]\n}")
    assert stim.Circuit(str(circuit)) != circuit
    assert stim.Circuit(stim_text(circuit).decode()) == circuit


def test_run_takes_a_circuit_of_stims():
    assert psifos.run(stim.Circuit("X 0\nM 0 1"), shots=3).counts == {"01": 3}


def test_calls_of_every_kind_go_on_from_the_last(tmp_path):
    whole = qec.compile_detector_sampler(CODE, seed=3).sample(3000, bit_packed=True)
    sampler = qec.compile_detector_sampler(CODE, seed=3, threads=1)
    assert_same(sampler.sample(7, bit_packed=True), whole[:7])
    sampler.sample_write(1000, filepath=tmp_path / "shots", format="b8")
    assert (tmp_path / "shots").read_bytes() == whole[7:1007].tobytes()
    counts = np.unpackbits(whole[1007:2000], axis=1, bitorder="little").sum(axis=0)
    assert sampler.tally(993).detector_counts.tolist() == counts.tolist()
    assert (sampler.next_shot, sampler.seed) == (2000, 3)
    sampler.seek(10)
    assert_same(sampler.sample(5, bit_packed=True), whole[10:15])


def test_a_seed_is_drawn_and_reported():
    first, second = (qec.compile_detector_sampler(CODE) for _ in range(2))
    assert first.seed != second.seed
    assert_same(first.sample(100), qec.compile_detector_sampler(CODE, seed=first.seed).sample(100))


@pytest.mark.parametrize(
    "chosen", ["all", [2, 9], {5, 1}, range(4), np.arange(24) % 3 == 0, [], None], ids=str
)
def test_post_selection_is_a_filter_of_the_same_shots(chosen):
    events, flips = qec.compile_detector_sampler(CODE, seed=2).sample(5000, separate_observables=True)
    columns = slice(None) if isinstance(chosen, str) else [] if chosen is None else list(chosen)
    kept = ~events[:, columns].any(axis=1)
    sampler = qec.compile_detector_sampler(CODE, seed=2, postselect=chosen)
    assert_same(sampler.sample(5000, separate_observables=True), (events[kept], flips[kept]))
    sampler.seek(0)
    filled = sampler.sample(5000, bit_packed=True, dets_out=np.empty((5000, 3), np.uint8))
    assert_same(filled, np.packbits(events[kept], axis=1, bitorder="little"))
    sampler.seek(0)
    tally = sampler.tally(5000)
    assert (tally.shots, tally.discards, tally.errors) == (5000, (~kept).sum(), flips[kept].sum())
    assert_same((tally.detector_counts, tally.observable_counts), (events[kept].sum(0), flips[kept].sum(0)))


@pytest.mark.parametrize("chosen", ["all", range(24), np.ones(24, bool)], ids=str)
def test_the_first_compilation_knows_of_post_selection(chosen, monkeypatch):
    """Otherwise the first call would compile again."""
    compile_native, discards = _core.sampling.Sampler, []

    def watched(*arguments):
        discards.append(compile_native(*arguments).tally(1000, print)[0])
        return compile_native(*arguments)

    monkeypatch.setattr(_core.sampling, "Sampler", watched)
    sampler = qec.compile_detector_sampler(CODE, seed=2, postselect=chosen)
    assert discards == [sampler.tally(1000).discards] and discards[0] > 0


def test_the_plan_and_the_sizes():
    sampler = qec.compile_detector_sampler(CODE, engine="near-clifford", backend="cpu")
    assert sampler.plan["regions"][0]["engine"] == "near-clifford" and "near-clifford" in str(sampler.plan)
    for name in ("num_qubits", "num_measurements", "num_detectors", "num_observables"):
        assert getattr(sampler, name) == getattr(CODE, name)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda s: s.sample(-1), "shots is -1"),
        (lambda s: s.tally(1e6), "shots is 1000000.0, but must be a whole number"),
        (lambda s: s.sample(1, separate_observables=True, append_observables=True), "cannot go with"),
        (lambda s: s.sample(2, dets_out=np.empty((2, 2), np.uint8)), r"dets_out .* bool .* \(2, 11\)"),
        (lambda s: s.sample(2, obs_out=[]), "obs_out is a list"),
        (lambda s: s.sample(2, dets_out=np.broadcast_to(False, (2, 11))), "read-only"),
        (lambda s: s.postselect([11]), "11"),
        (lambda s: s.postselect([-1]), "-1"),
        (lambda s: s.postselect([True]), "a boolean for each of the 11"),
        (lambda _: qec.compile_detector_sampler(CERTAIN, postselect=[True]), "a boolean for each of the 11"),
        (lambda _: qec.compile_detector_sampler(CERTAIN, postselect=[0.5]), "a boolean for each detector"),
        (lambda _: qec.compile_detector_sampler(CERTAIN, postselect=[11]), "detector 11"),
        (lambda s: s.postselect([0, 1, 1] + [0] * 8), "distinct"),
        (lambda s: s.postselect(np.array([3, 1], np.uint8)), "uint8"),
        (lambda s: s.sample_write(1, filepath="unwritten", format="csv"), "^format is 'csv'"),
        (lambda s: s.sample_write(1, filepath="unwritten", format="ptb64"), "^shots is 1, .* 64"),
        (lambda s: s.sample_write(1, filepath=""), "^filepath is"),
        (
            lambda s: s.sample_write(1, filepath="unwritten", obs_out_filepath="./unwritten"),
            "obs_out_filepath",
        ),
        (lambda _: qec.compile_sampler("missing.stim"), "missing.stim"),
        (lambda _: qec.compile_sampler("H 0\nHH 0"), "circuit:2"),
        (lambda _: qec.compile_sampler(3), "the circuit is a int"),
        (lambda _: qec.compile_sampler("M 0", checkpoint="folder"), "no option 'checkpoint'"),
        (lambda _: qec.compile_sampler("M 0", skip_reference_sample=True), "reference sample"),
    ],
)
def test_bad_input_is_named_and_draws_nothing(call, words):
    sampler = qec.compile_detector_sampler(CERTAIN)
    with pytest.raises(psifos.InputError, match=words):
        call(sampler)
    assert sampler.next_shot == 0


def test_threads_that_share_a_sampler_get_different_shots():
    expected = qec.compile_detector_sampler(CODE, seed=4).sample(8000).reshape(8, -1)
    sampler = qec.compile_detector_sampler(CODE, seed=4)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda _: sampler.sample(1000).tobytes(), range(8)))
    assert sorted(parts) == sorted(part.tobytes() for part in expected)


SAMPLER = """
        from psifos import qec
        sampler = qec.compile_detector_sampler("X_ERROR(0.3) 0\\nM 0\\nDETECTOR rec[-1]", seed=1, threads=2)
"""


def test_ctrl_c_stops_a_tally_and_no_peer_is_imported():
    succeeds(f"""{SAMPLER}
        assert not {{"stim", "sinter", "pymatching"}} & sys.modules.keys()
        threading.Thread(target=lambda: (wait_for_work(), os.kill(os.getpid(), signal.SIGINT))).start()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            sampler.tally(10**13)
        except KeyboardInterrupt:
            assert sampler.next_shot == 0 and 200 < sampler.tally(1000).detector_counts[0] < 400
        else:
            sys.exit("the tally was not stopped")
    """)


def test_a_sampler_survives_a_fork_and_exit_stops_it():
    succeeds(f"""{SAMPLER}
        expected = sampler.tally(10**6).detector_counts
        sampler.seek(0)
        if os.fork() == 0:
            sys.exit(int(sampler.tally(10**6).detector_counts[0] != expected[0]))
        assert os.wait()[1] == 0
        threading.Thread(target=sampler.tally, args=[10**13], daemon=True).start()
        wait_for_work()
    """)


def test_cpp_has_each_method_of_a_sampler():
    assert lacking(vars(_core.sampling.Source), "Sampler", {"of": "Sampler::Sampler"}) == []
    renamed = {"row_bits": "Sampler::row_bytes", "plan_json": "Plan::json", "plan_text": "Plan::text"}
    assert lacking(vars(_core.sampling.Sampler), "Sampler", renamed) == []
    assert lacking(qec.Tally.__annotations__, "Tally", {}) == []
