"""The tables of a study's report, and of the commands that add to it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.problem.data import Sites
from mmu_cli.problem.results import Check
from mmu_cli.problem.space import Space, Variable
from mmu_cli.report.content import Table
from mmu_cli.report.study_data import MethodResults, StudyData, band_of
from mmu_cli.report.wording import (
    as_typed,
    joined,
    listed,
    number,
    percent,
    value_of,
    with_interval,
    with_unit,
)
from mmu_cli.scoring.assessment import CrossValidation
from mmu_cli.scoring.metrics import COVERAGE, CRPS, INTERVAL_SCORE, RMSE, SCORED, WIDTH, Z90
from mmu_cli.scoring.scorecard import Scorecard, scored_cells

MOST_PREDICTIONS, MOST_UNFOLDED_PREDICTIONS, MOST_BLUNDERS = 200, 12, 50  # rows
MOST_INPUT_COLUMNS = 6
ONLY_BOUNDED = 20  # an sd whose interval spans this factor has only been shown to be small

SCORE_NOTES = (
    "Coverage is the share of values inside the 90% intervals, and width is those intervals' mean "
    "width. RMSE is the error of the mean. {proper} for both error and width; smaller is better. "
    "All but coverage are in the output's units. Reality is scored against the noise-free truth, "
    "and measurement against measurements, with their error."
)
EMULATOR_FIGURES = "coverage", "RMSE", "relative error"
EMULATOR_NOTES = (
    "Coverage is the share of runs inside the emulator's 90% intervals. The relative error is the "
    "RMSE as a share of the runs' own standard deviation."
)
ERRORS = {
    "stated noise": "The stated noise is the instrument's, from the spec or the table.",
    "noise found": "The noise found is what the residuals say of it, with a 90% interval.",
    "scatter": "Scatter is how much specimens vary beyond that, with a 90% interval.",
    "discrepancy": "The discrepancy is how far the calibrated simulator is from reality.",
    "emulator": "The emulator's error is against the simulator, at a new run.",
}


def score_table(title: str, space: Space, cards: Mapping[str, Scorecard]) -> Table:
    """Each method's main scores, for every output and quantity that has them."""
    headings = "method", "output", "quantity", "coverage", "width", "RMSE", "CRPS", "interval score"
    counts = np.max([each.count for each in cards.values()], axis=0)
    rows = [
        [method, output, quantity, percent(card.predictions[at][COVERAGE])]
        + [number(each) for each in card.predictions[at][[WIDTH, RMSE, CRPS, INTERVAL_SCORE]]]
        for output, quantity, at in scored_cells(space, counts)
        for method, card in cards.items()
        if card.count[at]
    ]
    caption = SCORE_NOTES.format(proper="CRPS and the interval score charge")
    return Table(title, headings, rows, labels=3, caption=caption)


def left_out_table(data: StudyData) -> Table:
    """How well each method predicts the measurements that are left out."""
    methods = {each.name: each.left_out for each in data.methods if each.left_out}
    row = SCORED.index("measurement")
    rows = [
        [name, with_unit(output), f"{count:,.0f}", percent(scores[COVERAGE])]
        + [number(each) for each in scores[[WIDTH, RMSE, CRPS]]]
        for at, output in enumerate(data.space.outputs)
        for name, left_out in methods.items()
        for count, scores in [(left_out.card.count[row, at], left_out.card.predictions[row, at])]
        if count
    ]
    schemes = listed(list(dict.fromkeys(each.scheme for each in methods.values())))
    caption = (
        f"Each measurement is predicted from the others, leaving out {schemes}. Coverage is the "
        "share inside the 90% intervals, and width is those intervals' mean width. RMSE is the "
        "typical error. CRPS charges for both error and width; smaller is better."
    )
    headings = "method", "output", "measurements", "coverage", "width", "RMSE", "CRPS"
    return Table("Left-out scores", headings, rows, 2, caption).without(*data.needless_columns)


def blunder_table(data: StudyData) -> Table:
    """The measurements that were discounted, by file and line."""
    measured = data.evidence.observations
    headings, sites = _site_columns(data.space, measured)
    rows = [
        [
            *(method.name, data.evidence.place(row), *sites(row)),
            *(as_typed(measured.value[row]), *with_interval(*left_out.band[:, row])),
        ]
        for method in data.methods
        if (left_out := method.left_out)
        for row in np.flatnonzero(left_out.blunders)[:MOST_BLUNDERS]
    ]
    labels = ["method", "where", *headings]
    caption = (
        "These are so far from what the other measurements imply that the calibration discounted "
        "them. Check each against its source."
    )
    figures = "measured", "expected", "90% interval"
    return Table("Blunders", [*labels, *figures], rows, len(labels), caption).without(
        *data.needless_columns
    )


