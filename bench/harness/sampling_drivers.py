"""How Clifft, xtim and Stim are called. Each ends with tallies, or with packed detectors and observables."""

import itertools
import math
import tempfile
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version
from typing import Any

from .sampling import TALLIES, Counts, Driver, Setting

# Counting is not timed, and this many bytes of a batch are enough to check it.
CHECKED_BYTES = 2**24


def count_events(packed: tuple[Any, Any]) -> Counts:
    """From the packed rows of the detectors, and those of the observables."""
    np = import_module("numpy")
    shots = CHECKED_BYTES // (packed[0].shape[1] + packed[1].shape[1])
    events, flips = (np.bitwise_count(rows[:shots]).sum(axis=1, dtype=np.int64) for rows in packed)
    ones = events + flips
    errors = np.count_nonzero((events == 0) & (flips > 0))
    return Counts(len(ones), *map(int, (np.count_nonzero(events), errors, ones.sum(), ones @ ones)))


def counter(work: str) -> Callable[[Any], Counts]:
    return Counts._make if work == TALLIES else count_events


def clifft(text: str, work: str) -> Driver:
    peer = import_module("clifft")
    detectors = peer.trace(peer.parse(text)).num_detectors
    paths = {
        "auto": {},
        "shared": {"sharing": True, "group_by_noise": False},
        "grouped": {"sharing": True, "group_by_noise": True},
        "unshared": {"sharing": False},
    }
    choices = {
        "program": ("auto", "reconstructed", "searched"),
        "path": tuple(paths),
        "lanes": ("auto", "tuned", "512", "2048", "16384", "131072"),
        "noise": ("auto", *peer.NoisePreparation.__members__),
    }

    def compile_program(kind: str) -> Any:
        search = peer.ActiveWidthSchedulePass(beam_width=32, search_budget=64, min_equal_width=0)
        return peer.compile(
            text,
            postselection_mask=[1] * detectors if work == TALLIES else None,
            hir_passes=peer.default_hir_pass_manager(overrides=[search] if kind == "searched" else []),
            reconstruction="auto" if kind == "auto" else True,
        )

    def prepare(program: Any, setting: Setting, batch: int) -> Callable[[], Any]:
        # Its own bound on shared states, 64 MiB, makes it several times slower on some circuits.
        options: dict[str, Any] = paths[setting["path"]] | {"max_worker_state_bytes": 2**31}
        if setting["noise"] != "auto":
            options["noise_preparation"] = peer.NoisePreparation[setting["noise"]]
        if setting["lanes"] == "tuned":
            kept = False if work == TALLIES else "syndromes"
            best = peer.sample_survivors(
                program, batch, keep_records=kept, bit_packed=True, batch_size="tune", **options
            )
            options |= {"batch_size": best.execution.batch_size, "sharing": best.execution.sharing}
        elif setting["lanes"] != "auto":
            options["batch_size"] = int(setting["lanes"])

        def tally() -> Counts:
            result = peer.sample_survivors(program, batch, **options)
            return Counts(result.total_shots, result.discards, result.logical_errors)

        def events() -> Any:
            return peer.sample_detectors(
                program, batch, separate_observables=True, bit_packed=True, **options
            )

        return tally if work == TALLIES else events

    driver = Driver(choices, compile_program, prepare, counter(work), version("clifft"))
    # It alone tallies without making rows.
    return driver._replace(most_batch_bytes=math.inf) if work == TALLIES else driver


def xtim(text: str, work: str) -> Driver:
    """It has a sampler of circuits, and one of its own exact error models."""
    peer, np = import_module("xtim"), import_module("numpy")
    seeds = itertools.count(1)

    def compile_program(kind: str) -> Any:
        if kind == "twirl":
            return peer.compile_twirl_sampler(text, selfcheck=0)
        return peer.XdemSampler(peer.Circuit(text).detector_error_model_text(format="xdem"))

    def prepare(sampler: Any, setting: Setting, batch: int) -> Callable[[], Any]:
        options = {"status": False} if setting["program"] == "xdem" else {}
        every_detector = np.ones(sampler.num_detectors, dtype=bool)

        def tally() -> Counts:
            _, flips, counts = sampler.sample(batch, seed=next(seeds), postselect=every_detector, **options)
            # NumPy is slow to reduce rows of one byte.
            errors = np.count_nonzero(flips if flips.shape[1] == 1 else flips.any(axis=1))
            return Counts(batch, counts["discarded"], int(errors))

        return tally if work == TALLIES else lambda: sampler.sample(batch, seed=next(seeds), **options)

    return Driver({"program": ("xdem", "twirl")}, compile_program, prepare, counter(work), version("xtim"))


def stim(text: str, work: str) -> Driver:
    """It samples by Pauli frames, in one piece or streamed as its command does, or from its error model."""
    peer, np = import_module("stim"), import_module("numpy")
    circuit = peer.Circuit(text)
    widths = [(bits + 7) // 8 for bits in (circuit.num_detectors, circuit.num_observables)]

    def compile_program(kind: str) -> Any:
        if kind == "model":
            return peer.Circuit(text).detector_error_model().compile_sampler()
        return peer.Circuit(text).compile_detector_sampler()

    folder = tempfile.TemporaryDirectory(dir="/dev/shm")

    def streamed(sampler: Any, batch: int) -> Any:
        files = [f"{folder.name}/{name}" for name in ("detectors", "observables")]
        sampler.sample_write(
            batch, filepath=files[0], format="b8", obs_out_filepath=files[1], obs_out_format="b8"
        )
        return [
            np.memmap(file, mode="r", shape=(batch, width)) for file, width in zip(files, widths, strict=True)
        ]

    def prepare(sampler: Any, setting: Setting, batch: int) -> Callable[[], Any]:
        options = {}
        if setting["program"] == "frames":
            arrays = [np.empty((batch, width), np.uint8) for width in widths]
            options = {"dets_out": arrays[0], "obs_out": arrays[1], "separate_observables": True}

        def events() -> Any:
            if setting["program"] == "streamed":
                return streamed(sampler, batch)
            return sampler.sample(batch, bit_packed=True, **options)[:2]

        def tally() -> Counts:
            detectors, flips = events()
            fired = detectors.any(axis=1)
            return Counts(batch, int(np.count_nonzero(fired)), int(flips[~fired].any(axis=1).sum()))

        return tally if work == TALLIES else events

    return Driver(
        {"program": ("frames", "streamed", "model")}, compile_program, prepare, counter(work), version("stim")
    )
