"""What `assessment.h5` and `cross_validation.h5` hold, and the rows of their tables."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mmu_cli.problem.results import Check
from mmu_cli.problem.space import Space
from mmu_cli.scoring.metrics import METRICS
from mmu_cli.scoring.scorecard import (
    PARAMETER_METRICS,
    Scorecard,
    ScoreRow,
    named_parameters,
    scored_cells,
)
from mmu_cli.scoring.summaries import Summary


@dataclass(frozen=True)
class MethodScores:
    """A method's scores in one study."""

    method: str
    card: Scorecard
    converged: bool


@dataclass(frozen=True)
class Assessment:
    """Unless `held_out`, the scores are of the fit at the settings that methods were given."""

    space: Space
    held_out: bool
    methods: tuple[MethodScores, ...]


@dataclass(frozen=True)
class Refit:
    """How emulators that were fitted to some of the runs predict one output of the others."""

    output: int
    group: int | None
    check: Check


@dataclass(frozen=True)
class CrossValidation:
    """Each measurement as predicted without it. `scheme` says what was left out with it."""

    scheme: str
    summary: Summary
    card: Scorecard
    converged: bool
    refits: tuple[Refit, ...]


def score_rows(assessment: Assessment) -> Iterator[ScoreRow]:
    """The rows of the `scores` table.

    Scores of the fit are named `fit_…`, so that none is taken for a test. One study has no standard
    error, because its points miss together.
    """
    prefix = "" if assessment.held_out else "fit_"
    for each in assessment.methods:
        for output, quantity, at in scored_cells(assessment.space, each.card.count):
            for metric, value in zip(METRICS, each.card.predictions[at], strict=True):
                if not np.isnan(value):
                    yield ScoreRow(each.method, output, quantity, prefix + metric, value)
        for name, scores in named_parameters(assessment.space, each.card.parameters).items():
            for metric, value in zip(PARAMETER_METRICS, scores, strict=True):
                if not np.isnan(value):
                    yield ScoreRow(each.method, name, "parameter", metric, value)
