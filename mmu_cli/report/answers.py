"""The answers to a study's questions, as a headline, cards, tables and advice."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mmu_cli.problem.space import Space
from mmu_cli.report.content import Card, Table, Tone
from mmu_cli.report.study_data import StudyData
from mmu_cli.report.wording import amount, as_typed, listed, number, percent, with_interval
from mmu_cli.scoring.answers import EVEN_ODDS, SOURCES, Answer

MOST_NAMED_SETTINGS = 4  # in a headline
REQUIREMENT: tuple[tuple[float, str, Tone], ...] = (  # by the least probability that it is met
    (0.95, "met", "good"),
    (0.8, "probably met", "caution"),
    (0.2, "in doubt", "caution"),
    (0.05, "probably not met", "bad"),
    (0.0, "not met", "bad"),
)
REMEDIES = {
    "parameters": "More measurements would narrow it, and more simulator runs would not.",
    "emulator": "More simulator runs would narrow it.",
    "discrepancy": (
        "Measurements nearer to the setting in question would narrow it, or a better simulator. "
        "More runs of this one would not."
    ),
    "specimens": "Measuring more specimens would narrow it, by showing how much they differ.",
}


def headline(space: Space, answers: Sequence[Answer]) -> str:
    """A sentence or two: on the requirement least likely to be met, or on the first question."""
    if not answers:
        return ""
    required = [each for each in answers if each.limit is not None]
    lead = min(required, key=_probability_met, default=answers[0])
    rows = [each for each in answers if each.question == lead.question]
    subject, (value, interval) = _subject(lead), estimate(lead)
    if not required and len(rows) == 1:
        return f"{_opening(lead)} is {value} (90% interval {interval})."
    if not required:
        low, high = (estimate(pick(rows, key=lambda each: each.mean))[0] for pick in (min, max))
        return f"Over the {len(rows)} settings asked about, {subject} runs from {low} to {high}."
    word = requirement(lead)[0]
    if word == "met" and len(required) > len(rows):
        return f"All {len({each.question for each in required})} requirements are met."
    if len(rows) == 1:
        found = f"{subject} is {value} (90% interval {interval})"
        return f"The requirement is {word}: {found}, against a limit of {limit_of(lead)}."
    return f"{_opening(lead)} must not pass {limit_of(lead)}. That is {_where_met(space, rows)}."


def _where_met(space: Space, rows: Sequence[Answer]) -> str:
    """Such as "met at L = 3 cm, and not met at L = 2 cm"."""
    clauses = []
    for _, word, _ in REQUIREMENT:
        places = [setting(space, it, varied(rows)) for it in rows if requirement(it)[0] == word]
        places[1:] = (each.partition(" = ")[2] for each in places[1:])
        if len(places) == len(rows):
            return f"{word} at all {len(rows)} settings"
        if places:
            are_short = len(rows) <= MOST_NAMED_SETTINGS and len(varied(rows)) == 1
            where = listed(places) if are_short else f"{len(places)} of {len(rows)} settings"
            clauses.append(f"{word} at {where}")
    return f"{', '.join(clauses[:-1])}, and {clauses[-1]}"


def varied(rows: Sequence[Answer]) -> list[str]:
    """The inputs that differ between the rows of one question."""
    return [name for name in rows[0].at if len({each.at.get(name) for each in rows}) > 1]


def _subject(answer: Answer) -> str:
    return f"the chance that {answer.expression}" if answer.is_chance else answer.expression


def _opening(answer: Answer) -> str:
    """The same at the start of a sentence, where a user's name cannot take a capital."""
    return f"The {'chance that' if answer.is_chance else 'value of'} {answer.expression}"


def estimate(answer: Answer) -> tuple[str, str]:
    """The answer with its unit, and its 90% interval."""
    centre = centre_of(answer)
    if not answer.is_chance:
        mean, interval = with_interval(centre, answer.q05, answer.q95)
        return amount(mean, answer.unit), interval
    mean, low, high = (
        _chance(each, answer.resolution) for each in (centre, answer.q05, answer.q95)
    )
    if answer.q05 < answer.resolution:
        return mean, high if answer.q95 < answer.resolution else f"0 to {high}"
    if answer.q95 > 1 - answer.resolution:
        return mean, low if answer.q05 > 1 - answer.resolution else f"{low} to 100%"
    return mean, f"{low} to {high}"


def centre_of(answer: Answer) -> float:
    """The one number to quote: the posterior's mean or, if that is skewed, its median."""
    return answer.q50 if _is_skewed(answer) else answer.mean


def _is_skewed(answer: Answer) -> bool:
    """Whether a few far draws pull the mean out of the 90% interval, where it would puzzle."""
    slack = max(answer.resolution, 1e-9 * abs(answer.mean))
    return not answer.q05 - slack <= answer.mean <= answer.q95 + slack


def _chance(chance: float, resolution: float = 0.0) -> str:
    """As a percentage, with two figures of the chance or of its complement."""
    if chance < resolution:
        return f"below {_chance(resolution)}"
    if chance > 1 - resolution:
        return f"above {_chance(1 - resolution)}"
    nearer_end = 1 - chance if chance >= 0.99 else chance
    rounded = float(f"{nearer_end:.2g}")
    return _percentage(1 - rounded if chance >= 0.99 else rounded)


