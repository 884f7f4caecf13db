"""The calibrated parameters, alone and in pairs, against their priors and true values."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from mmu_cli.arrays import Floats
from mmu_cli.problem.quantiles import quantile
from mmu_cli.report.content import Plot
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.canvas import (
    FAINT,
    ROW,
    name_axis,
    name_panel,
    panels,
    room_for,
    set_ticks,
    space_by_prior,
)
from mmu_cli.report.study_data import MethodResults, ParameterDraws, StudyData

BINS, MOST_MARGINALS, MOST_PAIRS, MOST_DRAWS = 40, 24, 3, 800
MANY_GROUPS = 4  # from so many, a parameter's groups share a forest plot
MOST_FORESTS, TALLEST_FOREST = 6, 9.0  # inches
EVEN = (np.arange(20_000) + 0.5) / 20_000


def marginal_plots(data: StudyData) -> Iterator[Plot]:
    """Each posterior over its prior, but for the parameters that have a forest plot."""
    in_forests = _by_group(data)
    parameters = [each for each in data.parameters if each.parameter not in in_forests]
    if not parameters:
        return
    methods = [each for each in data.methods if any(each.name in it.draws for it in parameters)]
    key = _key(methods, parameters, marks.TRUE_LINE) | {"prior": Patch(color=FAINT)}
    caption = (
        "What the measurements say of each parameter (its posterior), over what was assumed before "
        "(its prior). Densities are scaled to one height."
    )
    has_levels = any(each.variable.levels for each in parameters)
    caption += " Bars are the probabilities of levels." if has_levels else ""
    if len(parameters) > MOST_MARGINALS:
        caption += f" The first {MOST_MARGINALS} are drawn, and the table has them all."
    shown = parameters[:MOST_MARGINALS]
    height = max(1.1, len(methods) * (0.5 if len(shown) <= 3 else 0.28))
    columns = 4 if len(shown) > 9 and not has_levels else 0  # levels' names need the width
    figure, axes = panels(len(shown), columns, height, key, left=0.75 if has_levels else 0.3)
    for panel, parameter in zip(axes, shown, strict=True):
        having = [each for each in methods if each.name in parameter.draws]
        (_levels if parameter.variable.levels else _densities)(panel, parameter, having)
        for truth in parameter.truths:
            panel.axvline(truth, **marks.TRUE_LINE)
        name_axis(panel.xaxis, parameter.variable)
    yield Plot("The calibrated parameters", caption, figure)


def forest_plots(data: StudyData) -> Iterator[Plot]:
    """A panel for each parameter that differs between many groups, with a row for each group."""
    forests = list(_by_group(data).values())[:MOST_FORESTS]
    if not forests:
        return
    space, every = data.space, [row for rows in forests for row in rows]
    methods = [each for each in data.methods if all(each.name in row.draws for row in every)]
    measured = set(data.evidence.observations.x[:, space.group].astype(int))
    height = min(ROW * max(map(len, forests)) * (1 + len(methods)) / 2, TALLEST_FOREST)
    key = _key(methods, every, marks.UNSEEN)
    names = [name + ("" if at in measured else " (new)") for at, name in enumerate(space.groups)]
    left = room_for(names)
    figure, axes = panels(len(forests), min(2, len(forests)), height, key, left=left)
    for panel, rows in zip(axes, forests, strict=True):
        bands = [(it.colour, np.array([row.band(it) for row in rows]).T) for it in methods]
        marks.forest(panel, [names[row.group or 0] for row in rows], bands)
        truths = np.array([row.truths[0] if len(row.truths) else np.nan for row in rows])
        marks.dots(panel, truths, np.arange(len(rows), dtype=float), marks.UNSEEN)
        space_by_prior(panel.xaxis, rows[0].variable)
        name_axis(panel.xaxis, space.parameters[rows[0].parameter])
    caption = "Each group's mean and 90% interval. A new group is one that has no measurement."
    yield Plot("The parameters of each group", caption, figure)


def _by_group(data: StudyData) -> dict[int, list[ParameterDraws]]:
    """The groups' values of each parameter with a range that differs between many of them."""
    found: dict[int, list[ParameterDraws]] = {}
    for each in data.parameters:
        if each.group is not None and not each.variable.levels:
            found.setdefault(each.parameter, []).append(each)
    return {at: rows for at, rows in found.items() if len(rows) >= MANY_GROUPS}


def _key(
    methods: Sequence[MethodResults], parameters: Sequence[ParameterDraws], truth: marks.Style
) -> dict[str, Artist]:
    key = marks.method_key((each.name, each.colour) for each in methods)
    is_known = any(len(each.truths) for each in parameters)
    return key | {"true value": marks.entry(truth)} if is_known else key


