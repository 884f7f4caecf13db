"""Rival simulators, compared by how well each predicts the same measurements left out."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from mmu_cli.arrays import Floats, Ints
from mmu_cli.problem.data import Observations
from mmu_cli.problem.space import Space
from mmu_cli.scoring.assessment import CrossValidation
from mmu_cli.scoring.folds import experiment_folds
from mmu_cli.scoring.metrics import COVERAGE, CRPS, RMSE, SCORED

FALSE_PREFERENCE = 0.05  # the chance that one of several equal rivals is called worse


class RivalRow(NamedTuple):
    """One study's method, on one output. `crps_minus_best` is paired, and has a standard error."""

    output: str
    study: str
    method: str
    coverage90: float
    rmse: float
    crps: float
    crps_minus_best: float
    standard_error: float
    worse: bool


def rival_rows(
    space: Space, observations: Observations, rivals: Mapping[tuple[str, str], CrossValidation]
) -> Iterator[RivalRow]:
    """For each output, every (study, method) from the lowest CRPS up.

    The measurements of one fold miss together, so a fold is the unit of the standard error. The
    best is picked after the fact, so the risk is shared among all ordered pairs (Bonferroni).
    """
    fold_of, measured = experiment_folds(observations)[1], SCORED.index("measurement")
    for position, output in enumerate(space.outputs):
        here = observations.output == position
        scores = {key: each.card.predictions[measured, position] for key, each in rivals.items()}
        crps = {key: it.crps[here] for key, it in rivals.items() if it.crps is not None}
        ranked = sorted((scores[key][CRPS], key) for key in crps if not np.isnan(scores[key][CRPS]))
        risk = FALSE_PREFERENCE / max(len(ranked) * (len(ranked) - 1), 1)
        folds = np.unique(fold_of[here], return_inverse=True)[1]
        for _, key in ranked:
            difference, error = _clustered_mean(crps[key] - crps[ranked[0][1]], folds)
            worse = bool(difference > stdtrit(folds.max(), 1 - risk) * error)
            coverage, rmse, mean_crps = scores[key][[COVERAGE, RMSE, CRPS]]
            yield RivalRow(output.name, *key, coverage, rmse, mean_crps, difference, error, worse)


def _clustered_mean(values: Floats, cluster: Ints) -> tuple[float, float]:
    """The mean, and its standard error if only the clusters are independent. NaN with just one."""
    totals, count = np.bincount(cluster, values - values.mean()), cluster.max() + 1
    variance = totals @ totals * count / ((count - 1) or np.nan)
    return float(values.mean()), float(np.sqrt(variance) / len(values))
