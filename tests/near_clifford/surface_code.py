"""A rotated surface code in OpenQASM 3, with a logical T gate."""

from itertools import product


def checks(distance):
    """Each as its letter and its data qubits, which are numbered row by row."""
    for row, column in product(range(-1, distance), repeat=2):
        letter = "XZ"[(row + column) % 2]
        corners = product((row, row + 1), (column, column + 1))
        qubits = [r * distance + c for r, c in corners if 0 <= r < distance and 0 <= c < distance]
        on_its_side = (row if letter == "X" else column) in (-1, distance - 1)
        if len(qubits) == 4 or (len(qubits) == 2 and on_its_side):
            yield letter, qubits


def surface_code(distance, rounds):
    """Encodes |+>, turns it by T between rounds of checks, and reads the data in the X basis."""
    data = distance**2
    text = f'OPENQASM 3.0; include "stdgates.inc"; qubit[{data}] d; qubit[{data - 1}] a;'
    text += "".join(f"bit[{data - 1}] s{turn};" for turn in range(rounds)) + f"bit[{data}] c; h d;\n"
    for turn in range(rounds):
        if turn == 1:
            # The logical Z is the first row.
            gather = "".join(f"cx d[{qubit}], d[0];" for qubit in range(1, distance))
            text += f"{gather} t d[0]; {gather}\n"
        for index, (letter, qubits) in enumerate(checks(distance)):
            gates = "".join(f"c{letter.lower()} a[{index}], d[{qubit}];" for qubit in qubits)
            text += f"h a[{index}]; {gates} h a[{index}];\n"
        text += f"s{turn} = measure a; reset a;\n"
    return text + "h d; c = measure d;\n"


def kept_and_flipped(counts, distance):
    """The shots that no detector fires in, and those of them whose logical X, the first column, is -1."""
    all_checks = list(checks(distance))
    kept = flipped = 0
    for key, count in counts.items():
        *syndromes, data = (register[::-1] for register in reversed(key.split()))
        first = syndromes[0]
        quiet = all(each == first for each in syndromes) and not any(
            letter == "X" and (first[index] == "1" or sum(int(data[qubit]) for qubit in qubits) % 2)
            for index, (letter, qubits) in enumerate(all_checks)
        )
        kept += count * quiet
        flipped += count * quiet * (data[::distance].count("1") % 2)
    return kept, flipped
