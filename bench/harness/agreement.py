"""Checks that two simulators' shots come from one distribution. Each returns how they differ, or nothing."""

import math
import statistics
import struct
from collections.abc import Sequence
from pathlib import Path

# In standard errors. Chance alone fails one comparison in 500 million.
THRESHOLD = 6


def moments_differ(ours: Sequence[int], theirs: Sequence[int]) -> str | None:
    """Compares how often each bit is 1, and how often it differs from each of the next two."""
    width = max(*ours, *theirs, 1).bit_length()
    for distance in (0, 1, 2):
        ones = []
        for shots in (ours, theirs):
            texts = (f"{shot ^ (shot >> distance if distance else 0):0{width}b}"[::-1] for shot in shots)
            ones.append([column.count("1") for column in zip(*texts, strict=True)])
        for bit, (our_ones, their_ones) in enumerate(zip(*ones, strict=True)):
            pooled = (our_ones + their_ones) / (len(ours) + len(theirs))
            error = math.sqrt(pooled * (1 - pooled) * (1 / len(ours) + 1 / len(theirs)))
            first, second = our_ones / len(ours), their_ones / len(theirs)
            if abs(first - second) > THRESHOLD * error:
                what = f"bits {bit} and {bit + distance} differ" if distance else f"bit {bit} is 1"
                return f"{what} in {first:.1%} of our shots and {second:.1%} of theirs"
    return None


def log_probabilities(state: Path, shots: Sequence[int]) -> list[float]:
    """`state` is a .npy file of single-precision amplitudes."""
    amplitude = struct.Struct("<ff")
    values = []
    with state.open("rb") as file:
        start = 10 + int.from_bytes(file.read(10)[8:], "little")
        floor = 1e-6 * amplitude.size / (state.stat().st_size - start)
        for shot in shots:
            file.seek(start + shot * amplitude.size)
            real, imaginary = amplitude.unpack(file.read(amplitude.size).ljust(amplitude.size, b"\0"))
            values.append(math.log(real * real + imaginary * imaginary + floor))
    return values


def likelihoods_differ(ours: Sequence[int], theirs: Sequence[int], state: Path) -> str | None:
    """Compares how likely a state makes each side's shots. In a random circuit, no few bits show a fault."""
    sides = [log_probabilities(state, shots) for shots in (ours, theirs)]
    first, second = map(statistics.fmean, sides)
    error = math.sqrt(sum(statistics.pvariance(side) / len(side) for side in sides))
    if abs(first - second) <= THRESHOLD * error + 1e-3:
        return None
    return f"the mean log-probability is {first:.3f} for our shots and {second:.3f} for theirs"


def rank_of_differences(shots: Sequence[int]) -> int:
    basis: dict[int, int] = {}
    for shot in shots:
        rest = shot ^ shots[0]
        while rest.bit_length() in basis:
            rest ^= basis[rest.bit_length()]
        if rest:
            basis[rest.bit_length()] = rest
    return len(basis)


def spans_differ(ours: Sequence[int], theirs: Sequence[int]) -> str | None:
    """A Clifford circuit's outcomes fill an affine space evenly, so a few more shots than bits settle it."""
    if min(len(ours), len(theirs)) < max(*ours, *theirs).bit_length() + 64:
        return None
    ranks = [rank_of_differences(shots) for shots in (ours, theirs, [*ours, *theirs])]
    if len(set(ranks)) == 1:
        return None
    return "our shots span {} dimensions, theirs {}, and both together {}".format(*ranks)
