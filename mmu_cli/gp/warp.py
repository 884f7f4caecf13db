"""Monotone maps of [0, 1] onto itself: the warp of an input, and the link of an output.

From Python they take arrays, and when compiled, numbers. `warp` takes only numbers.
"""

from typing import Any, NamedTuple

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.compiled.decorators import lean

STRAIGHT = 1e-9  # a smaller bend than this is none
MOST_GROWTH = 3.0  # past the runs' range a link grows by at most exp(this), so that it stays finite


@lean
def bend(unit: Any, amount: float) -> Any:
    """A shifted logarithm. It stretches the low end, or the high end if `amount` is negative."""
    return unit if abs(amount) < STRAIGHT else np.log1p(np.expm1(amount) * unit) / amount


@lean
def unbend(bent: Any, amount: float) -> Any:
    return bent if abs(amount) < STRAIGHT else np.expm1(amount * bent) / np.expm1(amount)


@lean
def unbend_slope(bent: Any, amount: float) -> Any:
    return np.exp(amount * bent) * (1.0 if abs(amount) < STRAIGHT else amount / np.expm1(amount))


@lean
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


class Link(NamedTuple):
    """The map from outputs to the latent values that a process models. By default, none.

    latent = bend((value - low) / width, amount) - centre
    """

    low: float = 0.0
    width: float = 1.0
    amount: float = 0.0
    centre: float = 0.0


def link_for(values: Floats, amount: float) -> Link:
    """The link that bends these values over their own range, and centres them."""
    low, width = float(values.min()), float(np.ptp(values)) or 1.0
    return Link(low, width, float(amount), float(bend((values - low) / width, amount).mean()))


def to_latent(link: Link, values: Floats) -> Floats:
    """The latent values of outputs."""
    return bend((values - link.low) / link.width, link.amount) - link.centre


@lean
def from_latent(link: Link, latent: Any) -> Any:
    """The outputs at latent values."""
    return link.low + link.width * unbend(_bent(link, latent), link.amount)


@lean
def slope_of(link: Link, latent: Any) -> Any:
    """The derivative of `from_latent`."""
    return link.width * unbend_slope(_bent(link, latent), link.amount)


@lean
def _bent(link: Link, latent: Any) -> Any:
    if abs(link.amount) < STRAIGHT:
        return latent + link.centre
    most = max(link.amount, 0.0) + MOST_GROWTH
    return np.minimum(link.amount * (latent + link.centre), most) / link.amount
