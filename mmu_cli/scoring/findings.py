"""What a method's trials show: verdicts, and every figure of the `trials` table."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.problem.space import Space
from mmu_cli.scoring.metrics import COVERAGE, CRPS, INTERVAL_SCORE, METRICS, RMSE, WIDTH
from mmu_cli.scoring.rows import Row
from mmu_cli.scoring.scorecard import PARAMETER_METRICS, RANK, named_parameters, scored_cells
from mmu_cli.scoring.trial_log import Combination, TrialLog, estimate
from mmu_cli.scoring.verdicts import Finding, Verdict, judge, overall

RANK_BINS = 10
PAIRED = (RMSE, CRPS, COVERAGE, WIDTH, INTERVAL_SCORE)


def verdicts(space: Space, log: TrialLog) -> dict[tuple[int, int], Verdict]:
    """A verdict for each place (quantity, output) scored. Copies of one trial decide nothing."""
    return {
        at: Verdict(Finding.UNDECIDED) if log.nothing_varies else judge(coverages(log, at))
        for _, _, at in scored_cells(space, log.count.sum(axis=0))
    }


def verdict(space: Space, log: TrialLog) -> Verdict:
    return overall(list(verdicts(space, log).values()))


def coverages(log: TrialLog, at: tuple[int, int]) -> Floats:
    return log.predictions[:, *at, COVERAGE]


def rank_shares(scores: Floats) -> tuple[Floats, Floats]:
    """The share of trials (trial, metric) whose true value ranked in each tenth, and its error."""
    ranks = scores[:, RANK, None]
    tenth = np.minimum(ranks * RANK_BINS // 1, RANK_BINS - 1)
    return estimate(np.where(np.isnan(ranks), np.nan, tenth == np.arange(RANK_BINS)))


def trial_rows(combination: Combination) -> Iterator[Row]:
    for method, log in combination.by_method.items():
        yield Row(method, "", "", "trials", len(log.trial))
        yield Row(method, "", "", "failed", len(log.failures))
        yield Row(method, "", "", "unconverged", int((~log.converged).sum()))
        yield from _estimates(method, combination.space, log)
    yield from _paired_differences(combination)


def _estimates(method: str, space: Space, log: TrialLog) -> Iterator[Row]:
    for output, quantity, at in scored_cells(space, log.count.sum(axis=0)):
        for figures in zip(METRICS, *estimate(log.predictions[:, *at]), strict=True):
            yield Row(method, output, quantity, *figures)
    tenths = [f"rank_tenth{number + 1}" for number in range(RANK_BINS)]
    for name, scores in named_parameters(space, log.parameters).items():
        found = np.hstack([estimate(scores), rank_shares(scores)])
        for metric, value, error in zip([*PARAMETER_METRICS, *tenths], *found, strict=True):
            if not np.isnan(value):
                yield Row(method, name, "parameter", metric, value, error)


def _paired_differences(combination: Combination) -> Iterator[Row]:
    """Each method less each earlier one, over the trials that both finished."""
    for (other, theirs), (method, log) in combinations(combination.by_method.items(), 2):
        value, error = estimate(log.predictions - theirs.predictions)
        for output, quantity, at in scored_cells(combination.space, ~np.isnan(value[..., CRPS])):
            for metric in PAIRED:
                name = f"{METRICS[metric]}_minus_{other}"
                yield Row(method, output, quantity, name, value[*at, metric], error[*at, metric])
