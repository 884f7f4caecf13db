"""Particles in a slab by the diffusion approximation, with Marshak's boundary conditions."""

import math

from mmu_cli.universes.ordinates import incident_currents


def slab_diffusion(
    width: float, D: float, sigma_a: float, order: int = 8, incident: float | None = None
) -> dict[str, float]:
    """The currents `reflected` and `transmitted`. In a strong absorber the first is negative.

    `incident` is the entering current: by default, that of unit isotropic flux in S_`order`.
    """
    if width < 0 or D <= 0 or sigma_a < 0:
        raise ValueError("D must be positive, and width and sigma_a cannot be negative")
    if incident is None:
        incident = float(incident_currents(order, "isotropic").sum())
    depth = width * math.sqrt(sigma_a / D)  # in diffusion lengths
    reach = width / (2 * D) * (math.tanh(depth) / depth if depth else 1)
    absorption = 4 * D * sigma_a
    denominator = 2 + (1 + absorption) * reach
    secant = 2 * math.exp(-depth) / (1 + math.exp(-2 * depth))
    return {
        "reflected": incident * (1 - absorption) * reach / denominator,
        "transmitted": incident * 2 * secant / denominator,
    }
