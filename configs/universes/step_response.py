"""How far a mass on a spring has moved since a force was applied, as a curve in time."""

import numpy as np

TIME = np.linspace(0, 3, 31)  # s
STEPS = 20  # between one time and the next


def linear(force, stiffness, damping):
    decay = damping / 2
    frequency = np.sqrt(stiffness - decay**2)
    wave = np.cos(frequency * TIME) + decay / frequency * np.sin(frequency * TIME)
    return {"time": TIME, "travel": force / stiffness * (1 - np.exp(-decay * TIME) * wave)}


def stiffening(force):
    def change(state):
        travel, speed = state
        return np.array([speed, force - 1.5 * speed - 16 * travel * (1 + 0.08 * travel**2)])

    step, states = TIME[1] / STEPS, [np.zeros(2)]
    for _ in range(STEPS * (len(TIME) - 1)):  # by the midpoint rule
        states.append(states[-1] + step * change(states[-1] + step / 2 * change(states[-1])))
    return {"time": TIME, "travel": np.array(states)[::STEPS, 0]}
