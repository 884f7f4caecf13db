"""What one study shows, in plain words: the headline, and a judgement of each method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from mmu_cli.arrays import Floats
from mmu_cli.problem.space import Space
from mmu_cli.report import answers
from mmu_cli.report.content import THE_PARAMETERS, Conclusion, Judgement, Table, Tone
from mmu_cli.report.misses import where_it_misses
from mmu_cli.report.study_data import MethodResults, StudyData
from mmu_cli.report.study_tables import left_out_table, prediction_table, score_table
from mmu_cli.report.wording import (
    amount,
    as_typed,
    counted,
    joined,
    listed,
    number,
    percent,
    setting_of,
    with_interval,
)
from mmu_cli.scoring.metrics import CLAIM, COVERAGE, CRPS, WIDTH
from mmu_cli.scoring.scorecard import Scorecard

POOR_COVERAGE = 0.7  # below this, one study is reason enough to doubt 90% intervals
FAIR_COVERAGE = 0.8  # below this, they are not passed if there are many values
UNLIKELY = 0.05  # the chance of so few hits among independent points, for it to be called a miss
SUSPECT = 0.2  # the same, for one output to count as covered poorly
STRAY_OUTPUTS = 0.2  # the share of many outputs that may be covered poorly by chance
MUCH_WIDER = 3.0
MOST_PRINTED = 12  # predictions in the terminal

TONES: dict[str, Tone] = {  # the words for a method, the most serious first
    "not converged": "caution",
    "misses": "bad",
    "unclear": "open",
    "not scored": "open",
    "untested": "open",
    "covers": "good",
}
ONE_STUDY = (
    "One study is an anecdote: its test points tend to hit or miss together, so it cannot say how "
    "often 90% intervals are right. `mmu trials` can, by repeating the study."
)
NOTHING_LEFT_OUT = (
    "Nothing was held out for {methods}, and a fit to the training data flatters any method. "
    "`mmu cross-validate` scores each experiment as predicted without it."
)
BEYOND = (
    "Some of what is predicted lies beyond the measurements, where leaving measurements out cannot "
    "test it. There the intervals rest on how the method expects the simulator's error to grow, "
    "and `mmu trials` tests that."
)


@dataclass(frozen=True)
class Scored:
    """A method's scores against some values, and the words that follow "measurements" for them.

    `experiments` counts each output's, where the points of a curve must not pass for independent.
    """

    card: Scorecard
    which: str
    is_test: bool = True
    experiments: Floats | float = np.inf


def study_conclusion(data: StudyData) -> Conclusion:
    """What the terminal prints of a study, and its report opens with."""
    judgements = [_judgement(data, each) for each in data.methods]
    unconverged = [each.method for each in judgements if each.word == "not converged"]
    doubt = f"The chains of {listed(unconverged)} did not converge." if unconverged else ""
    headline = joined(_headline(data, judgements), doubt, _failed_trials(data, judgements))
    return Conclusion(headline, judgements, list(_caveats(data)), list(_tables(data)))


def leading_method(data: StudyData, judgements: Sequence[Judgement]) -> MethodResults:
    """The method to quote: of those with the best judgement, the one that predicted best."""
    standing = [
        (
            each.word == "covers" and not _is_overconfident(data, each.method),
            list(TONES).index(each.word),
        )
        for each in judgements
    ]
    best = [it for it, rank in zip(data.methods, standing, strict=True) if rank == max(standing)]
    crps = np.array([_checks(data, each)[0].card.predictions[..., CRPS] for each in best])
    shared = crps[:, (crps > 0).all(axis=0)]
    return best[int(np.log(shared).sum(axis=1).argmin())]  # a geometric mean has no units


def _failed_trials(data: StudyData, judgements: Sequence[Judgement]) -> str:
    """No result is headlined without the verdict, if that is against the method that gave it."""
    name = leading_method(data, judgements).name
    if not _is_overconfident(data, name):
        return ""
    return f"But trials find {name} overconfident, so its intervals are too narrow."


def _is_overconfident(data: StudyData, name: str) -> bool:
    """About the predictions or a question, by the trials of a real problem."""
    found = data.verdict.judgements if data.verdict else ()
    own = (it for it in found if it.method == name and it.about != THE_PARAMETERS and not it.where)
    return any(it.tone == "bad" for it in own)


def _tables(data: StudyData) -> Iterator[Table]:
    are_wanted = data.is_real and data.evidence.held_out and not data.assessment.held_out
    if any(each.answers for each in data.methods):
        yield answers.answer_table(data)
    elif are_wanted and len(data.evidence.test) * len(data.methods) <= MOST_PRINTED:
        yield prediction_table(data)
    yield from score_tables(data)


def score_tables(data: StudyData) -> Iterator[Table]:
    """The scores that the judgements rest on. The fit's are given only for want of others."""
    cards = {each.method: each.card for each in data.assessment.methods}
    if data.assessment.held_out:
        yield score_table("Scores", data.space, cards)
    if data.is_real or not data.assessment.held_out:
        yield left_out_table(data)
    if untested := _untested(data):
        yield score_table("Scores of the fit", data.space, {name: cards[name] for name in untested})


