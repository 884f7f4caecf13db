"""The calibrated parameters, alone and in pairs, against their priors and true values."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from mmu_cli.arrays import Floats
from mmu_cli.methods.parameter_priors import quantile
from mmu_cli.report.calibrated import Calibrated, calibrated
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.canvas import (
    FAINT,
    Plate,
    name_axis,
    name_panel,
    panels,
    space_by_prior,
)
from mmu_cli.report.study_data import Outcome, StudyData

BINS, MOST_PANELS, MOST_PAIRS = 40, 24, 3
EVEN = (np.arange(20_000) + 0.5) / 20_000


def marginal_plates(data: StudyData) -> Iterator[Plate]:
    parameters = calibrated(data)
    outcomes = [each for each in data.outcomes if any(each.name in it.draws for it in parameters)]
    key = marks.method_key((each.name, each.colour) for each in outcomes)
    key["prior"] = Patch(color=FAINT)
    if any(len(each.truths) for each in parameters):
        key["true value"] = marks.entry(marks.TRUE_LINE)
    caption = "Each posterior over its prior. Densities are scaled to one height."
    has_levels = any(each.variable.levels for each in parameters)
    if has_levels:
        caption += " Bars are the probabilities of levels."
    height = max(1.1, len(outcomes) * (0.5 if len(parameters) <= 3 else 0.28))
    columns = 4 if len(parameters) > 9 and not has_levels else 0  # levels' names need the width
    for start in range(0, len(parameters), MOST_PANELS):
        page = parameters[start : start + MOST_PANELS]
        figure, axes = panels(len(page), columns, height, key)
        for panel, parameter in zip(axes, page, strict=True):
            having = [each for each in outcomes if each.name in parameter.draws]
            (_levels if parameter.variable.levels else _densities)(panel, parameter, having)
            for truth in parameter.truths:
                panel.axvline(truth, **marks.TRUE_LINE)
            name_axis(panel.xaxis, parameter.variable)
        yield Plate("The calibrated parameters", caption, figure)


def outline(draws: Floats, edges: Floats, weight: Floats | None = None) -> Floats:
    """A histogram's heights, with the tallest at 1."""
    heights = np.histogram(draws, edges, weights=weight)[0]
    return heights / (heights.max() or 1)


def _densities(axes: Axes, parameter: Calibrated, outcomes: Sequence[Outcome]) -> None:
    """A strip for each method, so that none hides another."""
    variable = parameter.variable
    space_by_prior(axes.xaxis, variable)
    spaced = np.geomspace if axes.get_xscale() == "log" else np.linspace
    edges = spaced(variable.low, variable.high, BINS + 1)
    prior = outline(quantile(variable, EVEN), edges)
    for floor, each in enumerate(reversed(outcomes)):
        posterior = outline(parameter.draws[each.name], edges, each.posterior.weight.ravel())
        for heights, colour in ((prior, FAINT), (posterior, each.colour)):
            axes.stairs(floor + 0.88 * heights, edges, baseline=floor, fill=True, color=colour)
    axes.set(yticks=[], ylim=(0, len(outcomes)))
    axes.spines["left"].set_visible(False)


def _levels(axes: Axes, parameter: Calibrated, outcomes: Sequence[Outcome]) -> None:
    count, width = len(parameter.variable.levels), 0.7 / len(outcomes)
    axes.bar(range(count), 1 / count, 0.9, color=FAINT)
    for position, each in enumerate(outcomes):
        weight = each.posterior.weight.ravel()
        shares = np.bincount(parameter.draws[each.name].astype(int), weight, count)
        axes.bar(
            np.arange(count) - 0.35 + (position + 0.5) * width, shares, width, color=each.colour
        )
    axes.set(ylabel="probability", ylim=(0, 1.06))


def pair_plates(data: StudyData) -> Iterator[Plate]:
    ranged = [each for each in calibrated(data) if not each.variable.levels]
    outcomes = [each for each in data.outcomes if all(each.name in it.draws for it in ranged)]
    if len(ranged) < 2 or not outcomes:
        return
    pairs = _most_correlated(ranged, outcomes)
    key = (
        {"true values": marks.entry(marks.TRUE_POINT)}
        if any(len(it.truths) for it in ranged)
        else {}
    )
    figure, axes = panels(len(outcomes) * len(pairs), len(pairs) * (len(pairs) > 1), key=key)
    for panel, (outcome, pair) in zip(axes, product(outcomes, pairs), strict=True):
        _scatter(panel, outcome, *pair)
    caption = (
        "Posterior draws over the parameters' ranges; where draws are weighted, the heavier are "
        "darker. A ridge means that the data fix a combination of the two, and neither alone."
    )
    caption += " These are the most strongly correlated pairs." * (len(ranged) > 3)
    yield Plate("Parameters in pairs", caption, figure)


def _most_correlated(
    parameters: Sequence[Calibrated], outcomes: Sequence[Outcome]
) -> list[tuple[Calibrated, Calibrated]]:
    strength = np.zeros((len(parameters),) * 2)
    for each in outcomes:
        weight = each.posterior.weight.ravel()
        draws = np.array([parameter.draws[each.name] for parameter in parameters])
        covariance = np.cov(draws, aweights=weight, ddof=0)
        sd = np.sqrt(covariance.diagonal())
        strength += abs(covariance) / np.maximum(np.outer(sd, sd), np.finfo(float).tiny)
    ranked = sorted(combinations(range(len(parameters)), 2), key=lambda pair: -strength[pair])
    return [(parameters[one], parameters[two]) for one, two in sorted(ranked[:MOST_PAIRS])]


def _scatter(axes: Axes, outcome: Outcome, across: Calibrated, up: Calibrated) -> None:
    weight = outcome.posterior.weight.ravel()
    x, y = across.draws[outcome.name], up.draws[outcome.name]
    if np.ptp(weight) == 0:
        style = {"color": outcome.colour, "alpha": 0.3, "markersize": 2.5, "rasterized": True}
        marks.dots(axes, x, y, marks.RUN | style)
    else:
        marks.weighted_dots(axes, x, y, weight, outcome.colour)
    if len(across.truths) == len(up.truths) == 1:
        marks.dots(axes, across.truths, up.truths, marks.TRUE_POINT)
    name_panel(axes, outcome.name)
    space_by_prior(axes.xaxis, across.variable)
    space_by_prior(axes.yaxis, up.variable)
    axes.set(
        xlim=(across.variable.low, across.variable.high), ylim=(up.variable.low, up.variable.high)
    )
    name_axis(axes.xaxis, across.variable)
    name_axis(axes.yaxis, up.variable)
