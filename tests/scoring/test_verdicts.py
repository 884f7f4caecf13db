"""The verdict, on simulated methods whose true coverage is known."""

from collections import Counter

import numpy as np
import pytest
from scipy.special import ndtri

from mmu_cli.scoring.verdicts import Finding, Verdict, judge, overall

OVERCONFIDENT, TOO_CAUTIOUS, UNDECIDED, CALIBRATED = Finding
STUDIES = 400
CORRELATIONS = [0.0, 0.7, 1.0]


def coverages(truly, correlation, shape, seed=0):
    """Each trial's coverage of eight points whose normal errors are correlated."""
    rng = np.random.default_rng(seed)
    shared, own = rng.normal(size=(*shape, 1)), rng.normal(size=(*shape, 8))
    errors = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
    return (abs(errors) < ndtri(0.5 + truly / 2)).mean(axis=-1)


def allowing_for_chance(risk):
    return risk + 3 * np.sqrt(risk / STUDIES)


def shares(truly, correlation, count, studies=STUDIES):
    found = Counter(judge(each).finding for each in coverages(truly, correlation, (studies, count)))
    return {finding: found[finding] / studies for finding in Finding}


@pytest.mark.parametrize("correlation", CORRELATIONS)
@pytest.mark.parametrize("count", [3, 20, 100, 500])
def test_a_calibrated_method_is_hardly_ever_faulted(correlation, count):
    found = shares(0.9, correlation, count)
    assert found[OVERCONFIDENT] <= allowing_for_chance(0.001)
    assert found[TOO_CAUTIOUS] <= allowing_for_chance(0.01)


@pytest.mark.parametrize("correlation", CORRELATIONS)
@pytest.mark.parametrize("count", [10, 50, 300])
@pytest.mark.parametrize(("truly", "risk"), [(0.8, 0.001), (0.85, 0.05), (0.97, 0.01)])
def test_a_method_that_is_slightly_off_is_not_passed(truly, risk, correlation, count):
    assert shares(truly, correlation, count)[CALIBRATED] <= allowing_for_chance(risk)


@pytest.mark.parametrize("correlation", CORRELATIONS)
@pytest.mark.parametrize(
    ("truly", "count", "finding"),
    [
        (0.5, 40, OVERCONFIDENT),
        (0.8, 400, OVERCONFIDENT),
        (0.9, 600, CALIBRATED),
        (0.995, 100, TOO_CAUTIOUS),
    ],
)
def test_enough_trials_give_the_right_verdict(truly, count, finding, correlation):
    assert shares(truly, correlation, count, studies=100)[finding] >= 0.93


def test_the_count_that_is_asked_for_decides_if_the_figures_hold():
    seen = coverages(0.9, 0.7, (15,))
    verdict = judge(seen)
    assert verdict.finding is UNDECIDED
    assert verdict.needed > len(seen)
    assert judge(np.tile(seen, -(-verdict.needed // len(seen)))).finding is not UNDECIDED


@pytest.mark.parametrize("coverage", [0.0, 0.875, 0.9, 1.0])
def test_one_trial_decides_nothing(coverage):
    assert judge(np.array([coverage])).finding is UNDECIDED


def test_failing_on_the_hard_trials_does_not_earn_a_pass():
    seen = coverages(0.9, 0.0, (500,))
    assert judge(np.append(seen, np.nan)).finding is CALIBRATED
    assert judge(np.append(seen, [np.nan] * 100)) == Verdict(UNDECIDED, None)
    assert judge(np.append(seen / 2, [np.nan] * 100)).finding is OVERCONFIDENT
    assert judge(np.full(5, np.nan)) == Verdict(UNDECIDED, None)


def test_a_method_is_as_good_as_its_worst_output():
    passed, waiting = Verdict(CALIBRATED), Verdict(UNDECIDED, 70)
    assert overall([passed, passed]) == passed
    assert overall([passed, waiting, Verdict(UNDECIDED, 40)]) == waiting
    assert overall([passed, waiting, Verdict(OVERCONFIDENT)]) == Verdict(OVERCONFIDENT)