def _untested(data: StudyData) -> list[str]:
    return [each.name for each in data.methods if not _checks(data, each)[0].is_test]


def _caveats(data: StudyData) -> Iterator[str]:
    if untested := _untested(data):
        yield NOTHING_LEFT_OUT.format(methods=listed(untested))
    if not data.is_real and data.assessment.held_out:
        yield ONE_STUDY
    elif data.verdict:
        yield f"From `mmu trials`: {data.verdict.headline}"
    elif any(each.unmeasured for method in data.methods for each in method.answers) or (
        not data.assessment.held_out and data.unmeasured(data.evidence.test).any()
    ):
        yield BEYOND


def _headline(data: StudyData, judgements: Sequence[Judgement]) -> str:
    """A real problem's answer or prediction, and whether the methods' intervals held."""
    method = leading_method(data, judgements)
    if not data.is_real:
        return _comparison(method, judgements)
    asked = answers.headline(data.space, method.answers) or _only_prediction(data, method)
    result = asked or ("" if data.space.inputs else _best_known(data, method))
    if len(judgements) > 1:
        source = f"That is by {method.name}." if result else ""
        return joined(result, source, _comparison(method, judgements))
    if asked and judgements[0].word == "covers":
        return asked
    return joined(result, _accuracy(data, method, judgements[0]))


def _only_prediction(data: StudyData, method: MethodResults) -> str:
    """If the spec asks for just one number."""
    sites, space = data.evidence.test, data.space
    band = method.test.band("reality")
    if len(sites) > 1 or not data.evidence.held_out or np.isnan(band).any():
        return ""
    output, (mean, interval) = space.outputs[sites.output[0]], with_interval(*band[:, 0])
    index = amount(f"{output.index} = {as_typed(sites.index[0])}", output.index_unit)
    where = ", ".join(filter(None, [setting_of(space, sites.x[0]), index if output.index else ""]))
    found = (
        f"{output.name} is predicted to be {amount(mean, output.unit)} (90% interval {interval})"
    )
    return f"At {where}, {found}." if where else f"{found}."


def _best_known(data: StudyData, method: MethodResults) -> str:
    """With no inputs to predict at, the result is the parameters: the one that is narrowed most."""
    ranged = [it for it in data.parameters if method.name in it.draws and not it.variable.levels]
    if not ranged:
        return ""
    best = min(
        ranged, key=lambda it: np.ptp(it.band(method)) / (it.variable.high - it.variable.low)
    )
    mean, interval = with_interval(*best.band(method))
    name = best.variable.name
    value = f"{amount(mean, best.variable.unit)} (90% interval {interval})"
    if len(ranged) == 1:
        return f"The calibrated value of {name} is {value}."
    return f"Of the {len(ranged)} parameters, {name} is narrowed most, to {value}."


def _accuracy(data: StudyData, method: MethodResults, judgement: Judgement) -> str:
    """How well the only method predicts real measurements."""
    check = _checks(data, method)[0]
    if judgement.word == "not converged":
        return ""
    if not check.is_test or judgement.word == "not scored":
        if judgement.word == "misses":
            return "The calibrated model does not even match the measurements that it was given."
        return "The calibrated model has not been tested."
    held = f"{percent(_coverage(check.card))} of the measurements{check.which}"
    if judgement.word == "misses":
        return "The calibrated model's error bars are too narrow to rely on."
    if judgement.word == "unclear":
        return f"The calibrated model's 90% intervals held {held}, which leaves them in doubt."
    # If the only setting is left out, the width is just the prior's.
    settings = len(np.unique(data.evidence.observations.x, axis=0))
    if len(data.space.outputs) > 1 or (settings == 1 and not data.assessment.held_out):
        return f"The calibrated model's 90% intervals held {held}."
    [output], width = data.space.outputs, np.nanmean(check.card.predictions[..., WIDTH])
    within = amount(f"±{number(width / 2, 2)}", output.unit)
    where = " at a new setting" if data.space.inputs else ""
    return (
        f"The calibrated model predicts a measurement of {output.name} to about {within}{where}. "
        f"Its 90% intervals held {held}."
    )


def _comparison(best: MethodResults, judgements: Sequence[Judgement]) -> str:
    """Whose intervals held, and whose did not."""
    sound, missing = (
        [it.method for it in judgements if it.word == word] for word in ("covers", "misses")
    )
    failing = f"The intervals of {listed(missing)} missed too often." if missing else ""
    if not sound:
        return joined("This study gives no method a clear pass.", failing)
    found = f"The intervals of {listed(sound)} mostly held here"
    return joined(
        found + (f", and {best.name} predicted best." if len(sound) > 1 else "."), failing
    )


