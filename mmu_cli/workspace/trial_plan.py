"""Which methods are tried under which specs, and the keys that say when work can be shared."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from mmu_cli.errors import BadInput
from mmu_cli.spec.loading import changed
from mmu_cli.spec.study import Spec
from mmu_cli.store.fingerprint import fingerprint
from mmu_cli.store.run_directory import Artifact
from mmu_cli.workflow.calibrators import with_emulators
from mmu_cli.workflow.trials import Case
from mmu_cli.workspace import sources
from mmu_cli.workspace.revisions import version_of_trials
from mmu_cli.workspace.workspace import Workspace


@dataclass(frozen=True)
class Variant:
    """The spec under one combination of the sweep, whose `values` are given as text."""

    values: dict[str, str]
    spec: Spec
    cases: tuple[Case, ...]

    @property
    def sources(self) -> object:
        methods = [case.method for case in self.cases]
        return self.spec.space, [(it.name, sources.of_trials(self.spec, it)) for it in methods]


@dataclass(frozen=True)
class Plan:
    """`count` trials of every case of every variant."""

    count: int
    variants: tuple[Variant, ...]

    @property
    def cases(self) -> list[Case]:
        """The distinct cases."""
        return list({case.key: case for each in self.variants for case in each.cases}.values())

    @property
    def artifact(self) -> Artifact:
        parts = {
            "trials.count": self.count,
            "trials.sweep": [variant.values for variant in self.variants],
            "the study": [variant.sources for variant in self.variants],
        }
        hashes = {label: fingerprint(part) for label, part in parts.items()}
        return Artifact("trials.h5", "trials", hashes, revision=version_of_trials())


def plan_of(workspace: Workspace) -> Plan:
    """Every combination is checked here, so a bad one is refused before any work is done."""
    variants = []
    for values in workspace.spec.trials.combinations():
        spec = changed(workspace.spec, values)
        if spec.reality is None:
            raise BadInput(
                "trials need a `reality` to measure afresh; to test a method on real "
                "measurements, run `mmu cross-validate`"
            )
        texts = {key: _as_text(value) for key, value in values.items()}
        if cases := tuple(_cases(workspace, spec)):
            variants.append(Variant(texts, spec, cases))
    if not variants:
        raise BadInput("trials.sweep replaces every method that --method chose")
    return Plan(workspace.spec.trials.count, tuple(variants))


def _cases(workspace: Workspace, spec: Spec) -> Iterator[Case]:
    experiments = fingerprint(sources.of_experiments(spec), spec.trials.vary)
    guides = [experiments] if spec.simulator.adaptive else []
    runs = fingerprint(sources.of_simulations(spec), *guides)
    for method in spec.methods:
        if method.name not in workspace.left_out:
            emulator = ""
            for emulated in with_emulators([method]):
                emulator = fingerprint(runs, sources.of_emulator(spec, emulated))
            key = fingerprint(
                experiments,
                runs,
                emulator,
                sources.of_method(spec, method) | sources.of_questions(spec),
            )
            yield Case(spec, method, experiments, runs, emulator, key)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
