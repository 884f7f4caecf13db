"""`suggest`: the simulator runs, or the experiments, to make next. It stores nothing."""

from typing import Any

from mmu_cli.errors import BadInput
from mmu_cli.problem.warnings import warn
from mmu_cli.report.rounds import better_buy
from mmu_cli.spec.faults import suggestion
from mmu_cli.workflow.rounds import NEGLIGIBLE_SHARE
from mmu_cli.workflow.tables.columns import Columns, apart_from, variable_columns
from mmu_cli.workflow.tables.sites import sites_from_table
from mmu_cli.workspace.results import adviser
from mmu_cli.workspace.workspace import Workspace

MOST = {"runs": 500, "experiments": 50}  # beyond these, make some first, and then ask again


def suggest(workspace: Workspace, what: str, count: int, among: Any = None) -> Columns:
    """A table of `count` runs or experiments, the best first, by the first chosen method."""
    if what not in MOST:
        raise BadInput(f"cannot suggest {what!r}{suggestion(what, MOST)}")
    if not 1 <= count <= MOST[what]:
        raise BadInput(f"--count must be from 1 to {MOST[what]}; make those {what}, then ask again")
    if what == "experiments":
        return _experiments(workspace, count, among)
    if among is not None:
        raise BadInput("--among is for experiments; runs are chosen within the spec's ranges")
    return _runs(workspace, count)


def _runs(workspace: Workspace, count: int) -> Columns:
    spec = workspace.spec
    if not workspace.emulated_methods:
        raise BadInput("runs are suggested for an emulator, and no method has one of ours; add gp")
    method = workspace.emulated_methods[0]
    found = adviser(workspace, method).runs(count)
    share = (
        f"{method.name}'s emulator gives {found.emulator_share:.1%} of the variance that matters"
    )
    if found.emulator_share < NEGLIGIBLE_SHARE:
        warn("enough-runs", f"{share}, so more runs would change almost nothing", stored=False)
    else:
        workspace.say(share)
    if (left := len(found.points)) < count:
        warn("few-candidates", f"only {left} runs were found that are new", stored=False)
    names = [*spec.inputs, *spec.parameters]
    if not spec.simulator.by_group:
        names = [name for name in names if name != spec.groups]
    return variable_columns(spec.space.variables, found.points, names)


def _experiments(workspace: Workspace, count: int, among: Any) -> Columns:
    spec, asked = workspace.spec, adviser(workspace, workspace.methods[0])
    sites = None if among is None else sites_from_table(among, spec, asked.given.observations)
    found = asked.experiments(count, sites)
    workspace.say(f"{asked.method.name}: {better_buy(found)}")
    columns = variable_columns(spec.space.inputs, found.settings, spec.inputs)
    return apart_from(["narrowing"], columns) | {"narrowing": found.narrowing.round(3)}
