"""What a built-in method's steps are given, read from the run directory."""

from functools import partial

from mmu_cli.methods.emulator import Emulator
from mmu_cli.methods.options import Method
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.problem.compiled import cache_folder
from mmu_cli.problem.experiments import Evidence
from mmu_cli.stages.simulation import simulate
from mmu_cli.stages.study import Study


def task_of(study: Study, method: Method) -> Task:
    evidence = study.read(study.artifacts.experiments, Evidence)
    emulator = study.read(study.artifacts.emulator(method), Emulator)
    return Task(method, study.spec.space, emulator, evidence.observations)


def runtime_of(study: Study, method: Method) -> Runtime:
    def progress(activity: str, share: float) -> None:
        study.progress(f"{method.name}: {activity}", share)

    if not any(cache_folder().rglob("*.nbi")):
        study.say("compiling the samplers, which takes up to a minute the first time")
    progress("starting", 0.0)
    return Runtime(study.jobs, progress, simulate=partial(simulate, study.spec, jobs=study.jobs))
