"""Everything that is scored of one method in one study or trial."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import Posterior, Prediction
from mmu_cli.problem.space import Space, Variable
from mmu_cli.scoring.answers import Answer
from mmu_cli.scoring.metrics import (
    METRICS,
    SCORED,
    UNNAMED_METRICS,
    SiteScores,
    rank,
    reordered,
    score_sites,
)
from mmu_cli.scoring.misses import count_misses, directions, no_misses

if TYPE_CHECKING:
    from mmu_cli.scoring.trials import TrialLog

PARAMETER_METRICS = (*METRICS, "rank", "probability")
RANK, PROBABILITY = len(METRICS), len(METRICS) + 1


class ScoreRow(NamedTuple):
    """A row of the `scores` and `trials` tables.

    A parameter's name stands as its `output`, with `parameter` as the quantity, and a question's
    with `answer`.
    """

    method: str
    output: str
    quantity: str
    metric: str
    value: float
    standard_error: float = math.nan


def known_rows(
    method: str, output: str, quantity: str, metrics: Sequence[str], *figures: Floats
) -> list[ScoreRow]:
    """A row for each metric whose value is not NaN. `figures` are the values, and any errors."""
    rows = (ScoreRow(method, output, quantity, *it) for it in zip(metrics, *figures, strict=True))
    return [row for row in rows if not np.isnan(row.value)]


@dataclass(frozen=True)
class NamedMetrics:
    """A record of scores that is stored with the names of its metrics.

    So it opens after a score is added or removed: in memory, the order is that of `METRICS`. The
    names are None in what release 1.0 stored.
    """

    metrics: tuple[str, ...] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.metrics != METRICS:
            stored = self.metrics or UNNAMED_METRICS
            for name in ("predictions", "parameters", "answers"):
                if (values := getattr(self, name)) is not None:
                    object.__setattr__(self, name, reordered(values, stored))
            object.__setattr__(self, "metrics", METRICS)


@dataclass(frozen=True)
class Scorecard(NamedMetrics):
    """`METRICS` of each quantity in `SCORED`, and `PARAMETER_METRICS`. NaN where not scored.

    A parameter with levels has only `probability`, the posterior's share on the true level.
    `count` is the number of values scored, and `misses` lie along `directions`. `answers` has the
    `METRICS` of each of `questions`, over all of its points.
    """

    predictions: Annotated[Floats, "quantity", "output", "metric"]
    count: Annotated[Floats, "quantity", "output"]
    parameters: Annotated[Floats, "group", "parameter", "parameter_metric"]
    misses: Annotated[Floats, "quantity", "output", "direction", "bin", "side"]
    directions: tuple[Variable, ...]
    questions: tuple[str, ...] | None = None
    answers: Annotated[Floats, "question", "metric"] | None = None


def score(
    space: Space,
    sites: Sites,
    prediction: Prediction,
    targets: Sequence[Floats],
    parameters: Floats | None = None,
) -> Scorecard:
    """The scorecard of a prediction at sites.

    `targets` holds the true values (replicate, site) for each of `SCORED`, and `parameters` is the
    result of `parameter_scores`, if there is one.
    """
    scored = {
        quantity: score_sites(prediction.of(quantity), prediction.weight, values)
        for quantity, values in zip(SCORED, targets, strict=True)
        if quantity in prediction.quantities
    }
    card = scorecard_of(space, sites, scored)
    return card if parameters is None else replace(card, parameters=parameters)


def scorecard_of(space: Space, sites: Sites, scored: Mapping[str, SiteScores]) -> Scorecard:
    """Gather the sites' scores by output, for each of `SCORED` that has any."""
    card = empty_scorecard(space)
    for quantity, each in scored.items():
        for output in range(len(space.outputs)):
            at, its_sites = (SCORED.index(quantity), output), sites.output == output
            card.predictions[at] = each.metrics(its_sites)
            card.count[at] = each.count[its_sites].sum()
    return replace(
        card,
        misses=count_misses(space, sites, scored),
        directions=tuple(directions(space, sites)),
    )


