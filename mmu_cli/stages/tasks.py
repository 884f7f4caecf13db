"""What a built-in method's steps are given, read from the run directory."""

from functools import partial

from mmu_cli.compiled import cache
from mmu_cli.methods.emulator import Emulator
from mmu_cli.methods.options import Method
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.problem.experiments import Evidence
from mmu_cli.workflow.simulation import simulate
from mmu_cli.workspace.workspace import Workspace


def task_of(workspace: Workspace, method: Method) -> Task:
    evidence = workspace.read(workspace.artifacts.experiments, Evidence)
    emulator = workspace.read(workspace.artifacts.emulator(method), Emulator)
    return Task(method, workspace.spec.space, emulator, evidence.observations)


def runtime_of(workspace: Workspace, method: Method) -> Runtime:
    def progress(activity: str, share: float) -> None:
        workspace.progress(f"{method.name}: {activity}", share)

    if cache.is_empty():
        workspace.say("compiling the samplers, which takes up to a minute the first time")
    progress("starting", 0.0)
    return Runtime(
        workspace.jobs, progress, simulate=partial(simulate, workspace.spec, jobs=workspace.jobs)
    )
