"""exp(-x) in a form that the compiler can vectorise, which a call to the C library is not."""

import math

import numpy as np

from mmu_cli.compiled.decorators import inlined

FARTHEST = 200.0  # smaller numbers than exp(-200) are slow to multiply
LOG_2 = math.log(2)
SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


@inlined
def decay(x: float) -> float:
    """For x ≥ 0, to within rounding: a power of 2, times a series for the little that is left."""
    x = min(x, FARTHEST)
    halvings = np.int32(x * (1 / LOG_2) + 0.5)
    left, total = halvings * LOG_2 - x, 0.0
    for coefficient in SERIES:
        total = total * left + coefficient
    return total * np.int64((1023 - halvings) << 52).view(np.float64)
