"""The peer's side of bmars.py, for the interpreter that has pyBASS: PROBLEM.npz ANSWER.npz."""

import sys
import time

import numpy as np
import pyBASS

ITERATIONS = 10_000  # pyBASS's default

problem = np.load(sys.argv[1])
np.random.seed(0)  # noqa: NPY002  pyBASS draws from the global generator
started = time.process_time()
model = pyBASS.bass(problem["points"], problem["values"], nmcmc=ITERATIONS, verbose=False)
seconds = (time.process_time() - started) / ITERATIONS
np.savez(sys.argv[2], seconds=seconds, mean=model.predict(problem["fresh"]).mean(axis=0))
