"""How each calibrator came to its posterior: the chains' traces, or the filter's weights."""

from collections.abc import Iterator
from dataclasses import replace
from functools import singledispatch

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from mmu_cli.arrays import Floats
from mmu_cli.grouping import end_to_end
from mmu_cli.methods.bayes.record import BayesPosterior
from mmu_cli.methods.filter.record import FilterPosterior, SplineDiscrepancy
from mmu_cli.problem.results import Posterior
from mmu_cli.problem.space import Space, Variable
from mmu_cli.report.content import Plot
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.canvas import (
    FAINT,
    INK,
    label,
    name_axis,
    name_panel,
    name_ticks,
    panels,
    say,
    set_ticks,
    short,
    space_by_prior,
)
from mmu_cli.report.figures.parameters import BINS, outline
from mmu_cli.report.study_data import MethodResults, StudyData
from mmu_cli.report.wording import joined, setting_of, with_unit

NOISE = "noise_precision"  # how the names of GPM/SA's λ_y begin
MOST_NOISES, POINTS_ON_A_TRACE = 4, 250
MOST_SETTINGS, STEPS, LONGEST_TITLE = 6, 60, 50
UNPHYSICAL = marks.RUN | {"marker": "x", "markeredgewidth": 0.5, "zorder": 0}


def trace_plots(data: StudyData) -> Iterator[Plot]:
    """For each method that has chains, the unknown that mixed worst."""
    slowest = [
        (each, _slowest(each.posterior.values, each.posterior.convergence.ess))
        for each in data.methods
        if each.posterior.convergence
    ]
    if not slowest:
        return
    figure, axes = panels(len(slowest), height=1.3)
    for panel, (method, column) in zip(axes, slowest, strict=True):
        name, draws = _on_a_readable_scale(method, column)
        _trace(panel, method.colour, draws)
        if (at := method.posterior.unknowns[column].parameter) is not None:
            variable = replace(data.space.parameters[at], name=name)
            name = with_unit(variable)
            if variable.levels:
                name_ticks(panel.yaxis, variable.levels)
        name_panel(panel, f"{method.name}: {name}")
    caption = (
        "Each method's chains, side by side, for the unknown with the smallest effective sample "
        "size. Chains that have mixed look alike, and none drifts."
    )
    yield Plot("Traces of the chains", caption, figure)


@singledispatch
def posterior_plots(posterior: Posterior, method: MethodResults, data: StudyData) -> Iterator[Plot]:
    """Figures of what only one kind of posterior records. Such a kind registers its own here."""
    yield from ()


@posterior_plots.register
def _noise(posterior: BayesPosterior, method: MethodResults, data: StudyData) -> Iterator[Plot]:
    names = [each.name for each in posterior.unknowns]
    columns = [at for at, name in enumerate(names) if name.startswith(NOISE)][:MOST_NOISES]
    if not columns:
        return
    figure, axes = panels(2 * len(columns), 2, height=1.1, key={"prior": Patch(color=FAINT)})
    for column, left, right in zip(columns, axes[::2], axes[1::2], strict=True):
        name = f"log₁₀ {short(names[column], 48)}"
        draws, prior = _log(posterior.values[..., column]), _log(posterior.prior_draws[:, column])
        ends = np.quantile(prior, [0.005, 0.995])
        edges = np.histogram_bin_edges([*ends, draws.min(), draws.max()], BINS)
        marks.histogram(left, edges, outline(prior, edges), FAINT)
        marks.histogram(left, edges, outline(draws, edges), method.colour)
        left.set(xlabel=name, ylim=(0, 1.06))
        set_ticks(left.yaxis, [], [])
        left.spines["left"].set_visible(False)
        _trace(right, method.colour, draws)
        right.set_title(name, fontweight="normal")
    caption = (
        "The precision of the measurements against its prior, and the chains' trace of it. A "
        "precision is one over a variance, of the standardised output. A posterior that sits on "
        "its prior was not moved by the data."
    )
    yield Plot(f"{method.name}: the measurement noise", caption, figure)


