"""Whether a method's 90% intervals hold the truth 90% of the time, from each trial's coverage.

The points of one trial miss together, so they are not counted as independent. The spread between
trials says how many independent points they are worth, and the bounds are Clopper and Pearson's
for that number, as Korn and Graubard (1998) do for clustered surveys.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np
from scipy.special import betaincinv

from mmu_cli.arrays import Floats
from mmu_cli.scoring.metrics import CLAIM

NOMINAL = CLAIM / 100
NEAR = (0.87, 0.94)  # a coverage in here is never faulted, however many trials measured it
TOLERATED = (0.85, 0.96)  # "calibrated" means that a coverage outside has been ruled out

# The chance that is allowed to each wrong verdict. A false alarm fails users' CI, so it is rarest.
FALSE_ALARM, FALSE_CAUTION, FALSE_PASS = 0.001, 0.01, 0.05

# Few trials can look alike by luck, so the spread is shrunk toward the worst case, in which all of
# a trial's points miss or hit together. That case counts as this many trials.
WORST_CASE_TRIALS = 2


class Finding(Enum):
    """In the order of precedence when several outputs and quantities make one verdict."""

    OVERCONFIDENT = "overconfident"
    TOO_CAUTIOUS = "too cautious"
    UNDECIDED = "undecided"
    CALIBRATED = "calibrated"


@dataclass(frozen=True)
class Verdict:
    """`needed` is the count that would decide an undecided case; None if no count would."""

    finding: Finding
    needed: int | None = None


def judge(coverage: Floats, looks: int = 1) -> Verdict:
    """The verdict on each trial's coverage, with NaN for a trial in which the method failed.

    Failures cannot help a method: to pass, it must also pass with them counted as misses. Where
    trials may stop at any of several `looks`, each look gets its share of every risk (Bonferroni).
    """
    finished = coverage[~np.isnan(coverage)]
    if not len(finished):
        return Verdict(Finding.UNDECIDED)
    verdict = _judge_finished(finished, looks)
    if len(finished) == len(coverage) or verdict.finding is Finding.OVERCONFIDENT:
        return verdict
    harsh = _judge_finished(np.nan_to_num(coverage), looks)
    if harsh.finding is Finding.OVERCONFIDENT:
        return Verdict(Finding.UNDECIDED)
    return harsh if harsh.finding is Finding.UNDECIDED else verdict


def overall(verdicts: Sequence[Verdict]) -> Verdict:
    """One verdict for a method: it is calibrated only if it is so in everything scored."""
    findings = [each.finding for each in verdicts]
    finding = min(findings, key=list(Finding).index, default=Finding.UNDECIDED)
    needed = [each.needed for each in verdicts if each.finding is Finding.UNDECIDED]
    if finding is not Finding.UNDECIDED or None in needed:
        return Verdict(finding)
    return Verdict(finding, max(filter(None, needed), default=None))


def _judge_finished(coverage: Floats, looks: int) -> Verdict:
    mean, worth = float(coverage.mean()), _points_a_trial_is_worth(coverage)
    count = len(coverage)
    finding = _finding(mean, count * worth, looks)
    if finding is not Finding.UNDECIDED:
        return Verdict(finding)
    while _finding(mean, count * worth, looks) is Finding.UNDECIDED:
        count = _next_round_count(count)
    return Verdict(finding, count)


def _points_a_trial_is_worth(coverage: Floats) -> float:
    worst = coverage.mean() * (1 - coverage.mean())
    if worst <= 0:
        return 1.0
    squares = ((coverage - coverage.mean()) ** 2).sum() + WORST_CASE_TRIALS * worst
    return max(1.0, float(worst * (len(coverage) - 1 + WORST_CASE_TRIALS) / squares))


def _finding(mean: float, points: float, looks: int) -> Finding:
    if mean < NEAR[0]:
        shown = _upper_bound(mean, points, FALSE_ALARM / looks) < NOMINAL
        return Finding.OVERCONFIDENT if shown else Finding.UNDECIDED
    if mean > NEAR[1]:
        shown = _lower_bound(mean, points, FALSE_CAUTION / looks) > NOMINAL
        return Finding.TOO_CAUTIOUS if shown else Finding.UNDECIDED
    risk = FALSE_PASS / looks
    low, high = _lower_bound(mean, points, risk), _upper_bound(mean, points, risk)
    return Finding.CALIBRATED if TOLERATED[0] < low and high < TOLERATED[1] else Finding.UNDECIDED


def _upper_bound(mean: float, points: float, risk: float) -> float:
    return float(betaincinv(mean * points + 1, (1 - mean) * points, 1 - risk))


def _lower_bound(mean: float, points: float, risk: float) -> float:
    return 1 - _upper_bound(1 - mean, points, risk)


def _next_round_count(count: int) -> int:
    """The next number with two significant figures."""
    step = 10 ** max(0, int(math.log10(count)) - 1)
    return (count // step + 1) * step