def outline(draws: Floats, edges: Floats, weight: Floats | None = None) -> Floats:
    """A histogram's heights, with the tallest at 1."""
    heights = np.histogram(draws, edges, weights=weight)[0]
    return heights / (heights.max() or 1)


def _densities(axes: Axes, parameter: ParameterDraws, methods: Sequence[MethodResults]) -> None:
    """A strip for each method, so that none hides another."""
    variable = parameter.variable
    space_by_prior(axes.xaxis, variable)
    spaced = np.geomspace if axes.get_xscale() == "log" else np.linspace
    edges = spaced(variable.low, variable.high, BINS + 1)
    prior = outline(quantile(variable, EVEN), edges)
    for floor, each in enumerate(reversed(methods)):
        posterior = outline(parameter.draws[each.name], edges, each.posterior.weight.ravel())
        for heights, colour in ((prior, FAINT), (posterior, each.colour)):
            marks.histogram(axes, edges, 0.88 * heights, colour, floor)
    axes.set_ylim(0, len(methods))
    set_ticks(axes.yaxis, [], [])
    axes.spines["left"].set_visible(False)


def _levels(axes: Axes, parameter: ParameterDraws, methods: Sequence[MethodResults]) -> None:
    count, width = len(parameter.variable.levels), 0.7 / len(methods)
    axes.bar(range(count), 1 / count, 0.9, color=FAINT)
    for position, each in enumerate(methods):
        weight = each.posterior.weight.ravel()
        shares = np.bincount(parameter.draws[each.name].astype(int), weight, count)
        axes.bar(
            np.arange(count) - 0.35 + (position + 0.5) * width, shares, width, color=each.colour
        )
    axes.set(ylabel="probability", ylim=(0, 1.06))


def pair_plots(data: StudyData) -> Iterator[Plot]:
    """The draws of the pairs of parameters that are most strongly correlated."""
    in_forests = _by_group(data)
    ranged = [
        it for it in data.parameters if not (it.variable.levels or it.parameter in in_forests)
    ]
    methods = [each for each in data.methods if all(each.name in it.draws for it in ranged)]
    if len(ranged) < 2 or not methods:
        return
    pairs = _most_correlated(ranged, methods)
    key = (
        {"true values": marks.entry(marks.TRUE_POINT)}
        if any(len(it.truths) for it in ranged)
        else {}
    )
    figure, axes = panels(len(methods) * len(pairs), len(pairs) * (len(pairs) > 1), key=key)
    for panel, (method, pair) in zip(axes, product(methods, pairs), strict=True):
        _scatter(panel, method, *pair)
        name_panel(panel, data.label_of(method))
    caption = (
        "Posterior draws over the parameters' ranges; where draws are weighted, the heavier are "
        "darker. A ridge means that the data fix a combination of the two, and neither alone."
    )
    caption += " These are the most strongly correlated pairs." if len(ranged) > 3 else ""
    yield Plot("Parameters in pairs", caption, figure)


def _most_correlated(
    parameters: Sequence[ParameterDraws], methods: Sequence[MethodResults]
) -> list[tuple[ParameterDraws, ParameterDraws]]:
    strength = np.zeros((len(parameters),) * 2)
    for each in methods:
        weight = each.posterior.weight.ravel()
        draws = np.array([parameter.draws[each.name] for parameter in parameters])
        covariance = np.cov(draws, aweights=weight, ddof=0)
        sd = np.sqrt(covariance.diagonal())
        strength += abs(covariance) / np.maximum(np.outer(sd, sd), np.finfo(float).tiny)
    ranked = sorted(combinations(range(len(parameters)), 2), key=lambda pair: -strength[pair])
    return [(parameters[one], parameters[two]) for one, two in sorted(ranked[:MOST_PAIRS])]


def _scatter(axes: Axes, method: MethodResults, across: ParameterDraws, up: ParameterDraws) -> None:
    weight = method.posterior.weight.ravel()
    x, y = across.draws[method.name], up.draws[method.name]
    if np.ptp(weight) == 0:
        style = marks.RUN | {"color": method.colour, "alpha": 0.35, "markersize": 2.5}
        kept = marks.thinned(len(x), MOST_DRAWS)
        marks.dots(axes, x[kept], y[kept], style)
    else:
        marks.weighted_dots(axes, x, y, weight, method.colour)
    if len(across.truths) == len(up.truths) == 1:
        marks.dots(axes, across.truths, up.truths, marks.TRUE_POINT)
    space_by_prior(axes.xaxis, across.variable)
    space_by_prior(axes.yaxis, up.variable)
    axes.set(
        xlim=(across.variable.low, across.variable.high), ylim=(up.variable.low, up.variable.high)
    )
    name_axis(axes.xaxis, across.variable)
    name_axis(axes.yaxis, up.variable)
