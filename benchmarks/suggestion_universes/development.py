"""The universes that guided the design of the suggestions."""

import numpy as np

from suggestion_universes.universe import Universe


def ringing(t, damping, frequency):
    return np.exp(-damping * t) * np.cos(frequency * t)


def two_modes(x, a, b):
    """The sign of `a` cannot be told."""
    return np.sin(3 * a**2 * x) + b * x**2


def reactor(temperature, time, rate, energy, order):
    speed = np.exp(rate - energy * (1000 / temperature - 2.5))
    return 1 - (1 + (order - 1) * speed * time) ** (1 / (1 - order))


def dose(time, absorption, clearance, volume, lag):
    since = np.logaddexp(0, 8 * (time - lag)) / 8
    decay = clearance / volume
    curve = np.exp(-decay * since) - np.exp(-absorption * since)
    return 100 * absorption / (volume * (absorption - decay)) * curve


def resonance(frequency, centre, width, height, floor, tilt):
    return height / (1 + ((frequency - centre) / width) ** 2) + floor + tilt * frequency


def piston(mass, area, volume, spring, pressure, ambient, gas):
    force = pressure * area + 19.62 * mass - spring * volume / area
    stored = pressure * volume * ambient / gas
    swept = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * stored) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * stored / swept**2))


def flow_stress(strain, speed, start, gain, power, rate_effect, softening, onset, drop, knee):
    hardened = start + gain * strain**power
    weakened = 1 - drop / (1 + np.exp(-(strain - onset) / knee))
    return hardened * (1 + rate_effect * speed) * weakened * np.exp(-softening * strain * speed)


def growth(time, rate, capacity):
    return capacity / (1 + (capacity / 0.05 - 1) * np.exp(-rate * time))


def fin(place, flux, loss, conductivity, ambient):
    decay = np.sqrt(loss / conductivity)
    return ambient + flux * np.cosh(decay * (1 - place)) / (conductivity * decay * np.sinh(decay))


def enzyme(substrate, inhibitor, fastest, affinity, competition, excess):
    crowding = affinity * (1 + inhibitor / competition) + substrate**2 / excess
    return fastest * substrate / (crowding + substrate)


def discharge(charge, full, slope, step, where, sharpness, knee):
    plateau = full - slope * charge - step * np.tanh(sharpness * (charge - where))
    return plateau - knee * charge / (1.15 - charge)


def fall(time, gravity, drag):
    return np.log(np.cosh(time * np.sqrt(gravity * drag))) / drag


def rabi(time, detuning, coupling):
    """The sign of `detuning` cannot be told."""
    frequency = np.hypot(coupling, detuning)
    return (coupling / frequency * np.sin(frequency * time / 2)) ** 2


def plume(distance, offset, strength, spread, stack):
    width = spread * distance**0.8
    return strength / width**2 * np.exp(-(offset**2 + stack**2) / (2 * width**2))


def galaxy(radius, disc, disc_size, halo, core):
    of_disc = disc * radius**2 / (radius**2 + disc_size**2) ** 1.5
    return np.sqrt(1e4 * of_disc + halo**2 * (1 - core / radius * np.arctan(radius / core)))


def creep(time, stress, elastic, primary, settling, steady, exponent):
    transient = primary * stress * (1 - np.exp(-time / settling))
    return elastic * stress + transient + steady * stress**exponent * time


def fuel_cell(current, open_circuit, tafel, exchange, resistance, starving, limit):
    activation = tafel * np.arcsinh(current / (2 * exchange))
    return open_circuit - activation - resistance * current + starving * np.log(1 - current / limit)


def tyre(slip, load, grip, fade, stiffness, stiffening, shape, curvature, offset, pull):
    scaled = stiffness * (1 + stiffening * (load - 4)) * (slip + offset)
    bent = scaled - curvature * (scaled - np.arctan(scaled))
    return load * ((grip - fade * (load - 4)) * np.sin(shape * np.arctan(bent)) + pull)


