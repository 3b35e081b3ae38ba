"""Error correction: samplers with the interface of Stim's, and one for sinter.

Only `SinterSampler` and `sinter_samplers` need sinter, Stim and PyMatching, which the extra `qec` installs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from psifos.qec.samplers import CompiledDetectorSampler, CompiledMeasurementSampler, SamplerOptions, Tally

if TYPE_CHECKING:
    from psifos.qec.collecting import SinterSampler as SinterSampler
    from psifos.qec.collecting import sinter_samplers as sinter_samplers

# Stim has these as methods of its circuit.
compile_sampler = CompiledMeasurementSampler
compile_detector_sampler = CompiledDetectorSampler

__all__ = [
    "CompiledDetectorSampler",
    "CompiledMeasurementSampler",
    "SamplerOptions",
    "Tally",
    "compile_detector_sampler",
    "compile_sampler",
]


def __getattr__(name: str) -> object:
    if name in ("SinterSampler", "sinter_samplers"):
        return getattr(import_module("psifos.qec.collecting"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
