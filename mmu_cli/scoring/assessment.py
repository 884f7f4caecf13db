"""What `assessment.h5` and `cross_validation.h5` hold, and the rows of their tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.problem.results import Check, LeftOut
from mmu_cli.problem.space import Space
from mmu_cli.scoring.metrics import METRICS
from mmu_cli.scoring.scorecard import (
    PARAMETER_METRICS,
    Scorecard,
    ScoreRow,
    known_rows,
    named_answers,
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
    crps: Annotated[Floats, "site"] | None = None

    @property
    def left_out(self) -> LeftOut:
        """The same as a calibration's own check. NaN is what the method does not give."""
        summary = self.summary
        unknown = np.full(summary.mean.shape[1], np.nan)
        if "measurement" not in summary.quantities:
            return LeftOut(unknown, unknown, unknown)
        row = summary.quantities.index("measurement")
        return LeftOut(summary.mean[row], summary.sd[row], unknown)


def score_rows(assessment: Assessment) -> Iterator[ScoreRow]:
    """The rows of the `scores` table.

    Scores of the fit are named `fit_…`, so that none is taken for a test. One study has no standard
    error, because its points miss together.
    """
    prefix = "" if assessment.held_out else "fit_"
    for each in assessment.methods:
        card, space = each.card, assessment.space
        for output, quantity, at in scored_cells(space, card.count):
            names = [prefix + metric for metric in METRICS]
            yield from known_rows(each.method, output, quantity, names, card.predictions[at])
        for name, scores in named_answers(card).items():
            yield from known_rows(each.method, name, "answer", METRICS, scores)
        for name, scores in named_parameters(space, card.parameters).items():
            yield from known_rows(each.method, name, "parameter", PARAMETER_METRICS, scores)
