"""What trials show, in plain words."""

from collections.abc import Iterator

import numpy as np

from mmu_cli.problem.space import Space
from mmu_cli.report import real_verdict
from mmu_cli.report.content import THE_PARAMETERS, Conclusion, Judgement, Table, Tone
from mmu_cli.report.misses import where_it_misses
from mmu_cli.report.study_tables import SCORE_NOTES
from mmu_cli.report.wording import (
    counted,
    joined,
    listed,
    number,
    percent,
    percent_with_error,
    with_error,
)
from mmu_cli.scoring.families import Resemblance
from mmu_cli.scoring.metrics import COVERAGE, CRPS, RMSE, SCORED, WIDTH
from mmu_cli.scoring.scorecard import named_answers, named_parameters
from mmu_cli.scoring.trials import (
    Combination,
    TrialLog,
    TrialResults,
    answer_verdicts,
    coverages,
    estimate,
    judged,
    parameter_verdicts,
    scores_by_label,
    verdicts,
    widening,
)
from mmu_cli.scoring.verdicts import Finding, Verdict, overall

TONES: dict[Finding, Tone] = {
    Finding.CALIBRATED: "good",
    Finding.OVERCONFIDENT: "bad",
    Finding.TOO_CAUTIOUS: "caution",
    Finding.UNDECIDED: "open",
}
MOST_NAMED = 4  # parameters in a sentence
NOTHING_VARIES = (
    "Nothing varies between trials{where}: each had the same runs and measurements, so they are "
    "one study many times over, and their standard errors show only the methods' own randomness. "
    "Add noise, a random design or `trials.vary`."
)
NO_TEST_POINTS = (
    "The spec has no test points, so nothing was held out: methods are scored at the settings that "
    "were measured, against the noise-free truth and fresh measurements."
)


def trials_conclusion(results: TrialResults) -> Conclusion:
    """Each method's verdicts in each combination of the sweep, with the scores behind them."""
    judgements = [
        judgement
        for each in results.combinations
        for method in each.methods
        for judgement in (
            _judgement(each, method, results.resemblance),
            *_about_questions(each, method),
            *_about_parameters(each, method),
        )
    ]
    caveats, tables = list(_caveats(results)), [_scores(results)]
    if not (drawn := results.resemblance):
        return Conclusion(
            f"In this universe, {_findings(judgements)}.", judgements, caveats, tables
        )
    caveats += real_verdict.caveats(results, drawn)
    if not drawn.kept:
        return Conclusion(real_verdict.NO_VERDICT, [], caveats[-1:], [])
    is_said = [each.word for each in judgements] == [Finding.UNDECIDED.value]
    headline = joined(
        real_verdict.advice(results.combinations[0], drawn),
        "" if is_said else f"On realities drawn from your measurements, {_findings(judgements)}.",
    )
    return Conclusion(
        headline, judgements, caveats, [*tables, real_verdict.family_table(results, drawn)]
    )


def _findings(judgements: list[Judgement]) -> str:
    """A method is put under its most serious verdict, which may hold in only part of a sweep."""
    words: dict[str, set[str]] = {}
    faults: dict[str, dict[str, None]] = {}
    for each in judgements:
        if not each.about:
            words.setdefault(each.method, set()).add(each.word)
        elif each.word == Finding.OVERCONFIDENT.value:
            faults.setdefault(each.method, {})[each.about] = None
    groups: dict[str, list[str]] = {}
    for method, found in words.items():
        worst = next(each.value for each in Finding if each.value in found)
        word = worst if len(found) == 1 else f"{worst} in part of the sweep"
        groups.setdefault(word, []).append(method)
    clauses = [
        f"{listed(methods)} {'is' if len(methods) == 1 else 'are'} {word}"
        for word, methods in groups.items()
    ]
    clauses += [
        f"{it} is overconfident about {listed(list(about))}" for it, about in faults.items()
    ]
    return "; ".join(clauses)


def _judgement(combination: Combination, method: str, drawn: Resemblance | None) -> Judgement:
    space, log = combination.space, combination.by_method[method]
    each = verdicts(space, log)
    verdict = overall(list(each.values()))
    deciding = [at for at in each if each[at].finding is verdict.finding]
    evidence = [_evidence(space, log, deciding, verdict)] if deciding else []
    evidence += [real_verdict.weak_spots(combination, method, drawn)] if drawn else []
    words = joined(*evidence, _mishaps(log), _what_would_decide(log, verdict))
    return Judgement(
        method, verdict.finding.value, TONES[verdict.finding], words, combination.label
    )


