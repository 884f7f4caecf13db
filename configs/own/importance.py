"""A small calibration method: interpolate the runs, and weight draws from a uniform prior."""

import numpy as np
from scipy.interpolate import RBFInterpolator


def calibrate(experiments, simulations, test, problem, seed, draws):
    rng = np.random.default_rng(seed)
    (output,) = problem["outputs"]
    variables = problem["inputs"] | problem["parameters"]

    def scaled(table):
        columns = [
            (table[name] - each["range"][0]) / np.ptp(each["range"])
            for name, each in variables.items()
        ]
        return np.stack(np.broadcast_arrays(*columns), axis=-1)

    emulator = RBFInterpolator(scaled(simulations), simulations[output], kernel="cubic")
    theta = {
        name: rng.uniform(*each["range"], draws) for name, each in problem["parameters"].items()
    }

    def emulated(table):
        """A row for each draw, and a column for each row of the table."""
        points = scaled(table | {name: values[:, None] for name, values in theta.items()})
        return emulator(points.reshape(-1, len(variables))).reshape(draws, -1)

    misfit = (emulated(experiments) - experiments[output]) / experiments[f"{output}_sd"]
    log_weight = -0.5 * (misfit**2).sum(axis=1)
    reality = emulated(test)
    return {
        "reality": reality,
        "measurement": rng.normal(reality, test[f"{output}_sd"]),
        "parameters": theta,
        "weight": np.exp(log_weight - log_weight.max()),
    }
