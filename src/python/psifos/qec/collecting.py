"""Psifos draws the shots of sinter's tasks. Stim gives their error models, and sinter's decoders decode."""

from __future__ import annotations

import time
from typing import Any, Unpack

import numpy as np

from psifos.errors import InputError
from psifos.qec.arrays import Shots
from psifos.qec.samplers import CompiledDetectorSampler, SamplerOptions

try:
    import sinter
except ModuleNotFoundError as error:
    error.add_note("pip install 'psifos[qec]' adds sinter, Stim and PyMatching")
    raise

# A batch grows until it takes this long, so a task passes its `max_errors` by little.
_BATCH_SECONDS = 0.05
_FIRST_BATCH = 1024
_MOST_BATCH_BYTES = 2**24


class SinterSampler(sinter.Sampler):
    """For sinter's `custom_decoders`. `decoder` is a `sinter.Decoder`, or the name of one of sinter's own.

    The options are those of `compile_detector_sampler`. sinter starts a worker for each core, so by default
    each samples on one thread of the CPU.
    """

    def __init__(
        self, decoder: str | sinter.Decoder = "pymatching", **options: Unpack[SamplerOptions]
    ) -> None:
        if isinstance(decoder, str) and decoder not in sinter.BUILT_IN_DECODERS:
            raise InputError(f"sinter has no decoder '{decoder}'; use {', '.join(sinter.BUILT_IN_DECODERS)}")
        if options.get("seed") is not None:
            raise InputError("a sampler for sinter takes no seed, as every worker would draw the same shots")
        self.decoder = decoder
        self.options: SamplerOptions = {"threads": 1, "backend": "cpu"}
        self.options.update(options)

    def compiled_sampler_for_task(self, task: sinter.Task) -> sinter.CompiledSampler:
        if task.circuit is None or task.detector_error_model is None:
            raise InputError(
                "the task needs a circuit and a detector error model, as sinter.collect gives it"
            )
        decoder = sinter.BUILT_IN_DECODERS[self.decoder] if isinstance(self.decoder, str) else self.decoder
        return _CompiledTask(
            task,
            CompiledDetectorSampler(task.circuit, **self.options),
            decoder.compile_decoder_for_dem(dem=task.detector_error_model),
        )


def sinter_samplers() -> dict[str, SinterSampler]:
    """For `custom_decoders`, and for `--custom_decoders_module_function psifos.qec:sinter_samplers`."""
    return {"psifos": SinterSampler(), "psifos-correlated": SinterSampler("pymatching-correlated")}


class _CompiledTask(sinter.CompiledSampler):
    def __init__(self, task: sinter.Task, sampler: CompiledDetectorSampler, decoder: Any) -> None:
        self._sampler = sampler
        self._decoder = decoder
        self._checked_observables = task.postselected_observables_mask
        selected = np.zeros(sampler.num_detectors, np.bool_)
        if task.postselection_mask is not None:
            bits = np.unpackbits(task.postselection_mask, count=len(selected), bitorder="little")
            selected = bits.view(np.bool_)
        sampler.postselect(selected)
        row_bytes = (len(selected) + 7) // 8
        # If kept shots have no events, and the decoder then predicts no flips, tallies say all.
        self._tallies = (
            selected.all()
            and self._checked_observables is None
            and not self._predict(np.zeros((1, row_bytes), np.uint8)).any()
        )
        most = 2**40 if self._tallies else max(_MOST_BATCH_BYTES // (row_bytes + 1), 1)
        self._most = min(most, task.collection_options.max_batch_size or most)
        self._batch = min(_FIRST_BATCH, self._most)

    def handles_throttling(self) -> bool:
        """sinter's own batches stop at 1,024 shots, which take less time than asking for them."""
        return True

    def sample(self, suggested_shots: int) -> sinter.AnonTaskStats:
        shots = min(suggested_shots, self._batch)
        began = time.monotonic()
        if self._tallies:
            tally = self._sampler.tally(shots)
            discards, errors = tally.discards, tally.errors
        else:
            discards, errors = self._decode(shots)
        seconds = time.monotonic() - began
        if shots == self._batch and seconds < _BATCH_SECONDS:
            self._batch = min(2 * self._batch, self._most)
        return sinter.AnonTaskStats(shots=shots, errors=errors, discards=discards, seconds=seconds)

    def _predict(self, events: Shots) -> Shots:
        return np.asarray(self._decoder.decode_shots_bit_packed(bit_packed_detection_event_data=events))

    def _decode(self, shots: int) -> tuple[int, int]:
        """The discards and the errors."""
        events, flips = self._sampler.sample(shots, separate_observables=True, bit_packed=True)
        if len(events) == 0:
            return shots, 0
        predicted, width = self._predict(events), flips.shape[1]
        if predicted.shape not in ((len(flips), width), (len(flips), width + 1)):
            raise InputError(f"the decoder's predictions have the shape {predicted.shape}, not {flips.shape}")
        mistakes = predicted[:, :width] ^ flips
        # A decoder gives up on a shot by setting one more byte.
        kept = ~predicted[:, width:].any(axis=1)
        if self._checked_observables is not None:
            kept &= ~(mistakes & self._checked_observables).any(axis=1)
        return shots - int(np.count_nonzero(kept)), int(np.count_nonzero(kept & mistakes.any(axis=1)))
