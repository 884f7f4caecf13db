"""The report of one study: what its sections hold, and in what order.

To add a section, write a generator of paragraphs, tables and plots, and list it in `_sections`.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmu_cli.report import answers, rounds
from mmu_cli.report import study_tables as tables
from mmu_cli.report.content import Conclusion, Item, Note, Provenance, Section, warning_section
from mmu_cli.report.figures import calibrators, emulators, parameters, predictions, residuals
from mmu_cli.report.figures.answers import answer_plots, share_plots
from mmu_cli.report.figures.misses import miss_plots
from mmu_cli.report.figures.rounds import round_plots
from mmu_cli.report.figures.sensitivity import sensitivity_plots
from mmu_cli.report.page import Opening, write_page
from mmu_cli.report.study_conclusion import leading_method, score_tables, study_conclusion
from mmu_cli.report.study_data import MethodResults, StudyData
from mmu_cli.report.wording import counted, listed
from mmu_cli.scoring.assessment import CrossValidation

MOST_CARDS = 6
PARTLY_IDENTIFIED = (
    "With a discrepancy{methods}, the parameters are only partly identified: a change in them can "
    "be traded for a change in the discrepancy, and no amount of data tells the two apart. Read "
    "them as the values that make this simulator useful, not as measured physical constants."
)
NO_DISCREPANCY = (
    "With no discrepancy{methods}, the parameters take up whatever the simulator gets wrong, so "
    "their intervals hold only if the simulator is right."
)


def write_study_report(path: Path, data: StudyData, provenance: Provenance, jobs: int = 1) -> None:
    """Write the page at `path`, and its figures beside it, drawing in up to `jobs` processes."""
    conclusion = study_conclusion(data)
    kind = "calibration report" if data.is_real else "one study of a manufactured universe"
    opening = Opening(kind, conclusion.headline, _basis(data), data.warnings)
    write_page(path, opening, _sections(data, conclusion), provenance, jobs)


def _sections(data: StudyData, conclusion: Conclusion) -> list[Section]:
    """The results come first for a real problem, and the methods' scores for a manufactured one."""
    leader = leading_method(data, conclusion.judgements)
    answered = Section("Answers", _answers(data, leader))
    predicted = Section("Predictions", _predictions(data, conclusion))
    warnings = warning_section(data.warnings, data.methods)
    trust = Section("Can it be trusted?", _trust(data, conclusion))
    if not data.is_real:
        opening = [warnings, trust, answered, predicted]
    elif leader.answers:
        opening = [answered, warnings, trust, predicted]
    else:
        opening = [predicted, warnings, trust, answered]
    return [
        *opening,
        Section("The verdict of the trials", _verdict(data)),
        Section("Where the uncertainty comes from", _uncertainty(data, leader)),
        Section("What to run or measure next", _next_steps(data)),
        Section("Parameters", _parameters(data)),
        Section("The simulator and its discrepancy", _discrepancy(data)),
        Section("Sensitivity", _sensitivity(data)),
        Section("The runs and their emulators", _emulators(data), appendix=True),
        Section("Sampling and hyperparameters", _sampling(data), appendix=True),
    ]


def _basis(data: StudyData) -> str:
    """What the results rest on."""
    measured = data.evidence.observations
    settings = len(np.unique(measured.x, axis=0))
    at = f" at {counted(settings, 'setting')}" if settings > 1 else ""
    runs = f" and {counted(len(data.runs.x), 'simulator run')}" if data.runs else ""
    names = listed([each.name for each in data.methods])
    methods = f"the methods {names}" if len(data.methods) > 1 else f"the method {names}"
    return f"From {counted(len(measured), 'measurement')}{at}{runs}, by {methods}."


def _answers(data: StudyData, leader: MethodResults) -> Iterator[Item]:
    """A few answers are set large. The table is for many, or for several methods."""
    are_few = len(leader.answers) <= MOST_CARDS
    if are_few and data.is_real:
        yield from answers.cards(data.space, leader.answers)
    if not (are_few and data.is_real and len(data.methods) == 1):
        yield answers.answer_table(data)
    elif any(each.over or each.along for each in leader.answers):
        yield answers.definitions(data.space, leader.answers)
    yield from answer_plots(data)


