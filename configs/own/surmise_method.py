"""surmise's PCGP emulator and Bayesian calibrator, for one scalar output with stated noise."""

import warnings

import numpy as np
import surmise

warnings.filterwarnings("ignore", "Use the same 'x'")  # about a coverage that is not asked for


class UniformPrior:
    """A prior as surmise takes it, over the unit cube."""

    def __init__(self, dimensions, rng):
        self.dimensions, self.rng = dimensions, rng

    def lpdf(self, theta):
        return np.where(((theta >= 0) & (theta <= 1)).all(axis=1, keepdims=True), 0.0, -np.inf)

    def rnd(self, count):
        return self.rng.random((count, self.dimensions))


def calibrate(experiments, simulations, test, problem, seed, samples):
    rng = np.random.default_rng(seed)
    surmise.set_RNG(rng)
    (output,) = problem["outputs"]
    inputs, parameters = problem["inputs"], problem["parameters"]
    if any(each["prior"]["distribution"] != "uniform" for each in parameters.values()):
        raise ValueError("this example knows only uniform priors; add yours beside UniformPrior")
    low, high = np.transpose([each["range"] for each in parameters.values()])

    # surmise takes the runs as a matrix, with a row for each setting and a column for each θ.
    settings, row = np.unique(columns(simulations, inputs), axis=0, return_inverse=True)
    thetas, column = np.unique(columns(simulations, parameters), axis=0, return_inverse=True)
    runs = np.full((len(settings), len(thetas)), np.nan)
    runs[row, column] = simulations[output]
    if np.isnan(runs).any():
        raise ValueError("surmise needs a design that crosses the inputs with the parameters")
    emulator = surmise.emulator(settings, (thetas - low) / (high - low), runs, method="PCGP")

    # It takes each setting once, so replicates become their weighted mean.
    measured, replicate = np.unique(rows_of(experiments, inputs, settings), return_inverse=True)
    weight = experiments[f"{output}_sd"] ** -2.0
    precision = np.bincount(replicate, weight)
    calibrator = surmise.calibrator(
        emu=emulator,
        x=settings[measured],
        y=np.bincount(replicate, weight * experiments[output]) / precision,
        yvar=1 / precision,
        thetaprior=UniformPrior(len(parameters), rng),
        method="directbayeswoodbury",
        args={
            "sampler": "metropolis_hastings",
            "nSamples": samples,
            "nBurnSamples": samples // 4,
            "theta0": None,
            "stepType": "normal",
            "stepParam": np.full(len(parameters), 0.15),
            "verbose": False,
        },
    )

    reality = calibrator.predict(settings).info["rnd"][:, rows_of(test, inputs, settings)]
    theta = low + (high - low) * calibrator.info["thetarnd"]
    return {
        "reality": reality,
        "measurement": rng.normal(reality, test[f"{output}_sd"]),
        "parameters": dict(zip(parameters, theta.T, strict=True)),
    }


def columns(table, names):
    return np.column_stack([table[name] for name in names])


def rows_of(table, inputs, settings):
    """Which of the runs' settings each row of the table is."""
    matches = (columns(table, inputs)[:, None] == settings).all(axis=2)
    if not matches.any(axis=1).all():
        raise ValueError("surmise needs runs at every measured and every test setting")
    return matches.argmax(axis=1)
