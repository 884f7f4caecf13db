"""The directions of S_N transport, and the flux that enters a slab along them."""

import functools
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats

MAX_ORDER = 1024


class Ordinates(NamedTuple):
    """The positive half of a Gauss-Legendre rule, most grazing first. Its weights sum to 1."""

    cosines: Floats
    weights: Floats


@functools.cache
def ordinates(order: float) -> Ordinates:
    """The directions of S_`order` that point into the slab."""
    if order not in range(2, MAX_ORDER + 1, 2):
        raise ValueError(f"order must be an even number from 2 to {MAX_ORDER}, not {order!r}")
    cosines, weights = np.polynomial.legendre.leggauss(int(order))
    return Ordinates(cosines[cosines > 0], weights[cosines > 0])


def incident_currents(order: float, incidence: str) -> Floats:
    """The current entering along each ordinate. A beam carries that of unit isotropic flux."""
    cosines, weights = ordinates(order)
    isotropic = cosines * weights
    if incidence == "isotropic":
        return isotropic
    beams = np.array([f"beam{number + 1}" for number in range(len(cosines))])
    if incidence not in list(beams):
        raise ValueError(f"incidence must be isotropic or beam1 to {beams[-1]}, not {incidence!r}")
    return (beams == incidence) * isotropic.sum()