def _percentage(share: float) -> str:
    return f"{np.format_float_positional(100 * share, 10, fractional=False, trim='-')}%"


def limit_of(answer: Answer) -> str:
    """The requirement's limit, in the answer's own terms, or nothing."""
    if answer.limit is None:
        return ""
    if answer.is_chance:
        return _percentage(answer.limit)
    return amount(as_typed(answer.limit), answer.unit)


def _written(answer: Answer, value: float) -> str:
    return _chance(value) if answer.is_chance else amount(number(value, 5), answer.unit)


def requirement(answer: Answer) -> tuple[str, Tone]:
    """Whether the answer is within its limit, in a word or three."""
    probability = _probability_met(answer)
    return next((word, tone) for least, word, tone in REQUIREMENT if probability >= least)


def _probability_met(answer: Answer) -> float:
    return answer.within_limit or 0.0


def _probability(answer: Answer) -> str:
    """That it is within its limit. No finite number of draws shows that something is certain."""
    if (share := answer.within_limit) is None:
        return ""
    if share == EVEN_ODDS and not answer.resolved:
        return "not known"
    whole = np.floor(100 * share + 1e-9)  # rounded down, as the words for a requirement are
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{whole:.0f}%"


def setting(space: Space, answer: Answer, names: Sequence[str] | None = None) -> str:
    """The inputs that the question holds fixed, or only those named, with their units."""
    units = {each.name: each.unit for each in (*space.inputs, *(it.axis for it in space.outputs))}
    return ", ".join(
        amount(f"{name} = {value if isinstance(value, str) else as_typed(value)}", units[name])
        for name, value in answer.at.items()
        if names is None or name in names
    )


def _conditions(space: Space, answer: Answer) -> list[str]:
    """A phrase for each input that varies in service, and each index that is reduced along."""
    units = {each.index: each.index_unit for each in space.outputs}
    return [f"{name} varies in service ({words})" for name, words in answer.over.items()] + [
        amount(f"{name} runs from {as_typed(low)} to {as_typed(high)}", units[name])
        for name, (low, high) in answer.along.items()
    ]


def cards(space: Space, answers: Sequence[Answer]) -> Iterator[Card]:
    """Each answer, set large."""
    for answer in answers:
        value, interval = estimate(answer)
        apart = varied([each for each in answers if each.question == answer.question])
        title = answer.question + (f" at {setting(space, answer, apart)}" if apart else "")
        held = setting(space, answer, [name for name in answer.at if name not in apart])
        details = [_opening(answer) + (f" at {held}" if held else ""), f"90% interval: {interval}"]
        tags: list[tuple[str, Tone]] = [(doubt, "open") for doubt in _doubts(answer)]
        if answer.limit is not None:
            word, tone = requirement(answer)
            within = _probability(answer)
            details.append(f"Probability that it is {limit_of(answer)} or less: {within}")
            tags.insert(0, (f"requirement {word}", tone))
        yield Card(title, value, details, tags)


def definitions(space: Space, answers: Iterable[Answer]) -> str:
    """A sentence for each question, that says what it asks."""
    asked = {each.question: each for each in answers}
    return " ".join(
        f"{name} is {'; '.join([_subject(each), *_conditions(space, each)])}."
        for name, each in asked.items()
    )


def _doubts(answer: Answer) -> list[str]:
    doubts = {"beyond the measurements": answer.unmeasured, "not resolved": not answer.resolved}
    doubts[f"skewed: the mean is {_written(answer, answer.mean)}"] = _is_skewed(answer)
    return [words for words, applies in doubts.items() if applies]


def answer_table(data: StudyData) -> Table:
    """Every method's answers."""
    rows = [
        [
            *(each.question, setting(data.space, each), method.name, *estimate(each)),
            *(limit_of(each), _probability(each)),
            "" if np.isnan(each.truth) else _written(each, each.truth),
            ", ".join(_doubts(each)),
        ]
        for method in data.methods
        for each in method.answers
    ]
    every = [each for method in data.methods for each in method.answers]
    order = list(dict.fromkeys(each.question for each in every))
    rows.sort(key=lambda row: order.index(row[0]))
    caption = definitions(data.space, every)
    figures = "answer", "90% interval", "limit", "within it", "truth", ""
    return Table("Answers", ["question", "at", "method", *figures], rows, 3, caption).without(
        *data.needless_columns
    )


def advice(answers: Sequence[Answer]) -> Iterator[str]:
    """For each source that is the largest in some answers, what would narrow those."""
    by_source: dict[str, dict[str, list[float]]] = {}
    for each in answers:
        shares = np.nan_to_num([each.shares[source] for source in SOURCES])
        if shares.any():
            questions = by_source.setdefault(SOURCES[shares.argmax()], {})
            questions.setdefault(each.question, []).append(shares.max())
    for source, questions in by_source.items():
        named = listed(
            [f"{name} ({percent(sum(each) / len(each))})" for name, each in questions.items()]
        )
        cause = f"The largest share of the uncertainty in {named} comes from the {source}."
        yield f"{cause} {REMEDIES[source]}"
