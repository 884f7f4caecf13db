"""The pressure of carbon dioxide in MPa, from two equations of state."""

import numpy as np

GAS_CONSTANT = 8.314
CRITICAL_TEMPERATURE, CRITICAL_PRESSURE, ACENTRICITY = 304.13, 7377.0, 0.224  # K, kPa


def hard_spheres(temperature, density, gas_constant, covolume):
    return gas_constant * temperature * density / (1 - covolume * density) / 1000


def peng_robinson(temperature, density):
    volume = GAS_CONSTANT * CRITICAL_TEMPERATURE / CRITICAL_PRESSURE
    slope = 0.37464 + 1.54226 * ACENTRICITY - 0.26992 * ACENTRICITY**2
    softening = (1 + slope * (1 - np.sqrt(temperature / CRITICAL_TEMPERATURE))) ** 2
    attraction = 0.45724 * CRITICAL_PRESSURE * volume**2 * softening
    covolume = 0.0778 * volume
    filled = covolume * density
    cohesion = attraction * density**2 / (1 + 2 * filled - filled**2) / 1000
    return hard_spheres(temperature, density, GAS_CONSTANT, covolume) - cohesion
