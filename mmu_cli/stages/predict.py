"""`predict`: stored draws at the test points and answers or, with `--at`, a table at any others."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from mmu_cli.arrays import Flags
from mmu_cli.problem.data import Runs, Sites
from mmu_cli.problem.experiments import Evidence
from mmu_cli.problem.results import Posterior
from mmu_cli.problem.warnings import warn
from mmu_cli.scoring.answers import Answers
from mmu_cli.scoring.extrapolation import outside_runs, unmeasured
from mmu_cli.scoring.residuals import warn_of_blunders
from mmu_cli.scoring.summaries import with_count
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.workflow.predictions import (
    check_draws,
    draws_to_reach,
    further_quantiles,
    study_predictions,
)
from mmu_cli.workflow.result_tables import draw_rows, prediction_rows
from mmu_cli.workflow.tables.columns import Columns, apart_from
from mmu_cli.workflow.tables.sites import sites_from_table
from mmu_cli.workspace.results import given_to, predictor, read_posterior, runtime_of
from mmu_cli.workspace.views import predictions_view
from mmu_cli.workspace.workspace import Workspace


def predict(workspace: Workspace) -> None:
    """Store each method's predictions, and its answers to any questions, if they are due."""
    for method in workspace.due(workspace.artifacts.predictions):
        store_predictions(workspace, method)
    if workspace.spec.questions:
        _store_answers(workspace, workspace.due(workspace.artifacts.answers))


def store_predictions(workspace: Workspace, method: AnyMethod) -> None:
    """Make a method's `predictions.h5` from its posterior.

    Blunders are named here, since a posterior does not go stale when a table's lines move.
    """
    spec, artifacts = workspace.spec, workspace.artifacts
    with workspace.making(artifacts.predictions(method)) as write:
        if left_out := workspace.read(artifacts.posterior(method), Posterior).left_out:
            warn_of_blunders(spec.space, workspace.read(artifacts.experiments, Evidence), left_out)
        predictions = study_predictions(predictor(workspace, method))
        write(predictions, predictions_view(spec, predictions))


def _store_answers(workspace: Workspace, methods: Sequence[AnyMethod]) -> None:
    """The queries and their true answers are the same for all methods, and are found once."""
    if not methods:
        return
    from mmu_cli.workflow.questions.answering import (
        method_answers,
        warn_of_doubts,
        warn_of_far_specimens,
    )
    from mmu_cli.workflow.questions.queries import queries_of
    from mmu_cli.workflow.questions.truth import true_answers, with_truths

    spec, first = workspace.spec, given_to(workspace, methods[0])
    queries = queries_of(spec, first.observations, first.runs())
    workspace.progress("finding the true answers", 0.0)
    truths = true_answers(spec, queries, None, workspace.jobs)
    for method in methods:
        with workspace.making(workspace.artifacts.answers(method)) as write:
            given, posterior = given_to(workspace, method), read_posterior(workspace, method)
            runtime = runtime_of(workspace, method)
            answers = method_answers(spec, method, given, posterior, queries, runtime)
            warn_of_doubts(queries, answers, first.runs())
            if posterior.left_out:
                warn_of_far_specimens(queries, answers, given.observations, posterior.left_out)
            write(Answers(with_truths(answers, truths)))


def predict_at(
    workspace: Workspace,
    points: Path,
    draws: int | None = None,
    quantiles: str | Iterable[float] = (),
) -> Iterator[Columns]:
    """The table of predictions at any number of points, in chunks of bounded memory.

    It has a column for each of `quantiles`. With `draws`, it is a table of so many joint draws.
    """
    spec, artifacts = workspace.spec, workspace.artifacts
    further = further_quantiles(quantiles, draws)
    for method in workspace.methods:
        workspace.directory.require(artifacts.posterior(method))
    observations = workspace.read(artifacts.experiments, Evidence).observations
    sites = sites_from_table(points, spec, observations)
    check_draws(draws, len(sites))
    outside = outside_runs(spec.space, workspace.read(artifacts.simulations, Runs), sites)
    if outside.any():
        marked = "" if draws else "; the column `outside` marks them"
        warn(
            "extrapolation",
            f"{outside.sum():,} of {len(sites):,} values are outside the range of the simulator's "
            f"runs, where predictions are extrapolated{marked}",
            stored=False,
        )
    marks = {"outside": outside, "unmeasured": unmeasured(spec.space, observations, sites)}
    for method in workspace.methods:
        if draws:
            found = predictor(workspace, method).with_draws(draws).joint(sites)
            yield from draw_rows(spec, method.name, sites, with_count(found, draws))
        else:
            yield from _rows(workspace, method, sites, marks, further)


def _rows(
    workspace: Workspace,
    method: AnyMethod,
    sites: Sites,
    marks: Mapping[str, Flags],
    further: Mapping[str, float],
) -> Iterator[Columns]:
    spec, draws = workspace.spec, max(method.draws, draws_to_reach(further.values()))
    for rows, prediction in predictor(workspace, method).with_draws(draws).marginals(sites):
        columns = prediction_rows(spec, method.name, sites.take(rows), prediction, further)
        own = {name: np.repeat(it[rows], len(prediction.quantities)) for name, it in marks.items()}
        yield apart_from(own, columns) | own