def _predictions(data: StudyData, conclusion: Conclusion) -> Iterator[Item]:
    yield from predictions.prediction_plots(data)
    if data.evidence.held_out:
        yield tables.prediction_table(data)
    yield from predictions.measured_curve_plots(data)
    if not data.evidence.held_out:
        yield tables.prediction_table(data)
    if not data.is_real:
        yield from _errors(data, conclusion)


def _trust(data: StudyData, conclusion: Conclusion) -> Iterator[Item]:
    yield from conclusion.judgements
    yield from map(Note, conclusion.caveats)
    yield from (f"{each.name}: {note}" for each in data.methods for note in each.posterior.notes)
    yield from score_tables(data)
    if data.is_real:
        yield from _errors(data, conclusion)
    has_truth_at_test = data.assessment.held_out and not data.is_real
    if has_truth_at_test and _cross_validations(data):
        yield tables.left_out_table(data)
    if not has_truth_at_test or _cross_validations(data):
        yield from residuals.left_out_plots(data)
    yield tables.blunder_table(data)


def _verdict(data: StudyData) -> Iterator[Item]:
    if data.verdict:
        yield from data.verdict.judgements
        yield from map(Note, data.verdict.caveats)
        yield from data.verdict.tables[1:]
        yield "`trials.html` has the scores, and shows the realities beside the measurements."


def _errors(data: StudyData, conclusion: Conclusion) -> Iterator[Item]:
    """Misses are mapped only if some method has too many: one study's few would merely alarm."""
    yield from residuals.error_plots(data)
    cards = {each.method: each.card for each in data.assessment.methods}
    directions = max((card.directions for card in cards.values()), key=len)
    has_misses = any(each.word == "misses" for each in conclusion.judgements)
    if has_misses and data.assessment.held_out and len(directions) > 1:
        yield from miss_plots(data.space, directions, {name: cards[name].misses for name in cards})


def _uncertainty(data: StudyData, leader: MethodResults) -> Iterator[Item]:
    yield from answers.advice(leader.answers)
    yield from share_plots(data, leader)
    yield tables.error_size_table(data)


def _next_steps(data: StudyData) -> Iterator[Item]:
    if data.next_experiments:
        yield rounds.better_buy(data.next_experiments)
        yield rounds.experiment_table(data.space, data.next_experiments)
    if data.rounds:
        yield from rounds.round_items(data.rounds)
        yield from round_plots(data.space, data.rounds)


def _parameters(data: StudyData) -> Iterator[Item]:
    yield tables.parameter_table(data)
    yield from parameters.marginal_plots(data)
    yield from parameters.forest_plots(data)
    ours = [each for each in data.methods if each.training]
    for words, has_one in ((PARTLY_IDENTIFIED, True), (NO_DISCREPANCY, False)):
        if names := [each.name for each in ours if each.has_discrepancy == has_one]:
            yield Note(words.format(methods=f" ({listed(names)})" if len(data.methods) > 1 else ""))
    yield from parameters.pair_plots(data)


def _discrepancy(data: StudyData) -> Iterator[Item]:
    yield from predictions.simulator_plots(data)
    yield from predictions.discrepancy_plots(data)
    yield from residuals.discrepancy_error_plots(data)


def _sensitivity(data: StudyData) -> Iterator[Item]:
    for method in data.methods:
        yield from sensitivity_plots(method, data)


def _emulators(data: StudyData) -> Iterator[Item]:
    space = data.space
    checks = [(method, it.output, it.group, it.check) for method, it in data.emulator_parts]
    if data.runs:
        yield from emulators.run_plots(data, data.runs)
        yield from emulators.emulator_plots(data, data.runs)
    yield tables.emulator_table(data)
    yield from emulators.check_plots("Errors of the emulators of", data, checks)
    yield tables.refit_table(space, _cross_validations(data))
    refits = [
        (method, each.output, each.group, each.check)
        for method in data.methods
        for each in (method.cross_validation.refits if method.cross_validation else ())
    ]
    yield from emulators.check_plots("Refitted emulators of", data, refits)
    yield from emulators.similarity_plots(data)


def _cross_validations(data: StudyData) -> dict[str, CrossValidation]:
    return {each.name: each.cross_validation for each in data.methods if each.cross_validation}


def _sampling(data: StudyData) -> Iterator[Item]:
    yield tables.convergence_table(data)
    yield from calibrators.trace_plots(data)
    yield tables.hyperparameter_table(data)
    for method in data.methods:
        yield from calibrators.posterior_plots(method.posterior, method, data)
