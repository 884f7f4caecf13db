"""What the trials of a real problem add to a verdict: which method to use, and what breaks it."""

from collections.abc import Iterator

import numpy as np

from mmu_cli.report.content import Table
from mmu_cli.report.wording import (
    amount,
    as_typed,
    counted,
    joined,
    listed,
    number,
    percent,
    percent_with_error,
)
from mmu_cli.scoring.families import EdgeTest, Resemblance
from mmu_cli.scoring.scores.widened import FACTORS
from mmu_cli.scoring.trials import (
    Combination,
    TrialLog,
    TrialResults,
    estimate,
    pooled_coverage,
    pooled_widening,
    recommended,
    verdict,
)
from mmu_cli.scoring.verdicts import Finding

# A family is named if this many trials or more cover less than this, even if they decide nothing.
FEWEST_TRIALS, WEAK = 4, 0.8
NO_VERDICT = (
    "There is no verdict: no kind of model error that `mmu` knows explains the measurements, so "
    "no reality that it could draw would be like your problem."
)
NO_VERDICT_ADVICE = (
    "The measurements differ from the simulator by more, or in another pattern, than any family "
    "allows. Check their units, the stated sds and the parameters' ranges, and look at the "
    "residuals in the study's report. To test the methods anyway, write a `reality`."
)
LIMIT = (
    "The realities were drawn to agree with your measurements. Physics that leaves no trace in "
    "those cannot be ruled out, by this or any test: only a new measurement can show it."
)


def advice(combination: Combination, resemblance: Resemblance) -> str:
    """Which method to use, and on what terms."""
    if (method := recommended(combination)) is None:
        return ""
    log, name = combination.by_method[method], method + combination.at
    finding = verdict(combination.space, log).finding
    if finding is Finding.OVERCONFIDENT:
        return f"Use {name} only with its intervals {_wider(pooled_widening(log))}."
    held = f"its 90% intervals held the truth {percent(_coverage(log)[0])} of the time"
    opening = f"Use {name}: {held}"
    if finding is Finding.UNDECIDED and len(combination.methods) > 1:
        opening = f"{name} predicted best, and {held}"
    elif finding is Finding.UNDECIDED:
        opening = f"So far {name} is not shown to be overconfident: {held}"
    broken = [
        each.words
        for each in resemblance.kept
        if _finding(combination, log, each.number) is Finding.OVERCONFIDENT
    ]
    unless = f" Do not trust it if the simulator's error {', or '.join(broken)}." if broken else ""
    return f"{opening}.{unless}"


def widening_sentence(factor: float) -> str:
    """For an overconfident method, what would restore 90%."""
    return f"To hold 90%, they must be {_wider(factor)}." if factor > 1 else ""


def weak_spots(combination: Combination, method: str, resemblance: Resemblance) -> str:
    """The kinds of model error under which a method's intervals fail, the worst first."""
    log = combination.by_method[method]
    shares = {each: _coverage(log.of_family(each.number))[0] for each in resemblance.kept}
    broken: list[str] = []
    weak: list[str] = []
    for family in sorted((each for each in shares if shares[each] < WEAK), key=shares.__getitem__):
        is_shown = _finding(combination, log, family.number) is Finding.OVERCONFIDENT
        if is_shown or len(log.of_family(family.number).trial) >= FEWEST_TRIALS:
            (broken if is_shown else weak).append(f"{family.words} ({percent(shares[family])})")
    if len(broken) == len(shares):
        return "It fails under every kind of model error that was tried."
    return joined(
        f"It fails if the simulator's error {', or '.join(broken)}." if broken else "",
        f"It looks weak if the error {', or '.join(weak)}." if weak else "",
    )


