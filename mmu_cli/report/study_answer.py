"""What one study shows, in plain words."""

import numpy as np
from scipy.special import bdtr

from mmu_cli.arrays import Floats
from mmu_cli.problem.space import Space
from mmu_cli.report.answer import Answer, Judgement, Table
from mmu_cli.report.miss_words import where_it_misses
from mmu_cli.report.wording import joined, listed, number, percent
from mmu_cli.scoring.assessment import Assessment, MethodScores
from mmu_cli.scoring.metrics import CLAIM, COVERAGE, CRPS, INTERVAL_SCORE, RMSE, WIDTH
from mmu_cli.scoring.scorecard import Scorecard, scored_cells

POOR_COVERAGE = 0.7  # below this, one study is reason enough to doubt 90% intervals
UNLIKELY = 0.05  # the chance of so few hits among independent points, for it to be called a miss
MUCH_WIDER = 3.0

ONE_STUDY = (
    "One study is an anecdote: its test points tend to hit or miss together, so it cannot say how "
    "often 90% intervals are right. `mmu trials` can, by repeating a study that has a reality."
)
NOTHING_HELD_OUT = (
    "Nothing was held out: these scores describe the fit at the settings that the methods were "
    "given, and flatter them. `mmu cross-validate` scores each experiment as predicted without it."
)
SCORE_NOTES = (
    "Coverage is the share of values inside the 90% intervals, and width is those intervals' mean "
    "width. RMSE is the error of the mean. {proper} for both error and width; smaller is better. "
    "All but coverage are in the output's units. Reality is scored against the noise-free truth, "
    "and measurement against measurements, with their error."
)


def study_answer(assessment: Assessment) -> Answer:
    judgements = [_judgement(assessment, each) for each in assessment.methods]
    caveat = ONE_STUDY if assessment.held_out else NOTHING_HELD_OUT
    title = "Scores" if assessment.held_out else "Scores of the fit"
    unconverged = [each.method for each in assessment.methods if not each.converged]
    doubt = f"The chains of {listed(unconverged)} did not converge." if unconverged else ""
    headline = joined(_headline(assessment, judgements), doubt)
    return Answer(headline, judgements, [caveat], score_table(title, assessment))


def score_table(title: str, assessment: Assessment) -> Table:
    headings = "method", "output", "quantity", "coverage", "width", "RMSE", "CRPS", "interval score"
    rows = [
        [each.method, output, quantity, percent(each.card.predictions[at][COVERAGE])]
        + [number(each.card.predictions[at][at_]) for at_ in (WIDTH, RMSE, CRPS, INTERVAL_SCORE)]
        for output, quantity, at in scored_cells(assessment.space, _counts(assessment))
        for each in assessment.methods
        if each.card.count[at]
    ]
    caption = SCORE_NOTES.format(proper="CRPS and the interval score charge")
    return Table(title, headings, rows, labels=3, caption=caption)


def _counts(assessment: Assessment) -> Floats:
    return np.max([each.card.count for each in assessment.methods], axis=0)


def _headline(assessment: Assessment, judgements: list[Judgement]) -> str:
    if not assessment.held_out:
        return "Nothing was held out, so this shows how the methods fit and not how they predict."
    sound = [
        each
        for each, judgement in zip(assessment.methods, judgements, strict=True)
        if judgement.tone == "good"
    ]
    missing = [each.method for each in judgements if each.tone == "bad"]
    failing = f"The intervals of {listed(missing)} missed too often." if missing else ""
    if not sound:
        return joined("This study gives no method a clear pass.", failing)
    best = sound[_most_accurate([each.card for each in sound])].method
    found = f"The intervals of {listed([each.method for each in sound])} mostly held here"
    found += f", and {best} predicted best." if len(sound) > 1 else "."
    return joined(found, failing)


def _most_accurate(cards: list[Scorecard]) -> int:
    """By the geometric mean of CRPS, which no output's units can sway, over what all predicted."""
    crps = np.array([each.predictions[..., CRPS] for each in cards])
    shared = crps[:, (crps > 0).all(axis=0)]
    return int(np.log(shared).sum(axis=1).argmin())


def _judgement(assessment: Assessment, scored: MethodScores) -> Judgement:
    card, method = scored.card, scored.method
    if not card.count.any():
        return Judgement(method, "not scored", "open", "It gives no draws of what is known here.")
    coverage = card.predictions[..., COVERAGE]
    held = _held(card)
    if not scored.converged:
        words = joined("Its chains did not converge, so do not rely on its numbers.", held)
        return Judgement(method, "not converged", "caution", words)
    if np.nanmin(coverage) < POOR_COVERAGE:
        return _poor(assessment.space, scored)
    if not assessment.held_out:
        return Judgement(method, "fits", "open", held)
    return Judgement(method, "covers", "good", joined(held, _excess_width(assessment, card)))


def _poor(space: Space, scored: MethodScores) -> Judgement:
    """By the output and quantity whose misses would be hardest to explain by chance."""
    card = scored.card
    coverage = card.predictions[..., COVERAGE]
    hits = np.round(np.nan_to_num(coverage) * card.count)
    chance = np.where(coverage < POOR_COVERAGE, bdtr(hits, card.count.astype(int), CLAIM / 100), 1)
    at = np.unravel_index(chance.argmin(), chance.shape)
    worst = f"Of {space.outputs[at[1]].name} they held only {percent(coverage[at])}."
    words = joined(_held(card), worst if len(space.outputs) > 1 else "")
    if chance[at] > UNLIKELY:
        doubt = "That is low, but with so few points it could be chance."
        return Judgement(scored.method, "unclear", "open", joined(words, doubt))
    place = where_it_misses(card.directions, card.misses[at])
    return Judgement(scored.method, "misses", "bad", joined(words, place))


def _held(card: Scorecard) -> str:
    hits = np.nansum(card.predictions[..., COVERAGE] * card.count, axis=1)
    counts = zip(hits, card.count.sum(axis=1), ("true values", "measurements"), strict=True)
    parts = [f"{hit:,.0f} of {count:,.0f} {what}" for hit, count, what in counts if count]
    return f"Its 90% intervals held {listed(parts)}."


def _excess_width(assessment: Assessment, card: Scorecard) -> str:
    """Intervals can cover merely by being wide."""
    theirs = np.array([each.card.predictions for each in assessment.methods])
    covering = (theirs[..., COVERAGE] >= POOR_COVERAGE) & (theirs[..., WIDTH] > 0)
    narrowest = np.where(covering, theirs[..., WIDTH], np.inf).min(axis=0)
    times = np.nanmax(card.predictions[..., WIDTH] / narrowest)
    if times < MUCH_WIDER:
        return ""
    return f"They are up to {number(times, 2)} times as wide as another method's that also cover."
