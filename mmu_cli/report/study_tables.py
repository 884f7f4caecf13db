"""The tables of a study's report, apart from its scores."""

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.problem.space import Variable
from mmu_cli.report.answer import Table
from mmu_cli.report.calibrated import calibrated
from mmu_cli.report.names import value_of, with_unit
from mmu_cli.report.study_data import Outcome, StudyData
from mmu_cli.report.wording import number, percent
from mmu_cli.scoring.summaries import moments, quantiles

MOST_PREDICTIONS, MOST_UNFOLDED = 200, 18


def parameter_table(data: StudyData) -> Table:
    parameters = calibrated(data)
    known = any(len(each.truths) for each in parameters)
    rows = [
        [
            with_unit(parameter.variable),
            each.name,
            *_estimate(parameter.variable, parameter.draws[each.name], each.posterior.weight),
            *[", ".join(value_of(parameter.variable, it) for it in parameter.truths)] * known,
        ]
        for parameter in parameters
        for each in data.outcomes
        if each.name in parameter.draws
    ]
    headings = ["parameter", "method", "estimate", "90% interval", *["truth"] * known]
    caption = (
        "The estimate is the posterior's mean, or its likeliest level with that level's share."
    )
    return Table("Estimates", headings, rows, 2, caption, folded=len(rows) > MOST_UNFOLDED)


def _estimate(variable: Variable, draws: Floats, weight: Floats) -> list[str]:
    if variable.levels:
        shares = np.bincount(draws.astype(int), weight.ravel())
        return [f"{variable.levels[shares.argmax()]} ({percent(shares.max())})", "–"]
    return _summary(draws, weight)


def _summary(draws: Floats, weight: Floats) -> list[str]:
    column = draws.reshape(-1, 1), weight.reshape(-1, 1)
    return _interval(moments(*column)[0][0], *quantiles(*column, (0.05, 0.95))[:, 0])


def _interval(mean: float, low: float, high: float) -> list[str]:
    """With figures enough to tell the ends apart."""
    fineness = max(abs(low), abs(high)) / (high - low) if high > low else 1.0
    figures = int(np.clip(np.log10(fineness) + 2.5, 3, 12))
    return [number(mean, figures), f"{number(low, figures)} to {number(high, figures)}"]


def prediction_table(data: StudyData) -> Table:
    space, sites = data.space, data.evidence.test
    has_index = any(each.index for each in space.outputs)
    labels = ["method", "output", *map(with_unit, space.inputs), *["index"] * has_index]
    shown = range(min(len(sites), MOST_PREDICTIONS // len(data.outcomes)))
    bands = {each.name: each.test.band("reality") for each in data.outcomes}
    rows = [
        [
            *(name, with_unit(space.outputs[sites.output[site]])),
            *map(value_of, space.inputs, sites.x[site]),
            *[number(sites.index[site], 4)] * has_index,
            *_interval(*band[:, site]),
        ]
        for site in shown
        for name, band in bands.items()
    ]
    cut = f"The first {len(shown)} of {len(sites):,} points. " if len(shown) < len(sites) else ""
    caption = f"{cut}Export the predictions table for every figure in full."
    title = "The predictions of reality, as numbers"
    return Table(title, [*labels, "mean", "90% interval"], rows, len(labels), caption, folded=True)


def convergence_table(data: StudyData) -> Table:
    headings = "method", "sampling", "iterations", "largest R-hat", "smallest effective sample"
    caption = (
        "Chains run until every unknown has a split R-hat of at most 1.01 and the effective sample "
        "size that the method asks for. That of weighted samples is 1/Σw²."
    )
    rows = [[each.name, *_sampling(each)] for each in data.outcomes if each.posterior.unknowns]
    return Table("Convergence", headings, rows, 2, caption)


def unknown_table(data: StudyData) -> Table:
    """The groups' mean and spread, the discrepancy's scales, the noise, and the like."""
    rows = [
        [
            *(each.name, unknown.name),
            *_summary(each.posterior.values[..., column], each.posterior.weight),
            *(f"{found.rhat[column]:.3f}", f"{found.ess[column]:,.0f}"),
        ]
        for each in data.outcomes
        if (found := each.posterior.convergence)
        for column, unknown in enumerate(each.posterior.unknowns)
        if unknown.parameter is None
    ]
    headings = "method", "unknown", "mean", "90% interval", "R-hat", "effective sample"
    return Table("Everything else that was sampled", headings, rows, 2, folded=True)


def _sampling(outcome: Outcome) -> list[str]:
    found = outcome.posterior.convergence
    if not outcome.emulator:
        return ["its own, unchecked", "–", "–", "–"]
    if found is None:
        return ["weighted samples", "–", "–", f"{1 / np.sum(outcome.posterior.weight**2):,.0f}"]
    word = "converged" if found.converged else "NOT CONVERGED"
    return [word, f"{found.iterations:,}", f"{found.rhat.max():.3f}", f"{found.ess.min():,.0f}"]
