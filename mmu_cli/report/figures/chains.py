"""The Markov chains: traces of what mixed worst, and what they learned of the noise."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from mmu_cli.arrays import Floats
from mmu_cli.methods.bayes.record import BayesPosterior
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.canvas import FAINT, Plate, name_panel, name_ticks, panels, short
from mmu_cli.report.figures.parameters import BINS, outline
from mmu_cli.report.names import with_unit
from mmu_cli.report.study_data import Outcome, StudyData

NOISE = ("noise_precision", "scatter_sd")  # how the names of the noise's unknowns begin
MOST_NOISES, POINTS_ON_A_TRACE = 8, 250


def trace_plates(data: StudyData) -> Iterator[Plate]:
    slowest = [
        (each, _slowest(each.posterior.values, each.posterior.convergence.ess))
        for each in data.outcomes
        if each.posterior.convergence
    ]
    if not slowest:
        return
    figure, axes = panels(len(slowest), height=1.3)
    for panel, (outcome, column) in zip(axes, slowest, strict=True):
        name, draws = _on_a_readable_scale(outcome, column)
        _trace(panel, outcome.colour, draws)
        if (at := outcome.posterior.unknowns[column].parameter) is not None:
            variable = replace(data.space.parameters[at], name=name)
            name = with_unit(variable)
            if variable.levels:
                name_ticks(panel.yaxis, variable.levels)
        name_panel(panel, f"{outcome.name}: {name}")
    caption = (
        "Each method's chains, side by side, for the unknown with the smallest effective sample "
        "size. Chains that have mixed look alike, and none drifts."
    )
    yield Plate("Traces of the chains", caption, figure)


def noise_plates(data: StudyData) -> Iterator[Plate]:
    noises = [
        (each, column, each.posterior.prior_draws[:, column])
        for each in data.outcomes
        if isinstance(each.posterior, BayesPosterior)
        for column, unknown in enumerate(each.posterior.unknowns)
        if unknown.parameter is None and unknown.name.startswith(NOISE)
    ][:MOST_NOISES]
    if not noises:
        return
    figure, axes = panels(2 * len(noises), 2, height=1.1, key={"prior": Patch(color=FAINT)})
    for (outcome, column, prior), left, right in zip(noises, axes[::2], axes[1::2], strict=True):
        name = f"log₁₀ {short(outcome.posterior.unknowns[column].name, 48)}"
        draws, prior = _log(outcome.posterior.values[..., column]), _log(prior)
        ends = np.quantile(prior, [0.005, 0.995])
        edges = np.histogram_bin_edges([*ends, draws.min(), draws.max()], BINS)
        left.stairs(outline(prior, edges), edges, fill=True, color=FAINT)
        left.stairs(outline(draws, edges), edges, color=outcome.colour, linewidth=1.4)
        left.set(title=short(outcome.name), xlabel=name, yticks=[], ylim=(0, 1.06))
        left.spines["left"].set_visible(False)
        _trace(right, outcome.colour, draws)
        right.set_title(name, fontweight="normal")
    caption = (
        "What each method learned of the measurements' scatter, against its prior, and the chains' "
        "trace of it. A precision is one over a variance, of the standardised output. A posterior "
        "that sits on its prior was not moved by the data."
    )
    yield Plate("The measurement noise", caption, figure)


def _slowest(values: Floats, ess: Floats) -> int:
    """An unknown that never moves, such as a level that the data settle, has no trace to show."""
    return int(np.where(np.ptp(values, axis=(0, 1)) > 0, ess, np.inf).argmin())


def _on_a_readable_scale(outcome: Outcome, column: int) -> tuple[str, Floats]:
    """An unknown's name and draws (chain, draw), as logarithms for a scale of many decades."""
    unknown, draws = outcome.posterior.unknowns[column], outcome.posterior.values[..., column]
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
    axes.set_xticks(range(1, len(draws) + 1))