@posterior_plots.register
def _weights(posterior: FilterPosterior, method: MethodResults, data: StudyData) -> Iterator[Plot]:
    name, colour, space = method.name, method.colour, data.space
    yield _one_weight(name, colour, space, posterior)
    yield _weights_by_setting(name, colour, space, posterior, data.truth.parameters)
    if posterior.discrepancies and (space.inputs or space.indices):
        yield _discrepancy_data(name, colour, space, posterior)


def _slowest(values: Floats, ess: Floats) -> int:
    """An unknown that never moves, such as a level that the data settle, has no trace to show."""
    return int(np.where(np.ptp(values, axis=(0, 1)) > 0, ess, np.inf).argmin())


def _on_a_readable_scale(method: MethodResults, column: int) -> tuple[str, Floats]:
    """An unknown's name and draws (chain, draw), as logarithms for a scale of many decades."""
    unknown, draws = method.posterior.unknowns[column], method.posterior.values[..., column]
    if unknown.parameter is None and 0 < 100 * draws.min() < draws.max():
        return f"log₁₀ {unknown.name}", _log(draws)
    return unknown.name, draws


def _log(values: Floats) -> Floats:
    return np.log10(np.maximum(values, np.finfo(float).tiny))


def _trace(axes: Axes, colour: str, draws: Floats) -> None:
    steps = np.linspace(0.55, 1.45, draws.shape[1])
    shown = marks.thinned(len(steps), POINTS_ON_A_TRACE)
    for chain, values in enumerate(draws):
        axes.plot(chain + steps[shown], values[shown], color=colour, linewidth=0.5)
    axes.set_xlabel("chain")
    chains = range(1, len(draws) + 1)
    set_ticks(axes.xaxis, chains, [str(each) for each in chains])


def _one_weight(name: str, colour: str, space: Space, posterior: FilterPosterior) -> Plot:
    example = posterior.example
    figure, axes = panels(2, key={"measurement": marks.entry({"color": INK})})
    for panel, draws, title in zip(axes, example.draws, ("A light", "The heaviest"), strict=True):
        panel.set_title(f"{title} sample")
        if np.ptp(draws) <= 1e-12 * np.abs(draws).max():
            say(panel, "The emulator's draws do not vary.")
            continue
        density, edges = np.histogram(draws, example.bins, density=True)
        marks.histogram(panel, edges, density, colour)
        panel.set_ylim(bottom=0)
        panel.axvline(example.measured, color=INK)
        panel.set(xlabel=label(space.outputs[example.output]), ylabel="density")
    where = f" at {setting_of(space, example.x)}" if space.inputs else ""
    caption = (
        f"The emulator's draws{where}, for two samples of the parameters. A sample's weight from a "
        "measurement is the height of its histogram there."
    )
    return Plot(f"{name}: how a weight is assigned", caption, figure)


def _weights_by_setting(
    name: str, colour: str, space: Space, posterior: FilterPosterior, truth: Floats
) -> Plot:
    count, pair = len(posterior.settings), _most_narrowed(posterior)
    shown = end_to_end(count, MOST_SETTINGS)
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
    return Plot(f"{name}: weights at each setting", joined(*sentences), figure)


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


def _discrepancy_data(name: str, colour: str, space: Space, posterior: FilterPosterior) -> Plot:
    fits = posterior.discrepancies[:MOST_SETTINGS]
    figure, axes = panels(len(fits))
    for panel, fit in zip(axes, fits, strict=True):
        _residuals(panel, colour, space, fit)
    caption = (
        "Each measurement less the weighted mean emulator, which is what the second BMARS is "
        "fitted to. Where it depends on one variable, its mean and 90% band are drawn too."
    )
    return Plot(f"{name}: the second BMARS", caption, figure)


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
    marks.dots(panel, places, left.value, marks.MEASURED)
    panel.set_ylabel(label(output, "Δ "))
    name_axis(panel.xaxis, along)
