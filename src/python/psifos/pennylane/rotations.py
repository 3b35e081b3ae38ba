"""Operators that are products of Pauli rotations, and reach the simulator as such."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import pennylane as qp
from pennylane.operation import Operation, Operator


class Rotation(NamedTuple):
    """By `scale` times one of an operator's parameters, on some places among its wires."""

    letters: str
    places: tuple[int, ...]
    scale: float = 1.0
    parameter: int = 0


class Formula(NamedTuple):
    rotations: tuple[Rotation, ...]
    repeats: int = 1


class PauliRotations(Operation):
    """One operator, however long its formula. Its parameters may be broadcast."""

    grad_method = None

    def __init__(self, *parameters: Any, wires: Any, formula: Formula) -> None:
        self._hyperparameters = {"formula": formula}
        super().__init__(*parameters, wires=wires)

    @property
    def ndim_params(self) -> tuple[int, ...]:
        return (0,) * len(self.data)

    @staticmethod
    def compute_decomposition(*parameters: Any, wires: Any, formula: Formula) -> list[Operator]:
        once = [
            qp.PauliRot(scale * parameters[number], letters or "I", wires.subset(places or (0,)))
            for letters, places, scale, number in formula.rotations
        ]
        # A measurement of all wires orders them as they first appear, which the identity keeps.
        return [qp.Identity(wires), *once * formula.repeats]


def _with_parameters(op: PauliRotations, parameters: Sequence[Any]) -> PauliRotations:
    """PennyLane's own way would copy the formula."""
    return PauliRotations(*parameters, wires=op.wires, formula=op.hyperparameters["formula"])


qp.ops.functions.bind_new_parameters.register(PauliRotations, _with_parameters)

# The Paulis on the orbitals of an excitation, and their signs. Between the two of a pair, each wire has Z.
_SINGLE = {"YX": -1, "XY": 1}
_DOUBLE = {"XXYX": -1, "YXYY": -1, "XYYY": -1, "XXXY": -1, "YXXX": 1, "XYXX": 1, "YYYX": 1, "YYXY": 1}


@cache
def _excitation(*spans: int) -> Formula:
    signs = _SINGLE if len(spans) == 1 else _DOUBLE
    pattern = "".join("{}" + "Z" * (span - 2) + "{}" for span in spans)
    places = tuple(range(sum(spans)))
    return Formula(
        tuple(Rotation(pattern.format(*ends), places, sign / len(signs)) for ends, sign in signs.items())
    )


def formula_of(op: Operator) -> Formula | None:
    """None unless the operator is such a product by its class."""
    name, settings = op.name, op.hyperparameters
    if name == "PauliRotations":
        formula: Formula = settings["formula"]
        return formula
    if name in ("PauliRot", "MultiRZ"):
        width = len(op.wires)
        return Formula((Rotation(settings.get("pauli_word", "Z" * width), tuple(range(width))),))
    if name == "FermionicSingleExcitation":
        return _excitation(len(op.wires))
    if name == "FermionicDoubleExcitation":
        spans = len(settings["wires1"]), len(settings["wires2"])
        # Where the two overlap, only its gates say what it does.
        return _excitation(*spans) if sum(spans) == len(op.wires) else None
    return None
