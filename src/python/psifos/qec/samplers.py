"""Samplers with the methods, arguments and arrays of Stim's."""

from __future__ import annotations

import operator
import os
import re
import threading
import time
from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from psifos import _core
from psifos._options import Path, RunOptions, flag_text, native_options, warn
from psifos._plan import Plan
from psifos._run import load
from psifos.errors import InputError
from psifos.qec.arrays import Destination, Shots
from psifos.qec.sources import Sampled, read_source

if TYPE_CHECKING:
    from qiskit_aer.noise import NoiseModel

ShotFormat: TypeAlias = Literal["01", "b8", "r8", "ptb64", "hits", "dets"]
Detectors: TypeAlias = Literal["all"] | Collection[int] | NDArray[Any] | None

# Where the command's flags differ from the keywords of `sample_write`.
_FLAGS = {"filepath": "out", "format": "out_format", "obs_out_filepath": "obs_out"}


class SamplerOptions(RunOptions, total=False):
    """The keywords of `psifos.run` that bear on a sampler. `shots` says how many it is compiled for."""

    shots: int | None
    param: Mapping[str, float] | None
    noise: Mapping[str, object] | NoiseModel | Path | None
    format: str | None


@dataclass(frozen=True, eq=False)
class Tally:
    """Counts over shots. The two arrays say in how many kept shots each detector or observable was 1."""

    shots: int  # Attempted.
    discards: int  # Shots in which a post-selected detector fired.
    errors: int  # Kept shots in which any observable flipped.
    detector_counts: NDArray[np.int64]
    observable_counts: NDArray[np.int64]


def _count(name: str, given: int) -> int:
    if not hasattr(given, "__index__") or not 0 <= operator.index(given) < 2**63:
        raise InputError(f"{name} is {given!r}, but must be a whole number from 0 to 2^63 - 1")
    return operator.index(given)


def _detector_list(detectors: Detectors, count: int | None) -> str:
    """In the words of --postselect. `count` is the circuit's number of detectors, if that is known."""
    if isinstance(detectors, str | None):
        return detectors or ""
    given = np.asarray(sorted(detectors) if isinstance(detectors, Set) else detectors)
    if given.dtype == np.bool_ and given.ndim == 1 and count in (None, len(given)):
        given = np.flatnonzero(given)
    # sinter's packed masks, and masks of 0 and 1, would otherwise pass for the numbers of detectors.
    is_mask = given.dtype == np.uint8 or len(np.unique(given)) < given.size
    if given.ndim != 1 or (given.size and (given.dtype.kind not in "iu" or is_mask)):
        each = "detector" if count is None else f"of the {count}"
        raise InputError(
            f"postselect is {given!r:.60}, but must be 'all', distinct numbers of detectors "
            f"(not as uint8), or a boolean for each {each}"
        )
    return ",".join(map(str, given.tolist()))


class _Sampler:
    """Each call goes on from the shots of the last, so how they are cut into calls does not change them."""

    def __init__(
        self, circuit: Sampled, detects: bool, keywords: dict[str, Any], postselect: str = ""
    ) -> None:
        if unknown := keywords.keys() - SamplerOptions.__annotations__.keys():
            raise InputError(
                f"a sampler has no option '{min(unknown)}'; use {', '.join(SamplerOptions.__annotations__)}"
            )
        noise = None if isinstance(keywords.get("noise"), str | os.PathLike) else keywords.pop("noise", None)
        options = native_options(keywords)
        if postselect:
            options.set("postselect", postselect.encode())
        began = time.monotonic()
        source, model = load(circuit, noise, options, read_source)
        if isinstance(source, _core.Circuit):
            source = _core.sampling.Source.of(source)
        spent = time.monotonic() - began
        self._native = _core.sampling.Sampler(source, detects, options, model, spent, warn)
        # Calls release the interpreter's lock, so threads that share a sampler take turns by this one.
        self._turn = threading.Lock()

    @property
    def num_qubits(self) -> int:
        return self._native.num_qubits

    @property
    def num_measurements(self) -> int:
        return self._native.num_measurements

    @property
    def num_detectors(self) -> int:
        return self._native.num_detectors

    @property
    def num_observables(self) -> int:
        return self._native.num_observables

    @property
    def seed(self) -> int:
        """The one that was given, or else the one that was drawn."""
        return self._native.seed

    @property
    def next_shot(self) -> int:
        """How many shots came before. A call that raises leaves it as it was."""
        with self._turn:
            return self._native.next_shot

    def seek(self, shot: int) -> None:
        """Sets `next_shot`, to draw shots again or to share out those of one seed."""
        with self._turn:
            self._native.seek(_count("shot", shot))

    @property
    def plan(self) -> Plan:
        """That of the last call, or before any, of the shots that it was compiled for."""
        with self._turn:
            return Plan(self._native)

    def __repr__(self) -> str:
        return f"<psifos.qec.{type(self).__name__} of {self.num_qubits} qubits, seed {self.seed}>"

    def _write(self, shots: int, **keywords: object) -> None:
        shots, options = _count("shots", shots), _core.Options()
        try:
            for keyword, value in keywords.items():
                if value is not None:
                    options.set(_FLAGS.get(keyword, keyword), os.fsencode(flag_text(value)))
            with self._turn:
                self._native.write(shots, options, warn)
        except InputError as error:
            names = {flag: keyword for keyword, flag in _FLAGS.items()}
            words = re.sub(r"(?<!\S)--(\w+)", lambda flag: names.get(flag[1], flag[1]), str(error))
            raise InputError(words) from None


