"""The time that a foam ball takes to fall from rest."""

import numpy as np

AIR, FOAM = 1.2, 60.0  # densities, kg/m³
VISCOSITY = 1.5e-5  # of air, m²/s
STEPS = 200


def sphere_drag(reynolds):
    """The drag coefficient by Clift and Gauvin's correlation."""
    return 24 / reynolds * (1 + 0.15 * reynolds**0.687) + 0.42 / (1 + 42500 * reynolds**-1.16)


def real_fall(height, radius):
    def acceleration(speed):
        drag = 3 / 8 * AIR / radius * speed**2 * sphere_drag(2 * radius * speed / VISCOSITY)
        return (9.81 * (FOAM - AIR) - drag) / (FOAM + AIR / 2)

    # Midpoint steps, even in the square root of the distance, over which speed starts linearly.
    time, speed, step = 0.0, 1e-9, np.sqrt(height) / STEPS
    for root in (np.arange(STEPS)[:, None] + 0.5) * step:
        middle = np.sqrt(speed**2 + 2 * acceleration(speed) * (root**2 - (root - step / 2) ** 2))
        speed = np.sqrt(speed**2 + 4 * acceleration(middle) * root * step)
        time += 2 * root * step / middle
    return time


def constant_drag(height, radius, gravity, drag):
    resistance = 3 / 8 * AIR / FOAM * drag / radius
    return np.arccosh(np.exp(resistance * height)) / np.sqrt(gravity * resistance)
