"""The figures of trials: reliability, the sweep, and the ranks of the true parameters."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from scipy.special import bdtr

from mmu_cli.arrays import Floats
from mmu_cli.report.content import Plot
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.canvas import FAINT, MOST_PANELS, label, name_panel, name_ticks, panels
from mmu_cli.report.wording import joined
from mmu_cli.scoring.metrics import CLAIM, COVERAGE, CRPS, METRICS, WIDTH
from mmu_cli.scoring.scorecard import RANK, named_parameters, scored_cells
from mmu_cli.scoring.scores.standard import LEVELS
from mmu_cli.scoring.trials import RANK_BINS, Combination, estimate, rank_shares

Colour = Callable[[str], str]
COVERAGES = [METRICS.index(f"coverage{level}") for level in LEVELS]
MOST_SWEEPS, LETTERS_ON_AN_AXIS = 6, 36


def reliability_plots(combinations: Sequence[Combination], colour: Colour) -> Iterator[Plot]:
    """The coverage found against that claimed, for each combination, output and quantity."""
    cells = [(each, *cell) for each in combinations for cell in _cells(each)]
    caption = (
        "How often intervals of each level held the value, ± two standard errors. On the diagonal "
        "a method is right as often as it claims; below it, it is overconfident."
    )
    if len(cells) > 2 * MOST_PANELS:
        caption += f" The first {2 * MOST_PANELS} of {len(cells)} are drawn."
    for start in range(0, min(len(cells), 2 * MOST_PANELS), MOST_PANELS):
        page = cells[start : start + MOST_PANELS]
        figure, axes = panels(len(page), 3 if len(page) > 4 else 2, 2.2, _key(combinations, colour))
        for panel, (combination, output, quantity, at) in zip(axes, page, strict=True):
            panel.plot([0, 100], [0, 100], **marks.GUIDE)
            for method, log in combination.by_method.items():
                scores = 100 * log.predictions[:, *at, COVERAGES]
                _estimates(panel, np.array(LEVELS), *estimate(scores), colour(method))
            where = ", ".join(combination.values.values())
            panel.set(xlabel="claimed (%)", ylabel="held (%)", xlim=(0, 100), ylim=(0, 102))
            name_panel(panel, f"{output}, {quantity}" + (f" at {where}" if where else ""))
        yield Plot("Reliability", caption, figure)


def sweep_plots(combinations: Sequence[Combination], colour: Colour) -> Iterator[Plot]:
    """For each output and quantity, the scores across the sweep's combinations."""
    if len(combinations) < 2:
        return
    methods, (axis, names, legend) = _methods(combinations), _sweep_axis(combinations)
    caption = joined(
        "Means over trials, ± two standard errors. The dashed line is what is claimed.", *legend
    )
    outputs = {it.name: it for each in combinations for it in each.space.outputs}
    cells = dict.fromkeys(it[:2] for each in combinations for it in _cells(each))
    for output, quantity in list(cells)[:MOST_SWEEPS]:
        shown = {
            COVERAGE: "90% coverage (%)",
            WIDTH: label(replace(outputs[output], name="width")),
            CRPS: label(replace(outputs[output], name="CRPS")),
        }
        figure, axes = panels(len(shown), key=_key(combinations, colour))
        for position, method in enumerate(methods):
            found = np.array([_estimated(each, method, output, quantity) for each in combinations])
            places = np.arange(len(names), dtype=float) + 0.04 * (position - (len(methods) - 1) / 2)
            for panel, metric in zip(axes, shown, strict=True):
                mean, error = found[..., metric].T * (100 if metric == COVERAGE else 1)
                _estimates(panel, places, mean, error, colour(method))
        axes[0].axhline(CLAIM, **marks.TRUE_LINE)
        for panel, title in zip(axes, shown.values(), strict=True):
            panel.set(title=title, xlabel=axis)
            panel.set_ylim(0, 102 if panel is axes[0] else None)
            name_ticks(panel.xaxis, names)
        yield Plot(f"The sweep: {output}, {quantity}", caption, figure)


def _sweep_axis(combinations: Sequence[Combination]) -> tuple[str, list[str], list[str]]:
    """Its label and ticks. Values too long for ticks become numbers, which sentences explain."""
    keys = ", ".join(combinations[0].values)
    names = [", ".join(each.values.values()) for each in combinations]
    if max(len(keys), len(names) * (1 + max(map(len, names)))) <= LETTERS_ON_AN_AXIS:
        return keys, names, []
    numbers = [str(at + 1) for at in range(len(names))]
    legend = [f"At {at}, {each.label}." for at, each in enumerate(combinations[:MOST_PANELS], 1)]
    if len(names) > MOST_PANELS:
        legend.append("The rest follow the order of the table of scores.")
    return "combination", numbers, legend


def rank_plots(combination: Combination, title: str, colour: Colour) -> Iterator[Plot]:
    """For each parameter with a truth, a histogram over the trials of where the truth ranks."""
    ranked: dict[str, dict[str, Floats]] = {}
    for method, log in combination.by_method.items():
        for name, scores in named_parameters(combination.space, log.parameters).items():
            if not np.isnan(scores[:, RANK]).all():
                ranked.setdefault(name, {})[method] = rank_shares(scores)[0]
    if not ranked:
        return
    key = _key([combination], colour) | {"even, give or take chance": Patch(color=FAINT)}
    shown = list(ranked.items())[: 2 * MOST_PANELS]
    figure, axes = panels(len(shown), 4 * (len(shown) > 9), 1.3, key)
    count, edges = len(combination.logs[0].trial), np.linspace(0, 1, RANK_BINS + 1)
    binomial = bdtr(np.arange(count + 1), count, 1 / RANK_BINS)
    by_chance = np.searchsorted(binomial, [0.025, 0.975]) / count
    for panel, (name, shares) in zip(axes, shown, strict=True):
        panel.axhspan(*by_chance, color=FAINT)
        for method, each in shares.items():
            panel.stairs(each, edges, baseline=None, color=colour(method), linewidth=1.4, zorder=3)
        name_panel(panel, name)
        panel.set(xlabel="rank of the truth", ylabel="share of trials")
        panel.set(xlim=(0, 1), ylim=(0, None))
    caption = (
        "The share of the posterior below the true value, over the trials. A pile at one end means "
        "that a parameter is biased, piles at both that its posterior is too narrow, and a hump "
        "that it is wide. Ranks are even only if the truth varies as its prior says."
    )
    yield Plot(title, caption, figure)


def _cells(combination: Combination) -> list[tuple[str, str, tuple[int, int]]]:
    return scored_cells(combination.space, combination.count)


def _methods(combinations: Sequence[Combination]) -> list[str]:
    return list(dict.fromkeys(method for each in combinations for method in each.methods))


def _key(combinations: Sequence[Combination], colour: Colour) -> dict[str, Artist]:
    return marks.method_key((method, colour(method)) for method in _methods(combinations))


def _estimated(combination: Combination, method: str, output: str, quantity: str) -> Floats:
    """Means and standard errors (2, metric); NaN if the combination has no such score."""
    places = {cell[:2]: cell[2] for cell in _cells(combination)}
    if method not in combination.methods or (output, quantity) not in places:
        return np.full((2, len(METRICS)), np.nan)
    return np.array(
        estimate(combination.by_method[method].predictions[:, *places[output, quantity]])
    )


def _estimates(axes: Axes, x: Floats, mean: Floats, error: Floats, colour: str) -> None:
    marks.bars(axes, x, mean - 2 * error, mean + 2 * error, color=colour, linewidth=1)
    axes.plot(x, mean, color=colour, marker="o", markersize=3.5)
