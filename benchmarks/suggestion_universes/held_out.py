"""The universes that played no part in the design of the suggestions. Tune nothing on them."""

import numpy as np
from scipy.special import exp1, expit, exprel

from suggestion_universes.universe import Universe


def glow(wavelength, temperature, emissivity):
    """Planck's law for a grey body, in microns and kelvins."""
    return 1e4 * emissivity / wavelength**5 / np.expm1(14388 / (wavelength * temperature))


def well(time, distance, transmissivity, storage):
    """Theis's drawdown of the water table around a pumped well."""
    return exp1(distance**2 * storage / (4 * transmissivity * time)) / transmissivity


def two_tanks(time, first, second, tracer):
    """What flows out of two stirred tanks in series. Which has which rate cannot be told."""
    return tracer * first * second * time * np.exp(-first * time) * exprel((first - second) * time)


def real_gas(density, temperature, attraction, size, fading):
    """The pressure by Redlich and Kwong, in reduced units."""
    pull = attraction * density**2 / (temperature**fading * (1 + size * density))
    return temperature * density / (1 - size * density) - pull


def dielectric(log_frequency, strength, log_time, breadth, conduction, floor):
    """The loss of a Cole-Cole relaxation, with that of conduction."""
    relaxing = strength / (1 + (1j * 10 ** (log_frequency + log_time)) ** (1 - breadth))
    return floor - relaxing.imag + conduction / 10**log_frequency


def transistor(gate, drain, threshold, gain, swing, crowding, shortening, lowering):
    """A field-effect transistor's current, from weak inversion to saturation."""
    drive = gate - threshold + lowering * drain
    forward, back = (swing * np.logaddexp(0, each / swing) for each in (drive, drive - drain))
    return gain * (forward**2 - back**2) * (1 + shortening * drain) / (1 + crowding * forward)


def leaf(light, carbon, warmth, most, yield_, convexity, affinity, best, tolerance, respiration):
    """Net photosynthesis: a non-rectangular hyperbola in the light."""
    limit = most * carbon / (carbon + affinity) * np.exp(-(((warmth - best) / tolerance) ** 2))
    both = yield_ * light + limit
    gross = (both - np.sqrt(both**2 - 4 * convexity * yield_ * light * limit)) / (2 * convexity)
    return gross - respiration * 2 ** ((warmth - 25) / 10)


def wing(angle, slope, camber, stall, abruptness, plate, vortex, rounding, blockage):
    """Lift as the flow separates, from that of an aerofoil to that of a flat plate."""
    radians, separated = np.radians(angle), expit((angle - stall) / abruptness)
    attached = slope * np.sin(radians + camber) - rounding * radians**3
    detached = plate * np.sin(2 * radians) + vortex * np.sin(radians) ** 2
    return (attached + separated * (detached - attached)) * (1 + blockage * np.sin(radians))


HELD_OUT = {
    "glow": Universe(
        glow,
        {"wavelength": (1, 6)},
        {"temperature": (900, 1600, 1330), "emissivity": (0.3, 1, 0.55)},
        lambda y, wavelength: -0.012 * y * (wavelength - 2),
        0.012,
        (0.9,),
    ),
    "well": Universe(
        well,
        {"time": (0.5, 8), "distance": (1, 3)},
        {"transmissivity": (0.5, 3, 1.2), "storage": (0.05, 0.6, 0.22)},
        lambda y, time, distance: -0.004 * y * time,
        0.04,
        (0.9, 0.1),
    ),
    "two tanks": Universe(
        two_tanks,
        {"time": (0.2, 5)},
        {"first": (0.3, 2.5, 0.6), "second": (0.3, 2.5, 1.9), "tracer": (0.8, 1.2, 1.05)},
        None,
        0.006,
        (0.1,),
    ),
    "real gas": Universe(
        real_gas,
        {"density": (0.1, 1.5), "temperature": (1, 2)},
        {"attraction": (0.6, 1.8, 1.28), "size": (0.15, 0.4, 0.26), "fading": (0.2, 1, 0.5)},
        lambda y, density, temperature: 0.03 * density**3 / temperature,
        0.025,
        (0.9, 0.1),
    ),
    "dielectric": Universe(
        dielectric,
        {"log_frequency": (0, 3)},
        {
            "strength": (2, 8, 5.6),
            "log_time": (-2.2, -1, -1.75),
            "breadth": (0.1, 0.5, 0.24),
            "conduction": (0, 1.5, 0.5),
            "floor": (0, 0.3, 0.08),
        },
        lambda y, log_frequency: 0.008 * log_frequency**2,
        0.03,
        (0.9,),
    ),
    "transistor": Universe(
        transistor,
        {"gate": (0.6, 1.8), "drain": (0.1, 1.5)},
        {
            "threshold": (0.3, 0.7, 0.42),
            "gain": (0.5, 2, 1.4),
            "swing": (0.06, 0.15, 0.09),
            "crowding": (0.1, 1, 0.6),
            "shortening": (0, 0.2, 0.07),
            "lowering": (0, 0.1, 0.06),
        },
        lambda y, gate, drain: -0.025 * y**2 * drain,
        0.02,
        (0.9, 0.9),
    ),
    "leaf": Universe(
        leaf,
        {"light": (50, 1500), "carbon": (200, 800), "warmth": (15, 35)},
        {
            "most": (25, 60, 38),
            "yield_": (0.03, 0.08, 0.06),
            "convexity": (0.5, 0.95, 0.8),
            "affinity": (150, 500, 260),
            "best": (22, 32, 28),
            "tolerance": (14, 25, 17),
            "respiration": (0.5, 2, 1.1),
        },
        lambda y, light, carbon, warmth: -0.04 * y * (light / 1500) ** 2,
        0.3,
        (0.9, 0.9, 0.9),
    ),
    "wing": Universe(
        wing,
        {"angle": (0, 24)},
        {
            "slope": (5, 6.5, 5.9),
            "camber": (0, 0.07, 0.04),
            "stall": (12, 19, 16.5),
            "abruptness": (2, 4, 2.6),
            "plate": (0.8, 1.3, 1.0),
            "vortex": (0, 1, 0.3),
            "rounding": (0, 8, 3),
            "blockage": (0, 0.2, 0.12),
        },
        lambda y, angle: 0.02 * np.sin(angle / 5),
        0.015,
        (0.9,),
    ),
}
