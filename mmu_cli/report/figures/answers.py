"""How sure each answer is, and where its uncertainty comes from."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from mmu_cli.problem.space import Output, Space
from mmu_cli.report.answers import centre_of, setting, varied
from mmu_cli.report.content import Plot
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.canvas import (
    ROW,
    label,
    name_panel,
    name_rows,
    panels,
    room_for,
    use_logarithms,
)
from mmu_cli.report.study_data import MethodResults, StudyData
from mmu_cli.report.wording import joined, percent
from mmu_cli.scoring.answers import SOURCES, Answer
from mmu_cli.scoring.summaries import quantiles

MOST_QUESTIONS, MOST_ROWS = 6, 24
SOURCE_COLOURS = dict(zip(SOURCES, ("#88ccee", "#ddcc77", "#e59aa6", "#7fc7bb"), strict=True))
LINEAR_RATIO = 30  # chances that differ by more than this factor get a logarithmic axis
DEEPEST = 300  # which reaches no further than this factor below the limit
LEAST_LABELLED = 0.08  # a smaller share has no room for its number

Answered = Sequence[tuple[MethodResults, list[Answer]]]  # each method's rows of one question


def answer_plots(data: StudyData) -> Iterator[Plot]:
    """A panel for each question: its distribution at one setting, or its intervals at several."""
    methods = [each for each in data.methods if each.answers]
    if not methods:
        return
    questions = list(dict.fromkeys(each.question for each in methods[0].answers))[:MOST_QUESTIONS]
    asked = [
        [(it, [each for each in it.answers if each.question == name][:MOST_ROWS]) for it in methods]
        for name in questions
    ]
    counts = [len(each[0][1]) for each in asked]
    key = marks.method_key((each.name, each.colour) for each in methods)
    if any(each.limit is not None for each in methods[0].answers):
        key["limit"] = marks.entry(marks.LIMIT)
    has_rows = max(counts) > 1
    columns, height = min(len(asked), 2 if has_rows else 3), max(1.6, ROW * max(counts))
    left = room_for(name for each in asked for name in _row_names(data.space, each))
    figure, axes = panels(len(asked), columns, height, key, left=left)
    for panel, answered, count in zip(axes, asked, counts, strict=True):
        first = answered[0][1][0]
        floor = _floor(panel, [each for _, rows in answered for each in rows])
        if count > 1:
            _intervals(panel, data.space, answered, floor)
        else:
            _distribution(panel, answered, floor)
        if first.limit is not None:
            panel.axvline(_scale(first) * first.limit, **marks.LIMIT)
        name_panel(panel, first.question)
        name = f"chance that {first.expression}" if first.is_chance else first.expression
        panel.set_xlabel(label(Output(name, "%" if first.is_chance else first.unit)))
    curves = (
        "A curve gives the probability that the answer is at most each value: the steeper it is, "
        "the surer the answer. Its thick part is the 90% interval."
    )
    rows = "A row is the answer and its 90% interval at one setting."
    is_logarithmic = any(each.get_xscale() == "log" for each in axes)
    cut = (
        "Chances that are too small for their axis are drawn at its left end."
        if is_logarithmic
        else ""
    )
    yield Plot(
        "How sure the answers are",
        joined(curves if min(counts) == 1 else "", rows if has_rows else "", cut),
        figure,
    )


def _scale(answer: Answer) -> int:
    """Chances are drawn as percentages."""
    return 100 if answer.is_chance else 1


def _floor(axes: Axes, rows: Sequence[Answer]) -> float:
    """Chances that span decades get a logarithmic axis. Returns the least value that it shows."""
    if not rows[0].is_chance:
        return -np.inf
    limit = rows[0].limit
    high = max(limit or 0.0, *(each.q95 for each in rows))
    low = max(min(each.q05 for each in rows), (limit or high) / DEEPEST, rows[0].resolution)
    if high <= LINEAR_RATIO * min(low, limit or low):
        return 0.0
    use_logarithms(axes.xaxis, high / min(low, limit or low))
    return low


def _distribution(axes: Axes, answered: Answered, floor: float) -> None:
    shares = np.linspace(0.005, 0.995, 199)
    central = abs(shares - 0.5) <= 0.4501
    for method, [answer] in answered:
        values = quantiles(answer.draws[:, None], answer.weight[:, None], shares)[:, 0]
        curve = _scale(answer) * values.clip(floor)
        axes.plot(curve, 100 * shares, color=method.colour, linewidth=1)
        axes.plot(curve[central], 100 * shares[central], color=method.colour, linewidth=2.6)
    axes.set(ylabel="probability (%)", ylim=(0, 101))


def _intervals(axes: Axes, space: Space, answered: Answered, floor: float) -> None:
    rows = answered[0][1]
    bands = [
        (
            method.colour,
            _scale(rows[0])
            * np.array([(centre_of(it), it.q05, it.q95) for it in its_rows]).T.clip(floor),
        )
        for method, its_rows in answered
    ]
    marks.forest(axes, _row_names(space, answered), bands)


def _row_names(space: Space, answered: Answered) -> list[str]:
    rows = answered[0][1]
    return [setting(space, each, varied(rows)) for each in rows]


def share_plots(data: StudyData, method: MethodResults) -> Iterator[Plot]:
    """The share of each question's variance that each source gives, averaged over its rows."""
    by_question: dict[str, list[list[float]]] = {}
    for each in method.answers:
        if any(shares := np.nan_to_num([each.shares[source] for source in SOURCES]).tolist()):
            by_question.setdefault(each.question, []).append(shares)
    if not by_question:
        return
    means = np.array([np.mean(each, axis=0) for each in by_question.values()])[:MOST_ROWS]
    key = {source: Patch(color=colour) for source, colour in SOURCE_COLOURS.items()}
    figure, [axes] = panels(1, height=0.4 * len(means), key=key, left=room_for(by_question))
    starts = means.cumsum(axis=1) - means
    for (row, source), share in np.ndenumerate(means):
        start, colour = 100 * starts[row, source], SOURCE_COLOURS[SOURCES[source]]
        axes.fill_between([start, start + 100 * share], row - 0.35, row + 0.35, color=colour, lw=0)
        if share >= LEAST_LABELLED:
            axes.text(start + 50 * share, row, percent(share), size=8, ha="center", va="center")
    name_rows(axes, list(by_question)[:MOST_ROWS])
    axes.set(xlabel="share of the answer's variance (%)", xlim=(0, 100))
    name_panel(axes, data.label_of(method))
    caption = (
        "Parameters: their values are not known exactly. Emulator: the simulator was run only at "
        "some points. Discrepancy: the simulator is not reality. Specimens: how much they differ "
        "is not known exactly."
    )
    yield Plot("What makes each answer uncertain", caption, figure)