DEVELOPMENT = {
    "ringing": Universe(
        ringing,
        {"t": (0, 3)},
        {"damping": (0.1, 1.2, 0.4), "frequency": (1, 3.5, 2.6)},
        lambda y, t: 0.02 * t,
        0.02,
        (0.9,),
    ),
    "two modes": Universe(
        two_modes, {"x": (0, 1)}, {"a": (-1.2, 1.2, 0.8), "b": (-1, 1, 0.3)}, None, 0.02, (0.9,)
    ),
    "reactor": Universe(
        reactor,
        {"temperature": (350, 450), "time": (0.2, 4)},
        {"rate": (-2, 1, -0.6), "energy": (2, 8, 5.5), "order": (1.2, 3, 1.7)},
        lambda y, temperature, time: -0.04 * y**2,
        0.01,
        (0.9, 0.1),
    ),
    "dose": Universe(
        dose,
        {"time": (0.5, 10)},
        {
            "absorption": (0.8, 3, 1.3),
            "clearance": (1, 6, 3.2),
            "volume": (10, 30, 16),
            "lag": (0, 0.6, 0.25),
        },
        lambda y, time: 0.1 * np.exp(-time / 3),
        0.05,
        (0.1,),
    ),
    "resonance": Universe(
        resonance,
        {"frequency": (0, 1)},
        {
            "centre": (0.3, 0.7, 0.57),
            "width": (0.15, 0.4, 0.22),
            "height": (0.5, 2, 1.4),
            "floor": (0, 0.5, 0.1),
            "tilt": (-0.5, 0.5, 0.2),
        },
        None,
        0.02,
        (0.9,),
    ),
    "piston": Universe(
        piston,
        {"mass": (30, 60), "area": (0.005, 0.02)},
        {
            "volume": (0.002, 0.01, 0.007),
            "spring": (1000, 5000, 2200),
            "pressure": (9e4, 1.1e5, 1.03e5),
            "ambient": (290, 296, 292),
            "gas": (340, 360, 352),
        },
        lambda y, mass, area: 0.02 * y * np.sin(mass / 10),
        0.004,
        (0.9, 0.1),
    ),
    "flow stress": Universe(
        flow_stress,
        {"strain": (0.02, 0.5), "speed": (0, 3)},
        {
            "start": (200, 400, 320),
            "gain": (200, 700, 380),
            "power": (0.2, 0.7, 0.35),
            "rate_effect": (0, 0.1, 0.04),
            "softening": (0, 0.4, 0.15),
            "onset": (0.2, 0.45, 0.3),
            "drop": (0, 0.4, 0.22),
            "knee": (0.04, 0.1, 0.06),
        },
        lambda y, strain, speed: 10 * strain * speed,
        4.0,
        (0.9, 0.9),
    ),
    "growth": Universe(
        growth,
        {"time": (0, 10)},
        {"rate": (0.3, 2, 0.8), "capacity": (0.5, 3, 2.1)},
        lambda y, time: 0.04 * y * np.sin(time / 3),
        0.03,
        (0.5,),
    ),
    "fin": Universe(
        fin,
        {"place": (0, 1), "flux": (20, 100)},
        {"loss": (1, 12, 7), "conductivity": (0.3, 3, 0.9), "ambient": (15, 30, 21)},
        None,
        0.3,
        (0.1, 0.9),
    ),
    "enzyme": Universe(
        enzyme,
        {"substrate": (0.2, 10), "inhibitor": (0, 3)},
        {
            "fastest": (5, 20, 13),
            "affinity": (0.3, 4, 1.1),
            "competition": (0.5, 5, 1.6),
            "excess": (4, 40, 12),
        },
        lambda y, substrate, inhibitor: -0.02 * y * inhibitor,
        0.08,
        (0.15, 0.9),
    ),
    "discharge": Universe(
        discharge,
        {"charge": (0, 1)},
        {
            "full": (3.8, 4.3, 4.1),
            "slope": (0.1, 0.7, 0.3),
            "step": (0.02, 0.2, 0.12),
            "where": (0.3, 0.7, 0.42),
            "sharpness": (3, 10, 7),
            "knee": (0.01, 0.1, 0.04),
        },
        lambda y, charge: 0.015 * charge**2,
        0.005,
        (0.9,),
    ),
    "fall": Universe(
        fall,
        {"time": (0.2, 4)},
        {"gravity": (6, 14, 9.8), "drag": (0.01, 0.3, 0.07)},
        lambda y, time: -0.01 * y * np.exp(-time / 2),
        0.3,
        (0.9,),
    ),
    "rabi": Universe(
        rabi,
        {"time": (0, 2)},
        {"detuning": (-2.5, 2.5, 1.5), "coupling": (1, 3, 2.2)},
        None,
        0.015,
        (0.9,),
    ),
    "plume": Universe(
        plume,
        {"distance": (1, 4), "offset": (0, 0.5)},
        {"strength": (0.5, 2, 1.2), "spread": (0.2, 0.5, 0.3), "stack": (0.2, 0.6, 0.45)},
        lambda y, distance, offset: -0.01 * y * distance,
        0.04,
        (0.1, 0.1),
    ),
    "galaxy": Universe(
        galaxy,
        {"radius": (1, 25)},
        {
            "disc": (5, 40, 22),
            "disc_size": (2, 6, 3.1),
            "halo": (100, 250, 160),
            "core": (2, 12, 7),
        },
        lambda y, radius: 2 * np.sin(radius / 6),
        2.0,
        (0.1,),
    ),
    "creep": Universe(
        creep,
        {"time": (0, 10), "stress": (0.5, 1.5)},
        {
            "elastic": (0.5, 1.5, 0.8),
            "primary": (0.2, 1.5, 0.9),
            "settling": (0.7, 4, 1.5),
            "steady": (0.02, 0.15, 0.06),
            "exponent": (2, 6, 4.4),
        },
        lambda y, time, stress: 0.0005 * stress * time**2,
        0.03,
        (0.9, 0.9),
    ),
    "fuel cell": Universe(
        fuel_cell,
        {"current": (0.02, 1.4)},
        {
            "open_circuit": (1.0, 1.2, 1.08),
            "tafel": (0.02, 0.06, 0.035),
            "exchange": (0.001, 0.02, 0.006),
            "resistance": (0.05, 0.3, 0.13),
            "starving": (0.02, 0.12, 0.07),
            "limit": (1.5, 2.2, 1.65),
        },
        lambda y, current: -0.008 * current**2,
        0.004,
        (0.9,),
    ),
    "tyre": Universe(
        tyre,
        {"slip": (0.01, 0.25), "load": (2, 6)},
        {
            "grip": (0.7, 1.3, 1.05),
            "fade": (0, 0.08, 0.03),
            "stiffness": (6, 16, 11),
            "stiffening": (-0.12, 0, -0.07),
            "shape": (1.2, 1.8, 1.4),
            "curvature": (-1.5, 0.5, -0.3),
            "offset": (-0.008, 0.008, 0.003),
            "pull": (-0.04, 0.04, -0.01),
        },
        lambda y, slip, load: -0.1 * slip * y,
        0.04,
        (0.1, 0.9),
    ),
}
