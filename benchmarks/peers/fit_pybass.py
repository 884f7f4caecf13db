"""Fit pyBASS with its defaults, and predict: PROBLEM.npz ANSWER.npz."""

import sys
import time

import numpy as np
import pyBASS

ITERATIONS = 10_000  # pyBASS's default
FITS = 3  # the error of a single chain is much a matter of luck

problem = np.load(sys.argv[1])
np.random.seed(0)  # noqa: NPY002  pyBASS draws from the global generator
data = problem["points"], problem["values"]
started = time.process_time()
models = [pyBASS.bass(*data, nmcmc=ITERATIONS, verbose=False) for _ in range(FITS)]
seconds = (time.process_time() - started) / (FITS * ITERATIONS)
means = [model.predict(problem["fresh"]).mean(axis=0) for model in models]
np.savez(sys.argv[2], seconds=seconds, mean=means)
