"""The PennyLane device `psifos.qubit`."""

from psifos.pennylane.device import PsifosQubit

__all__ = ["PsifosQubit"]
