"""Any method, ours or a user's, calibrated and asked to predict: a trial's or a fold's work."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mmu_cli.errors import ModelFailed
from mmu_cli.methods import steps
from mmu_cli.methods.emulator import Emulator
from mmu_cli.methods.options import Method
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Observations, Runs, Sites
from mmu_cli.problem.results import Posterior, Prediction
from mmu_cli.problem.streams import stream
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.own_method import run_own_method
from mmu_cli.workflow.simulation import simulate

FAILURES = (ModelFailed, np.linalg.LinAlgError, ArithmeticError)  # that some data bring on


def attempt(
    spec: Spec,
    method: AnyMethod,
    runs: Callable[[], Runs],
    emulator: Callable[[Method], Emulator],
    observations: Observations,
    sites: Sites,
    purpose: tuple[str, int],
) -> tuple[Posterior, Prediction]:
    """A user's method needs the runs and ours an emulator, so each is got only if it is needed."""
    rng = stream(spec.seed, "calibrate", *purpose)
    if not isinstance(method, Method):
        return run_own_method(spec, method, runs(), observations, sites, rng)
    task = Task(method, spec.space, emulator(method), observations)
    runtime = Runtime(simulate=partial(simulate, spec))
    posterior = steps.calibrate(task, rng, runtime)
    return posterior, steps.predict(task, posterior, sites, rng, runtime)
