"""The noise of a stochastic simulator: whether the runs have any, and how it varies."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import digamma, polygamma

from mmu_cli.arrays import Floats, Ints
from mmu_cli.gp.candidates import FEW_STEPS, SEARCH_RUNS
from mmu_cli.gp.hyperparameters import Data, Hyperparameters, Structure, solve
from mmu_cli.gp.judging import Candidate, Judged
from mmu_cli.gp.kernel import plain_kernel
from mmu_cli.gp.process import GaussianProcess
from mmu_cli.gp.warp import from_latent, to_latent

NEGLIGIBLE = 0.005  # a share of the runs' sd. Less scatter is a solver's tolerance, not noise
STATED_FREEDOM = 10.0  # what each stated sd is worth, in degrees of freedom
LEAST_SHARE = 1e-6  # of the mean noise variance, so that a stated 0 leaves K positive
MOST_BIAS = 0.25  # in the logarithm, past which a second-order correction is not to be trusted
MOST_UNEVEN = 1500  # runs of a crossed design that are solved as scattered, for their uneven noise
# The runs alone show noise if a process that predicts nearly as well as the best owes most of its
# error to its nugget. Sparse runs of a deterministic code can look the same, so they must be many
# for their columns, or else the scatter must be slight.
RIVAL, NUGGET_SHARE, RUNS_A_COLUMN, SLIGHT = 1.1, 0.6, 8, 0.3


@dataclass(frozen=True)
class Replicates:
    """The runs by distinct point. `point` is each run's, and `squares` are about each mean."""

    points: Floats
    point: Ints
    counts: Ints
    means: Floats
    squares: Floats
    stated: Floats | None  # each point's stated variance of one run

    @classmethod
    def of(cls, points: Floats, values: Floats, variances: Floats | None) -> "Replicates":
        """`variances` are the runs' stated ones, with NaN where none is."""
        distinct, point, counts = np.unique(points, axis=0, return_inverse=True, return_counts=True)
        means, stated = np.bincount(point, values) / counts, None
        if variances is not None and np.nansum(variances) > 0:
            stated = (
                np.bincount(point, np.nan_to_num(variances, nan=float(np.nanmean(variances))))
                / counts
            )
        squares = np.bincount(point, (values - means[point]) ** 2)
        return cls(distinct, point, counts, means, squares.astype(float), stated)

    @property
    def differ(self) -> bool:
        """Whether repeated runs scatter by more than is negligible."""
        return bool(self.squares.sum() > NEGLIGIBLE**2 * (self.counts - 1).sum())


def shows_noise(judged: list[Judged]) -> bool:
    """Whether the runs alone do. The best candidate is first."""
    runs, columns = judged[0].process.points.shape
    for each in judged:
        share = each.process.nugget / each.variance
        sd = np.sqrt(np.mean(share * (each.slope * each.miss) ** 2))
        enough = runs >= 5 * 2**columns or (runs >= RUNS_A_COLUMN * columns and sd < SLIGHT)
        scatters = share.mean() > NUGGET_SHARE and sd > NEGLIGIBLE
        if each.error <= RIVAL * judged[0].error and scatters and enough:
            return True
    return False


def noisy_data(runs: Replicates, levels: Ints, best: Judged, data: Data) -> Data:
    """The points' means with their noise, in the latent units of a fit that took it to be even."""
    link, slope, freedom = best.process.link, best.slope, float((runs.counts - 1).sum())
    if runs.stated is not None:
        variances, freedom = runs.stated / slope**2, STATED_FREEDOM * len(runs.counts)
    else:
        squares = runs.squares / slope**2
        of_means = best.miss**2 / best.variance * best.process.nugget
        of_means *= runs.counts * (1 if data.noise is None else data.noise)
        variances = _smoothed(data, levels, (squares + of_means) / runs.counts, runs.counts)
        variances *= (squares / variances).sum() / freedom if runs.differ else 1.0
    variances = variances / runs.counts
    # A link's mean is not the mean's link. This is the difference, to second order.
    bias = np.minimum(link.amount**2 * variances / 2, MOST_BIAS) / (link.amount or 1.0)
    values = from_latent(link, to_latent(link, data.values) + bias)
    typical = float(variances.mean())
    shares = np.maximum(variances / typical, LEAST_SHARE)
    stays_crossed = len(data.crossing.sizes) > 1 and (
        np.ptp(shares) < 1 or len(shares) > MOST_UNEVEN
    )
    return replace(
        data,
        values=values,
        noise=None if stays_crossed else shares,
        noise_variance=typical,
        noise_freedom=freedom * (runs.differ or runs.stated is not None),
    )


def _smoothed(data: Data, levels: Ints, variances: Floats, freedom: Ints) -> Floats:
    """A process through the logs of estimates, whose own errors are those of a χ²."""
    logs = np.log(np.maximum(variances, 1e-3 * np.median(variances) + 1e-300))
    logs -= digamma(freedom / 2) - np.log(freedom / 2)
    errors = polygamma(1, freedom / 2)
    known = errors.mean() / (np.ptp(logs) or 1.0) ** 2, STATED_FREEDOM * len(logs)
    few = Data(data.points, logs, data.order, errors / errors.mean(), *known).at_most(
        2 * SEARCH_RUNS
    )
    kernel = plain_kernel(range(len(levels)), levels)
    start = Candidate(Hyperparameters(kernel, 0.0), Structure(kernel.bends, False, False))
    chosen = start.tuned(few, FEW_STEPS).chosen
    _, link, variance = solve(chosen, few)
    numbers = {"variance": variance, "nugget": variance * np.exp(chosen.log_nugget)}
    process = GaussianProcess.of(
        chosen.kernel, few.points, few.values, link, **numbers, nugget_shares=few.noise
    )
    return np.exp(process.mean(data.points))
