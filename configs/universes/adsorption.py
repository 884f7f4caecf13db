"""The uptake of a gas by a porous solid: Langmuir's isotherm, and Tóth's."""

import numpy as np


def langmuir(pressure, temperature, capacity, affinity, heat):
    activity = affinity * pressure * np.exp(heat * (1000 / temperature - 1000 / 300))
    return capacity * activity / (1 + activity)


def toth(pressure, temperature):
    return 5 * langmuir(pressure**0.75, temperature, 1, 0.8**0.75, 2.4 * 0.75) ** (1 / 0.75)
