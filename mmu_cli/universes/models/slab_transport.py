"""Particles in a slab that scatters isotropically, by S_N transport with no spatial error."""

from collections.abc import Sequence

import numpy as np

from mmu_cli.universes.layers import homogeneous, in_front
from mmu_cli.universes.ordinates import incident_currents, ordinates

ByLayer = float | Sequence[float]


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
    stack = [homogeneous(*each, directions) for each in zip(optical_widths, ratios, strict=True)]
    slab, *nearer = reversed(stack) if face == "left" else stack
    for layer in nearer:
        slab = in_front(layer, slab)
    return {
        "reflected": float((slab.reflection @ incident).sum()),
        "transmitted": float((slab.transmission @ incident).sum()),
    }
