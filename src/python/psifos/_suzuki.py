"""Suzuki's product formulas of even order."""


def stages(order: int) -> list[float]:
    """The lengths of the second-order steps that make one step of this order."""
    if order == 2:
        return [1.0]
    outer = 1 / (4 - 4 ** (1 / (order - 1)))
    return [part * each for part in (outer, outer, 1 - 4 * outer, outer, outer) for each in stages(order - 2)]
