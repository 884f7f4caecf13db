"""An adaptive design's rounds, and whether runs or experiments are now the better buy."""

import math
from collections.abc import Iterator, Sequence

from mmu_cli.problem.data import NextExperiments, Round
from mmu_cli.problem.space import Space
from mmu_cli.report.content import Table
from mmu_cli.report.wording import counted, percent, value_of, with_unit

WORTH_BUYING = 0.05  # the least narrowing that is worth naming a purchase for


def better_buy(found: NextExperiments) -> str:
    """What the suggested experiments would gain, beside what any number of runs could."""
    by_experiments = float(found.narrowing[-1])
    gain = (
        f"{counted(len(found.narrowing), 'more experiment')} would narrow {found.of} by "
        f"{_about(by_experiments)}"
    )
    if math.isnan(found.by_runs):
        return f"{gain}."
    both = f"{gain}, and any number of simulator runs by {_about(found.by_runs)}."
    if max(by_experiments, found.by_runs) < WORTH_BUYING:
        return f"Neither runs nor experiments would buy much: {both}"
    better = "Runs" if found.by_runs > by_experiments else "Experiments"
    return f"{better} are now the better buy: {both}"


def _about(share: float) -> str:
    return f"about {percent(share)}" if share >= 0.01 else "under 1%"


def experiment_table(space: Space, found: NextExperiments) -> Table:
    """The suggested experiments."""
    rows = [
        [*map(value_of, space.inputs, setting), percent(narrowing)]
        for setting, narrowing in zip(found.settings, found.narrowing, strict=True)
    ]
    headings = [*map(with_unit, space.inputs), "narrowing"]
    caption = "The best is first. Each narrowing is by that experiment and those above it."
    return Table("Experiments to make next", headings, rows, len(space.inputs), caption)


def round_items(rounds: Sequence[Round]) -> Iterator[str | Table]:
    """The rounds, from the first, which fills the ranges. One with no points ends them early."""
    total, rows = 0, []
    for number, (each, following) in enumerate(zip(rounds, [*rounds[1:], None], strict=True), 1):
        if len(each.points):
            total += len(each.points)
            share = "–" if following is None else percent(following.emulator_share, 1)
            rows.append([str(number), f"{len(each.points):,}", f"{total:,}", share])
    if not len(rounds[-1].points):
        yield f"The design stopped early, at {total:,} points, since more would change nothing."
    caption = (
        "The first round fills the ranges, and each later one goes where the calibration so far "
        "needs the emulator. The last column is the emulator's share of the variance after that "
        "round, at the measurements, the test points and the questions."
    )
    headings = ["round", "points", "in all", "emulator's share"]
    yield Table("Rounds of the adaptive design", headings, rows, 1, caption)
