import os

import numpy as np


def simulator(width, slope):
    assert not os.environ.get("REFUSE_RUNS"), "a saved run was made again"
    return {"reflected": 0.9 * slope * width / (0.6 + slope * width)}


def line(experiments, test, seed, **_):
    fit = np.polyfit(np.log(experiments["width"]), experiments["reflected"], 1)
    mean = np.polyval(fit, np.log(test["width"]))
    return {"reality": np.random.default_rng(seed).normal(mean, 0.03, (200, len(mean)))}
