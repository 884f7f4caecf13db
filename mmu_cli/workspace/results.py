"""A method's stored results, and what its calibrator is given from the run directory."""

from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from mmu_cli.errors import NotConverged
from mmu_cli.methods.calibrators import Given
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Runs
from mmu_cli.problem.experiments import Evidence
from mmu_cli.problem.results import Posterior
from mmu_cli.problem.streams import stream
from mmu_cli.scoring.answers import Answer, Answers
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.workflow.calibrators import calibrator_of, with_emulators
from mmu_cli.workflow.predictions import Predictor
from mmu_cli.workspace.workspace import Workspace

if TYPE_CHECKING:
    from mmu_cli.methods.emulator import Emulator
    from mmu_cli.workflow.suggestions import Adviser


def given_to(workspace: Workspace, method: AnyMethod) -> Given:
    """The study's measurements and test sites, and its runs and emulator as they are needed."""
    evidence = workspace.read(workspace.artifacts.experiments, Evidence)
    runs = cache(partial(workspace.read, workspace.artifacts.simulations, Runs))
    emulator = cache(partial(read_emulator, workspace, method))
    return Given(workspace.spec.space, evidence.observations, evidence.test, runs, emulator)


def runtime_of(workspace: Workspace, method: AnyMethod) -> Runtime:
    """The command's cores, progress and simulator, for one method's work."""
    from mmu_cli.workflow.simulation import runtime_with_simulator

    progress = workspace.runtime(method).progress
    return replace(runtime_with_simulator(workspace.spec, workspace.jobs), progress=progress)


def read_emulator(workspace: Workspace, method: AnyMethod) -> "Emulator":
    """The fitted emulator of a method that has one."""
    from mmu_cli.methods.emulator import Emulator

    [emulated] = with_emulators([method])
    return workspace.read_and_keep(workspace.artifacts.emulator(emulated), Emulator)


def read_posterior(workspace: Workspace, method: AnyMethod) -> Posterior:
    """The whole record that the method's calibrator returned."""
    kind = calibrator_of(workspace.spec, method).posterior_type
    return workspace.read(workspace.artifacts.posterior(method), kind)


def read_answers(workspace: Workspace, method: AnyMethod) -> tuple[Answer, ...]:
    """The method's answers: none, if the spec has no questions."""
    if not workspace.spec.questions:
        return ()
    return workspace.read(workspace.artifacts.answers(method), Answers).answers


def predictor(workspace: Workspace, method: AnyMethod) -> Predictor:
    """What predicts from the method's stored posterior."""
    given, posterior = given_to(workspace, method), read_posterior(workspace, method)
    return Predictor(workspace.spec, method, given, posterior, runtime_of(workspace, method))


def adviser(workspace: Workspace, method: AnyMethod) -> "Adviser":
    """The method's stored calibration, to be asked what to run or measure next."""
    from mmu_cli.workflow.suggestions import Adviser

    spec, posterior = workspace.spec, read_posterior(workspace, method)
    given, runtime = given_to(workspace, method), runtime_of(workspace, method)
    return Adviser(spec, method, given, posterior, runtime, stream(spec.seed, "suggest"))


def require_convergence(workspace: Workspace) -> None:
    """Raise `NotConverged` if any chosen method's chains did not converge.

    A command calls this last, once its results are written and shown.
    """
    unconverged = [
        method.name
        for method in workspace.methods
        if not workspace.read(workspace.artifacts.posterior(method), Posterior).converged
    ]
    if unconverged:
        raise NotConverged(
            f"{', '.join(unconverged)} did not converge. The results are written, but do not rely "
            "on them"
        )
