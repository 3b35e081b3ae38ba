"""Aer's methods of QuantumCircuit, such as `save_statevector`, for programs that no longer import Aer.

The instructions have the names, labels and parameters of Aer's, so one reader serves both.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from qiskit.circuit import Instruction, InstructionSet, QuantumCircuit
from qiskit.quantum_info import Operator, Pauli, SparsePauliOp, Statevector

from psifos.errors import InputError


class Directive(Instruction):
    """The transpiler leaves it alone, and moves nothing across it."""

    _directive = True

    def __init__(self, name: str, num_qubits: int, params: Sequence[Any], label: str | None = None) -> None:
        super().__init__(name, num_qubits, 0, params, label=label)


def _qubits_named(circuit: QuantumCircuit, given: Any) -> list[Any]:
    """By anything that names a gate's qubits, or by a list of such, whose registers are laid end to end."""
    if isinstance(given, Iterable):
        return [qubit for each in given for qubit in _qubits_named(circuit, each)]
    return list(circuit.qubits[given]) if isinstance(given, slice) else [given]


def _save(
    circuit: QuantumCircuit,
    name: str,
    qubits: Any,
    label: str,
    flags: dict[str, bool],
    params: Sequence[Any] = (),
) -> InstructionSet:
    for flag, value in flags.items():
        if value or flag not in ("pershot", "conditional", "unnormalized"):
            raise InputError(f"{name} is given {flag}={value}, which is not supported")
    if qubits is None:
        qubits = circuit.qubits
    qubits = _qubits_named(circuit, qubits)
    return circuit.append(Directive(name, len(qubits), params, label), qubits)


def _indices(states: Sequence[int | str]) -> list[int]:
    return [
        int(each, 16 if each.startswith("0x") else 2) if isinstance(each, str) else each for each in states
    ]


def _moments(operator: Any, second: bool) -> list[tuple[str, tuple[float, float]]]:
    """Each Pauli string with its coefficients in the operator and in its square."""
    if not isinstance(operator, Pauli | SparsePauliOp):
        operator = SparsePauliOp.from_operator(Operator(operator))
    operator = SparsePauliOp(operator).simplify(atol=0)
    if abs(operator.coeffs.imag).max() > operator.atol:
        raise InputError("the operator of an expectation value must be Hermitian")
    moments = [(label, (weight.real, 0.0)) for label, weight in operator.label_iter()]
    if second:
        square = operator.dot(operator).simplify(atol=0)
        moments += [(label, (0.0, weight.real)) for label, weight in square.label_iter()]
    return moments


def save_statevector(self: QuantumCircuit, label: str = "statevector", **flags: bool) -> InstructionSet:
    return _save(self, "save_statevector", None, label, flags)


def save_statevector_dict(self: QuantumCircuit, label: str = "statevector", **flags: bool) -> InstructionSet:
    return _save(self, "save_statevector_dict", None, label, flags)


def save_state(self: QuantumCircuit, label: str | None = None, **flags: bool) -> InstructionSet:
    return _save(self, "save_state", None, label or "_method_", flags)


def save_unitary(self: QuantumCircuit, label: str = "unitary", **flags: bool) -> InstructionSet:
    return _save(self, "save_unitary", None, label, flags)


def save_amplitudes(
    self: QuantumCircuit, params: Sequence[int | str], label: str = "amplitudes", **flags: bool
) -> InstructionSet:
    return _save(self, "save_amplitudes", None, label, flags, _indices(params))


def save_amplitudes_squared(
    self: QuantumCircuit, params: Sequence[int | str], label: str = "amplitudes_squared", **flags: bool
) -> InstructionSet:
    return _save(self, "save_amplitudes_sq", None, label, flags, _indices(params))


def save_density_matrix(
    self: QuantumCircuit, qubits: Any = None, label: str = "density_matrix", **flags: bool
) -> InstructionSet:
    return _save(self, "save_density_matrix", qubits, label, flags)


def save_probabilities(
    self: QuantumCircuit, qubits: Any = None, label: str = "probabilities", **flags: bool
) -> InstructionSet:
    return _save(self, "save_probabilities", qubits, label, flags)


def save_probabilities_dict(
    self: QuantumCircuit, qubits: Any = None, label: str = "probabilities", **flags: bool
) -> InstructionSet:
    return _save(self, "save_probabilities_dict", qubits, label, flags)


def save_expectation_value(
    self: QuantumCircuit, operator: Any, qubits: Any, label: str = "expectation_value", **flags: bool
) -> InstructionSet:
    return _save(self, "save_expval", qubits, label, flags, _moments(operator, second=False))


def save_expectation_value_variance(
    self: QuantumCircuit, operator: Any, qubits: Any, label: str = "expectation_value_variance", **flags: bool
) -> InstructionSet:
    return _save(self, "save_expval_var", qubits, label, flags, _moments(operator, second=True))


def set_statevector(self: QuantumCircuit, state: Any) -> InstructionSet:
    return self.append(Directive("set_statevector", self.num_qubits, [Statevector(state).data]), self.qubits)


def extend_circuits() -> None:
    """Aer's own methods are kept if they are there, and replace these if it is imported later."""
    for name, method in globals().items():
        if name.startswith(("save_", "set_")) and not hasattr(QuantumCircuit, name):
            setattr(QuantumCircuit, name, method)
