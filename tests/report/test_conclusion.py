"""The words of a real problem's conclusion, from made-up results."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from report.made_up import SD, answer, study

from mmu_cli.report.answers import advice, cards, estimate, headline
from mmu_cli.report.content import Conclusion, Judgement
from mmu_cli.report.study_conclusion import study_conclusion
from mmu_cli.report.wording import with_interval


@pytest.mark.parametrize(
    ("made", "word", "said"),
    [
        ({}, "covers", "predicts a measurement of y0 to about ±0.16 K"),
        ({"error": 1.5 * SD}, "unclear", "which leaves them in doubt"),
        ({"error": 3 * SD}, "misses", "too narrow to rely on"),
        ({"tested": False}, "untested", "has not been tested"),
        ({"tested": False, "error": 3 * SD}, "misses", "does not even match"),
    ],
)
def test_a_method_is_passed_only_on_measurements_that_were_left_out(made, word, said):
    conclusion = study_conclusion(study(points=20, **made))
    assert [each.word for each in conclusion.judgements] == [word]
    assert said in conclusion.headline
    title = "Left-out scores" if made.get("tested", True) else "Scores of the fit"
    assert [each.title for each in conclusion.tables if each.rows] == [title]


def test_a_few_of_many_outputs_may_miss_by_chance():
    assert study_conclusion(study(outputs=50)).judgements[0].word == "covers"


def test_a_blunder_is_mentioned_and_not_scored():
    [judgement] = study_conclusion(study(blunder=3)).judgements
    assert "of 11 measurements" in judgement.sentences
    assert "discounted 1 blunder" in judgement.sentences


def test_an_answer_is_not_headlined_without_the_doubt_about_its_error_bars():
    asked = [answer(0.001, limit=0.01)]
    trusted = study_conclusion(study(points=20, answers=asked)).headline
    doubted = study_conclusion(study(points=20, answers=asked, error=3 * SD)).headline
    assert trusted.startswith("The requirement is met: the chance that y0 > 3 is 0.1%")
    assert doubted.startswith(trusted) and doubted.endswith("too narrow to rely on.")


def test_an_answer_is_not_headlined_without_a_verdict_that_is_against_it():
    data = study(points=20, answers=[answer(0.001, limit=0.01)])
    for word, tone in (("calibrated", "good"), ("overconfident", "bad")):
        verdict = Conclusion("", [Judgement("gp", word, tone, "", about="too_hot")], [], [])
        said = study_conclusion(replace(data, verdict=verdict)).headline
        assert ("trials find gp overconfident" in said) == (tone == "bad")


def test_a_question_beyond_the_measurements_gets_a_caveat():
    assert study_conclusion(study(answers=[answer()])).caveats == []
    [caveat] = study_conclusion(study(answers=[answer(unmeasured=True)])).caveats
    assert "beyond the measurements" in caveat


def test_the_headline_is_of_the_requirement_in_most_doubt_and_says_where_it_is_met():
    chances = {0.1: 0.2, 0.2: 0.01, 0.3: 1e-3, 0.4: 1e-4}
    rows = [answer(chance, limit=0.01, at={"x0": x}) for x, chance in chances.items()]
    safe = answer(1e-3, question="other", limit=0.5)
    assert headline(study().space, [safe, *rows]) == (
        "The chance that y0 > 3 must not pass 1%. That is met at x0 = 0.3 m and 0.4 m, in doubt "
        "at x0 = 0.2 m, and not met at x0 = 0.1 m."
    )
    assert headline(study().space, [safe, *rows[2:]]) == "All 2 requirements are met."


def test_a_chance_below_its_resolution_is_given_as_a_bound():
    assert estimate(answer(1e-7)) == ("below 0.01%", "below 0.01%")
    assert estimate(answer(0.9996, spread=0))[0] == "99.96%"


def test_a_mean_that_is_outside_its_interval_gives_way_to_the_median():
    skewed = answer(q05=0.0, q50=1e-6, q95=2e-5)
    [card] = cards(study().space, [skewed])
    assert (card.value, card.tags) == ("below 0.01%", [("skewed: the mean is 5%", "open")])


def test_the_advice_follows_the_largest_share():
    [said] = advice([answer()])
    assert "too_hot (70%) comes from the emulator. More simulator runs would" in said


@given(st.floats(-1e9, 1e9), st.floats(-9, 9))
def test_an_interval_is_written_finely_enough_to_show_its_width(mean, decades):
    half = max(10**decades, 1e-9 * abs(mean))
    _, interval = with_interval(mean, mean - half, mean + half)
    low, high = (float(each.replace(",", "")) for each in interval.split(" to "))
    assert high - low == pytest.approx(2 * half, rel=0.11)


def test_a_limit_below_the_resolution_is_never_called_met():
    space, strict = study().space, answer(1e-9, limit=1e-6, within_limit=0.5, resolved=False)
    assert "is in doubt" in headline(space, [answer(question="other", limit=0.9), strict])
    assert next(cards(space, [strict])).details[-1].endswith("not known")
    assert "is not met" in headline(space, [answer(0.05, limit=1e-6, resolved=False)])


def test_limits_and_settings_are_quoted_as_they_were_typed():
    chances = {10_001.0: 1e-4, 1273.15: 0.2, 1 / 3: 0.2}
    rows = [answer(chance, limit=0.00135, at={"x0": x}) for x, chance in chances.items()]
    assert headline(study().space, rows) == (
        "The chance that y0 > 3 must not pass 0.135%. That is met at x0 = 10,001 m, and not met "
        "at x0 = 1273.15 m and 0.3333 m."
    )


def test_a_chance_near_1_is_not_rounded_to_a_certainty():
    assert estimate(answer(0.999_996, spread=0)) == ("above 99.99%", "above 99.99%")
    assert estimate(answer(0.999_96, spread=0, resolution=1e-5))[0] == "99.996%"


def test_no_accuracy_is_quoted_from_leaving_out_the_only_setting():
    data = study()
    data.evidence.observations.x[:] = 0.5
    found = study_conclusion(data).headline
    assert "intervals held" in found and "±" not in found
