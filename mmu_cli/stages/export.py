"""`export`: any result as a table. Nothing stale is shown, and what is outdated says so."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from mmu_cli.compiled.threads import single_threaded_blas
from mmu_cli.errors import BadInput, NotReady
from mmu_cli.problem.data import Runs
from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.problem.results import Posterior, Sensitivity
from mmu_cli.problem.warnings import warn
from mmu_cli.scoring.answers import Answers
from mmu_cli.scoring.assessment import Assessment, CrossValidation, MethodScores, score_rows
from mmu_cli.scoring.scorecard import ScoreRow
from mmu_cli.scoring.trials import TrialResults, by_family, trial_rows
from mmu_cli.spec.faults import suggestion
from mmu_cli.store.csv_writing import cells
from mmu_cli.store.run_directory import Artifact
from mmu_cli.workflow import result_tables
from mmu_cli.workflow.predictions import Predictions, check_draws
from mmu_cli.workflow.tables.columns import Columns, experiments_rows, simulations_rows
from mmu_cli.workflow.tables.points import written_order
from mmu_cli.workspace.results import predictor
from mmu_cli.workspace.trial_plan import plan_of
from mmu_cli.workspace.workspace import Workspace


def export(
    workspace: Workspace, table: str, only_parameters: bool = False, draws: int | None = None
) -> Iterable[Columns]:
    """One of `TABLES`, in chunks with the same columns. The options are for the posterior."""
    if table not in TABLES:
        raise BadInput(f"there is no table {table!r}{suggestion(table, TABLES)}")
    workspace = replace(workspace, reads_outdated=True)
    if not only_parameters and draws is None:
        return TABLES[table](workspace)
    if table != "posterior":
        raise BadInput("--parameters and --draws go with the table `posterior`")
    return _posterior(workspace, only_parameters, draws)


def _experiments(workspace: Workspace) -> Iterator[Columns]:
    evidence = workspace.read(workspace.artifacts.experiments, Evidence)
    yield experiments_rows(workspace.spec, evidence.observations)


def _truth(workspace: Workspace) -> Iterator[Columns]:
    workspace.directory.require(workspace.artifacts.experiments)
    truth = workspace.read(workspace.artifacts.truth, Truth)
    if not truth.table:
        raise BadInput("these experiments are real measurements, so there is no truth to export")
    yield {column.name: cells(column.values, column.levels) for column in truth.table}


def _simulations(workspace: Workspace) -> Iterator[Columns]:
    yield simulations_rows(workspace.spec, workspace.read(workspace.artifacts.simulations, Runs))


def _emulators(workspace: Workspace) -> Iterator[Columns]:
    from mmu_cli.stages.fit import expected_errors_of
    from mmu_cli.workflow.emulator_errors import error_rows

    if not (found := expected_errors_of(workspace)):
        raise BadInput("none of these methods has an emulator")
    return (error_rows(method, errors) for method, errors in found.items())


def _posterior(
    workspace: Workspace, only_parameters: bool = False, draws: int | None = None
) -> Iterator[Columns]:
    check_draws(draws)
    posteriors = {
        method.name: workspace.read(workspace.artifacts.posterior(method), Posterior)
        for method in workspace.methods
    }
    return result_tables.posterior_rows(workspace.spec, posteriors, only_parameters, draws)


def _predictions(workspace: Workspace) -> Iterator[Columns]:
    for method, found in workspace.read_each(workspace.artifacts.predictions, Predictions):
        order = written_order(workspace.spec, found.sites)
        sites, summary = found.sites.take(order), found.test_summary.take(order)
        yield result_tables.summary_rows(workspace.spec, method, sites, summary)


def _draws(workspace: Workspace) -> Iterator[Columns]:
    """Those that were too many to store are drawn again from the posterior."""
    stored = workspace.read_each(workspace.artifacts.predictions, Predictions)
    for method, (name, found) in zip(workspace.methods, stored, strict=True):
        order, test = written_order(workspace.spec, found.sites), found.test
        if not found.has_draws:
            check_draws(method.draws, len(order))
            current = replace(workspace, reads_outdated=False)
            with single_threaded_blas():
                test = predictor(current, method).joint(found.sites)
        sites = found.sites.take(order)
        yield from result_tables.draw_rows(workspace.spec, name, sites, test.take(order))


def _answers(workspace: Workspace) -> Iterator[Columns]:
    if not workspace.spec.questions:
        raise BadInput("the spec has no `questions`, so there are no answers to export")
    for method, found in workspace.read_each(workspace.artifacts.answers, Answers):
        yield result_tables.answer_rows(workspace.spec, method, found.answers)


def _residuals(workspace: Workspace) -> Iterator[Columns]:
    """A method that does not check itself has them only after `cross-validate`."""
    artifacts, found = workspace.artifacts, {}
    for method in workspace.methods:
        if left_out := workspace.read(artifacts.posterior(method), Posterior).left_out:
            found[method.name] = left_out
        elif workspace.is_readable(artifact := artifacts.cross_validation(method)):
            found[method.name] = workspace.read(artifact, CrossValidation).left_out
    if not found:
        raise NotReady("no method has left its measurements out; run `mmu cross-validate`")
    measured = workspace.read(artifacts.experiments, Evidence).observations
    for name, left_out in found.items():
        yield result_tables.residual_rows(workspace.spec, name, measured, left_out)


def _scores(workspace: Workspace) -> Iterator[Columns]:
    artifact = _of_all_methods(workspace, lambda each: each.artifacts.assessment)
    rows = score_rows(workspace.read(artifact, Assessment))
    yield result_tables.score_columns(_of_chosen_methods(workspace, rows), {})


def _trials(workspace: Workspace) -> Iterator[Columns]:
    artifact = _of_all_methods(workspace, lambda each: plan_of(each).artifact)
    for combination in by_family(workspace.read(artifact, TrialResults)):
        rows = _of_chosen_methods(workspace, trial_rows(combination))
        yield result_tables.score_columns(rows, combination.values)


def _of_all_methods(workspace: Workspace, artifact: Callable[[Workspace], Artifact]) -> Artifact:
    """Results of all the methods serve for `--method` too."""
    whole = artifact(replace(workspace, methods=workspace.spec.methods))
    return whole if workspace.is_readable(whole) else artifact(workspace)


def _of_chosen_methods(workspace: Workspace, rows: Iterable[ScoreRow]) -> list[ScoreRow]:
    left_out = workspace.left_out
    return [row for row in rows if row.method not in left_out]


def _cross_validation(workspace: Workspace) -> Iterator[Columns]:
    for method, found in workspace.read_each(workspace.artifacts.cross_validation, CrossValidation):
        scores = MethodScores(method, found.card, found.converged)
        rows = score_rows(Assessment(workspace.spec.space, True, (scores,)))
        yield result_tables.score_columns(rows, {})


def _sensitivity(workspace: Workspace) -> Iterator[Columns]:
    artifact, methods = workspace.artifacts.sensitivity, workspace.emulated_methods
    for method, found in workspace.read_each(artifact, Sensitivity, methods):
        yield from result_tables.sensitivity_rows(workspace.spec, method, found)


def _warnings(workspace: Workspace) -> Iterator[Columns]:
    """Of the stages that have run. Those of a stale result are unknown, and it is named."""
    artifacts = workspace.artifacts
    possible = [*artifacts.of_run, *artifacts.of_other_commands]
    if not (readable := list(filter(workspace.is_readable, possible))):
        workspace.directory.require(artifacts.experiments)
    stale = [
        each.name
        for each in possible
        if each is not artifacts.assessment and workspace.directory.state(each).word == "stale"
    ]
    if stale:
        warn("stale", f"stale, so their warnings are not listed: {', '.join(stale)}", stored=False)
    yield result_tables.warning_rows(workspace.warnings_of(*readable))


TABLES: dict[str, Callable[[Workspace], Iterable[Columns]]] = {
    "experiments": _experiments,
    "truth": _truth,
    "simulations": _simulations,
    "emulators": _emulators,
    "posterior": _posterior,
    "predictions": _predictions,
    "draws": _draws,
    "answers": _answers,
    "residuals": _residuals,
    "scores": _scores,
    "trials": _trials,
    "cross-validation": _cross_validation,
    "sensitivity": _sensitivity,
    "warnings": _warnings,
}
