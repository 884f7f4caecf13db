"""How the weighting and filter came to its weights and its discrepancy."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from mmu_cli.arrays import Floats
from mmu_cli.methods.filter.record import FilterPosterior, SplineDiscrepancy
from mmu_cli.problem.space import Space, Variable
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.canvas import (
    INK,
    Plate,
    label,
    name_axis,
    name_panel,
    panels,
    say,
    space_by_prior,
)
from mmu_cli.report.names import setting_of
from mmu_cli.report.wording import joined

MOST_SETTINGS, STEPS, LONGEST_TITLE = 6, 60, 50
UNPHYSICAL = marks.RUN | {"marker": "x", "markeredgewidth": 0.5, "zorder": 0}


def plates(
    name: str, colour: str, space: Space, posterior: FilterPosterior, truth: Floats
) -> Iterator[Plate]:
    """`truth` is (group, parameter), with NaN where it is unknown."""
    yield _one_weight(name, colour, space, posterior)
    yield _weights_by_setting(name, colour, space, posterior, truth)
    if posterior.discrepancies and (space.inputs or any(each.index for each in space.outputs)):
        yield _discrepancy_data(name, colour, space, posterior)


def _one_weight(name: str, colour: str, space: Space, posterior: FilterPosterior) -> Plate:
    example = posterior.example
    figure, axes = panels(2, key={"measurement": marks.entry({"color": INK})})
    for panel, draws, title in zip(axes, example.draws, ("A light", "The heaviest"), strict=True):
        panel.set_title(f"{title} sample")
        if np.ptp(draws) <= 1e-12 * np.abs(draws).max():
            say(panel, "The emulator's draws do not vary.")
            continue
        panel.stairs(*np.histogram(draws, example.bins, density=True), fill=True, color=colour)
        panel.axvline(example.measured, color=INK)
        panel.set(xlabel=label(space.outputs[example.output]), ylabel="density")
    where = f" at {setting_of(space, example.x)}" if space.inputs else ""
    caption = (
        f"The emulator's draws{where}, for two samples of the parameters. A sample's weight from a "
        "measurement is the height of its histogram there."
    )
    return Plate(f"{name}: how a weight is assigned", caption, figure)


def _weights_by_setting(
    name: str, colour: str, space: Space, posterior: FilterPosterior, truth: Floats
) -> Plate:
    count, pair = len(posterior.settings), _most_narrowed(posterior)
    shown = np.unique(np.linspace(0, count - 1, MOST_SETTINGS).round().astype(int))
    key = {}
    if not posterior.physical.all():
        key["unphysical"] = marks.entry(UNPHYSICAL)
    if not np.isnan(truth[:, pair]).any(axis=1).all():
        key["true value"] = marks.entry(marks.TRUE_POINT)
    titles = [setting_of(space, posterior.settings[setting]) for setting in shown]
    sentences = [
        "The weight that each measured setting alone gives the samples, its replicates together. "
        "The heavier are darker, and those with no weight are left out.",
        f"{len(shown)} of the {count} settings are shown." if count > len(shown) else "",
        "The axes are the parameters that were narrowed most." if len(space.parameters) > 2 else "",
    ]
    if max(map(len, titles)) > LONGEST_TITLE:
        sentences += [f"At setting {at}, {title}." for at, title in enumerate(titles, 1)]
        titles = [f"setting {at + 1}" for at in range(len(titles))]
    figure, axes = panels(len(shown), key=key)
    for panel, setting, title in zip(axes, shown, titles, strict=True):
        name_panel(panel, title)
        _weighted_samples(panel, colour, space, posterior, posterior.log_weight[setting], pair)
        x, y = [*truth[:, pair].T, np.zeros(len(truth))][:2]
        marks.dots(panel, x, y, marks.TRUE_POINT)
    return Plate(f"{name}: weights at each setting", joined(*sentences), figure)


def _most_narrowed(posterior: FilterPosterior) -> list[int]:
    """The two parameters whose spread the weights reduce most, or the only one."""
    theta, weight = posterior.values[0], posterior.weight[0]
    narrowed = weight @ (theta - weight @ theta) ** 2 / np.maximum(theta.var(axis=0), 1e-300)
    return sorted(np.argsort(narrowed)[:2])


def _weighted_samples(
    panel: Axes,
    colour: str,
    space: Space,
    posterior: FilterPosterior,
    log_weight: Floats,
    pair: list[int],
) -> None:
    """With a single parameter, the weight is the second axis too."""
    weight = np.exp(log_weight - np.nan_to_num(log_weight.max(), neginf=0.0))
    places = [_spaced(space.parameters[each], posterior.values[0, :, each]) for each in pair]
    (x, y), physical = [*places, weight][:2], posterior.physical
    marks.dots(panel, x[~physical], y[~physical], UNPHYSICAL)
    marks.weighted_dots(panel, x, y, weight * physical, colour)
    panel.set_ylabel("relative weight")
    for axis, at in zip((panel.xaxis, panel.yaxis), pair, strict=False):
        variable = space.parameters[at]
        space_by_prior(axis, variable)
        panel.set(**{"xlim" if axis is panel.xaxis else "ylim": (variable.low, variable.high)})
        name_axis(axis, variable)


def _spaced(variable: Variable, values: Floats) -> Floats:
    """Samples at one level are spread out around it."""
    return values + np.linspace(-0.3, 0.3, len(values)) if variable.levels else values


def _discrepancy_data(name: str, colour: str, space: Space, posterior: FilterPosterior) -> Plate:
    figure, axes = panels(len(posterior.discrepancies))
    for panel, fit in zip(axes, posterior.discrepancies, strict=True):
        _residuals(panel, colour, space, fit)
    caption = (
        "Each measurement less the weighted mean emulator, which is what the second BMARS is "
        "fitted to. Where it depends on one variable, its mean and 90% band are drawn too."
    )
    return Plate(f"{name}: the second BMARS", caption, figure)


def _residuals(panel: Axes, colour: str, space: Space, fit: SplineDiscrepancy) -> None:
    left = fit.residuals
    output = space.outputs[left.output[0]]
    if output.index or not space.inputs:
        along, places = output.axis, np.nan_to_num(left.index)
    else:
        column = int(np.argmax([len(np.unique(each)) for each in left.x.T]))
        along, places = space.inputs[column], left.x[:, column]
    knots = fit.ensemble.knots
    if len(knots) == 1 and not along.levels:
        draws = fit.ensemble.at(np.linspace(knots.min(), knots.max(), STEPS)[:, None])
        grid = np.linspace(places.min(), places.max(), STEPS)
        band = np.quantile(draws, (0.05, 0.95), axis=0)
        panel.fill_between(grid, *band, color=colour, alpha=0.3, linewidth=0)
        panel.plot(grid, draws.mean(axis=0), color=colour)
    panel.axhline(0, **marks.GUIDE)
    panel.plot(places, left.value, "o", color=INK)
    panel.set_ylabel(label(output, "Δ "))
    name_axis(panel.xaxis, along)
