"""A foam ball's drop, as a curve: the times at which it has fallen each height."""

import numpy as np

GRAVITY = 9.81
AIR_TO_FOAM = 0.02  # the ratio of their densities


def quadratic_drag(radius, drag):
    height = np.linspace(1.5, 24, 16)
    resistance = 3 / 8 * AIR_TO_FOAM * drag / radius
    time = np.arccosh(np.exp(resistance * height)) / np.sqrt(GRAVITY * resistance)
    return {"height": height, "time": time}


def with_viscosity(radius):
    """Drag has a part that is linear in speed, which makes the speed a shifted tanh of time."""
    quadratic, linear = 3 / 8 * AIR_TO_FOAM * 0.35 / radius, 2e-4 / radius**2
    rate = np.sqrt(GRAVITY * quadratic + linear**2 / 4)
    phase = np.arctanh(linear / 2 / rate)
    time = np.linspace(0, 8, 2001)
    height = (np.log(np.cosh(rate * time + phase) / np.cosh(phase)) - linear / 2 * time) / quadratic
    return {"height": height, "time": time}
