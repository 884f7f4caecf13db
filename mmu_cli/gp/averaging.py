"""The emulator of runs that come in sets: an average over the hyperparameters' posterior.

The runs of a set share one θ, as those of an adaptive design do. Leaving one out then says little
of the error at a new θ, and the tuning fits the few lone runs all but exactly. So left-out errors
cannot scale a tuned process's variance. Here each member is a draw of the hyperparameters instead,
and the members' disagreement is the doubt about those.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, solve_triangular
from scipy.special import softmax

from mmu_cli.arrays import Floats
from mmu_cli.gp import hamiltonian
from mmu_cli.gp.candidates import may_link, with_ridge
from mmu_cli.gp.hyperparameters import (
    PRIORS,
    Blocks,
    Data,
    Hyperparameters,
    Structure,
    Tuning,
    solve,
)
from mmu_cli.gp.judging import between_runs
from mmu_cli.gp.kernel import BLEND, RIDGE, is_continuous
from mmu_cli.gp.mixture import Mixture
from mmu_cli.gp.process import GaussianProcess
from mmu_cli.grouping import evenly_spaced
from mmu_cli.surface import Training

FEWEST_IN_A_SET = 3
MOST_RUNS = 150  # more pin the hyperparameters down, and tuning them is quicker
CLIMB, MOVES = 20, 60  # of a chain: the steps of L-BFGS to its start, and its own moves
MEMBERS = 8  # twice as many gained 1% in reality's CRPS, and each slows a calibration
# One chain starts at the prior's centre, and one at a tuned process. That may have found a
# structure that the first cannot reach, but more often it has fitted the runs by luck. So its share
# of the members has these odds, times the ratio of the chains' left-out errors to this power.
TUNED_ODDS, WEIGHT_POWER = 0.2, 3.0
WIDENING = 3.0  # of the members' own variance, since short chains miss some of the doubt


class Normal(NamedTuple):
    """The prior of some numbers: each has its own `sd`, about a part that is `shared` by them."""

    mean: float
    sd: float
    shared: float = 0.0


# For an input, a parameter and the ridge. An output is mostly smoother in a parameter than in an
# input, and nearer to a sum. These are about the spread of the posteriors over the development
# universes of benchmarks/suggestion_universes.
BY_FEATURE = {
    "log_rate": (Normal(-0.6, 0.7, 0.7), Normal(-1.2, 0.7, 0.7), Normal(-0.5, 0.8)),
    "logit_amplitude": (Normal(1.3, 1.5, 1.6), Normal(-0.3, 1.5, 1.6), Normal(-0.8, 2.0)),
    "logit_roughness": (Normal(-8.0, 2.0, 3.0), Normal(-6.0, 2.0, 3.0), Normal(-7.0, 2.5)),
    "bends": (Normal(0.0, 1.4), Normal(0.0, 1.1)),
    "shear": (Normal(0.0, 1.1), Normal(0.0, 0.6)),
    "positions": (Normal(0.0, 1.0), Normal(0.0, 1.0)),
}
BY_BLOCK = BY_FEATURE | {"log_nugget": (Normal(-22.0, 4.0),), "link": (Normal(0.0, 3.0),)}
FLAT = {name: each._replace(sd=np.inf, freedom=np.inf) for name, each in PRIORS.items()}


def comes_in_sets(training: Training) -> bool:
    """Whether the runs are few, and are sets at some θ among others that are scattered.

    A crossed design with some runs missing is not: it has too few values of its inputs for these
    priors, and no lone runs.
    """
    points, inputs = np.unique(training.points, axis=0), training.inputs
    if len(points) > MOST_RUNS or training.levels[inputs:].all():
        return False
    runs = np.unique(points[:, inputs:], axis=0, return_counts=True)[1]
    return bool(runs.max() >= FEWEST_IN_A_SET and np.sum(runs == 1) >= points.shape[1])


def averaged(
    training: Training, tuned: Sequence[GaussianProcess], rng: np.random.Generator
) -> Mixture:
    """The emulator of a deterministic code's runs, given some processes `tuned` to them."""
    points, first, point = np.unique(
        training.points, axis=0, return_index=True, return_inverse=True
    )
    data = Data(points, training.values[first], np.arange(len(points)), may_cross=False)
    central, peaked = _chains(training, data, tuned, rng)
    errors = [np.abs(_left_out(each)[0] - data.values).mean() for each in (central, peaked)]
    odds = TUNED_ODDS * (errors[0] / errors[1]) ** WEIGHT_POWER
    count = round(MEMBERS / (1 + odds))
    members = central[:count] + peaked[: MEMBERS - count]
    weights = np.full(MEMBERS, 1 / MEMBERS)
    return Mixture(_led_by_typical(members), weights, _left_out(members)[:, point])