def _about_questions(combination: Combination, method: str) -> Iterator[Judgement]:
    log = combination.by_method[method]
    scores = named_answers(log)
    for name, verdict in answer_verdicts(log).items():
        share = percent(float(np.nanmean(scores[name][:, COVERAGE])))
        held = f"Its 90% intervals held the true answer {share} of the time."
        if verdict.finding is Finding.OVERCONFIDENT:
            held = joined(held, real_verdict.widening_sentence(widening(scores[name])))
        words, finding = joined(held, _what_would_decide(log, verdict)), verdict.finding
        yield Judgement(method, finding.value, TONES[finding], words, combination.label, name)


def _about_parameters(combination: Combination, method: str) -> Iterator[Judgement]:
    """One line for all that have a true value, which names those that were held least often."""
    space, log = combination.space, combination.by_method[method]
    if found := parameter_verdicts(space, log):
        scores = named_parameters(space, log.parameters)
        held = sorted((float(np.nanmean(scores[name][:, COVERAGE])), name) for name in found)
        named = [f"{percent(share)} of the time for {name}" for share, name in held[:MOST_NAMED]]
        if len(held) > MOST_NAMED:
            named.append(f"at least as often for {len(held) - MOST_NAMED} more")
        words = f"Its 90% intervals held the true value {listed(named)}."
        finding, about = overall(list(found.values())).finding, THE_PARAMETERS
        yield Judgement(method, finding.value, TONES[finding], words, combination.label, about)


def _evidence(space: Space, log: TrialLog, cells: list[tuple[int, int]], verdict: Verdict) -> str:
    """The coverage of what decided the verdict: the highest if too cautious, else the lowest."""
    extreme = max if verdict.finding is Finding.TOO_CAUTIOUS else min
    at = extreme(cells, key=lambda at: float(np.nanmean(coverages(log, at))))
    what = "the truth" if SCORED[at[0]] == "reality" else "fresh measurements"
    if len(space.outputs) > 1:
        what += f" of {space.outputs[at[1]].name}"
    finished = counted(len(log.trial) - len(log.failures), "trial")
    share = percent(float(np.nanmean(coverages(log, at))))
    held = f"Over {finished}, its 90% intervals held {what} {share} of the time."
    if verdict.finding is not Finding.OVERCONFIDENT:
        return held
    wider = real_verdict.widening_sentence(widening(log.predictions[:, *at]))
    return joined(held, wider, where_it_misses(log.directions, log.misses[:, *at].sum(axis=0)))


def _mishaps(log: TrialLog) -> str:
    failed, unconverged = len(log.failures), int((~log.converged).sum())
    scored = f"{counted(unconverged, 'trial')} did not converge, scored all the same."
    return joined(
        f"{failed:,} of {counted(len(log.trial), 'trial')} failed." if failed else "",
        scored if unconverged else "",
    )


def _what_would_decide(log: TrialLog, verdict: Verdict) -> str:
    if verdict.finding is not Finding.UNDECIDED:
        return ""
    if verdict.needed:
        return f"About {verdict.needed:,} trials would decide it."
    if log.nothing_varies:
        return "No number of identical trials would decide it."
    return "It cannot pass while so many fail." if log.failures else "Nothing could be scored."


def _caveats(results: TrialResults) -> Iterator[str]:
    still = [each for each in results.combinations if any(log.nothing_varies for log in each.logs)]
    if still:
        where = f" at {'; '.join(each.label for each in still)}" if still[0].values else ""
        yield NOTHING_VARIES.format(where=where)
    if not all(each.held_out for each in results.combinations):
        yield NO_TEST_POINTS


def _scores(results: TrialResults) -> Table:
    keys = list(results.combinations[0].values)
    labels = [*keys, "method", "output", "quantity", "verdict"]
    rows = [row for each in results.combinations for row in _score_rows(each)]
    notes = SCORE_NOTES.format(proper="CRPS charges")
    caption = f"Means over trials, ± their standard errors. {notes}"
    headings = [*labels, "coverage", "width", "RMSE", "CRPS"]
    return Table("Scores", headings, rows, len(labels), caption)


def _score_rows(combination: Combination) -> Iterator[list[str]]:
    for method, log in combination.by_method.items():
        for label, scores in scores_by_label(combination.space, log).items():
            mean, error = estimate(scores)
            yield [
                *combination.values.values(),
                *(method, *label, judged(log, scores).finding.value),
                percent_with_error(mean[COVERAGE], error[COVERAGE]),
                *(number(mean[WIDTH]), number(mean[RMSE]), with_error(mean[CRPS], error[CRPS])),
            ]
