"""A user's own method in the stages: one call gives both its posterior and its predictions."""

from mmu_cli.problem.data import Runs, Sites
from mmu_cli.problem.experiments import Evidence
from mmu_cli.problem.results import Posterior, Prediction
from mmu_cli.problem.streams import stream
from mmu_cli.spec.models import OwnMethod
from mmu_cli.workflow.own_method import run_own_method
from mmu_cli.workspace.records import Predictions
from mmu_cli.workspace.views import posterior_view, predictions_view
from mmu_cli.workspace.workspace import Workspace


def write_own_results(workspace: Workspace, method: OwnMethod) -> None:
    artifacts = workspace.artifacts.posterior(method), workspace.artifacts.predictions(method)
    sites = workspace.read(workspace.artifacts.experiments, Evidence).test
    posterior, prediction = own_results(workspace, method, sites)
    predictions = Predictions(sites, prediction)
    workspace.write(artifacts[0], posterior, posterior_view(workspace.spec.space, posterior))
    workspace.write(artifacts[1], predictions, predictions_view(workspace.spec, predictions))


def own_results(
    workspace: Workspace, method: OwnMethod, sites: Sites
) -> tuple[Posterior, Prediction]:
    runs = workspace.read(workspace.artifacts.simulations, Runs)
    observations = workspace.read(workspace.artifacts.experiments, Evidence).observations
    workspace.progress(f"{method.name}: running", 0.0)
    rng = stream(workspace.spec.seed, "calibrate")
    return run_own_method(workspace.spec, method, runs, observations, sites, rng)
