"""What a peer is asked in the race on wide circuits."""

from dataclasses import dataclass

from .task import SHOTS


@dataclass(frozen=True)
class WideTask:
    threads: int
    cutoff: float = 0
    max_bond: int = 0  # Zero sets no cap, like the cutoff's.
    shots: int = SHOTS  # Of a model that observes nothing.
    setting: str = ""
    cap: float = 600  # The seconds after which the call is stopped.

    def flags(self) -> list[str]:
        """The same caps for Psifos."""
        caps = {"cutoff": self.cutoff, "max-bond": self.max_bond}
        return [f"--threads={self.threads}", *(f"--{name}={value}" for name, value in caps.items() if value)]
