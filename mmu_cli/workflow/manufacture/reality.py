"""Reality's noise-free values at a set of points, under every hidden scenario that is needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.designs.sets import PointSet, check_size, matrix
from mmu_cli.errors import BadInput
from mmu_cli.execution.models import Model, evaluate
from mmu_cli.grouping import rows_by_label
from mmu_cli.problem.data import Sites
from mmu_cli.problem.space import Output, Space
from mmu_cli.spec.experiments import Experiments
from mmu_cli.workflow.manufacture.hidden import Scenario, averaged_scenarios, drawn_scenarios
from mmu_cli.workflow.tables.curves import Curve, rising
from mmu_cli.workflow.tables.long_form import experiment_numbers
from mmu_cli.workflow.tables.points import of_trial, split_points
from mmu_cli.workflow.tables.sites import sites_with_noise

Constants = dict[str, Any]
Result = Mapping[str, float | Curve]


@dataclass(frozen=True)
class Exact:
    """Reality at sites whose `experiment` numbers the points.

    `values` has a row for each of a point's `scenarios`: those that are measured, before any
    replicates that would only repeat them.
    """

    sites: Sites
    mean: Floats  # (site,), over the hidden variables
    values: Floats  # (scenario, site)
    scenarios: list[list[Scenario]]  # (point, scenario)


@dataclass(frozen=True)
class Reality:
    """A model that is taken for the truth, in one trial.

    Of `experiments`, it uses the noise, the replicates and the hidden variables. `constants` has an
    entry for each group. `measurable` (group, output) says which outputs each has, if not all.
    """

    space: Space
    model: Model
    experiments: Experiments = field(default_factory=Experiments)
    seed: int = 0
    trial: int | None = None
    constants: Sequence[Constants] = ({},)
    measurable: Flags | None = None

    def at(self, points: PointSet, key: str) -> Exact:
        """Every output at every point. `key` names the points, in messages and random streams."""
        space, experiments = self.space, self.experiments
        rows = rows_by_label(experiment_numbers(space, points))
        x = split_points(space, points)[0][[each[0] for each in rows]]
        check_size(len(x) * experiments.evaluations, f"values of reality for {key}")
        averaged = averaged_scenarios(experiments)
        drawn = drawn_scenarios(experiments, len(x), self.seed, of_trial(self.trial, key))
        results = self._evaluate(x, [averaged + each for each in drawn], key)
        blocks = [
            _block(output, of_point, matrix(points, [output.index])[own_rows, 0], key)
            for of_point, own_rows in zip(results, rows, strict=True)
            for output in space.outputs
        ]
        sites, values = self._gathered(x, blocks)
        mean = values[: len(averaged)].mean(axis=0)
        if experiments.drawn:
            return Exact(sites, mean, values[len(averaged) :], drawn)
        return Exact(sites, mean, values, [averaged] * len(x))

    def averaged(
        self, x: Floats, scenarios: list[list[Scenario]], columns: Sites, key: str
    ) -> Floats:
        """The mean over a setting's scenarios, at some outputs and indices: (setting, column)."""
        check_size(len(x) * len(scenarios[0]), f"values of reality for {key}")
        values = np.empty((len(x), len(columns)))
        for row, results in zip(values, self._evaluate(x, scenarios, key), strict=True):
            for position in np.unique(columns.output):
                output, here = self.space.outputs[position], columns.output == position
                row[here] = _block(output, results, columns.index[here], key)[1].mean(axis=0)
        return values

    def _evaluate(
        self, x: Floats, scenarios: list[list[Scenario]], key: str
    ) -> list[Sequence[Result]]:
        """Each point's result under each of its scenarios."""
        settings = [
            self.constants[group % len(self.constants)] | _by_name(self.space, setting)
            for group, setting in zip(self._groups(x), x.tolist(), strict=True)
        ]
        rows = [each | one for each, own in zip(settings, scenarios, strict=True) for one in own]
        results = evaluate(self.model, rows, (self.seed, self.trial, key))
        each_point = len(scenarios[0])
        return [results[start : start + each_point] for start in range(0, len(rows), each_point)]

    def _groups(self, x: Floats) -> Ints:
        column = np.zeros(len(x)) if self.space.group is None else x[:, self.space.group]
        return column.astype(np.int64)

    def _gathered(self, x: Floats, blocks: list[tuple[Floats, Floats]]) -> tuple[Sites, Floats]:
        """The blocks of every output at every point, as sites and their values."""
        indices, values = zip(*blocks, strict=True)
        block = np.repeat(np.arange(len(indices)), [len(each) for each in indices])
        point, output = np.divmod(block, len(self.space.outputs))
        told = self.experiments.told(self.space, manufactured=True)
        sites = sites_with_noise(told, x[point], output, np.concatenate(indices), point)
        kept = np.full(len(sites), True)
        if self.measurable is not None:
            kept = self.measurable[self._groups(sites.x), sites.output]
        return sites.take(kept), np.hstack(values)[:, kept]


def _by_name(space: Space, setting: list[float]) -> Constants:
    pairs = zip(space.inputs, setting, strict=True)
    return {each.name: each.levels[int(value)] if each.levels else value for each, value in pairs}


def _block(
    output: Output, results: Sequence[Result], index: Floats, key: str
) -> tuple[Floats, Floats]:
    """One output at one point: its index values, and its values (scenario, index).

    A curve is taken at those of `index` that are not NaN, or else on reality's own grid.
    """
    values = [result[output.name] for result in results]
    curves = [rising(each) for each in values if isinstance(each, tuple)]
    if not curves:
        return np.array([np.nan]), np.array(values, dtype=float)[:, None]
    low, high = max(grid[0] for grid, _ in curves), min(grid[-1] for grid, _ in curves)
    index = index[~np.isnan(index)]
    if not len(index):
        index = np.unique(np.clip(curves[0][0], low, high))
    margin = 1e-9 * (high - low)
    if index.min() < low - margin or index.max() > high + margin:
        raise BadInput(
            f"{key}: {output.name} is wanted at {output.index} from {index.min():g} to "
            f"{index.max():g}, but reality gives it only from {low:g} to {high:g}"
        )
    return index, np.array([np.interp(index, *curve) for curve in curves])
