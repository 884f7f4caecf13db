"""The `experiments` and `simulations` tables, in the form in which a spec reads them back."""

import numpy as np

from mmu_cli.problem.arrays import Floats, Ints
from mmu_cli.problem.data import Observations, Runs
from mmu_cli.problem.space import Space
from mmu_cli.spec.study import Spec
from mmu_cli.stages.columns import Columns, variable_columns
from mmu_cli.stages.data.long_form import distinct
from mmu_cli.stages.data.named_table import index_names, sd_name


def experiments_rows(spec: Spec, observations: Observations) -> Columns:
    space = spec.space
    long_form = _LongForm(space, observations.experiment, observations.output, observations.index)
    columns = variable_columns(space.inputs, observations.x[long_form.firsts], spec.inputs)
    sds = long_form.by_output(observations.sd)
    stated = {
        sd_name(spec.outputs[name].output(name)): sds[name]
        for name in spec.outputs
        if not np.isnan(sds[name]).all()
    }
    values = long_form.by_output(observations.value)
    return columns | long_form.indices | {name: values[name] for name in spec.outputs} | stated


def simulations_rows(spec: Spec, runs: Runs) -> Columns:
    """A simulator that serves every group leaves the group's column blank."""
    space = spec.space
    entries = [
        (run, np.full(len(run), output), each.grid[at], each.values[run, at])
        for output, each in enumerate(runs.responses)
        for run, at in [np.nonzero(~np.isnan(each.values))]
    ]
    run, output, index, value = map(np.concatenate, zip(*entries, strict=True))
    order = np.argsort(run, kind="stable")
    run, value = run[order], value[order]
    long_form = _LongForm(space, run, output[order], index[order])
    points = runs.points[run[long_form.firsts]]
    columns = variable_columns(space.variables, points, [*spec.inputs, *spec.parameters])
    values = long_form.by_output(value)
    return columns | long_form.indices | {name: values[name] for name in spec.outputs}


class _LongForm:
    """The rows that hold some values: for each run or experiment, one for its scalars and one for
    each value of each index. Curves over one index share their rows."""

    def __init__(self, space: Space, owner: Ints, output: Ints, index: Floats) -> None:
        names = ["", *index_names(space)]
        column = np.array([names.index(each.index) for each in space.outputs])[output]
        keys = np.column_stack([owner, column, np.nan_to_num(index)])
        self.firsts, self._row = distinct(keys)
        self._space, self._output = space, output
        self.indices = {
            name: np.where(column == at, index, np.nan)[self.firsts]
            for at, name in enumerate(names)
            if name
        }

    def by_output(self, values: Floats) -> dict[str, Floats]:
        table = np.full((len(self._space.outputs), len(self.firsts)), np.nan)
        table[self._output, self._row] = values
        return {each.name: row for each, row in zip(self._space.outputs, table, strict=True)}
