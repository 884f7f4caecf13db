"""The `fit-gp` and `fit-bmars` stages: an emulator of the simulator's runs, for each method."""

from mmu_cli.methods.options import Method
from mmu_cli.problem.data import Runs
from mmu_cli.problem.streams import stream
from mmu_cli.stages.study import Study


def fit(study: Study, kind: str) -> None:
    methods = [method for method in study.built_in_methods if method.emulator.kind == kind]
    if not methods:
        study.say(f"nothing to do: no method has a {kind} emulator")
    for method in methods:
        if study.is_due(study.artifacts.emulator(method)):
            _fit(study, method)


def _fit(study: Study, method: Method) -> None:
    from mmu_cli.methods import steps
    from mmu_cli.stages.tasks import runtime_of

    runs = study.read(study.artifacts.simulations, Runs)
    rng = stream(study.spec.seed, "fit")
    emulator = steps.fit(method, study.spec.space, runs, rng, runtime_of(study, method))
    study.write(study.artifacts.emulator(method), emulator)
