"""Each held-out universe's simulator, followed by its reality."""

import numpy as np


def beta_thermistor(temperature, nominal, beta):
    return nominal * np.exp(beta * (1 / temperature - 1 / 298.15))


def steinhart_thermistor(temperature):
    """Steinhart and Hart's law, solved for the resistance."""
    logs = np.linspace(4, 13, 2000)
    inverse = 1.129e-3 + 2.341e-4 * logs + 8.775e-8 * logs**3
    return np.exp(np.interp(1 / temperature, inverse, logs)) / 1000


def parabolic_pump(flow, speed, shutoff, droop):
    return shutoff * (speed / 3000) ** 2 - droop * flow**2


def lossy_pump(flow, speed):
    """With friction, and a shock loss away from the design flow."""
    share = speed / 3000
    ideal = 56 * share**2 - 0.35 * share * flow
    return ideal - 0.012 * flow**1.8 - 0.011 * (flow - 18 * share) ** 2


def cauchy_glass(wavelength, base, dispersion):
    return base + dispersion / wavelength**2


def sellmeier_glass(wavelength):
    poles = (1.0396, 0.0060007), (0.23179, 0.020018), (1.0105, 103.56)
    return np.sqrt(1 + sum(b * wavelength**2 / (wavelength**2 - c) for b, c in poles))


def hill_muscle(velocity, length, strength, curvature, width):
    return (
        strength * (1 - velocity) / (1 + velocity / curvature) * (1 - ((length - 1) / width) ** 2)
    )


def real_muscle(velocity, length):
    """With a skewed bell for the active force, and a passive one when it is stretched."""
    active = np.exp(-(((length**1.3 - 1) / 0.55) ** 2)) * (1 - velocity) / (1 + velocity / 0.28)
    return 100 * (active + 0.015 * np.exp(7 * (length - 1)))


def kienzle_cut(feed, depth, speed, pressure, exponent):
    return pressure * depth * feed ** (1 - exponent) * (speed / 150) ** -0.1


def ploughing_cut(feed, depth, speed):
    """The edge ploughs, its nose adds to the depth, and the chip softens with speed."""
    return (1900 * feed * (0.85 + 0.4 * np.exp(-speed / 130)) + 75) * (depth + 0.12)


def power_law_pipe(speed, diameter, coefficient, exponent):
    return coefficient * (1000 * speed * diameter / 1e5) ** -exponent * 500 * speed**2 / diameter


def rough_pipe(speed, diameter):
    """With Haaland's friction factor."""
    reynolds, roughness = 1000 * speed * diameter, 0.05 / diameter
    friction = (1.8 * np.log10((roughness / 3.7) ** 1.11 + 6.9 / reynolds)) ** -2
    return friction * 500 * speed**2 / diameter


def arrhenius_oil(temperature, viscosity, activation):
    return viscosity * np.exp(activation * (1000 / temperature - 1000 / 320))


def vogel_oil(temperature):
    return 30 * np.exp(900 / (temperature - 150) - 900 / 170)


def logistic_kill(dose, hours, potency, steepness):
    return 1 / (1 + (dose * hours / potency) ** steepness)


def weibull_kill(dose, hours):
    return np.exp(-((dose * hours**0.9 / 9) ** 1.5))


def shockley_diode(current, knee, slope):
    return knee + slope * np.log(current)


def resistive_diode(current):
    """With a series resistance, and a junction that warms."""
    return 0.58 + 0.047 * np.log(current) + 0.0011 * current - 6e-6 * current**2


def marko_siggia_chain(extension, persistence, length):
    share = extension / length
    return 4.11 / persistence * (0.25 / (1 - share) ** 2 - 0.25 + share)


def worm_like_chain(extension):
    """With Petrosyan's correction, which is within 1% of the exact law."""
    return marko_siggia_chain(extension, 50, 16.4) - 4.11 / 50 * 0.8 * (extension / 16.4) ** 2.15


def kohlrausch_salt(concentration, limit, slope):
    return limit - slope * np.sqrt(concentration / 1000)


def sized_ion_salt(concentration):
    """Robinson and Stokes's law, in which the ions have a size."""
    root = np.sqrt(concentration / 1000)
    return 126.4 - 89 * root / (1 + 1.3 * root)


def newton_cooling(minutes, start, rate, room):
    return room + (start - room) * np.exp(-rate * minutes)


def convective_cooling(minutes, start):
    """By natural convection, whose coefficient goes as the fourth root of the excess."""
    return 21 + ((start - 21) ** -0.25 + 0.0035 * minutes) ** -4


def steady_braking(speed, grade, delay, grip):
    return delay * speed + speed**2 / (19.62 * (grip + grade))


def fading_braking(speed, grade):
    """The tyres grip less at speed, and the air helps."""
    speeds = np.linspace(0, speed, 400)
    slowing = 9.81 * (0.8 * np.exp(-speeds / 160) + grade) + 3e-4 * speeds**2
    return 0.4 * speed + speed * np.mean(speeds / slowing, axis=0)


def grey_filament(temperature, radiation, conduction):
    return radiation * (temperature / 1000) ** 4 + conduction * (temperature - 300) / 1000


def tungsten_filament(temperature):
    """Its emissivity rises with temperature, and levels off."""
    emissivity = 0.4 * np.tanh(temperature / 2600)
    return 2.8 * emissivity * (temperature / 1000) ** 4 + 0.9 * (temperature - 300) / 1000


MINUTES = np.linspace(0, 10, 21)


def draining_tank(level, orifice, discharge, dead_level):
    root = np.sqrt(level - dead_level) - discharge * orifice**2 * MINUTES / 2500
    return {"time": MINUTES, "depth": dead_level + root**2}


def tapered_tank(level, orifice):
    levels = np.linspace(level, 0.01, 2000)
    pace = 1250 * (0.85 + 0.12 * levels) / (0.62 * orifice**2 * np.sqrt(levels))
    times = np.concatenate([[0], np.cumsum((pace[1:] + pace[:-1]) / 2)]) * (levels[0] - levels[1])
    return {"time": MINUTES, "depth": np.interp(MINUTES, times, levels)}


def one_lag(power, gain, lag):
    return {"time": MINUTES, "rise": -gain * power * np.expm1(-MINUTES / lag)}


def two_lags(power):
    shape = 1 - (3 * np.exp(-MINUTES / 3) - 0.3 * np.exp(-MINUTES / 0.3)) / 2.7
    return {"time": MINUTES, "rise": 2 * power**0.95 * shape}
