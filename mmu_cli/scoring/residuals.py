"""What the measurements say of a calibration when no truth is known."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from mmu_cli.arrays import Floats
from mmu_cli.problem.data import Observations
from mmu_cli.problem.experiments import Evidence
from mmu_cli.problem.results import LeftOut
from mmu_cli.problem.space import Space
from mmu_cli.problem.warnings import warn
from mmu_cli.scoring.metrics import COVERAGE, CRPS, METRICS, RMSE, WIDTH, Z90, SiteScores
from mmu_cli.scoring.scorecard import Scorecard, scorecard_of

MOST_NAMED = 5  # blunders in a warning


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
        + _beside(measured.value[row], left_out.mean[row], left_out.sd[row])
        for row in rows[:MOST_NAMED]
    ]
    if len(rows) == 1:
        warn("blunder", f"{named[0]}. It was discounted as a blunder; check it against its source")
        return
    if len(rows) > MOST_NAMED:
        named.append(f"`mmu export SPEC residuals` has the other {len(rows) - MOST_NAMED}")
    warn(
        "blunder",
        f"{len(rows)} measurements were discounted as blunders; check them against their source: "
        + "; ".join(named),
    )


def _beside(value: float, mean: float, sd: float) -> str:
    """A reading and what was expected, with all the figures that tell them apart."""
    figures = int(np.clip(np.log10(max(abs(mean), sd) / sd) + 2, 4, 15))
    return f"{value:.{max(figures, 6)}g}, where the others imply {mean:.{figures}g} ± {sd:.2g}"
