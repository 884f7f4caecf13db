"""What the measurements say of a calibration when no truth is known, and where they say nothing."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from mmu_cli.arrays import Flags, Floats
from mmu_cli.problem.data import Observations, Sites
from mmu_cli.problem.experiments import Evidence
from mmu_cli.problem.results import LeftOut
from mmu_cli.problem.space import Space
from mmu_cli.problem.warnings import warn
from mmu_cli.scoring.metrics import COVERAGE, CRPS, METRICS, RMSE, WIDTH, Z90, SiteScores
from mmu_cli.scoring.scorecard import Scorecard, scorecard_of

MOST_NAMED = 5  # blunders in a warning


def unmeasured(space: Space, observations: Sites, sites: Sites) -> Flags:
    """Whether each site is beyond the measurements of its output.

    It is if an input, or a curve's index, is outside the range that was measured, or if an input
    is at a level that was not.
    """
    beyond = np.ones(len(sites), dtype=bool)
    has_levels = [bool(each.levels) for each in space.inputs] + [False]
    for output in np.intersect1d(observations.output, sites.output):
        known, rows = observations.output == output, sites.output == output
        measured = [*observations.x[known].T, observations.index[known]]
        asked = [*sites.x[rows].T, sites.index[rows]]
        past = [
            ~np.isin(new, old) & ~np.isnan(new)
            if is_level
            else (new < old.min()) | (new > old.max())
            for old, new, is_level in zip(measured, asked, has_levels, strict=True)
        ]
        beyond[rows] = np.any(past, axis=0)
    return beyond


def score_normal(space: Space, observations: Observations, mean: Floats, sd: Floats) -> Scorecard:
    """Score a normal prediction of each measurement: RMSE, CRPS, and the 90% interval's metrics.

    These have closed forms, so any number of measurements is quick. Other metrics are NaN.
    """
    error = observations.value - mean
    z = error / np.maximum(sd, 1e-12 * abs(error) + np.finfo(float).tiny)
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    sums = np.full((len(z), len(METRICS)), np.nan)
    sums[:, RMSE], sums[:, COVERAGE], sums[:, WIDTH] = error**2, abs(z) <= Z90, 2 * Z90 * sd
    sums[:, CRPS] = error * (2 * ndtr(z) - 1) + sd * (2 * density - 1 / np.sqrt(np.pi))
    scores = SiteScores(np.ones(len(z)), sums, (z < -Z90).astype(float), (z > Z90).astype(float))
    return scorecard_of(space, observations, {"measurement": scores})


def score_left_out(space: Space, observations: Observations, left_out: LeftOut) -> Scorecard:
    """Score the left-out predictions of the measurements that are not blunders."""
    kept = ~left_out.blunders
    sound = replace(observations, correlation=None).take(kept)
    return score_normal(space, sound, left_out.mean[kept], left_out.sd[kept])


def warn_of_blunders(space: Space, evidence: Evidence, left_out: LeftOut) -> None:
    """Name the measurements that the calibration discounted, the worst first."""
    measured, rows = evidence.observations, np.flatnonzero(left_out.blunders)
    if not len(rows):
        return
    rows = rows[np.argsort(-abs(measured.value - left_out.mean)[rows] / left_out.sd[rows])]
    named = [
        f"{evidence.place(row)} has {space.outputs[measured.output[row]].name} = "
        f"{measured.value[row]:g}, where the others imply {left_out.mean[row]:.4g} ± "
        f"{left_out.sd[row]:.2g}"
        for row in rows[:MOST_NAMED]
    ]
    if len(rows) == 1:
        warn("blunder", f"{named[0]}. It was discounted as a blunder; check it against its source")
        return
    rest = [f"`mmu export SPEC residuals` has the other {len(rows) - MOST_NAMED}"]
    warn(
        "blunder",
        f"{len(rows)} measurements were discounted as blunders; check them against their source: "
        + "; ".join(named + rest * (len(rows) > MOST_NAMED)),
    )
