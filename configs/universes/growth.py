"""The biomass of a culture, in g/L, some hours after it is seeded."""

import numpy as np


def logistic(time, inoculum, rate, capacity):
    return capacity / (1 + (capacity / inoculum - 1) * np.exp(-rate * time))


def richards(time):
    """Richards's law, under which growth slows earlier and more gently than the logistic's."""
    return logistic(time, 0.2**0.5, 0.24, 12**0.5) ** 2
