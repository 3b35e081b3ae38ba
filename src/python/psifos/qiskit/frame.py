"""What surrounds an instruction: where its bits live, and the modifiers and blocks that it stands in."""

from collections import ChainMap
from collections.abc import Sequence
from typing import NamedTuple

from qiskit.circuit import Clbit, QuantumCircuit, Qubit

from psifos.errors import InputError

Wires = Sequence[int]


class NeedsValuesError(InputError):
    """An instruction cannot be converted until its parameters are numbers."""

    def __init__(self, name: str) -> None:
        super().__init__(f"'{name}' needs numbers for its parameters; bind them with assign_parameters")


class Frame(NamedTuple):
    qubits: dict[Qubit, int]
    clbits: ChainMap[Clbit, int]
    controls: tuple[int, ...] = ()
    control_values: tuple[int, ...] = ()
    power: int = 1
    """-1 under an odd number of inverses."""
    noisy: bool = True
    """False among the parts of a gate that noise attaches to as a whole."""
    certain: bool = True
    """Whether what stands here runs exactly once."""

    @property
    def modified(self) -> bool:
        return bool(self.controls) or self.power != 1

    def inside(self, block: QuantumCircuit, wires: Wires, bits: Wires) -> "Frame":
        """The frame of a definition or of a block of control flow, which is applied to these operands."""
        return self._replace(
            qubits=dict(zip(block.qubits, wires, strict=True)),
            clbits=self.clbits.new_child(dict(zip(block.clbits, bits, strict=True))),
        )

    def controlled(self, wires: Wires, state: int) -> "Frame":
        """Bit k of `state` is what `wires[k]` must hold."""
        values = [(state >> place) & 1 for place in range(len(wires))]
        return self._replace(
            controls=(*self.controls, *wires), control_values=(*self.control_values, *values)
        )

    def inverted(self) -> "Frame":
        return self._replace(power=-self.power)

    def quiet(self) -> "Frame":
        return self._replace(noisy=False)

    def uncertain(self) -> "Frame":
        return self._replace(certain=False)
