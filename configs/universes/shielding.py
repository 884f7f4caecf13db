"""The dose rate from a point source of gamma rays behind a wall."""

import numpy as np


def uncollided(thickness, distance, source, attenuation):
    return source * np.exp(-attenuation * thickness) / distance**2


def with_build_up(thickness, distance):
    """Berger's form of the build-up factor."""
    free_paths = 0.15 * thickness
    build_up = 1 + 1.1 * free_paths * np.exp(0.04 * free_paths)
    return build_up * uncollided(thickness, distance, 1000, 0.15)
