"""Monotone maps of [0, 1] onto itself. From Python they take arrays, and when compiled, numbers."""

from typing import Any

import numpy as np

from mmu_cli.compiled.decorators import inner

STRAIGHT = 1e-9  # a smaller bend than this is none


@inner
def bend(unit: Any, amount: float) -> Any:
    """A shifted logarithm. It stretches the low end, or the high end if `amount` is negative."""
    return unit if abs(amount) < STRAIGHT else np.log1p(np.expm1(amount) * unit) / amount


@inner
def unbend(bent: Any, amount: float) -> Any:
    return bent if abs(amount) < STRAIGHT else np.expm1(amount * bent) / np.expm1(amount)


@inner
def unbend_slope(bent: Any, amount: float) -> Any:
    return np.exp(amount * bent) * (1.0 if abs(amount) < STRAIGHT else amount / np.expm1(amount))


@inner
def warp(unit: float, first: float, second: float) -> float:
    """A shifted Box–Cox map, of power `second / first`.

    Past either end it goes on smoothly and ever faster, so that far points are never alike.
    """
    if first == second:
        return unit
    if 0.0 <= unit <= 1.0:
        return unbend(bend(unit, first), second)
    end = 0.0 if unit < 0.0 else 1.0
    beyond = unit - end
    return end + beyond * (unbend_slope(end, second) / unbend_slope(end, first) + abs(beyond) / 2)
