"""Pool many scattered measurements into cells, so that the likelihood's cost stops growing.

A smooth surface is fitted through the measurements: the emulator at a θ that fits, plus a ridge
regression. Each measurement is slid along that surface to the centre of its cell, where it counts
as a replicate. What this gets wrong is how reality less that surface varies within one cell, and
where measurements are many that is far less than their error.

The cells are as few as will resolve the surface. If it takes nearly one a setting, none are made.
"""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.designs.neighbourhoods import cells
from mmu_cli.methods.bayes.best_fit import response
from mmu_cli.methods.bayes.terms import OutputData
from mmu_cli.methods.emulator import to_unit
from mmu_cli.scoring.summaries import MAD_TO_SD

COUNTS = (60, 120, 240)  # of cells, tried in turn. Of very many settings, the last is used
LEAST_GAIN = 2.0  # settings for each cell, below which pooling is not worth its error
CELLS_A_FREEDOM = 1.5  # for each of the surface's effective degrees of freedom
TOLERANCE = 1.05  # of the surface's mean squared error, over that with twice the cells
LENGTHS = (0.25, 1.0, 4.0)  # of the regression's kernel, as shares of the inputs' ranges
RIDGES = 10.0 ** np.arange(-12, 3, 0.5)  # as shares of the largest eigenvalue
CAUTION = 1.2  # each degree of freedom counts as this many, lest cross-validation overfit
BLUNDER_SDS = 3.0  # a residual is cut to this many robust sds, so that it cannot bend the surface


class Cells(NamedTuple):
    """Each measurement's cell, and what to take off it to move it to that cell's centre."""

    cell: Ints  # (measurement,)
    centre: Floats  # (cell, input), in the user's units
    offset: Floats  # (measurement,)


class _Fit(NamedTuple):
    error: float  # the mean squared error to expect, by generalised cross-validation
    freedom: float
    fitted: Floats  # at the measurements, and then at the centres


def pooled(data: OutputData, theta: Floats, values: Floats, variances: Floats) -> Cells | None:
    """Cells for a scalar's measurements, or None if they are better left as they are.

    θ fits roughly. The measured `values` and their stated `variances` are standardised.
    """

    def simulated(x: Floats) -> Floats:
        sites = replace(data.observations.sites.take(np.zeros(len(x), dtype=np.int64)), x=x)
        return response(data, sites, theta[None])[0]

    inputs, x = data.task.space.inputs, data.observations.x
    settings, setting = np.unique(x, axis=0, return_inverse=True)
    counts = [count for count in COUNTS if LEAST_GAIN * count <= len(settings)]
    stepped = np.array([bool(each.levels) for each in inputs], dtype=bool)
    if not counts or stepped.all():
        return None
    weight = 1 / np.maximum(variances, 1e-4 * np.median(variances))
    miss, unit = values - simulated(settings)[setting], to_unit(inputs, x)

    @cache
    def attempt(count: int) -> tuple[Ints, Floats, _Fit]:
        cell = cells(to_unit(inputs, settings), stepped, count)[setting]
        sums = np.column_stack([np.bincount(cell, weight * column) for column in x.T])
        centre = sums / np.bincount(cell, weight)[:, None]
        centre[:, stepped] = centre[:, stepped].round()
        return cell, centre, _robust_fit(unit, to_unit(inputs, centre), stepped, miss, weight)

    for count in counts:
        cell, centre, fit = attempt(count)
        if count == COUNTS[-1] or (
            CELLS_A_FREEDOM * fit.freedom <= len(centre)
            and fit.error <= TOLERANCE * attempt(2 * count)[2].error
        ):
            at_centre = simulated(centre) + fit.fitted[len(x) :]
            return Cells(cell, centre, values - miss + fit.fitted[: len(x)] - at_centre[cell])
    return None


def _robust_fit(x: Floats, centres: Floats, stepped: Flags, miss: Floats, weight: Floats) -> _Fit:
    """The best ridge regression of `miss` on Matérn bumps at the centres, all on the unit scale."""
    points, root = np.vstack([x, centres]), np.sqrt(weight / weight.mean())
    squares = np.zeros((len(points), len(centres)))
    for column, is_stepped in enumerate(stepped):
        gap = points[:, [column]] - centres[:, column]
        squares += gap != 0 if is_stepped else gap**2
    fits = []
    for length in LENGTHS:
        r = np.sqrt(5 * squares) / length
        bumps = (1 + r + r * r / 3) * np.exp(-r)
        spectrum, vectors = np.linalg.eigh(bumps[len(x) :])
        real = spectrum > 1e-10 * spectrum[-1]
        features = bumps @ (vectors[:, real] / np.sqrt(spectrum[real]))
        weighted = root[:, None] * features[: len(x)]
        spectrum, vectors = np.linalg.eigh(weighted.T @ weighted)
        features, target = features @ vectors, root * miss
        for _ in range(3):
            fit = _ridge(features, spectrum.clip(0), root, target)
            left = root * (miss - fit.fitted[: len(x)])
            reach = BLUNDER_SDS * MAD_TO_SD * np.median(np.abs(left))
            target = root * fit.fitted[: len(x)] + left.clip(-reach, reach)
        fits.append(fit)
    return min(fits, key=lambda fit: fit.error)


def _ridge(features: Floats, spectrum: Floats, root: Floats, target: Floats) -> _Fit:
    """Times `root`, the features are orthogonal over the measurements, with these squared norms."""
    count, ridges = len(target), RIDGES[:, None] * spectrum[-1]
    coefficients = (root * target) @ features[:count] / (spectrum + ridges)
    fitted, freedom = coefficients @ features.T, (spectrum / (spectrum + ridges)).sum(axis=1)
    squares = ((target - root * fitted[:, :count]) ** 2).mean(axis=1)
    spare = 1 - CAUTION * freedom / count
    errors = np.where(spare > 0.05, squares / np.maximum(spare, 0.05) ** 2, np.inf)
    return _Fit(errors.min(), freedom[errors.argmin()], fitted[errors.argmin()])