class CompiledMeasurementSampler(_Sampler):
    """Samples the measurements of Stim text, a file, a `stim.Circuit` or a Qiskit circuit."""

    def __init__(
        self,
        circuit: Sampled,
        *,
        skip_reference_sample: bool = False,
        reference_sample: None = None,
        **options: Unpack[SamplerOptions],
    ) -> None:
        if skip_reference_sample or reference_sample is not None:
            raise InputError(
                "Psifos gives the measurements themselves, not flips from a reference sample; "
                "leave out skip_reference_sample and reference_sample"
            )
        super().__init__(circuit, False, dict(options))

    def sample(self, shots: int, *, bit_packed: bool = False) -> Shots:
        """A row for each shot: booleans, or with `bit_packed`, bytes with the lowest bit first."""
        shots = _count("shots", shots)
        rows = Destination("", None, shots, self.num_measurements, bit_packed)
        with self._turn:
            return rows.kept(self._native.sample(shots, rows.packed, False, False, None, warn))

    def sample_bit_packed(self, shots: int) -> Shots:
        return self.sample(shots, bit_packed=True)

    def sample_write(self, shots: int, *, filepath: Path, format: ShotFormat = "01") -> None:
        """Streams the shots to a file, which appears once it is whole."""
        self._write(shots, filepath=filepath, format=format)


class CompiledDetectorSampler(_Sampler):
    """Samples the detectors and observables of Stim text, a file or a `stim.Circuit`.

    Each is relative to its noiseless value where that is certain, and is otherwise the raw parity.
    """

    def __init__(
        self, circuit: Sampled, *, postselect: Detectors = None, **options: Unpack[SamplerOptions]
    ) -> None:
        # What is discarded bears on how it compiles. A mask's length can be checked only afterwards.
        super().__init__(circuit, True, dict(options), _detector_list(postselect, None))
        self.postselect(postselect)

    def postselect(self, detectors: Detectors) -> None:
        """From now on, discards the shots in which one of these fires.

        They are "all", their numbers, or a boolean for each detector. None keeps every shot.
        """
        words = _detector_list(detectors, self.num_detectors)
        with self._turn:
            self._native.postselect(words)

    @overload
    def sample(
        self,
        shots: int,
        *,
        separate_observables: Literal[True],
        bit_packed: bool = False,
        dets_out: Shots | None = None,
        obs_out: Shots | None = None,
    ) -> tuple[Shots, Shots]: ...

    @overload
    def sample(
        self,
        shots: int,
        *,
        prepend_observables: bool = False,
        append_observables: bool = False,
        separate_observables: Literal[False] = False,
        bit_packed: bool = False,
        dets_out: Shots | None = None,
        obs_out: Shots | None = None,
    ) -> Shots: ...

    def sample(
        self,
        shots: int,
        *,
        prepend_observables: bool = False,
        append_observables: bool = False,
        separate_observables: bool = False,
        bit_packed: bool = False,
        dets_out: Shots | None = None,
        obs_out: Shots | None = None,
    ) -> Shots | tuple[Shots, Shots]:
        """A row for each kept shot: booleans, or with `bit_packed`, bytes with the lowest bit first.

        `separate_observables` returns the detectors' rows and the observables'. `dets_out` and `obs_out` are
        arrays to fill, with a row for each shot that is attempted.
        """
        places = (bool(prepend_observables), bool(append_observables))
        if separate_observables and any(places):
            raise InputError("separate_observables cannot go with append_observables or prepend_observables")
        shots = _count("shots", shots)
        rows = Destination("dets_out", dets_out, shots, self._native.row_bits(*places), bit_packed)
        apart = None
        if separate_observables or obs_out is not None:
            apart = Destination("obs_out", obs_out, shots, self.num_observables, bit_packed)
        with self._turn:
            kept = self._native.sample(shots, rows.packed, *places, apart.packed if apart else None, warn)
        if apart is None:
            return rows.kept(kept)
        both = rows.kept(kept), apart.kept(kept)
        return both if separate_observables else both[0]

    def sample_bit_packed(
        self, shots: int, *, prepend_observables: bool = False, append_observables: bool = False
    ) -> Shots:
        return self.sample(
            shots,
            prepend_observables=prepend_observables,
            append_observables=append_observables,
            bit_packed=True,
        )

    def sample_write(
        self,
        shots: int,
        *,
        filepath: Path,
        format: ShotFormat = "01",
        obs_out_filepath: Path | None = None,
        obs_out_format: ShotFormat = "01",
        prepend_observables: bool = False,
        append_observables: bool = False,
    ) -> None:
        """Streams the kept shots to files, which appear once they are whole."""
        self._write(
            shots,
            filepath=filepath,
            format=format,
            obs_out_filepath=obs_out_filepath,
            obs_out_format=obs_out_format,
            prepend_observables=prepend_observables,
            append_observables=append_observables,
        )

    def tally(self, shots: int) -> Tally:
        """Counts shots without keeping them, which is the fastest way to sample."""
        shots = _count("shots", shots)
        with self._turn:
            discards, errors, detectors, observables = self._native.tally(shots, warn)
        return Tally(shots, discards, errors, np.array(detectors, np.int64), np.array(observables, np.int64))
