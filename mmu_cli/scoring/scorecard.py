"""Everything that is scored of one method in one study or trial."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mmu_cli.problem.arrays import Floats
from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import Posterior, Prediction
from mmu_cli.problem.space import Space
from mmu_cli.scoring.metrics import METRICS, Tally, rank, tally

SCORED = ("reality", "measurement")
PARAMETER_METRICS = (*METRICS, "rank", "probability")
RANK, PROBABILITY = len(METRICS), len(METRICS) + 1


@dataclass(frozen=True)
class Scorecard:
    """`METRICS` of each quantity in `SCORED`, and `PARAMETER_METRICS`. NaN where not scored.

    A parameter with levels has only `probability`, the posterior's share on the true level.
    """

    predictions: Annotated[Floats, "quantity", "output", "metric"]
    parameters: Annotated[Floats, "group", "parameter", "parameter_metric"]


def tallies(prediction: Prediction, targets: Mapping[str, Floats]) -> dict[str, Tally]:
    """A tally of each quantity that has both draws and targets (replicate, site)."""
    return {
        quantity: tally(prediction.of(quantity), prediction.weight, values)
        for quantity, values in targets.items()
        if quantity in prediction.quantities
    }


def prediction_scores(space: Space, sites: Sites, tallied: Mapping[str, Tally]) -> Floats:
    """(quantity, output, metric)."""
    scores = np.full((len(SCORED), len(space.outputs), len(METRICS)), np.nan)
    for quantity, each in tallied.items():
        for output in range(len(space.outputs)):
            scores[SCORED.index(quantity), output] = each.metrics(sites.output == output)
    return scores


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
                row[:RANK] = tally(draws[:, None], weight[:, None], np.array([[true]])).metrics()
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
