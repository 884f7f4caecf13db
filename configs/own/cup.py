"""A cooling cup. Each function takes one run's values and the constants, by name."""

import math

START, ROOM = 90.0, 20.0


def with_evaporation(minutes, rate, evaporation):
    """Solves dT/dt = -rate·T - evaporation·T², for the excess T over the room."""
    excess, decay = START - ROOM, math.exp(-rate * minutes)
    return ROOM + rate * excess * decay / (rate + evaporation * excess * (1 - decay))


def convection_only(minutes, rate):
    return {"temperature": ROOM + (START - ROOM) * math.exp(-rate * minutes)}
