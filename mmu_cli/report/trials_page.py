"""The report of trials: what its sections hold, and in what order."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from mmu_cli.problem.warnings import StudyWarning
from mmu_cli.report.content import Item, Note, Provenance, Section, Table, warning_section
from mmu_cli.report.figures.misses import miss_plots
from mmu_cli.report.figures.realities import overlay_plots
from mmu_cli.report.figures.trials import Colour, rank_plots, reliability_plots, sweep_plots
from mmu_cli.report.page import Opening, method_colour, write_page
from mmu_cli.report.real_verdict import edge_table, resemblance_table
from mmu_cli.report.trials_conclusion import trials_conclusion
from mmu_cli.report.wording import joined, number, percent_with_error, with_error
from mmu_cli.scoring.metrics import COVERAGE, CRPS, RMSE, WIDTH
from mmu_cli.scoring.scorecard import PROBABILITY, named_parameters
from mmu_cli.scoring.trials import Combination, TrialResults, estimate, scores_by_label
from mmu_cli.scoring.verdicts import NEAR, TOLERATED

MOST_DRAWN, MOST_FAILURES = 12, 10
RULE = (
    f"A method is overconfident if its 90% intervals held less than {NEAR[0]:.0%} of the time, "
    f"and too cautious if more than {NEAR[1]:.0%}, by a margin that chance does not explain. It "
    "is calibrated if it is between the two and the trials rule out anything below "
    f"{TOLERATED[0]:.0%} or above {TOLERATED[1]:.0%}. Otherwise it is undecided. A trial, not a "
    "point, is the unit."
)
ONE_UNIVERSE = (
    "The verdict holds for this universe, and for a real problem only as far as the two are alike."
)
LOOKED = "The trials could have stopped at {looks} counts, so each look had its share of the risk."
REALITIES = (
    "Each trial has a reality of its own: the simulator at plausible parameters, plus a model "
    "error, both drawn so that they could have given your measurements. It is measured afresh at "
    "your settings, and every method is calibrated to that and scored against the truth."
)
PARTLY_IDENTIFIED = (
    "Parameters have a verdict of their own. With a discrepancy they are only partly "
    "identified, so a method can predict well and still place them wrongly."
)

Rows = Callable[[Combination], Iterator[list[str]]]


def write_trials_report(
    path: Path,
    results: TrialResults,
    warnings: Sequence[StudyWarning],
    provenance: Provenance,
    jobs: int = 1,
) -> None:
    """Write the page at `path`, and its figures beside it, drawing in up to `jobs` processes."""
    conclusion, colour = trials_conclusion(results), partial(method_colour, provenance)
    sections = [
        warning_section(warnings, provenance.methods),
        Section("Verdicts", [*conclusion.judgements, *map(Note, conclusion.caveats)]),
        Section("Are the realities like the problem?", _realities(results)),
    ]
    scored = [
        Section("Scores", [*conclusion.tables, joined(RULE, _scope(results))]),
        Section("Reliability", _reliability(results.combinations, colour)),
        Section("Where they miss", _misses(results.combinations[:MOST_DRAWN])),
        Section("Comparison", _comparison(results.combinations, colour)),
        Section("Parameters", _parameters(results.combinations, colour)),
        Section("The trials", _health(results.combinations)),
    ]
    sections += scored if conclusion.judgements else []
    write_page(
        path, Opening("trials", conclusion.headline, warnings=warnings), sections, provenance, jobs
    )


def _scope(results: TrialResults) -> str:
    if not results.resemblance:
        return ONE_UNIVERSE
    looks = max((log.looks for log in results.combinations[0].logs), default=1)
    return LOOKED.format(looks=looks) if looks > 1 else ""


def _realities(results: TrialResults) -> Iterator[Item]:
    if results.resemblance:
        space = results.combinations[0].space
        yield REALITIES
        yield from overlay_plots(space, results.resemblance)
        yield resemblance_table(results.resemblance)
        if results.edge:
            yield edge_table(results.edge, [each.name for each in space.outputs])


def _reliability(combinations: Sequence[Combination], colour: Colour) -> Iterator[Item]:
    if len(combinations) > MOST_DRAWN:
        yield f"Only the first {MOST_DRAWN} combinations are drawn. The tables hold them all."
    yield from reliability_plots(combinations[:MOST_DRAWN], colour)


def _misses(combinations: Sequence[Combination]) -> Iterator[Item]:
    for each in combinations:
        directions = max((log.directions for log in each.logs), key=len)
        misses = {method: log.misses.sum(axis=0) for method, log in each.by_method.items()}
        yield from miss_plots(each.space, directions, misses, each.at)


def _comparison(combinations: Sequence[Combination], colour: Colour) -> Iterator[Item]:
    caption = (
        "Each method against the one with the lowest CRPS. Both saw the same data in every trial, "
        "so the differences are paired; one within two standard errors of zero may be chance."
    )
    labels = "method", "against", "output", "quantity"
    figures = "CRPS ratio", "CRPS difference", "RMSE difference"
    yield _table("Paired differences", labels, figures, _differences, combinations, caption)
    yield from sweep_plots(combinations, colour)


def _differences(combination: Combination) -> Iterator[list[str]]:
    logs = combination.by_method.items()
    labelled = {name: scores_by_label(combination.space, log) for name, log in logs}
    for label in dict.fromkeys(label for each in labelled.values() for label in each):
        scores = {name: each[label] for name, each in labelled.items() if label in each}
        crps = {name: float(np.nanmean(each[:, CRPS])) for name, each in scores.items()}
        best = min(crps, key=crps.__getitem__)
        for name in (each for each in scores if each != best):
            mean, error = estimate(scores[name] - scores[best])
            ratio = number(crps[name] / (crps[best] or np.nan))
            paired = (with_error(mean[metric], error[metric]) for metric in (CRPS, RMSE))
            yield [name, best, *label, ratio, *paired]


def _parameters(combinations: Sequence[Combination], colour: Colour) -> Iterator[Item]:
    caption = "For a parameter with levels, coverage is the posterior's share on the true level."
    labels, figures = ("parameter", "method"), ("90% coverage", "width", "mean absolute error")
    table = _table("True parameters", labels, figures, _parameter_rows, combinations, caption)
    if table.rows:
        yield from (PARTLY_IDENTIFIED, table)
    for each in combinations[:MOST_DRAWN]:
        yield from rank_plots(each, f"Ranks of the true parameters{each.at}", colour)


def _parameter_rows(combination: Combination) -> Iterator[list[str]]:
    for method, log in combination.by_method.items():
        for name, scores in named_parameters(combination.space, log.parameters).items():
            mean, error = estimate(scores)
            held = PROBABILITY if np.isnan(mean[COVERAGE]) else COVERAGE
            share = percent_with_error(mean[held], error[held])
            yield [name, method, share, number(mean[WIDTH]), number(mean[RMSE])]


def _health(combinations: Sequence[Combination]) -> Iterator[Item]:
    caption = (
        "A trial that did not converge is scored with the rest. One that failed has no scores, and "
        "a method passes only if it would with its failures counted as misses."
    )
    figures = "trials", "failed", "not converged", "CPU seconds a trial"
    yield _table("The trials", ("method",), figures, _health_rows, combinations, caption)
    failures = [failure for each in combinations for failure in each.failures]
    yield from failures[:MOST_FAILURES]


def _health_rows(combination: Combination) -> Iterator[list[str]]:
    for method, log in combination.by_method.items():
        counts = len(log.trial), len(log.failures), (~log.converged).sum()
        seconds = np.nan if log.seconds is None else log.seconds.mean()
        yield [method, *(f"{count:,}" for count in counts), number(seconds, 2)]


def _table(
    title: str,
    labels: Sequence[str],
    figures: Sequence[str],
    rows_of: Rows,
    combinations: Sequence[Combination],
    caption: str,
) -> Table:
    """With a column for each swept key."""
    labels = [*combinations[0].values, *labels]
    rows = [[*each.values.values(), *row] for each in combinations for row in rows_of(each)]
    return Table(title, [*labels, *figures], rows, len(labels), caption)
