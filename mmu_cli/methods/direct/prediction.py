"""Predictions through the simulator itself, which is called at each site for each draw of θ."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.grouping import evenly_spaced
from mmu_cli.methods.bayes.calibration import set_up_again
from mmu_cli.methods.bayes.record import BayesPosterior, Shifts
from mmu_cli.methods.calibrators import Given
from mmu_cli.methods.direct.simulator import (
    DirectOutput,
    DirectSimulator,
    SimulatorSurface,
    cached_weights,
    spanning,
)
from mmu_cli.methods.emulator import Emulator, Part, group_of, to_unit
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.problem.data import Sites
from mmu_cli.problem.streams import stream

# At many settings, fewer draws of θ are simulated, and each serves several predictions.
CALLS_TO_PREDICT, FEWEST_DRAWS = 30_000, 200
FEW_INDICES = 8  # up to here, each index of a curve is a component of its own
SAMPLE_CURVES = 300  # from which the basis of a prediction is found


@contextmanager
def as_emulator(
    given: Given, posterior: BayesPosterior, sites: Sites, runtime: Runtime
) -> Iterator[tuple[Given, DirectSimulator]]:
    """Start the simulator, and give a copy of `given` that has it for an emulator.

    That serves at the measurements and the `sites`. The simulator is given too, to count its calls.
    """
    with runtime.simulator() as simulate:
        simulator = DirectSimulator(given, simulate, sites)
        is_linked = any(each.link != "identical" for each in given.space.parameters)
        emulator = _emulator(simulator, given, posterior, sites, any_theta=is_linked)
        yield replace(given, emulator=lambda: emulator), simulator


def lasting_emulator(
    given: Given, posterior: BayesPosterior, sites: Sites, runtime: Runtime
) -> Emulator:
    """The simulator as an emulator of whole curves at any θ, which forked workers may share.

    It keeps no worker of its own alive, so it suits a few large batches.
    """

    def simulate(group: int | None, points: Floats, wanted: Mapping[int, Floats]) -> Floats:
        with runtime.simulator() as started:
            return started(group, points, wanted)

    simulator = DirectSimulator(given, simulate, sites, whole_curves=True)
    return _emulator(simulator, given, posterior, sites, any_theta=True)


def affordable(posterior: BayesPosterior, draws: int, sites: Sites) -> BayesPosterior:
    """The posterior, thinned if predicting so many draws at the sites would take too many calls."""
    count = max(CALLS_TO_PREDICT // len(np.unique(sites.x, axis=0)), FEWEST_DRAWS)
    total = posterior.weight.size
    if count >= min(draws, total):
        return posterior
    kept, found = _representative(posterior, count), posterior.blunders
    if found is not None:
        own = np.isin(found.draw, kept)
        found = Shifts(
            np.searchsorted(kept, found.draw[own]), found.measurement[own], found.shift[own]
        )
    values = posterior.values.reshape(total, -1)[None, kept]
    return replace(posterior, values=values, weight=np.full((1, count), 1 / count), blunders=found)


def _representative(posterior: BayesPosterior, count: int) -> Ints:
    """Which draws are at even quantiles of θ's first principal component, in the chains' order."""
    is_theta = [each.parameter is not None for each in posterior.unknowns]
    theta = np.concatenate(posterior.values)[:, is_theta]
    scores = (theta - theta.mean(axis=0)) / theta.std(axis=0).clip(1e-100)
    along = np.linalg.svd(scores, full_matrices=False)[0][:, :1].sum(axis=1)
    return np.sort(np.argsort(along, kind="stable")[evenly_spaced(len(theta), count)])


def simulate_draws(
    simulator: DirectSimulator, task: Task, posterior: BayesPosterior, sites: Sites
) -> None:
    """Make a prediction's calls ahead of it, in one batch that the workers can share."""
    calibration = set_up_again(task, posterior)
    theta = calibration.draws_of(posterior, task.method.draws)[0][:, calibration.parameters.entries]
    theta = np.unique(theta, axis=0)
    for output in simulator.outputs:
        x = _settings(output, sites)
        group = group_of(task.space, x) * (theta.shape[1] > 1)
        x, group = x[group < theta.shape[1]], group[group < theta.shape[1]]
        points = output.points(np.tile(x, (len(theta), 1)), np.concatenate(theta[:, group]))
        simulator.values(output, points)


def _settings(output: DirectOutput, sites: Sites) -> Floats:
    """Those that are measured, and those of the sites."""
    own = sites.x[output.part.serves(output.simulator.space, sites)]
    return np.unique(np.vstack([output.settings, own]), axis=0)


def _emulator(
    simulator: DirectSimulator,
    given: Given,
    posterior: BayesPosterior,
    sites: Sites,
    any_theta: bool,
) -> Emulator:
    """Its bases hold the posterior's curves and, if `any_theta`, those at the design's θ too."""
    space, runs = given.space, given.runs()
    theta = to_unit(space.parameters, np.concatenate(posterior.parameter_draws(space)))
    if any_theta:
        elsewhere = np.nan_to_num(to_unit(space.parameters, runs.theta))
        theta = np.vstack([theta, np.resize(elsewhere, theta.shape)])
    parts = (_exact_part(each, sites, theta) for each in simulator.outputs)
    return Emulator(tuple(parts), runs.points)


def _exact_part(output: DirectOutput, sites: Sites, theta: Floats) -> Part:
    """A curve's basis spans what the simulator gives at the settings, for these values of θ."""
    directions = np.eye(len(output.indices))
    if len(output.indices) > FEW_INDICES and len(x := _settings(output, sites)):
        count = max(SAMPLE_CURVES, 2 * len(x))
        rows = stream(0, "sample curves").integers(len(theta), size=count)
        points = output.points(x[np.arange(count) // 2 % len(x)], theta[rows])
        directions = spanning(output.resolved(points))
    return output.as_part(directions, partial(SimulatorSurface, cached_weights(output, directions)))
