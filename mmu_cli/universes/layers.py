"""How a layer reflects and transmits S_N currents, and how layers add up.

A thin slice is solved by the power series of its matrix exponential, then doubled to the full
width. Adding only sums and multiplies positive matrices, so a current of 1e-84 keeps its digits,
and nothing degenerates at c = 0 or c = 1 as the sum of exponentials does.
"""

import math
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.universes.ordinates import Ordinates

SERIES_TERMS = 24  # of a matrix whose norm is at most 2: the next term is below 1e-17


class Layer(NamedTuple):
    """Current leaving along each ordinate, for unit current entering along each: (out, in)."""

    reflection: Floats
    transmission: Floats


def homogeneous(optical_width: float, c: float, directions: Ordinates) -> Layer:
    doublings = math.ceil(math.log2(max(optical_width / directions.cosines[0], 1)))
    layer = _thin(optical_width / 2**doublings, c, directions)
    for _ in range(doublings):
        layer = in_front(layer, layer)
    return layer


def in_front(front: Layer, rest: Layer) -> Layer:
    """The stack made by putting a homogeneous layer on the lit side of others."""
    echoes = np.eye(len(front.reflection)) - front.reflection @ rest.reflection
    entering = np.linalg.solve(echoes, front.transmission)
    reflection = front.reflection + front.transmission @ rest.reflection @ entering
    return Layer(reflection, rest.transmission @ entering)


def _thin(optical_width: float, c: float, directions: Ordinates) -> Layer:
    cosines, weights = directions
    half = len(cosines)
    scattering = c / 2 * np.outer(weights, 1 / cosines)
    loss = np.diag(1 / cosines) - scattering
    backwards = optical_width * np.block([[loss, -scattering], [scattering, -loss]])
    near = term = np.eye(2 * half, half)  # both ways at the lit face, for unit current transmitted
    for power in range(1, SERIES_TERMS + 1):
        term = backwards @ term / power
        near = near + term
    transmission = np.linalg.inv(near[:half]).astype(np.float64)
    return Layer(near[half:] @ transmission, transmission)
