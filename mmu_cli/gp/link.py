"""The monotone map between a process's latent values and the outputs that it emulates."""

from typing import Any, NamedTuple

from mmu_cli.arrays import Floats
from mmu_cli.compiled.decorators import inner
from mmu_cli.gp.warp import bend, unbend, unbend_slope


class Link(NamedTuple):
    """latent = bend((value - low) / width, amount) - centre. The defaults change nothing."""

    low: float = 0.0
    width: float = 1.0
    amount: float = 0.0
    centre: float = 0.0


def link_for(values: Floats, amount: float) -> Link:
    """The link that bends these values over their own range, and centres them."""
    link = Link(float(values.min()), float(values.max() - values.min()), float(amount))
    return link._replace(centre=float(to_latent(link, values).mean()))


def to_latent(link: Link, values: Floats) -> Floats:
    return bend((values - link.low) / link.width, link.amount) - link.centre


@inner
def from_latent(link: Link, latent: Any) -> Any:
    return link.low + link.width * unbend(latent + link.centre, link.amount)


@inner
def slope_of(link: Link, latent: Any) -> Any:
    """The derivative of `from_latent`."""
    return link.width * unbend_slope(latent + link.centre, link.amount)
