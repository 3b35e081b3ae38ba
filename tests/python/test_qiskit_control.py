"""Control flow and classical expressions, against known answers and against Aer."""

import operator

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import Clbit, Parameter, library
from qiskit.circuit.classical import expr, types
from qiskit.quantum_info import Pauli
from qiskit_aer import AerSimulator
from qiskit_support import assert_counts_follow, assert_same_state, scrambled

import psifos
from psifos.errors import InputError
from psifos.qiskit import PsifosBackend, Sampler


def counts_of(circuit, shots=64):
    return PsifosBackend().run(circuit, shots=shots, seed_simulator=1).result().get_counts()


def holding(value, width):
    """A circuit whose register "given" was measured to hold the value, and which has a register "out"."""
    circuit = QuantumCircuit(
        QuantumRegister(width + 1), ClassicalRegister(width, "given"), ClassicalRegister(4, "out")
    )
    for qubit in range(width):
        if value >> qubit & 1:
            circuit.x(qubit)
    circuit.measure(range(width), circuit.cregs[0])
    return circuit, *circuit.cregs


def output_of(circuit):
    (value,) = Sampler().run([circuit], shots=4).result()[0].data.out.get_int_counts()
    return value


def test_teleportation_moves_a_state():
    circuit = QuantumCircuit(3, 3)
    circuit.u(0.9, 0.4, 1.3, 0)
    circuit.h(1)
    circuit.cx([1, 0], [2, 1])
    circuit.h(0)
    circuit.measure([0, 1], [0, 1])
    for bit, correct in ((1, circuit.x), (0, circuit.z)):
        with circuit.if_test((bit, 1)):
            correct(2)
    circuit.append(library.UGate(0.9, 0.4, 1.3).inverse(), [2])
    circuit.measure(2, 2)
    assert set(counts_of(circuit, 256)) == {"000", "001", "010", "011"}


def random_program(generator, circuit, depth, in_loop=False):
    for _ in range(3):
        qubit, other = generator.choice(3, 2, replace=False).tolist()
        bit = circuit.clbits[generator.integers(3)]
        circuit.ry(generator.uniform(0.5, 2.5), qubit)
        circuit.cx(qubit, other)
        circuit.measure(qubit, bit)
        kind = generator.integers(6 if depth else 2)
        if kind == 0:
            circuit.reset(other)
        elif kind == 1 and in_loop:
            with circuit.if_test((bit, 1)):
                (circuit.break_loop if generator.random() < 0.5 else circuit.continue_loop)()
        elif kind in (2, 3):
            condition = (bit, 0) if kind == 2 else expr.less(circuit.cregs[0], int(generator.integers(1, 7)))
            with circuit.if_test(condition) as otherwise:
                random_program(generator, circuit, depth - 1, in_loop)
            with otherwise:
                circuit.h(other)
        elif kind == 4:
            with circuit.for_loop(range(2)):
                random_program(generator, circuit, depth - 1, True)
        elif kind == 5:
            with circuit.switch(circuit.cregs[0]) as case:
                with case(1, 6):
                    circuit.x(other)
                with case(2):
                    random_program(generator, circuit, depth - 1, in_loop)
                with case(case.DEFAULT):
                    circuit.sx(qubit)


@pytest.mark.parametrize("seed", range(10))
def test_random_programs_agree_with_aer(seed):
    circuit = QuantumCircuit(3, 3)
    random_program(np.random.default_rng(seed), circuit, depth=1)
    circuit.measure(0, 0)
    simulator = AerSimulator(max_parallel_threads=1)
    counts = simulator.run(circuit, shots=2000, seed_simulator=seed).result().get_counts()
    assert_counts_follow(counts, psifos.run(circuit, probabilities=True).probabilities)


def test_a_while_loop_repeats_until_success():
    circuit = QuantumCircuit(1, 1)
    with circuit.while_loop((0, 0)):
        circuit.ry(1.0, 0)
        circuit.measure(0, 0)
    assert counts_of(circuit) == {"1": 64}


def test_break_and_continue_leave_only_their_own_loop():
    circuit, _, out = holding(1, 1)
    turn = circuit.add_var("turn", expr.lift(0, types.Uint(4)))
    with circuit.while_loop(expr.less(turn, 9)):
        circuit.store(turn, expr.add(turn, 1))
        with circuit.if_test(expr.equal(turn, 2)):
            circuit.continue_loop()
        with circuit.if_test(expr.equal(turn, 5)):
            circuit.break_loop()
        with circuit.for_loop(range(7)):
            circuit.store(out, expr.add(out, 3))
            circuit.break_loop()
    assert output_of(circuit) == 9


def test_a_for_loop_gives_its_counter_to_angles():
    scale = Parameter("scale")
    circuit, reference = scrambled(2), scrambled(2)
    with circuit.for_loop([1, -2, 5]) as turn, circuit.for_loop(range(2)) as inner:
        circuit.rx(turn * scale + inner, 0)
        circuit.cz(0, 1)
    for angle in np.add.outer([0.3, -0.6, 1.5], [0, 1]).ravel():
        reference.rx(angle, 0)
        reference.cz(0, 1)
    assert_same_state(circuit.assign_parameters([0.3]), reference)


