"""Each development universe's simulator, followed by its reality."""

import numpy as np


def einstein_solid(temperature, einstein_temperature, atoms):
    half = einstein_temperature / temperature / 2
    return 24.94 * atoms * (half / np.sinh(half)) ** 2


def debye_solid(temperature):
    share = (np.arange(200)[:, None] + 0.5) / 200  # of the highest frequency
    phonons = (3 * share**2 * einstein_solid(temperature, 340 * share, 1)).mean(axis=0)
    return phonons + 7e-4 * temperature


def linear_drag_throw(speed, angle, gravity, drag):
    """The range, to first order in the drag."""
    rise, run = speed * np.sin(np.radians(angle)), speed * np.cos(np.radians(angle))
    return 2 * rise * run / gravity / (1 + 4 / 3 * drag * rise / gravity)


def quadratic_drag_throw(speed, angle):
    velocity = speed * np.exp(1j * np.radians(angle))
    place, step = 0 * velocity, 2 * velocity.imag / 9.81 / 400
    for _ in range(420):
        middle = velocity - step / 2 * (9.81j + 0.006 * abs(velocity) * velocity)
        flying = place.imag >= 0
        place = place + flying * step * middle
        velocity = velocity - flying * step * (9.81j + 0.006 * abs(middle) * middle)
    return place.real - place.imag * velocity.real / velocity.imag


def nernst_cell(charge, current, temperature, potential, slope, resistance):
    ohmic = resistance * np.exp(1500 * (1 / temperature - 1 / 298)) * current
    return potential + slope * np.log(charge / (1 - charge)) - ohmic


def real_cell(charge, current, temperature):
    kinetic = 1.72e-4 * temperature * np.arcsinh(current / (6 * np.sqrt(charge * (1 - charge))))
    ideal = nernst_cell(charge, current, temperature, 3.7, 0.07, 0.04)
    return ideal + 0.25 * (charge - 0.5) - kinetic


def neo_hookean(stretch, modulus, slack):
    return modulus * (stretch - slack - (stretch - slack) ** -2)


def gent_rubber(stretch):
    return neo_hookean(stretch, 0.4, 0) / (1 - (stretch**2 + 2 / stretch - 3) / 80)


def bertalanffy_fish(age, final_mass, rate):
    return final_mass * (1 - np.exp(-rate * age)) ** 3


def plump_fish(age):
    """It hatches with some length, and grows stouter as it grows longer."""
    return 10 * (1 - 0.96 * np.exp(-0.3 * age)) ** 3.5


def twin_fish(age):
    """The same up to the age of 8, and from then on the simulator that fits those ages best."""
    return np.where(age <= 8, plump_fish(age), bertalanffy_fish(age, 10.55, 0.2697))
