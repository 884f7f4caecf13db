"""Write the two tables of the `thermal` example, and print the true answers to its questions.

A board shields a steel plate from a fire. The simulator takes the board's conductivity to be
constant. In the made-up reality it rises with temperature, and no two boards are quite alike.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import qmc

ROOM = 20.0  # °C
CAPACITY = 21_600.0  # of 5 mm of steel, in J/m²/K
TIMES = np.arange(10, 61, 10)  # minutes
STEP = 10  # seconds


def simulator(fire, board, conductivity, film):
    """The steel's temperature (case, time), in closed form."""
    resistance = board / 1000 / conductivity + 1 / film
    return (fire - (fire - ROOM) * np.exp(-60 * TIMES[:, None] / (resistance * CAPACITY))).T


def reality(fire, board, rng):
    """The same for one new specimen in each case."""
    cold_conductivity = rng.normal(0.11, 0.005, len(fire))
    capacity = CAPACITY * rng.normal(1, 0.02, len(fire))
    steel, history = np.full(len(fire), ROOM), []
    for _ in range(60 * TIMES[-1] // STEP):
        conductivity = cold_conductivity * (1 + 4e-4 * ((fire + steel) / 2 - ROOM))
        steel = steel + STEP * (fire - steel) / (board / 1000 / conductivity + 1 / 60) / capacity
        history.append(steel)
    return np.array(history)[60 * TIMES // STEP - 1].T


def long_table(columns, steel):
    """A row for each case and time."""
    table = pd.DataFrame(columns).loc[lambda each: each.index.repeat(len(TIMES))]
    return table.assign(time=np.tile(TIMES, len(steel)), steel=steel.ravel())


def write_tables(folder, rng):
    fire, board = np.repeat(list(product([600, 750, 900], [15, 25, 35])), 3, axis=0).T
    read = reality(fire, board, rng) + rng.normal(0, 2, (len(fire), len(TIMES)))
    tests = {"specimen": [f"S{at + 1:02}" for at in range(len(fire))], "fire": fire, "board": board}
    long_table(tests, read.round(1)).to_csv(folder / "furnace_tests.csv", index=False)

    unit = qmc.Sobol(4, rng=rng).random(64)
    design = qmc.scale(unit, [550, 12, 0.08, 20], [1100, 40, 0.2, 120])
    names, decimals = ("fire", "board", "conductivity", "film"), (0, 1, 4, 1)
    runs = dict(zip(names, map(np.round, design.T, decimals), strict=True))
    long_table(runs, simulator(**runs).round(2)).to_csv(folder / "simulator_runs.csv", index=False)


def print_true_answers(rng, count=100_000):
    for board in (25, 30, 35):
        hottest = reality(rng.normal(950, 30, count), board, rng).max(axis=1)
        print(f"too_hot at {board} mm: {np.mean(hottest > 550):.2%}")
    print(f"peak: {reality(np.full(count, 950), 30, rng).mean(axis=0).max():.0f} °C")


if __name__ == "__main__":
    rng = np.random.default_rng(1)
    write_tables(Path(__file__).parent, rng)
    print_true_answers(rng)