def prediction_table(data: StudyData) -> Table:
    """Reality at the first test sites, and what a new measurement there would read."""
    test = data.evidence.test
    headings, sites = _site_columns(data.space, test)
    shown = range(min(len(test), MOST_PREDICTIONS // len(data.methods)))
    beyond = data.unmeasured(test.take(slice(len(shown))))
    bands = [(it.name, it.test.band("reality"), it.test.band("measurement")) for it in data.methods]
    rows = [
        [
            *(name, *sites(site), *with_interval(*reality[:, site])),
            with_interval(*measurement[:, site])[1],
            "beyond the measurements" if beyond[site] else "",
        ]
        for site in shown
        for name, reality, measurement in bands
    ]
    cut = f"The first {len(shown)} of {len(test):,} points. " if len(shown) < len(test) else ""
    if len(data.space.inputs) > MOST_INPUT_COLUMNS:
        cut += f"Only the first {MOST_INPUT_COLUMNS} inputs are shown. "
    caption = (
        f"{cut}The mean and its interval are of the true value. The interval for a new measurement "
        "adds scatter and the instrument's error. `mmu export` gives every number in full."
    )
    labels, figures = ["method", *headings], ["mean", "90% interval", "a new measurement", ""]
    is_long = len(rows) > MOST_UNFOLDED_PREDICTIONS or not data.is_real
    title, needless = "The predictions, as numbers", data.needless_columns
    if len(data.space.outputs) == 1:
        title, needless = f"Predicted {with_unit(data.space.outputs[0])}", (*needless, "output")
    return Table(title, labels + figures, rows, len(labels), caption, is_long).without(*needless)


def _site_columns(space: Space, sites: Sites) -> tuple[list[str], Callable[[int], list[str]]]:
    """The headings that name a site, and a function that gives the cells of the one at a row."""
    inputs = space.inputs[:MOST_INPUT_COLUMNS]
    axes = {with_unit(each.axis) for each in space.outputs if each.index}
    index = [axes.pop() if len(axes) == 1 else "index"] if axes else []

    def cells(row: int) -> list[str]:
        setting = list(map(value_of, inputs, sites.x[row]))
        if index:
            setting.append(as_typed(sites.index[row]))
        return [with_unit(space.outputs[sites.output[row]]), *setting]

    return ["output", *map(with_unit, inputs), *index], cells


def error_size_table(data: StudyData) -> Table:
    """Each source of error in the output's units, as a root mean square over the measurements."""
    measured = data.evidence.observations
    rows = [
        [method.name, with_unit(output), *_error_sizes(data, method, at)]
        for at, output in enumerate(data.space.outputs)
        for method in data.methods
        if method.training and (measured.output == at).any()
    ]
    table = Table("The size of each error", ["method", "output", *ERRORS], rows, 2)
    table = table.without(*data.needless_columns)
    meanings = (ERRORS[each] for each in table.headings[table.labels :])
    opening = "Standard deviations in the output's units, averaged over the measurements."
    return replace(table, caption=joined(opening, *meanings))


def _error_sizes(data: StudyData, method: MethodResults, output: int) -> list[str]:
    measured = data.evidence.observations
    rows = measured.output == output
    discrepancy = np.full(1, np.nan)
    if method.has_discrepancy and method.training:
        summary = method.training.summary
        at = summary.quantities.index("discrepancy"), rows
        discrepancy = np.hypot(summary.mean[at], summary.sd[at])
    parts = [it for each, it in data.emulator_parts if each is method and it.output == output]
    emulator = np.array([each.expected.rmse for each in parts if each.expected])
    stated, *others = map(_root_mean_square, (measured.sd[rows], discrepancy, emulator))
    learned = ["–", "–"]
    if sizes := method.posterior.error_sizes:
        learned = [_size(each[:, output]) for each in (sizes.instrument, sizes.scatter)]
    return [number(stated, 2), *learned, *(number(each, 2) for each in others)]


def _size(draws: Floats) -> str:
    """A learned sd with its 90% interval, or its bound; nothing for one that was not learned."""
    if not np.ptp(draws) > 0:
        return "–"
    low, middle, high = np.quantile(draws, (0.05, 0.5, 0.95))
    if high > ONLY_BOUNDED * low:
        return f"under {number(high, 2)}"
    return f"{number(middle, 2)} ({number(low, 2)} to {number(high, 2)})"


def _root_mean_square(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(np.sqrt(np.mean(known**2))) if len(known) else np.nan


def parameter_table(data: StudyData) -> Table:
    """Each method's estimate of each parameter."""
    rows = [
        [
            *(with_unit(parameter.variable), method.name),
            *_estimate(parameter.variable, parameter.draws[method.name], method.posterior.weight),
            _range(parameter.variable),
            ", ".join(value_of(parameter.variable, each) for each in parameter.truths),
        ]
        for parameter in data.parameters
        for method in data.methods
        if method.name in parameter.draws
    ]
    headings = "parameter", "method", "estimate", "90% interval", "range allowed", "truth"
    caption = "The estimate is the posterior's mean, or its likeliest level with its probability."
    return Table("Estimates", headings, rows, 2, caption).without(*data.needless_columns)


def _estimate(variable: Variable, draws: Floats, weight: Floats) -> tuple[str, str]:
    if variable.levels:
        shares = np.bincount(draws.astype(int), weight.ravel())
        return f"{variable.levels[shares.argmax()]} ({percent(shares.max())})", "–"
    return with_interval(*band_of(draws, weight))


def _range(variable: Variable) -> str:
    return "–" if variable.levels else f"{as_typed(variable.low)} to {as_typed(variable.high)}"


def cross_validation_tables(
    space: Space, results: Mapping[str, CrossValidation]
) -> Iterator[Table]:
    """What `mmu cross-validate` prints: the methods' scores, and those of refitted emulators."""
    title = f"Cross-validation, leaving out {next(iter(results.values())).scheme}"
    yield score_table(title, space, {name: each.card for name, each in results.items()})
    yield refit_table(space, results)


def refit_table(space: Space, results: Mapping[str, CrossValidation]) -> Table:
    """How emulators that were fitted to some of the runs predict the others."""
    rows = []
    for method, refit in ((name, it) for name, each in results.items() for it in each.refits):
        check, known = refit.check, ~np.isnan(refit.check.mean)
        errors = (check.mean - check.actual)[known]
        coverage = np.mean(np.abs(errors) <= Z90 * check.sd[known]) if known.any() else np.nan
        names = method, space.part_name(refit.output, refit.group), check.scheme
        rows.append([*names, *_emulator_figures(check, float(coverage), _root_mean_square(errors))])
    title = "Emulators, refitted without the runs that they predict"
    return Table(title, ["method", "output", "scheme", *EMULATOR_FIGURES], rows, 3, EMULATOR_NOTES)


def emulator_table(data: StudyData) -> Table:
    """The error that each emulator expects at a new run."""
    rows = [
        [
            *(method.name, data.space.part_name(part.output, part.group)),
            *_emulator_figures(part.check, expected.coverage90, expected.rmse),
        ]
        for method, part in data.emulator_parts
        if (expected := part.expected)
    ]
    headings = ["method", "output", *EMULATOR_FIGURES]
    return Table("The error to expect at a new run", headings, rows, 2, EMULATOR_NOTES)


def _emulator_figures(check: Check, coverage: float, rmse: float) -> list[str]:
    relative = 100 * rmse / (np.sqrt(check.actual.var(axis=0).mean()) or np.nan)
    return [
        percent(coverage),
        number(rmse),
        "–" if np.isnan(relative) else f"{number(relative, 2)}%",
    ]


def convergence_table(data: StudyData) -> Table:
    """Whether each method's sampling can be relied on."""
    headings = "method", "sampling", "iterations", "largest R-hat", "smallest effective sample"
    caption = (
        "Chains run until they agree, by their split R-hat, and hold the effective number of "
        "independent draws that the method asks for. That of weighted samples is 1/Σw²."
    )
    rows = [[each.name, *_sampling(each)] for each in data.methods if each.posterior.unknowns]
    return Table("Convergence", headings, rows, 2, caption)


def _sampling(method: MethodResults) -> list[str]:
    found, weight = method.posterior.convergence, method.posterior.weight
    if found:
        word = "converged" if found.converged else "NOT CONVERGED"
        return [word, f"{found.iterations:,}", f"{found.rhat.max():.3f}", f"{found.ess.min():,.0f}"]
    if np.ptp(weight) > 0:
        return ["weighted samples", "–", "–", f"{1 / np.sum(weight**2):,.0f}"]
    return ["its own, unchecked", "–", "–", "–"]


def hyperparameter_table(data: StudyData) -> Table:
    """The groups' mean and spread, the discrepancy's scales, the noise, and the like."""
    rows = [
        [
            *(each.name, unknown.name),
            *with_interval(*band_of(each.posterior.values[..., column], each.posterior.weight)),
            *(f"{found.rhat[column]:.3f}", f"{found.ess[column]:,.0f}"),
        ]
        for each in data.methods
        if (found := each.posterior.convergence)
        for column, unknown in enumerate(each.posterior.unknowns)
        if unknown.parameter is None
    ]
    headings = "method", "unknown", "mean", "90% interval", "R-hat", "effective sample"
    caption = "Most are on the methods' standardised scales, and have no units."
    return Table("Hyperparameters", headings, rows, 2, caption, folded=True)