def with_answers(card: Scorecard, answers: Sequence[Answer]) -> Scorecard:
    """The scorecard with each question scored against the `truth` of its answers."""
    questions = tuple(dict.fromkeys(each.question for each in answers))
    if not questions:
        return card
    rows = []
    for name in questions:
        own = [each for each in answers if each.question == name]
        draws, weight = np.zeros((2, max(len(each.draws) for each in own), len(own)))
        for at, each in enumerate(own):
            draws[: len(each.draws), at], weight[: len(each.draws), at] = each.draws, each.weight
        rows.append(score_sites(draws, weight, np.array([[it.truth for it in own]])).metrics())
    return replace(card, questions=questions, answers=np.array(rows))


def named_answers(scores: "Scorecard | TrialLog") -> dict[str, Floats]:
    """Each scored question's metrics, of one study (metric,) or of trials (trial, metric)."""
    if scores.questions is None or scores.answers is None:
        return {}
    named = zip(scores.questions, np.moveaxis(scores.answers, -2, 0), strict=True)
    return {name: each for name, each in named if not np.isnan(each).all()}


def empty_scorecard(space: Space, questions: Sequence[str] = ()) -> Scorecard:
    """The scorecard of a method that gave nothing to score."""
    shape = len(SCORED), len(space.outputs)
    parameters = len(space.groups) or 1, len(space.parameters), len(PARAMETER_METRICS)
    unscored = np.full((*shape, len(METRICS)), np.nan)
    return Scorecard(
        predictions=unscored,
        count=np.zeros(shape),
        parameters=np.full(parameters, np.nan),
        misses=no_misses(space),
        directions=(),
        questions=tuple(questions) or None,
        answers=np.full((len(questions), len(METRICS)), np.nan) if questions else None,
        metrics=METRICS,
    )


def parameter_scores(space: Space, posterior: Posterior, truth: Floats) -> Floats:
    """(group, parameter, metric), from the true values (group, parameter); NaN where unknown."""
    scores = np.full((*truth.shape, len(PARAMETER_METRICS)), np.nan)
    weight = posterior.weight.ravel()
    for column, unknown in enumerate(posterior.unknowns):
        if unknown.parameter is None:
            continue
        draws = posterior.values[..., column].ravel()
        has_levels = bool(space.parameters[unknown.parameter].levels)
        for group in range(len(truth)) if unknown.group is None else [unknown.group]:
            true, row = truth[group, unknown.parameter], scores[group, unknown.parameter]
            if np.isnan(true):
                continue
            if has_levels:
                row[PROBABILITY] = weight[draws == true].sum()
            else:
                scored = score_sites(draws[:, None], weight[:, None], np.array([[true]]))
                row[:RANK] = scored.metrics()
                row[RANK] = rank(draws, weight, true)
    return scores


def named_parameters(space: Space, scores: Floats) -> dict[str, Floats]:
    """Each scored parameter's part of scores (..., group, parameter, metric), by its name.

    A parameter is listed for each group only if the groups' scores differ.
    """
    named = {}
    for position, parameter in enumerate(space.parameters):
        groups = np.moveaxis(scores[..., position, :], -2, 0)
        if all(np.array_equal(groups[0], each, equal_nan=True) for each in groups[1:]):
            named[parameter.name] = groups[0]
        else:
            for group, each in zip(space.groups, groups, strict=True):
                named[f"{parameter.name}[{group}]"] = each
    return {name: each for name, each in named.items() if not np.isnan(each).all()}


def scored_cells(space: Space, count: Floats) -> list[tuple[str, str, tuple[int, int]]]:
    """The output, quantity and place in a scorecard of everything that has a score."""
    return [
        (output.name, quantity, (row, column))
        for column, output in enumerate(space.outputs)
        for row, quantity in enumerate(SCORED)
        if count[row, column]
    ]
