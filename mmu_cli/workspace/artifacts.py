"""Every artifact of a study, and exactly what it is made from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from mmu_cli.methods.options import Method
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.spec.study import Spec
from mmu_cli.store.files import safe_name
from mmu_cli.store.fingerprint import fingerprint
from mmu_cli.store.run_directory import Artifact
from mmu_cli.workspace import sources

TRAINING_ONLY = {"experiments.h5": "observations"}


@dataclass(frozen=True)
class Artifacts:
    """Files are hashed before the work, so one that is edited during a stage leaves it stale."""

    spec: Spec
    methods: tuple[AnyMethod, ...]

    @cached_property
    def experiments(self) -> Artifact:
        return _artifact(
            "experiments.h5", "generate-experiments", sources.of_experiments(self.spec)
        )

    @cached_property
    def truth(self) -> Artifact:
        return replace(self.experiments, name="truth.h5", command="generate-experiments --force")

    @cached_property
    def simulations(self) -> Artifact:
        return _artifact("simulations.h5", "run-simulator", sources.of_simulations(self.spec))

    def emulator(self, method: Method) -> Artifact:
        name, command = _within(method, "emulator.h5"), f"fit-{method.emulator.kind}"
        return _artifact(name, command, sources.of_emulator(self.spec, method), self.simulations)

    def posterior(self, method: AnyMethod) -> Artifact:
        """A user's own method calibrates and predicts in one call, so it needs the test points."""
        name, parts = _within(method, "posterior.h5"), sources.of_posterior(self.spec, method)
        if not isinstance(method, Method):
            return _artifact(name, "calibrate", parts, self.experiments, self.simulations)
        artifact = _artifact(name, "calibrate", parts, self.experiments, self.emulator(method))
        return replace(artifact, only=TRAINING_ONLY)

    def checkpoint(self, method: Method) -> Artifact:
        return replace(self.posterior(method), name=_within(method, "checkpoint.h5"))

    def predictions(self, method: AnyMethod) -> Artifact:
        name, parts = _within(method, "predictions.h5"), sources.of_method(self.spec, method)
        posterior = self.posterior(method)
        return _artifact(name, "predict", parts, *posterior.needs, posterior)

    def sensitivity(self, method: Method) -> Artifact:
        parts = {"seed": self.spec.seed, "constraints": self.spec.space.constraints}
        return _artifact(
            _within(method, "sensitivity.h5"), "sensitivity", parts, self.emulator(method)
        )

    def cross_validation(self, method: AnyMethod) -> Artifact:
        name, parts = _within(method, "cross_validation.h5"), sources.of_method(self.spec, method)
        artifact = _artifact(name, "cross-validate", parts, *self.posterior(method).needs)
        return replace(artifact, only=TRAINING_ONLY)

    @cached_property
    def assessment(self) -> Artifact:
        parts = sources.of_assessment(self.spec, self.methods)
        predictions = map(self.predictions, self.methods)
        return _artifact("assessment.h5", "assess", parts, self.experiments, *predictions)


def _within(method: AnyMethod, file: str) -> str:
    return f"{safe_name(method.name)}/{file}"


def _artifact(name: str, command: str, parts: Mapping[str, object], *needs: Artifact) -> Artifact:
    return Artifact(
        name, command, {label: fingerprint(part) for label, part in parts.items()}, needs
    )
