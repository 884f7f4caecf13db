"""The `predict` stage: draws at the test and training sites, and bands for the figures."""

from collections.abc import Callable, Iterator

from mmu_cli.errors import BadInput
from mmu_cli.methods.options import Method
from mmu_cli.problem.data import Observations, Sites
from mmu_cli.problem.experiments import Evidence
from mmu_cli.problem.results import Prediction
from mmu_cli.problem.streams import stream
from mmu_cli.scoring.summaries import summarise
from mmu_cli.spec.study import Spec
from mmu_cli.stages.calibrate import read_posterior
from mmu_cli.workflow.profiles import profile_sites
from mmu_cli.workspace.records import Predictions, Profile
from mmu_cli.workspace.views import predictions_view
from mmu_cli.workspace.workspace import Workspace

MOST_DRAWS = 25_000_000  # of one quantity, over all the sites

Predictor = Callable[[Sites], Prediction]


def predict(workspace: Workspace) -> None:
    due = [
        method
        for method in workspace.methods
        if workspace.is_due(workspace.artifacts.predictions(method))
    ]
    for method in due:
        if isinstance(method, Method):
            _predict(workspace, method)
        elif not workspace.is_current(workspace.artifacts.predictions(method)):
            from mmu_cli.stages.own_results import write_own_results

            write_own_results(workspace, method)


def predictor(workspace: Workspace, method: Method) -> Predictor:
    """Every call starts the same stream, so none depends on the calls before it."""
    from mmu_cli.methods import steps
    from mmu_cli.stages.tasks import runtime_of, task_of

    posterior = read_posterior(workspace, method)
    task, runtime = task_of(workspace, method), runtime_of(workspace, method)
    seed = workspace.spec.seed
    return lambda sites: steps.predict(task, posterior, sites, stream(seed, "predict"), runtime)


def _predict(workspace: Workspace, method: Method) -> None:
    evidence = workspace.read(workspace.artifacts.experiments, Evidence)
    if (count := len(evidence.test)) * method.draws > MOST_DRAWS:
        raise BadInput(
            f"{method.name}: {method.draws:,} draws at {count:,} test sites are past the limit of "
            f"{MOST_DRAWS:,} in all; lower its `draws`, or use `mmu predict --at`, which keeps none"
        )
    at = predictor(workspace, method)
    profiles = tuple(_profiles(at, workspace.spec, evidence.observations))
    predictions = Predictions(evidence.test, at(evidence.test), at(evidence.observations), profiles)
    view = predictions_view(workspace.spec, predictions)
    workspace.write(workspace.artifacts.predictions(method), predictions, view)


def _profiles(at: Predictor, spec: Spec, observations: Observations) -> Iterator[Profile]:
    for column in range(len(spec.inputs)):
        if sites := profile_sites(column, spec, observations):
            yield Profile(column, sites, summarise(at(sites)))
