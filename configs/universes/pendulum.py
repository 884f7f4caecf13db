"""The angle of a pendulum, in degrees, some time after it is let go from rest."""

import numpy as np

GRAVITY = 9.81
RELEASE = 40.0
STEPS = 200


def wide_swing(time):
    def change(state):
        angle, rate = state
        return np.array([rate, -GRAVITY * np.sin(angle) - 0.1 * rate - 0.12 * rate * abs(rate)])

    step = time / STEPS
    state = np.outer([np.radians(RELEASE), 0], np.ones_like(step))
    for _ in range(STEPS):  # classical Runge-Kutta
        k1 = change(state)
        k2 = change(state + step / 2 * k1)
        k3 = change(state + step / 2 * k2)
        k4 = change(state + step * k3)
        state += step / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return np.degrees(state[0])


def small_swing(time, length, damping):
    frequency = np.sqrt(GRAVITY / length - damping**2)
    wave = np.cos(frequency * time) + damping / frequency * np.sin(frequency * time)
    return RELEASE * np.exp(-damping * time) * wave