def test_a_for_loop_gives_its_counter_to_a_variable():
    circuit, _, out = holding(0, 1)
    with circuit.for_loop([2, 5, 7], expr.Var.new("turn", types.Uint(4))) as turn:
        circuit.store(out, expr.add(out, turn))
    assert output_of(circuit) == 14


def test_a_block_built_apart_is_mapped_by_position():
    inner = QuantumCircuit(2, 2)
    inner.x(0)
    inner.measure(0, 1)
    with inner.if_test((1, 1)):
        inner.x(1)
    inner.measure(1, 0)
    circuit = QuantumCircuit(3, 4)
    circuit.if_else((3, 1), QuantumCircuit(2, 2), inner, [2, 0], [2, 0])
    assert counts_of(circuit) == {"0101": 64}


ARITHMETIC = {
    expr.add: operator.add,
    expr.sub: operator.sub,
    expr.mul: operator.mul,
    expr.div: operator.floordiv,
    expr.bit_and: operator.and_,
    expr.bit_or: operator.or_,
    expr.bit_xor: operator.xor,
    expr.shift_left: operator.lshift,
    expr.shift_right: operator.rshift,
    expr.equal: operator.eq,
    expr.not_equal: operator.ne,
    expr.less: operator.lt,
    expr.less_equal: operator.le,
    expr.greater: operator.gt,
    expr.greater_equal: operator.ge,
    expr.logic_and: lambda left, right: bool(left and right),
    expr.logic_or: lambda left, right: bool(left or right),
}


@pytest.mark.parametrize("build", ARITHMETIC, ids=lambda build: build.__name__)
def test_operators_wrap_around_at_each_step(build):
    for left, right in [(13, 3), (2, 5), (0, 1), (7, 7)]:
        circuit, given, out = holding(left, 4)
        value = expr.cast(build(given, expr.lift(right, types.Uint(4))), types.Uint(4))
        circuit.store(out, expr.div(expr.bit_not(value), 1))
        circuit.store(out, expr.bit_not(out))
        assert output_of(circuit) == ARITHMETIC[build](left, right) % 16
    circuit, given, out = holding(13, 4)
    circuit.store(out, expr.div(expr.add(given, 7), 2))
    assert output_of(circuit) == 2


def test_bits_are_read_and_written_by_index():
    circuit, given, out = holding(0b10, 2)
    circuit.store(expr.index(out, given), expr.index(given, 1))
    circuit.store(out[0], expr.index(expr.bit_not(out), expr.add(given, 1)))
    circuit.store(expr.index(out, 1), expr.logic_not(expr.index(out, given)))
    assert output_of(circuit) == 0b0101


def test_floats_compute():
    circuit, given, out = holding(5, 3)
    number = circuit.add_var("number", expr.mul(expr.cast(given, types.Float()), 1.5))
    with circuit.if_test(expr.less(expr.negate(number), -7.25)):
        circuit.store(out, expr.cast(number, types.Uint(4)))
    assert output_of(circuit) == 7


@pytest.mark.parametrize("flipped", [0, 1 << 3, 1 << 140])
def test_a_condition_sees_every_bit_of_a_wide_register(flipped):
    value = 3**94
    circuit, given, out = holding(value ^ flipped, 150)
    with circuit.if_test((given, value)):
        circuit.x(150)
    circuit.measure(150, out[0])
    assert output_of(circuit) == (flipped == 0)


def test_stores_count_without_any_measurement():
    circuit = QuantumCircuit(QuantumRegister(2), ClassicalRegister(3, "out"))
    circuit.x(0)
    circuit.store(circuit.cregs[0], 6)
    assert output_of(circuit) == 6


def test_a_pauli_product_is_measured():
    circuit = QuantumCircuit(2, 2)
    circuit.h(0)
    circuit.cx(0, 1)
    circuit.append(library.PauliProductMeasurement(Pauli("YY")), [0, 1], [0])
    circuit.append(library.PauliProductMeasurement(Pauli("XX")), [0, 1], [1])
    assert counts_of(circuit) == {"01": 64}


def test_loose_and_shared_bits_are_all_reported():
    bits = [Clbit() for _ in range(4)]
    circuit = QuantumCircuit(QuantumRegister(4), bits)
    circuit.add_register(ClassicalRegister(name="a", bits=[bits[2], bits[0]]))
    circuit.add_register(ClassicalRegister(name="b", bits=bits[:3]))
    circuit.x([0, 3])
    circuit.measure(range(4), bits)
    with circuit.if_test((circuit.cregs[0], 2)):
        circuit.x(1)
    circuit.measure(1, bits[1])
    assert counts_of(circuit) == {"1011": 64}
    assert psifos.run(circuit, shots=5).counts == {"1011": 5}
    data = Sampler().run([circuit], shots=5).result()[0].data
    assert (data.a.get_counts(), data.b.get_counts()) == ({"10": 5}, {"011": 5})


def test_what_has_no_value_or_no_end_is_refused():
    circuit = QuantumCircuit(1, 1)
    circuit.add_input("flag", types.Bool())
    with pytest.raises(InputError, match="input variable 'flag'"):
        counts_of(circuit)
    circuit = QuantumCircuit(1, 1)
    with circuit.for_loop(range(10**9)):
        circuit.x(0)
    with pytest.raises(InputError, match="turns"):
        counts_of(circuit)
