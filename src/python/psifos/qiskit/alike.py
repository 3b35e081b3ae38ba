"""Pubs whose circuits differ only in their angles, as the rows of one table."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple
from uuid import uuid4

import numpy as np
from qiskit.circuit import Barrier, Measure, ParameterVector, QuantumCircuit, Reset

from psifos.qiskit.runner import Table


class Member(NamedTuple):
    """A pub. It joins only those of its `kind`, and in a table of at most `most_rows`."""

    circuit: QuantumCircuit
    table: Table
    kind: Hashable
    most_rows: int = 1 << 20


class Joined(NamedTuple):
    circuit: QuantumCircuit
    table: Table
    rows: dict[int, slice]
    """For the number of each member."""


def _form(circuit: QuantumCircuit) -> tuple[Hashable, list[float]]:
    """All but the numbers in its gates, and those. A circuit of other instructions is like no other."""
    steps, numbers = [], []
    for instruction in circuit.data:
        if not (
            instruction.is_standard_gate() or isinstance(instruction.operation, Measure | Barrier | Reset)
        ):
            return id(circuit), []
        values = instruction.params
        numbers += [value for value in values if type(value) is float]
        symbols = (None if type(value) is float else value for value in values)
        steps.append((instruction.name, instruction.label, instruction.qubits, instruction.clbits, *symbols))
    bits = tuple(circuit.qubits), tuple(circuit.clbits), *((each.name, *each) for each in circuit.cregs)
    return (bits, tuple(circuit.parameters), circuit.num_vars, tuple(steps)), numbers


def _opened(circuit: QuantumCircuit, varying: Sequence[int]) -> tuple[QuantumCircuit, ParameterVector]:
    """With parameters in place of some of the numbers that `_form` lists."""
    inputs = ParameterVector(f"angle {uuid4().hex}", len(varying))
    replacements = dict(zip(varying, inputs, strict=True))
    opened, number = circuit.copy(), 0
    for index, instruction in enumerate(circuit.data):
        values, is_changed = list(instruction.params), False
        for place, value in enumerate(values):
            if type(value) is float:
                is_changed |= number in replacements
                values[place] = replacements.get(number, value)
                number += 1
        if is_changed:
            # Replacing the parameters alone would keep a gate object that has the old numbers.
            gate = instruction.operation.base_class(*values, label=instruction.label)
            opened.data[index] = instruction.replace(operation=gate)
    return opened, inputs


def _joined(members: dict[int, Member], numbers: dict[int, list[float]]) -> Joined:
    circuit = next(iter(members.values())).circuit
    sizes = [len(each.table) for each in members.values()]
    table = np.concatenate([each.table for each in members.values()])
    own = np.array([numbers.get(id(each.circuit), []) for each in members.values()])
    if varying := np.flatnonzero((own != own[0]).any(axis=0)).tolist():
        given = list(circuit.parameters)
        circuit, inputs = _opened(circuit, varying)
        column_of = {parameter: column for column, parameter in enumerate([*given, *inputs])}
        table = np.hstack([table, own[:, varying].repeat(sizes, axis=0)])
        table = table[:, [column_of[parameter] for parameter in circuit.parameters]]
    spans = (slice(*span) for span in pairwise(accumulate(sizes, initial=0)))
    return Joined(circuit, table, dict(zip(members, spans, strict=True)))


def join_alike(members: Sequence[Member]) -> Iterator[Joined]:
    """Each member is in one of them."""
    circuits = {id(each.circuit): each.circuit for each in members}
    lengths = Counter(map(len, circuits.values()))
    forms: dict[Hashable, int] = {}
    form_of, numbers = {}, {}
    for key, circuit in circuits.items():
        form, numbers[key] = _form(circuit) if lengths[len(circuit)] > 1 else (key, [])
        form_of[key] = forms.setdefault(form, len(forms))
    groups: dict[Hashable, list[dict[int, Member]]] = defaultdict(lambda: [{}])
    rows: Counter[Hashable] = Counter()
    for number, each in enumerate(members):
        kind = form_of[id(each.circuit)], each.kind
        rows[kind] += len(each.table)
        if rows[kind] > each.most_rows and groups[kind][-1]:
            groups[kind].append({})
            rows[kind] = len(each.table)
        groups[kind][-1][number] = each
    for group in (group for own in groups.values() for group in own):
        joined = _joined(group, numbers)
        if joined.table.shape[1]:
            yield joined
        else:
            # Rows without a parameter run apart anyway, and so each pub may have its own seed and plan.
            for number, each in group.items():
                yield Joined(each.circuit, each.table, {number: slice(0, len(each.table))})
