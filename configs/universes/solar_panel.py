"""The power of a panel of 60 silicon cells in direct sunlight."""

import numpy as np


def linear_panel(
    irradiance, angle, air_temperature, wind, rating, derating, still_cooling, wind_cooling
):
    light = irradiance * np.cos(np.radians(angle))
    celsius = cell_temperature(light, air_temperature, wind, still_cooling, wind_cooling)
    return rating * light / 1000 * (1 - derating * (celsius - 25))


def diode_panel(irradiance, angle, air_temperature, wind):
    cosine = np.cos(np.radians(angle))
    light = irradiance * cosine * np.expm1(-cosine / 0.16) / np.expm1(-1 / 0.16)  # Martin and Ruiz
    celsius = cell_temperature(light, air_temperature, wind, still_cooling=25, wind_cooling=6.8)
    return 400 * cell_power(light / 1000, celsius) / cell_power(1, 25)


def cell_temperature(light, air_temperature, wind, still_cooling, wind_cooling):
    """Faiman's heat balance."""
    return air_temperature + light / (still_cooling + wind_cooling * wind)


def cell_power(suns, celsius):
    """Current times open-circuit voltage times Green's fill factor, less a series loss."""
    thermal_voltage = 1.2 * 8.617e-5 * (celsius + 273.15)
    current = suns * (1 + 0.0005 * (celsius - 25))
    voltage = 0.68 - 0.002 * (celsius - 25) + thermal_voltage * np.log(suns)
    reduced = voltage / thermal_voltage
    fill = (reduced - np.log(reduced + 0.72)) / (reduced + 1)
    return current * voltage * fill * (1 - 0.03 * current / voltage)
