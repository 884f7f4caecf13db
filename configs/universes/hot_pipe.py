"""The heat that each metre of a lagged pipe loses to the air."""

import numpy as np

STEFAN_BOLTZMANN = 5.67e-8
AIR_CONDUCTIVITY, AIR_VISCOSITY, PRANDTL = 0.026, 1.5e-5, 0.71


def resistances(
    fluid_temperature,
    air_temperature,
    wind,
    diameter,
    lagging,
    conductivity,
    inner_film,
    fouling,
    still_film,
    wind_film,
    wind_exponent,
    emissivity,
    supports,
):
    outer = diameter + 2 * lagging
    radiation = 4 * emissivity * STEFAN_BOLTZMANN * (air_temperature + 273.15) ** 3
    film = still_film + wind_film * wind**wind_exponent + radiation
    inside = (1 / inner_film + fouling) / diameter + np.log(outer / diameter) / (2 * conductivity)
    conductance = np.pi / (inside + 1 / (film * outer)) + supports
    return conductance * (fluid_temperature - air_temperature)


def real_pipe(fluid_temperature, air_temperature, wind, diameter, lagging):
    outer = diameter + 2 * lagging
    air, excess = air_temperature + 273.15, fluid_temperature - air_temperature
    jacket = air + 10
    for _ in range(40):  # until the jacket's temperature settles
        mean = (fluid_temperature + jacket - 273.15) / 2
        conductivity = 0.033 + 1.2e-4 * mean + 4e-7 * mean**2
        inside = (1 / 800 + 0.001) / diameter + np.log(outer / diameter) / (2 * conductivity)
        radiation = 0.3 * STEFAN_BOLTZMANN * (jacket**2 + air**2) * (jacket + air)
        outside = 1 / ((convection(outer, wind, jacket, air) + radiation) * outer)
        jacket = air + excess * outside / (inside + outside)
    return (np.pi / (inside + outside) + 0.04) * excess


def convection(diameter, wind, surface, air):
    """Forced (Churchill and Bernstein) and free (Churchill and Chu) convection from a cylinder."""
    reynolds = wind * diameter / AIR_VISCOSITY
    laminar = 0.62 * reynolds**0.5 * PRANDTL ** (1 / 3) / (1 + (0.4 / PRANDTL) ** (2 / 3)) ** 0.25
    forced = 0.3 + laminar * (1 + (reynolds / 282000) ** (5 / 8)) ** 0.8
    rayleigh = 9.81 * (surface / air - 1) * diameter**3 * PRANDTL / AIR_VISCOSITY**2
    plume = 0.387 * rayleigh ** (1 / 6) / (1 + (0.559 / PRANDTL) ** (9 / 16)) ** (8 / 27)
    return (forced**4 + (0.6 + plume) ** 8) ** 0.25 * AIR_CONDUCTIVITY / diameter
