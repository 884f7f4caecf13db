"""Particles in a slab that scatters isotropically, by S_N transport with no spatial error.

A thin slice is solved by the power series of its matrix exponential, then doubled to the full
width. Adding only sums and multiplies positive matrices, so a current of 1e-84 keeps its digits,
and nothing degenerates at c = 0 or c = 1 as the sum of exponentials does.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.universes.ordinates import Ordinates, incident_currents, ordinates

ByLayer = float | Sequence[float]


SERIES_TERMS = 24  # of a matrix whose norm is at most 2: the next term is below 1e-17


class Layer(NamedTuple):
    """Current leaving along each ordinate, for unit current entering along each: (out, in)."""

    reflection: Floats
    transmission: Floats


def slab_transport(
    width: ByLayer,
    c: ByLayer,
    sigma_t: ByLayer = 1.0,
    order: int = 8,
    incidence: str = "isotropic",
    face: str = "left",
    layers: Sequence[float] = (1.0,),
) -> dict[str, float]:
    """The currents that leave the lit face (`reflected`) and the other (`transmitted`).

    A list gives a value for each layer, from the left. `layers` splits a single `width` among them
    in the proportions given.
    """
    if face not in ("left", "right"):
        raise ValueError(f"face must be left or right, not {face!r}")
    if len({np.size(each) for each in (width, c, sigma_t, layers)} - {1}) > 1:
        raise ValueError("width, c, sigma_t and layers must list the same number of layers")
    if np.size(width) == len(layers) == 1 and np.size(c) * np.size(sigma_t) > 1:
        raise ValueError("give each layer's width as a list, or its share of width in `layers`")
    widths = np.multiply(width, layers) / np.sum(layers)
    optical_widths, ratios = np.broadcast_arrays(widths * sigma_t, c)
    if min(widths.min(), np.min(sigma_t), ratios.min()) < 0 or ratios.max() > 1:
        raise ValueError("width and sigma_t cannot be negative, and c must lie from 0 to 1")

    incident, directions = incident_currents(order, incidence), ordinates(order)
    stack = [_homogeneous(*each, directions) for each in zip(optical_widths, ratios, strict=True)]
    slab, *nearer = reversed(stack) if face == "left" else stack
    for layer in nearer:
        slab = _in_front(layer, slab)
    return {
        "reflected": float((slab.reflection @ incident).sum()),
        "transmitted": float((slab.transmission @ incident).sum()),
    }


def _homogeneous(optical_width: float, c: float, directions: Ordinates) -> Layer:
    doublings = math.ceil(math.log2(max(optical_width / directions.cosines[0], 1)))
    layer = _thin(optical_width / 2**doublings, c, directions)
    for _ in range(doublings):
        layer = _in_front(layer, layer)
    return layer


def _in_front(front: Layer, rest: Layer) -> Layer:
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
