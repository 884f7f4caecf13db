"""A user's own method in the stages: one call gives both its posterior and its predictions."""

from mmu_cli.problem.data import Runs, Sites
from mmu_cli.problem.experiments import Evidence
from mmu_cli.problem.results import Posterior, Prediction
from mmu_cli.problem.streams import stream
from mmu_cli.spec.models import OwnMethod
from mmu_cli.stages.own_method import run_own_method
from mmu_cli.stages.records import Predictions
from mmu_cli.stages.study import Study
from mmu_cli.stages.views import posterior_view, predictions_view


def write_own_results(study: Study, method: OwnMethod) -> None:
    artifacts = study.artifacts.posterior(method), study.artifacts.predictions(method)
    sites = study.read(study.artifacts.experiments, Evidence).test
    posterior, prediction = own_results(study, method, sites)
    predictions = Predictions(sites, prediction)
    study.write(artifacts[0], posterior, posterior_view(study.spec.space, posterior))
    study.write(artifacts[1], predictions, predictions_view(study.spec, predictions))


def own_results(study: Study, method: OwnMethod, sites: Sites) -> tuple[Posterior, Prediction]:
    runs = study.read(study.artifacts.simulations, Runs)
    observations = study.read(study.artifacts.experiments, Evidence).observations
    study.progress(f"{method.name}: running", 0.0)
    rng = stream(study.spec.seed, "calibrate")
    return run_own_method(study.spec, method, runs, observations, sites, rng)
