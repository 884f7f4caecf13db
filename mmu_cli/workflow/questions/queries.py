"""A question at one point of its `at`, and the sites that must be predicted to answer it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from mmu_cli.arrays import Floats, Ints
from mmu_cli.designs import sets
from mmu_cli.errors import BadInput
from mmu_cli.grouping import distinct, end_to_end, rows_by_label
from mmu_cli.problem.data import Observations, Response, Runs, Sites
from mmu_cli.problem.expressions import Expression
from mmu_cli.problem.space import Space
from mmu_cli.spec.distributions import Distribution
from mmu_cli.spec.points import Scalar
from mmu_cli.spec.questions import Question
from mmu_cli.spec.study import Spec
from mmu_cli.spec.variables import level_position
from mmu_cli.workflow.manufacture.hidden import even_shares, quantiles
from mmu_cli.workflow.tables.points import Resolver
from mmu_cli.workflow.tables.sites import is_simulated, stated_sites


class Budget(NamedTuple):
    """The `sites` that a query may predict, and the `least` and `most` settings that it has."""

    sites: int
    least: int
    most: int


MOST_ROWS = 1000  # of one question
# A query has as many settings as fill its budget of sites, between a least and a most. A mean needs
# far fewer than a tail, and so does a line. A new group costs a call of the emulator in every draw.
MEAN_OF_ONE, MEAN_OF_SEVERAL = Budget(0, 64, 64), Budget(4096, 128, 512)
CHANCE_ON_A_LINE, CHANCE_OF_SEVERAL = Budget(0, 128, 128), Budget(8192, 256, 2048)
CHANCE_OF_NEW_GROUPS, RARE_IN_NEW_GROUPS = Budget(0, 256, 256), Budget(4096, 512, 1024)
FEWEST_GROUPS = 4  # that meet a condition in each draw, for its chance to count as resolved
MOST_SITES = 32_768  # of one query, whatever its least
SPARE_GROUPS = 16  # beside a value's new group, to show how much of its uncertainty is the group's
FARTHEST = 4.75  # sds from the mean of an input that varies: a share of 1e-6 lies beyond each end
TAIL_SPREAD = 8  # added to the variance of the settings, over all inputs: it reaches 1e-4 best
FEWEST_POINTS, MOST_POINTS = 128, 1024  # that a long curve is thinned to
THINNING_ERROR = 0.002  # how far a thinned curve may stray, as a share of the runs' range


@dataclass(frozen=True)
class Query:
    """One row of the `answers` table, before it is answered.

    `at` has a level as its position. The answer is averaged over the settings `x`, with `weight`:
    they are the values of `over` or, with `new_groups`, groups that no level names. `columns` are
    the sites of one setting: the outputs that the expression uses, with each curve on its grid. If
    `is_line`, the settings rise along one input, and specimens may lie between them.
    """

    name: str
    question: Question
    expression: Expression
    space: Space
    at: dict[str, float]
    grids: dict[str, Floats]
    x: Floats  # (setting, input)
    weight: Floats  # (setting,)
    columns: Sites
    new_groups: bool
    is_line: bool

    @property
    def sites(self) -> Sites:
        """The columns at every setting, each of which is an experiment."""
        setting, column = np.indices((len(self.x), len(self.columns))).reshape(2, -1)
        return replace(self.columns.take(column), x=self.x[setting], experiment=setting)

    def at_settings(self, x: Floats, weight: Floats) -> "Query":
        """The same question, averaged over other settings."""
        return replace(self, x=x, weight=weight, is_line=False)

    def by_column(self, values: Floats) -> Floats:
        """Values (any, site) as (column, any, setting)."""
        return values.reshape(len(values), len(self.x), len(self.columns)).transpose(2, 0, 1)

    def evaluate(self, values: Floats, x: Floats | None = None) -> Floats:
        """The expression's value or margin (draw, n), from the outputs (column, draw, n).

        The last axis runs over the settings, or over specimens with the inputs `x` (n, input).
        """
        named = {index: grid[:, None, None] for index, grid in self.grids.items()}
        inputs = zip(self.space.inputs, (self.x if x is None else x).T, strict=True)
        named |= {each.name: column for each, column in inputs}
        start, used = 0, self.expression.names
        for output in (each for each in self.space.outputs if each.name in used):
            length = len(self.grids[output.index]) if output.index else 1
            named[output.name], start = values[start : start + length], start + length
        return self.expression.evaluate(named)[0]


def queries_of(spec: Spec, observations: Observations, runs: Runs | None) -> list[Query]:
    """Every row of every question.

    A curve is taken where `at` says, or else on the runs' grid or, with no runs, where measured.
    """
    return [query for name in spec.questions for query in _rows(spec, name, observations, runs)]


def _rows(spec: Spec, name: str, observations: Observations, runs: Runs | None) -> Iterator[Query]:
    space, question = spec.space, spec.questions[name]
    expression = question.expression(space)
    points, labels, rows = points_of(spec, name)
    is_costly = expression.is_condition or bool(question.over)
    whole = _whole_grids(space, expression, observations, runs, is_costly)
    for own in rows:
        at = {label: float(points[label][own[0]]) for label in labels}
        listed = {index: np.unique(points[index][own]) for index in whole if index in points}
        grids = whole | {index: each[~np.isnan(each)] for index, each in listed.items()}
        if empty := [index for index, grid in grids.items() if not len(grid)]:
            raise BadInput(f"questions.{name}.at: give the values of {empty[0]} at every point")
        yield _query_at(
            spec, name, expression, at, grids, _is_new_group(spec, name, at, observations)
        )


def points_of(spec: Spec, name: str) -> tuple[sets.PointSet, list[str], list[Ints]]:
    """A question's points, the names that tell its answers apart, and the points of each answer.

    Lists of values may leave out the group.
    """
    space, question = spec.space, spec.questions[name]
    only_lists = not any(each.fills or each.table is not None for each in question.at.walk())
    unset = {*question.over, spec.groups if only_lists else None}
    purpose = (f"questions.{name}.at",)
    resolver = Resolver(space, spec.folder, spec.seed, purpose, anywhere=True, as_written=True)
    points = resolver.resolve(question.at, [it for it in space.inputs if it.name not in unset])
    labels = [each for each in (*spec.inputs, question.expression(space).index) if each in points]
    rows = rows_by_label(distinct(sets.matrix(points, labels))[1])
    if len(rows) > MOST_ROWS:
        raise BadInput(
            f"questions.{name}.at has {len(rows):,} points, and the limit is {MOST_ROWS:,}; "
            "`mmu predict --at` takes any number"
        )
    return points, labels, rows


def _is_new_group(spec: Spec, name: str, at: Mapping[str, float], measured: Observations) -> bool:
    if spec.groups is None or spec.groups in spec.questions[name].over or spec.simulator.by_group:
        return False
    return at.get(spec.groups, -1) not in measured.x[:, spec.space.group]


def _whole_grids(
    space: Space, expression: Expression, measured: Observations, runs: Runs | None, thin: bool
) -> dict[str, Floats]:
    """For each index that the expression uses, a grid over what all of its curves span."""
    grids: dict[str, list[Floats]] = {index: [] for index in expression.names & set(space.indices)}
    for position, output in enumerate(space.outputs):
        if output.index and output.name in expression.names:
            grid = np.unique(measured.index[measured.output == position])
            if runs is not None:
                response = runs.responses[position]
                grid = _thinned(response) if thin else response.grid
            grids.setdefault(output.index, []).append(grid)
    return {index: _shared(each) for index, each in grids.items()}


def _shared(grids: Sequence[Floats]) -> Floats:
    union = np.unique(np.concatenate([[], *grids]))
    for grid in grids:
        union = union[(grid.min(initial=np.inf) <= union) & (union <= grid.max(initial=-np.inf))]
    return union


def _thinned(response: Response) -> Floats:
    """Few enough points of the grid to be cheap, which still follow every run.

    They start evenly spaced. Each gap in which a run strays then gets its worst point, over and
    over, so a peak is kept however narrow it is.
    """
    grid, curves = response.grid, response.values[~np.isnan(response.values).any(axis=1)]
    kept, allowed = end_to_end(len(grid), FEWEST_POINTS), THINNING_ERROR * np.ptp(curves)
    while len(kept) < MOST_POINTS:
        thinned = np.array([np.interp(grid, grid[kept], each[kept]) for each in curves])
        errors = np.abs(thinned - curves).max(axis=0)
        worst_first = np.argsort(-errors)[: np.count_nonzero(errors > allowed)]
        if not len(worst_first):
            break
        firsts = np.unique(np.searchsorted(kept, worst_first), return_index=True)[1]
        kept = np.union1d(kept, worst_first[np.sort(firsts)][: MOST_POINTS - len(kept)])
    return grid[kept]


def _query_at(
    spec: Spec,
    name: str,
    expression: Expression,
    at: dict[str, float],
    grids: dict[str, Floats],
    new_groups: bool,
) -> Query:
    """The query of a question at one point, with as many settings as its curves leave room for."""
    space, question = spec.space, spec.questions[name]
    output, index = np.hstack(
        [
            np.broadcast_arrays(position, grids[each.index] if each.index else [np.nan])
            for position, each in enumerate(space.outputs)
            if each.name in expression.names
        ]
    )
    ranges = [name for name, each in question.over.items() if not each.levels]
    is_line = expression.is_condition and not new_groups and len(ranges) == len(question.over) == 1
    count = _setting_count(question, len(index), new_groups, is_line)
    varied, weight = spread_over(question.over, count, expression.is_condition)
    x = settings_of(space, at, varied, count)
    if is_line:
        order = np.argsort(np.array(varied[ranges[0]]))
        x, weight = x[order], weight[order]
    if new_groups:
        x, weight = _in_new_groups(space, x, weight, expression.is_condition, len(index))
    first = np.zeros(len(index), dtype=np.int64)
    columns = stated_sites(spec, x[first], output.astype(np.int64), index, first)
    if not is_simulated(spec, columns).all():
        raise BadInput(f"questions.{name} uses an output that its group's simulator does not give")
    return Query(
        name, question, expression, space, at, grids, x, weight, columns, new_groups, is_line
    )


def _setting_count(question: Question, columns: int, new_groups: bool, is_line: bool) -> int:
    """A power of 2."""
    if question.kind == "chance" and new_groups:
        is_rare = (question.limit or 1) * CHANCE_OF_NEW_GROUPS.most < FEWEST_GROUPS
        budget = RARE_IN_NEW_GROUPS if is_rare else CHANCE_OF_NEW_GROUPS
    elif not question.over:
        return 1
    elif question.kind == "chance":
        budget = CHANCE_ON_A_LINE if is_line else CHANCE_OF_SEVERAL
    else:
        budget = MEAN_OF_ONE if len(question.over) == 1 else MEAN_OF_SEVERAL
    wanted = min(max(budget.sites // columns, budget.least), budget.most, MOST_SITES // columns)
    return 2 ** int(math.log2(max(wanted, 2)))


def _in_new_groups(
    space: Space, x: Floats, weight: Floats, is_chance: bool, columns: int
) -> tuple[Floats, Floats]:
    """For a chance, each setting is a group of its own.

    A value is of one group, the named level if there is one. Spare groups follow it, and weigh 0.
    """
    if is_chance:
        x[:, space.group] = len(space.groups) + np.arange(len(x))
        return x, weight
    copies = int(np.clip(MEAN_OF_SEVERAL.sites // (len(x) * columns), 1, SPARE_GROUPS))
    copy, x = np.repeat(np.arange(copies), len(x)), np.tile(x, (copies, 1))
    is_new = (copy > 0) | np.isnan(x[:, space.group])
    x[is_new, space.group] = len(space.groups) + copy[is_new]
    return x, np.tile(weight, copies) * (copy == 0)


def settings_of(
    space: Space, at: Mapping[str, float], varied: Mapping[str, Sequence[Scalar]], count: int
) -> Floats:
    """Settings (setting, input) from fixed and varied inputs. One that is neither is NaN."""
    x = np.empty((count, len(space.inputs)))
    for column, each in enumerate(space.inputs):
        values = varied.get(each.name)
        if values is not None and each.levels:
            x[:, column] = [level_position(each.levels, level) for level in values]
        else:
            x[:, column] = at.get(each.name, np.nan) if values is None else values
    return x


def spread_over(
    distributions: Mapping[str, Distribution], count: int, into_tails: bool
) -> tuple[dict[str, list[Scalar]], Floats]:
    """`count` values of each distribution, evenly spread, and their weights, which sum to 1.

    `into_tails` spreads them wider than the distribution does, and the weights undo that:
    importance sampling.
    """
    if not (names := sorted(distributions)):
        return {}, np.full(count, 1 / count)
    shares, weight = even_shares(len(names), count), np.ones(count)
    widened = [at for at, name in enumerate(names) if into_tails and not distributions[name].levels]
    for at in widened:
        scale = math.sqrt(1 + TAIL_SPREAD / len(widened))
        beyond = ndtr(-FARTHEST / scale)
        narrow = ndtri(beyond + (1 - 2 * beyond) * shares[at])
        shares[at] = ndtr(scale * narrow)
        weight *= np.exp((1 - scale**2) * narrow**2 / 2)
    for at, each in enumerate(distributions[name] for name in names):
        if each.sd and not each.range and not into_tails:  # the slices' middles lack some variance
            shares[at] = ndtr(ndtri(shares[at]) / ndtri(shares[at]).std())
    values = {name: quantiles(distributions[name], shares[at]) for at, name in enumerate(names)}
    for name in (each for each in names if distributions[each].levels):
        level = (shares[names.index(name)] * len(distributions[name].levels or ())).astype(int)
        weight /= np.bincount(level, weight)[level]  # so that levels have exactly equal shares
    return values, weight / weight.sum()
