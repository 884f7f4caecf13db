"""A spring, hung with a mass in kg. Its stiffness is in N/m and its preload in N."""

import math


def stretch(mass, stiffness, preload):
    return 1000 * (9.81 * mass - preload) / stiffness


def period(mass, stiffness, moving_mass):
    """Part of the spring moves with the mass."""
    return 2 * math.pi * math.sqrt((mass + moving_mass) / stiffness)


def real_spring(mass):
    """It softens a little under load."""
    stiffness = 200 * (1 - 0.004 * mass)
    return {"stretch": stretch(mass, stiffness, 2), "period": period(mass, stiffness, 0.1)}
