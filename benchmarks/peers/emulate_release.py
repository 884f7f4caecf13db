"""Emulate with the preset gp of whichever mmu this interpreter has: PROBLEM.npz ANSWER.npz."""

import sys
import time

import numpy as np

from mmu_cli.methods.fitting import fit
from mmu_cli.methods.options import Method
from mmu_cli.methods.presets import with_defaults
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Response, Runs
from mmu_cli.problem.space import Output, Space, Variable


def fitted(points, values):
    """The emulator's one part, and the CPU seconds that it took."""
    inputs = tuple(Variable(f"x{column}", 0, 1) for column in range(points.shape[1]))
    runs = Runs(points, points[:, :0], (Response(np.array([np.nan]), values[:, None]),))
    method = Method.model_validate(with_defaults({"name": "gp", "preset": "gp"}))
    started, space = time.process_time(), Space(inputs, (), (Output("y"),))
    (part,) = fit(method, space, runs, np.random.default_rng(0), Runtime()).parts
    return part, time.process_time() - started


if __name__ == "__main__":
    with np.load(sys.argv[1]) as problem:
        cases = [[problem[f"{key}{case}"] for key in "xyz"] for case in range(len(problem) // 3)]
    fitted(*cases[0][:2])  # loads the compiled code
    parts, seconds = zip(*(fitted(points, values) for points, values, _ in cases), strict=True)
    moments = np.array([part.predict(case[2]) for part, case in zip(parts, cases, strict=True)])
    np.savez(sys.argv[2], mean=moments[:, 0, :, 0], sd=moments[:, 1, :, 0], seconds=seconds)