def _chains(
    training: Training, data: Data, tuned: Sequence[GaussianProcess], rng: np.random.Generator
) -> Iterator[list[GaussianProcess]]:
    """Draws of a process with warps, a link and a ridge. A chain moves in the prior's own sds."""
    from scipy.optimize import minimize

    bends = np.column_stack([training.log_spans, np.zeros(len(training.levels))])
    structure = Structure(bends, warped=True, linked=may_link(data.values), priors=FLAT)
    tunings = [Tuning(_in_full(each), structure, data) for each in tuned]
    tuning, (mean, root) = tunings[0], _prior(tunings[0], training.inputs)

    def numbers(z: Floats) -> Floats:
        return (mean + root @ z).clip(tuning.low, tuning.high)

    def loss(z: Floats) -> tuple[float, Floats]:
        value, gradient = tuning.loss(numbers(z))
        return value + float(z @ z) / 2, root.T @ gradient + z

    peaks = [solve_triangular(root, each.whole[each.free] - mean, lower=True) for each in tunings]
    centre = rng.normal(0, 0.1, len(mean))  # not quite, since a ridge of 0 has no gradient
    for start in centre, min(peaks, key=lambda z: loss(z)[0]):
        climbed = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": CLIMB})
        chain = hamiltonian.sample(loss, climbed.x, MOVES, rng)
        drawn = rng.permutation(chain[evenly_spaced(len(chain), MEMBERS)])
        yield [_process(tuning.at(numbers(z)), data) for z in drawn]


def _in_full(process: GaussianProcess) -> Hyperparameters:
    """Much the same process, with a blend in each continuous column, and at least a faint ridge."""
    kernel = process.kernel
    family = np.where(is_continuous(kernel), BLEND, kernel.family)
    shares = np.where((family != kernel.family)[:, None], [0.99, 1e-4], kernel.shares)
    kernel = kernel._replace(family=family, shares=shares)
    if RIDGE not in kernel.column:
        kernel = with_ridge(kernel, kernel.rate[:, None], rate=0.5, amplitude=0.01)
    return Hyperparameters(kernel, np.log(process.nugget / process.variance), process.link.amount)


def _prior(tuning: Tuning, inputs: int) -> tuple[Floats, Floats]:
    """The mean of the tuning's free numbers, and the Cholesky factor of their covariance."""
    column = tuning.solver.kernel.column
    kinds, means, covariances = np.where(column == RIDGE, 2, column >= inputs), [], []
    for name, free in zip(
        Blocks._fields, tuning.blocks.views_of(tuning.free.astype(float)), strict=True
    ):
        feature = np.nonzero(free)[-1 if name == "shear" else 0]
        kind = kinds[feature] if name in BY_FEATURE else feature
        mean, sd, shared = np.array(BY_BLOCK[name])[kind].T
        means.append(mean)
        covariances.append(np.diag(sd**2) + shared**2 * (kind[:, None] == kind))
    return np.concatenate(means), np.linalg.cholesky(block_diag(*covariances))


def _process(drawn: Hyperparameters, data: Data) -> GaussianProcess:
    _, link, variance = solve(drawn, data)
    nugget = variance * np.exp(drawn.log_nugget)
    numbers = {"variance": variance, "nugget": nugget, "roughness": nugget}
    return GaussianProcess.of(drawn.kernel, data.points, data.values, link, **numbers)


def _led_by_typical(members: list[GaussianProcess]) -> tuple[GaussianProcess, ...]:
    """First the member whose variance varies most like the average of all, scaled to that."""
    points = between_runs(members[0])
    variances = np.array([each.predict(points)[1] for each in members])
    shortfall = np.log(variances.mean(axis=0) / variances)
    at = shortfall.var(axis=1).argmin()
    lead = members[at].widened(WIDENING * float(np.exp(shortfall[at].mean())))
    return lead, *members[:at], *members[at + 1 :]


def _left_out(members: list[GaussianProcess]) -> Floats:
    """Each run's mean and variance without it: (moment, run).

    The hyperparameters were drawn given that run. Importance sampling takes it out of them too: a
    member weighs the more, the worse it predicts the run.
    """
    means, variances = np.stack([each.held_out() for each in members], axis=1)
    weights = softmax((np.log(variances) + (means - members[0].values) ** 2 / variances) / 2, 0)
    mean = (weights * means).sum(axis=0)
    return np.array([mean, (weights * (variances + (means - mean) ** 2)).sum(axis=0)])
