"""Psifos as a Qiskit backend and as Qiskit's primitives, with the interface of Qiskit Aer."""

from psifos.qiskit import instructions
from psifos.qiskit.backend import PsifosBackend
from psifos.qiskit.estimator import Estimator
from psifos.qiskit.sampler import Sampler

# Aer's names, so that only the module of an import has to change.
EstimatorV2 = Estimator
SamplerV2 = Sampler

__all__ = ["Estimator", "EstimatorV2", "PsifosBackend", "Sampler", "SamplerV2"]

instructions.extend_circuits()
