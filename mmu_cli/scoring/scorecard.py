"""Everything that is scored of one method in one study or trial."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, NamedTuple

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import Posterior, Prediction
from mmu_cli.problem.space import Space, Variable
from mmu_cli.scoring.metrics import METRICS, SCORED, UNNAMED_METRICS, rank, reordered, score_sites
from mmu_cli.scoring.misses import count_misses, directions, no_misses

PARAMETER_METRICS = (*METRICS, "rank", "probability")
RANK, PROBABILITY = len(METRICS), len(METRICS) + 1


class ScoreRow(NamedTuple):
    """A row of the `scores` and `trials` tables.

    A parameter's name stands as its `output`, with `parameter` as the quantity.
    """

    method: str
    output: str
    quantity: str
    metric: str
    value: float
    standard_error: float = math.nan


@dataclass(frozen=True)
class NamedMetrics:
    """A record of scores that is stored with the names of its metrics.

    So it opens after a score is added or removed: in memory, the order is that of `METRICS`.
    """

    metrics: tuple[str, ...] | None = field(default=METRICS, kw_only=True)

    def __post_init__(self) -> None:
        if self.metrics != METRICS:
            stored = self.metrics or UNNAMED_METRICS
            for name in ("predictions", "parameters"):
                object.__setattr__(self, name, reordered(getattr(self, name), stored))
            object.__setattr__(self, "metrics", METRICS)


@dataclass(frozen=True)
class Scorecard(NamedMetrics):
    """`METRICS` of each quantity in `SCORED`, and `PARAMETER_METRICS`. NaN where not scored.

    A parameter with levels has only `probability`, the posterior's share on the true level.
    `count` is the number of values scored, and `misses` lie along `directions`.
    """

    predictions: Annotated[Floats, "quantity", "output", "metric"]
    count: Annotated[Floats, "quantity", "output"]
    parameters: Annotated[Floats, "group", "parameter", "parameter_metric"]
    misses: Annotated[Floats, "quantity", "output", "direction", "bin", "side"]
    directions: tuple[Variable, ...]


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
    card = empty_scorecard(space)
    scored = {
        quantity: score_sites(prediction.of(quantity), prediction.weight, values)
        for quantity, values in zip(SCORED, targets, strict=True)
        if quantity in prediction.quantities
    }
    for quantity, each in scored.items():
        for output in range(len(space.outputs)):
            at, its_sites = (SCORED.index(quantity), output), sites.output == output
            card.predictions[at] = each.metrics(its_sites)
            card.count[at] = each.count[its_sites].sum()
    return replace(
        card,
        parameters=card.parameters if parameters is None else parameters,
        misses=count_misses(space, sites, scored),
        directions=tuple(directions(space, sites)),
    )


def empty_scorecard(space: Space) -> Scorecard:
    """The scorecard of a method that gave nothing to score."""
    shape = len(SCORED), len(space.outputs)
    parameters = len(space.groups) or 1, len(space.parameters), len(PARAMETER_METRICS)
    unscored = np.full((*shape, len(METRICS)), np.nan)
    return Scorecard(unscored, np.zeros(shape), np.full(parameters, np.nan), no_misses(space), ())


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