def caveats(results: TrialResults, resemblance: Resemblance) -> Iterator[str]:
    """What the realities were, what real measurements add, and what neither can show."""
    kept = [each.name for each in resemblance.kept]
    if not kept:
        yield NO_VERDICT_ADVICE
        return
    others = [each.name for each in resemblance.families if not each.kept]
    blunders = counted(resemblance.blunders, "measurement")
    yield joined(
        f"The trials are shared equally among these kinds of model error: {', '.join(kept)}.",
        f"The measurements rule out {listed(others)}." if others else "",
        f"Trials have blunders as the data do ({blunders})." if resemblance.blunders else "",
    )
    if results.edge and results.edge.scores:
        held = [f"{each.held} of {each.count} for {each.method}" for each in results.edge.scores]
        yield (
            f"With the real measurements at {_stretch(results.edge)} left out, the way that you "
            f"extrapolate, the 90% intervals held {listed(held)}. This assumes no kind of error."
        )
    yield LIMIT


def family_table(results: TrialResults, resemblance: Resemblance) -> Table:
    """Each method's verdict under each kind of model error."""
    labels = [*results.combinations[0].values, "method", "model error", "verdict"]
    rows = []
    for each in results.combinations:
        for method, whole in each.by_method.items():
            parts = {it.name: whole.of_family(it.number) for it in resemblance.kept}
            for name, log in ({"all": whole} | parts).items():
                if len(log.trial):
                    finding = verdict(each.space, log).finding
                    factor = pooled_widening(log) if finding is Finding.OVERCONFIDENT else np.nan
                    coverage = percent_with_error(*_coverage(log))
                    figures = [f"{len(log.trial):,}", coverage, _factor(factor)]
                    rows.append([*each.values.values(), method, name, finding.value, *figures])
    caption = (
        "Coverage is of the truth, over all outputs, ± its standard error. A family's few trials "
        "can show that a method fails under it, and seldom that it is calibrated. The widening is "
        "the factor on the intervals, about their medians, that would restore 90%."
    )
    headings = [*labels, "trials", "coverage", "widening"]
    return Table("By kind of model error", headings, rows, len(labels), caption).without()


def resemblance_table(resemblance: Resemblance) -> Table:
    """How well each family explains the real measurements."""
    rows = [
        [
            each.name,
            f"an error that {each.words}",
            "kept" if each.kept else "far less likely" if each.resembles else "unlike the data",
            number(np.exp(each.evidence), 2) if each.evidence > -20 else "< 1e-8",
            number(each.p_value, 2) if each.p_value > 1e-8 else "< 1e-8",
        ]
        for each in resemblance.families
    ]
    caption = (
        "The Bayes factor says how likely the measurements are under a family, beside the best. "
        "The p-value says how often a trial's residuals from its reality are as large, or as "
        "patterned, as the real ones. A family is dropped if either is very small."
    )
    headings = ["family", "what it is", "finding", "Bayes factor", "p-value"]
    return Table("The kinds of model error", headings, rows, 3, caption)


def edge_table(edge: EdgeTest, outputs: list[str]) -> Table:
    """The real measurements that were left out, and how each method predicted them."""
    shown = outputs[:4]
    rows = [
        [each.method, f"{each.held} of {each.count}", *map(number, each.crps[: len(shown)])]
        for each in edge.scores
    ]
    caption = (
        f"Each method was calibrated without the measurements at {_stretch(edge)}, and predicted "
        "them. That is a step of the kind that you ask of it, on real data, and from fewer."
    )
    headings = ["method", "within the 90% interval", *(f"CRPS of {name}" for name in shown)]
    return Table("Left out at the edge", headings, rows, 1, caption).without()


def _coverage(log: TrialLog) -> tuple[float, float]:
    """Of the truth, over all outputs: the mean over trials, and its standard error."""
    mean, error = estimate(pooled_coverage(log))
    return float(mean), float(error)


def _finding(combination: Combination, log: TrialLog, family: int) -> Finding:
    return verdict(combination.space, log.of_family(family)).finding


def _stretch(edge: EdgeTest) -> str:
    start = amount(as_typed(edge.start), edge.axis.unit)
    return f"{edge.axis.name} = {start} and {'above' if edge.upwards else 'below'}"


def _factor(factor: float) -> str:
    return f"over {FACTORS[-1]}" if np.isinf(factor) else number(factor, 2)


def _wider(factor: float) -> str:
    return f"{_factor(factor)} times as wide"
