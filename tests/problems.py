"""Small calibration problems, built in memory."""

import itertools

import numpy as np

from mmu_cli.methods import steps
from mmu_cli.methods.options import Method
from mmu_cli.methods.presets import with_defaults
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Observations, Response, Runs, Sites
from mmu_cli.problem.space import Output, Space, Variable
from mmu_cli.sampling.plan import Plan


def method(preset, **keys):
    return Method.model_validate(with_defaults({"name": preset, "preset": preset, **keys}))


def unit_space(inputs, parameters, outputs=("y",)):
    return Space(
        tuple(Variable(f"x{i}", 0, 1) for i in range(inputs)),
        tuple(Variable(f"t{i}", 0, 1) for i in range(parameters)),
        tuple(Output(name) for name in outputs),
    )


def crossed(*factors):
    return np.array([np.hstack(rows) for rows in itertools.product(*factors)], dtype=float)


def latin(count, columns, rng):
    return (np.argsort(rng.random((count, columns)), axis=0) + rng.random((count, columns))) / count


def runs_of(space, points, *values, grid=(np.nan,)):
    x, theta = np.split(points, [len(space.inputs)], axis=1)
    grid = np.array(grid, dtype=float)
    return Runs(x, theta, tuple(Response(grid, each.reshape(len(x), -1)) for each in values))


def sites_at(x, **given):
    x = np.array(x, dtype=float).reshape(len(x), -1)
    fields = {"output": 0, "index": np.nan, "experiment": np.arange(len(x)), "sd": np.nan}
    fields |= {"bias_sd": np.nan, "correlation_length": 0.0, "relative_sd": np.nan} | given
    return Sites(x, **{key: np.broadcast_to(each, len(x)).copy() for key, each in fields.items()})


def measured(x, value, **given):
    return Observations(**vars(sites_at(x, **given)), value=np.array(value, dtype=float))


def task_of(chosen, space, runs, observations):
    emulator = steps.fit(chosen, space, runs, np.random.default_rng(0), Runtime())
    return Task(chosen, space, emulator, observations)


def solve(task, sites, seed=0):
    rng = np.random.default_rng(seed)
    posterior = steps.calibrate(task, rng, Runtime())
    return posterior, steps.predict(task, posterior, sites, rng, Runtime())


def draws_of(posterior, name):
    return posterior.values[..., [unknown.name for unknown in posterior.unknowns].index(name)]


def break_the_sampler(monkeypatch):
    """Leave the Hastings ratio out of every guided proposal."""
    right = Plan.proposals

    def wrong(*arguments):
        proposals = right(*arguments)
        return proposals._replace(inverse_root=0 * proposals.inverse_root)

    monkeypatch.setattr(Plan, "proposals", wrong)