def _checks(data: StudyData, method: MethodResults) -> list[Scored]:
    """What a method is judged by: the test points, and for real data the measurements left out."""
    card = next(each.card for each in data.assessment.methods if each.method == method.name)
    checks = []
    if data.assessment.held_out:
        checks.append(Scored(card, " that were held out" if data.is_real else ""))
    if method.left_out and (data.is_real or not checks):
        which = " that were left out in turn"
        checks.append(Scored(method.left_out.card, which, experiments=data.experiment_counts))
    scored = [each for each in checks if each.card.count.any()]
    return scored or checks or [Scored(card, " that it was fitted to", is_test=False)]


def _judgement(data: StudyData, method: MethodResults) -> Judgement:
    """By the most serious finding of its checks."""
    checks = _checks(data, method)
    if not checks[0].card.count.any():
        word, words = "not scored", "It gives no draws of what is known here."
    elif not method.posterior.converged:
        word = "not converged"
        words = joined("Its chains did not converge, so do not rely on its numbers.", _held(checks))
    else:
        findings = [_finding(data.space, each) for each in checks]
        word, detail = min(findings, key=lambda each: list(TONES).index(each[0]))
        wide = _excess_width(data, checks[0].card) if word == "covers" else ""
        words = joined(_held(checks), detail, _blunders(method), wide)
    return Judgement(method.name, word, TONES[word], words)


def _finding(space: Space, check: Scored) -> tuple[str, str]:
    """A word, and sentences on the output whose misses would be hardest to explain by chance."""
    card = check.card
    coverage, scored = np.nan_to_num(card.predictions[..., COVERAGE], nan=1.0), card.count > 0
    poor = coverage < POOR_COVERAGE
    independent = np.minimum(card.count, check.experiments)
    chance = np.where(poor, _chance_of(coverage, independent), 1.0)
    at = np.unravel_index(chance.argmin(), chance.shape)
    pooled, outputs = _coverage(card), scored.any(axis=0).sum()
    worst = ""
    if poor.any() and outputs > 1 and card.count[at] > 1:
        worst = f"Of {space.outputs[at[1]].name} they held only {percent(coverage[at])}."
    overall = _chance_of(pooled, independent.sum(axis=1).max()) if pooled < POOR_COVERAGE else 1.0
    if min(chance[at] * outputs, overall) <= UNLIKELY:
        return "misses", joined(worst, where_it_misses(card.directions, card.misses[at]))
    if not check.is_test:
        return "untested", ""
    if pooled < POOR_COVERAGE or (chance < SUSPECT).any(axis=0).sum() > STRAY_OUTPUTS * outputs:
        doubt = "That is low, but with so few experiments it could be chance."
        return "unclear", joined(worst, doubt)
    if pooled < FAIR_COVERAGE and _chance_of(pooled, card.count.sum(axis=1).max()) <= UNLIKELY:
        doubt = "That is on the low side, though measurements that are alike tend to miss together."
        return "unclear", joined(worst, doubt)
    return "covers", worst


def _coverage(card: Scorecard) -> float:
    """Over all that was scored."""
    return float(np.nansum(card.predictions[..., COVERAGE] * card.count) / card.count.sum())


def _chance_of(coverage: Floats | float, count: Floats | float) -> Floats:
    """Of so low a coverage, if each of `count` values were held with the probability claimed."""
    return bdtr(np.round(coverage * count), np.asarray(count).astype(int), CLAIM / 100)


def _held(checks: Sequence[Scored]) -> str:
    parts = []
    for check in checks:
        card = check.card
        hits = np.nansum(card.predictions[..., COVERAGE] * card.count, axis=1)
        names = "true values", f"measurements{check.which}"
        counts = zip(hits, card.count.sum(axis=1), names, strict=True)
        parts += [f"{hit:,.0f} of {count:,.0f} {what}" for hit, count, what in counts if count]
    return f"Its 90% intervals held {listed(parts)}."


def _blunders(method: MethodResults) -> str:
    count = method.left_out.blunders.sum() if method.left_out else 0
    return f"It discounted {counted(count, 'blunder')}, not counted here." if count else ""


def _excess_width(data: StudyData, card: Scorecard) -> str:
    """Intervals can cover merely by being wide."""
    rivals = [check for each in data.methods if (check := _checks(data, each)[0]).is_test]
    theirs = np.array([each.card.predictions for each in rivals])
    covering = (theirs[..., COVERAGE] >= POOR_COVERAGE) & (theirs[..., WIDTH] > 0)
    narrowest = np.where(covering, theirs[..., WIDTH], np.inf).min(axis=0)
    times = np.nanmax(card.predictions[..., WIDTH] / narrowest)
    if times < MUCH_WIDER:
        return ""
    return f"They are up to {number(times, 2)} times as wide as another method's that also cover."
