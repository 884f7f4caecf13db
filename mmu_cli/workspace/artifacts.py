"""Every artifact of a study, and exactly what it is made from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any

from mmu_cli.methods.options import Method
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.spec.study import Spec
from mmu_cli.store.files import safe_name
from mmu_cli.store.fingerprint import fingerprint
from mmu_cli.store.run_directory import Artifact
from mmu_cli.workflow.calibrators import calibrator_of, emulated_method, with_emulators
from mmu_cli.workspace import sources
from mmu_cli.workspace.revisions import revision

TRAINING_ONLY = {"experiments.h5": "observations"}


def _once(describe: Callable[[Any, Any], Artifact]) -> Callable[[Any, Any], Artifact]:
    """Hash a method's sources once, though every later artifact asks for them."""

    @wraps(describe)
    def described(self: "Artifacts", method: AnyMethod) -> Artifact:
        if (key := (describe, method.name)) not in self._described:
            self._described[key] = describe(self, method)
        return self._described[key]

    return described


@dataclass(frozen=True)
class Artifacts:
    """The artifacts of a spec's study, for the chosen methods.

    Files are hashed before the work, so one that is edited during a stage leaves its result stale.
    """

    spec: Spec
    methods: tuple[AnyMethod, ...]
    _described: dict[tuple[object, str], Artifact] = field(default_factory=dict, init=False)

    @property
    def of_run(self) -> list[Artifact]:
        """Those that `mmu run` makes, in order."""
        return [
            self.experiments,
            self.truth,
            self.simulations,
            *map(self.emulator, with_emulators(self.methods)),
            *map(self.posterior, self.methods),
            *map(self.predictions, self.methods),
            *self.all_answers,
            self.assessment,
        ]

    @property
    def of_other_commands(self) -> list[Artifact]:
        """Those that the study's report also shows, if they are there."""
        return [
            *map(self.sensitivity, with_emulators(self.methods)),
            *map(self.cross_validation, self.methods),
        ]

    @cached_property
    def experiments(self) -> Artifact:
        """`experiments.h5`: the measurements, and the sites to predict."""
        parts = sources.of_experiments(self.spec)
        parts |= sources.of_headings(self.spec, self.spec.experiments.tables)
        return _artifact("experiments", "generate-experiments", parts)

    @cached_property
    def truth(self) -> Artifact:
        """`truth.h5`, which is made with the experiments."""
        return replace(self.experiments, name="truth.h5")

    @cached_property
    def simulations(self) -> Artifact:
        """`simulations.h5`: the simulator's runs."""
        simulators = self.spec.simulator.parts.values()
        tables = [each.table or (each.design and each.design.tables) for each in simulators]
        parts = sources.of_simulations(self.spec) | sources.of_headings(self.spec, tables)
        return _artifact("simulations", "run-simulator", parts)

    @_once
    def emulator(self, method: Method) -> Artifact:
        """A method's `emulator.h5`."""
        parts, command = sources.of_emulator(self.spec, method), f"fit-{method.emulator.kind}"
        return self._of_method(method, "emulator", command, parts, self.simulations)

    @_once
    def posterior(self, method: AnyMethod) -> Artifact:
        """A method's `posterior.h5`. One that predicts as it calibrates needs the test points."""
        parts = sources.of_posterior(self.spec, method)
        emulated = emulated_method(method)
        runs = self.emulator(emulated) if emulated else self.simulations
        artifact = self._of_method(method, "posterior", "calibrate", parts, self.experiments, runs)
        predicts_later = calibrator_of(self.spec, method).predicts_anywhere
        return replace(artifact, only=TRAINING_ONLY) if predicts_later else artifact

    def checkpoint(self, method: AnyMethod) -> Artifact:
        """A method's unfinished chains, which are made from what its posterior is."""
        return replace(self.posterior(method), name=_within(method, "checkpoint"))

    @_once
    def predictions(self, method: AnyMethod) -> Artifact:
        """A method's `predictions.h5`."""
        parts, posterior = sources.of_method(self.spec, method), self.posterior(method)
        return self._of_method(method, "predictions", "predict", parts, *posterior.needs, posterior)

    def answers(self, method: AnyMethod) -> Artifact:
        """A method's `answers.h5`. It holds the true answers too, if there is a reality."""
        parts = sources.of_method(self.spec, method) | sources.of_questions(self.spec)
        tables = [each.at.tables for each in self.spec.questions.values()]
        parts |= sources.of_headings(self.spec, tables)
        if self.spec.reality:
            parts["the truth"] = sources.of_experiments(self.spec)
        posterior = self.posterior(method)
        needs = {each.name: each for each in (*posterior.needs, self.simulations, posterior)}
        artifact = self._of_method(method, "predictions", "predict", parts, *needs.values())
        return replace(artifact, name=_within(method, "answers"), only=posterior.only)

    @property
    def all_answers(self) -> list[Artifact]:
        """Each method's, if there are questions."""
        return [self.answers(method) for method in self.methods if self.spec.questions]

    def sensitivity(self, method: Method) -> Artifact:
        """A method's `sensitivity.h5`."""
        parts = {"seed": self.spec.seed, "constraints": self.spec.space.constraints}
        artifact = _artifact("sensitivity", "sensitivity", parts, self.emulator(method))
        return replace(artifact, name=_within(method, "sensitivity"), method=method.name)

    def cross_validation(self, method: AnyMethod) -> Artifact:
        """A method's `cross_validation.h5`."""
        calibrator = calibrator_of(self.spec, method).name
        return replace(
            self.predictions(method),
            name=_within(method, "cross_validation"),
            command="cross-validate",
            needs=self.posterior(method).needs,
            only=TRAINING_ONLY,
            revision=revision(f"{calibrator} posterior", f"{calibrator} predictions"),
        )

    @cached_property
    def assessment(self) -> Artifact:
        """`assessment.h5`: the chosen methods' scores."""
        parts = sources.of_assessment(self.spec, self.methods)
        results = *map(self.predictions, self.methods), *self.all_answers
        return _artifact("assessment", "assess", parts, self.experiments, *results)

    def _of_method(
        self, method: AnyMethod, result: str, command: str, parts: sources.Sources, *needs: Artifact
    ) -> Artifact:
        kind = f"{calibrator_of(self.spec, method).name} {result}"
        artifact = _artifact(kind, command, parts, *needs)
        return replace(artifact, name=_within(method, result), method=method.name)


def _within(method: AnyMethod, result: str) -> str:
    return f"{safe_name(method.name)}/{result}.h5"


def _artifact(kind: str, command: str, parts: Mapping[str, object], *needs: Artifact) -> Artifact:
    hashes = {label: fingerprint(part) for label, part in parts.items()}
    return Artifact(f"{kind}.h5", command, hashes, needs, revision=revision(kind))
