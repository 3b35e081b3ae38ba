"""psifos.qec under sinter, and the manual's page and example."""

import math
import pickle
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sinter
import stim
from manual import REPOSITORY, run_examples
from test_qec import CODE, near

import psifos
from psifos import qec

PAGE = "docs/error-correction.md"
# The first detector fires with the first observable, which the decoder knows. It cannot see the others.
THREE_BITS = stim.Circuit("""
    X_ERROR(0.1) 0
    X_ERROR(0.2) 1
    X_ERROR(0.3) 2
    X_ERROR(0.4) 3
    M 0 1 2 3
    DETECTOR rec[-4]
    DETECTOR rec[-1]
    OBSERVABLE_INCLUDE(0) rec[-4]
    OBSERVABLE_INCLUDE(1) rec[-3]
    OBSERVABLE_INCLUDE(2) rec[-2]
""")


def compiled(circuit, sampler=None, **keywords):
    task = sinter.Task(circuit=circuit, detector_error_model=circuit.detector_error_model(), **keywords)
    return pickle.loads(pickle.dumps(sampler or qec.SinterSampler())).compiled_sampler_for_task(task)


def collected(task, shots):
    stats = sinter.AnonTaskStats()
    while stats.shots < shots:
        stats += task.sample(shots - stats.shots)
    assert stats.shots == shots
    return stats


class Constant(sinter.Decoder, sinter.CompiledDecoder):
    def __init__(self, *row):
        self.row = row

    def compile_decoder_for_dem(self, *, dem):
        return self

    def decode_shots_bit_packed(self, *, bit_packed_detection_event_data):
        return np.tile(np.uint8(self.row), (len(bit_packed_detection_event_data), 1))


@pytest.mark.parametrize(
    ("detectors", "observables", "kept", "wrong"),
    [
        (None, None, 1, 0.44),
        (0b10, None, 0.6, 0.44),
        (0xFF, None, 0.54, 0.44),
        (None, 0b011, 0.8, 0.3),
        (0b11, 0b100, 0.54 * 0.7, 0.2),
    ],
)
def test_masks_hold(detectors, observables, kept, wrong):
    masks = {"postselection_mask": detectors, "postselected_observables_mask": observables}
    task = compiled(THREE_BITS, **{name: mask and np.uint8([mask]) for name, mask in masks.items()})
    stats = collected(task, 40_000)
    assert near(stats.discards, stats.shots, 1 - kept)
    assert near(stats.errors, stats.shots, kept * wrong)


def test_another_decoder_is_asked_even_without_events_and_may_give_up():
    every = {"postselection_mask": np.uint8([0b11])}
    stats = collected(compiled(THREE_BITS, qec.SinterSampler(Constant(0b110)), **every), 20_000)
    assert near(stats.errors, stats.shots, 0.54 * (1 - 0.2 * 0.3))
    stats = collected(compiled(THREE_BITS, qec.SinterSampler(Constant(0, 1)), **every), 100)
    assert (stats.discards, stats.errors) == (100, 0)


def test_each_worker_has_its_own_seed_and_a_tasks_batches_are_kept_to():
    tasks = [compiled(THREE_BITS) for _ in range(2)]
    assert len({tuple(task.sample(1000).errors for _ in range(20)) for task in tasks}) == 2
    small = compiled(THREE_BITS, collection_options=sinter.CollectionOptions(max_batch_size=10))
    assert [small.sample(1000).shots for _ in range(3)] == [10] * 3
    with pytest.raises(psifos.InputError, match="no seed"):
        qec.SinterSampler(seed=1)
    with pytest.raises(psifos.InputError, match="no decoder 'matching'"):
        qec.SinterSampler("matching")


def test_collect_agrees_with_stim_and_reads_tags():
    # Stim takes the two gates for a Z, which is certain to flip, but they are an S.
    tagged = stim.Circuit("RX 0\nS[T] 0 0\nI[R_Z(theta=0.25*pi)] 0\nMX 0\nOBSERVABLE_INCLUDE(0) rec[-1]")
    results = sinter.collect(
        num_workers=1,
        tasks=[
            *(sinter.Task(circuit=CODE, decoder=name) for name in ("pymatching", *qec.sinter_samplers())),
            sinter.Task(circuit=tagged, decoder="psifos", json_metadata="tagged"),
        ],
        custom_decoders=qec.sinter_samplers(),
        max_shots=30_000,
    )
    errors = {each.json_metadata or each.decoder: each.errors for each in results}
    assert abs(errors["psifos"] - errors["pymatching"]) < 5 * math.sqrt(2 * errors["pymatching"])
    assert 0.5 < errors["psifos-correlated"] / errors["pymatching"] < 1.2
    assert near(errors["tagged"], 30_000, math.sin(3 * math.pi / 8) ** 2)


def test_the_manual(monkeypatch, tmp_path):
    run_examples(PAGE, monkeypatch)
    command = shlex.split(
        re.search(r"```sh\n(sinter .*?)```", Path(PAGE).read_text(), re.S)[1].replace("\\", "")
    )
    saved = ["--quiet", "--save_resume_filepath", tmp_path / "stats.csv"]
    subprocess.run([Path(sys.executable).with_name("sinter"), *command[1:], *saved], check=True, timeout=300)
    (stats,) = sinter.read_stats_from_csv_files(tmp_path / "stats.csv")
    assert stats.errors >= 1000 and near(stats.errors, stats.shots, 0.0542)


def test_the_example(tmp_path):
    words = ["--shots=1000", "--workers=1", f"--plot={tmp_path / 'plot.svg'}"]
    subprocess.run([sys.executable, REPOSITORY / "examples/surface_code.py", *words], check=True, timeout=600)
    assert "Psifos, d = 7" in (tmp_path / "plot.svg").read_text()
