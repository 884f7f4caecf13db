"""The temperature of a steel ball that cools in air, as a curve in time."""

import numpy as np

TIME = np.linspace(0, 600, 21)  # s
AIR = 293.0  # K
HEAT_CAPACITY = 3.6e6  # J/(m³ K)
STEPS = 30  # between one time and the next


def newton(radius, start, film):
    rate = 3 * film / (HEAT_CAPACITY * radius / 1000)
    return {"time": TIME, "temperature": AIR + (start - AIR) * np.exp(-rate * TIME)}


def radiating(radius, start):
    def change(kelvin):
        flux = 40 * (kelvin - AIR) + 0.3 * 5.67e-8 * (kelvin**4 - AIR**4)
        return -3 * flux / (HEAT_CAPACITY * radius / 1000)

    step, kelvins = TIME[1] / STEPS, [start]
    for _ in range(STEPS * (len(TIME) - 1)):  # by the midpoint rule
        kelvins.append(kelvins[-1] + step * change(kelvins[-1] + step / 2 * change(kelvins[-1])))
    return {"time": TIME, "temperature": kelvins[::STEPS]}
