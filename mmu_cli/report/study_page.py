"""The report of one study: what its sections hold, and in what order."""

from collections.abc import Iterator
from pathlib import Path

from mmu_cli.methods.filter.record import FilterPosterior
from mmu_cli.report.figures import sensitivity, weights
from mmu_cli.report.figures.bands import discrepancy_plates, emulator_plates, prediction_plates
from mmu_cli.report.figures.chains import noise_plates, trace_plates
from mmu_cli.report.figures.emulators import fit_plates
from mmu_cli.report.figures.errors import (
    check_plates,
    discrepancy_error_plates,
    error_plates,
    left_out_plates,
)
from mmu_cli.report.figures.given_data import data_plates
from mmu_cli.report.figures.misses import miss_plates
from mmu_cli.report.figures.parameters import marginal_plates, pair_plates
from mmu_cli.report.figures.parity import parity_plates
from mmu_cli.report.figures.similarity import similarity_plates
from mmu_cli.report.page import Item, Section, write_page
from mmu_cli.report.provenance import Provenance
from mmu_cli.report.study_answer import study_answer
from mmu_cli.report.study_data import StudyData
from mmu_cli.report.study_tables import (
    convergence_table,
    parameter_table,
    prediction_table,
    unknown_table,
)
from mmu_cli.report.validation_tables import check_table, refitted, validation_tables
from mmu_cli.report.wording import listed

PARTLY_IDENTIFIED = (
    "With a discrepancy ({methods}) the parameters are only partly identified: a change in them "
    "can be traded for a change in the discrepancy, and no amount of data tells the two apart. "
    "Their intervals depend on the discrepancy's prior. Do not read them as measurements of "
    "physical constants; predictions can be right while they are wrong."
)
NO_DISCREPANCY = (
    "With no discrepancy ({methods}) the parameters take up whatever the simulator gets wrong, so "
    "their intervals hold only if the simulator is right."
)


def write_study_report(path: Path, data: StudyData, provenance: Provenance) -> None:
    answer = study_answer(data.assessment)
    sections = [
        Section(answer.scores.title, [answer.scores, *_notes(data)]),
        Section("Predictions", _predictions(data)),
        Section("Cross-validation", _cross_validation(data)),
        Section("Parameters", _parameters(data)),
        Section("Discrepancy and noise", _discrepancy(data)),
        Section("Weighting and filter", _filters(data)),
        Section("Emulators", _emulators(data)),
        Section("Sensitivity", _sensitivity(data)),
        Section("Convergence", _convergence(data)),
    ]
    write_page(path, "one study", answer, sections, provenance)


def _notes(data: StudyData) -> Iterator[str]:
    return (f"{each.name}: {note}" for each in data.outcomes for note in each.posterior.notes)


def _predictions(data: StudyData) -> Iterator[Item]:
    yield from prediction_plates(data)
    yield from parity_plates(data)
    yield from error_plates(data)
    cards = {each.method: each.card for each in data.assessment.methods}
    directions = max((card.directions for card in cards.values()), key=len)
    if len(directions) > 1:  # along a single input the errors already show where
        yield from miss_plates(data.space, directions, {name: cards[name].misses for name in cards})
    yield prediction_table(data)


def _cross_validation(data: StudyData) -> Iterator[Item]:
    results = {each.name: each.cross_validation for each in data.outcomes if each.cross_validation}
    if results:
        experiments, emulators = validation_tables(data.space, results)
        yield experiments
        yield from left_out_plates(data)
        yield emulators
        yield from check_plates("Refitted emulators of", data, refitted(results))


def _parameters(data: StudyData) -> Iterator[Item]:
    with_one = [each.name for each in data.outcomes if each.has_discrepancy]
    without = [each.name for each in data.outcomes if each.emulator and not each.has_discrepancy]
    for words, methods in ((PARTLY_IDENTIFIED, with_one), (NO_DISCREPANCY, without)):
        if methods:
            yield words.format(methods=listed(methods))
    yield from marginal_plates(data)
    yield parameter_table(data)
    yield from pair_plates(data)


def _discrepancy(data: StudyData) -> Iterator[Item]:
    for plates in (emulator_plates, discrepancy_plates, discrepancy_error_plates, noise_plates):
        yield from plates(data)


def _filters(data: StudyData) -> Iterator[Item]:
    for each in data.outcomes:
        if isinstance(each.posterior, FilterPosterior):
            truth = data.truth.parameters
            yield from weights.plates(each.name, each.colour, data.space, each.posterior, truth)


def _emulators(data: StudyData) -> Iterator[Item]:
    checks = [
        (each.name, part.output, part.group, part.check)
        for each in data.outcomes
        if each.emulator
        for part in each.emulator.parts
    ]
    yield from data_plates(data)
    yield from fit_plates(data)
    yield check_table("Runs that each emulator did not see", data.space, checks)
    yield from check_plates("Errors of the emulators of", data, checks)
    yield from similarity_plates(data)


def _convergence(data: StudyData) -> Iterator[Item]:
    yield convergence_table(data)
    yield from trace_plates(data)
    yield unknown_table(data)


def _sensitivity(data: StudyData) -> Iterator[Item]:
    for each in data.outcomes:
        if each.sensitivity:
            yield from sensitivity.plates(each.name, each.colour, data.space, each.sensitivity)
