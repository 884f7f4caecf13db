"""Which methods are tried under which specs, and the keys that say when work can be shared."""

import json
from dataclasses import dataclass

from mmu_cli.errors import BadInput
from mmu_cli.methods.options import Method
from mmu_cli.spec.loading import changed
from mmu_cli.spec.method_entries import AnyMethod, default_method, presets_among
from mmu_cli.spec.study import Spec
from mmu_cli.store.fingerprint import fingerprint
from mmu_cli.store.run_directory import Artifact
from mmu_cli.workflow.calibrators import Case, emulated_method
from mmu_cli.workspace import sources
from mmu_cli.workspace.revisions import version_of_trials
from mmu_cli.workspace.workspace import Workspace

# With drawn realities and no `count`, trials stop at the first of these that decides every verdict.
LOOKS = (28, 56, 112)
SOURCE_ESS = 100  # of the calibration that drawn realities start from: a rough one will do


@dataclass(frozen=True)
class Variant:
    """The spec under one combination of the sweep, whose `values` are given as text."""

    values: dict[str, str]
    spec: Spec
    cases: tuple[Case, ...]

    @property
    def sources(self) -> object:
        """What its trials are made from, for the hash of `trials.h5`."""
        methods = [case.method for case in self.cases]
        return self.spec.space, [(it.name, sources.of_trials(self.spec, it)) for it in methods]


@dataclass(frozen=True)
class TrialPlan:
    """Trials of every case of every variant, up to the first of `counts` that decides them.

    `real` are the cases of the spec as it stands, if its realities are drawn.
    """

    counts: tuple[int, ...]
    variants: tuple[Variant, ...]
    real: tuple[Case, ...] = ()

    @property
    def count(self) -> int:
        """The most trials that may be needed."""
        return self.counts[-1]

    @property
    def cases(self) -> list[Case]:
        """The distinct cases."""
        return list({case.key: case for each in self.variants for case in each.cases}.values())

    @property
    def artifact(self) -> Artifact:
        """`trials.h5`, and what it is made from."""
        parts = {
            "trials.count": self.counts if len(self.counts) > 1 else self.count,
            "trials.sweep": [variant.values for variant in self.variants],
            "the study": [variant.sources for variant in self.variants],
            "what a trial is given": [case.key for case in self.cases],
        }
        hashes = {label: fingerprint(part) for label, part in parts.items()}
        return Artifact("trials.h5", "trials", hashes, revision=version_of_trials())


def plan_of(workspace: Workspace) -> TrialPlan:
    """The trials that the spec asks for. A bad combination is refused before any work is done."""
    study, variants = workspace.spec, []
    source = None if study.reality else _case(study, _source_method(study))
    for values in workspace.spec.trials.combinations():
        spec = changed(workspace.spec, values)
        _check_variant(study, spec)
        texts = {key: _as_text(value) for key, value in values.items()}
        if cases := _cases(workspace, spec, source):
            variants.append(Variant(texts, spec, cases))
    if not variants:
        raise BadInput("trials.sweep replaces every method that --method chose")
    if not source:
        return TrialPlan((study.trials.count,), tuple(variants))
    counts = (study.trials.count,) if "count" in study.trials.model_fields_set else LOOKS
    return TrialPlan(counts, tuple(variants), _cases(workspace, study, source))


def _check_variant(study: Spec, variant: Spec) -> None:
    """Realities that are drawn for the study must serve each variant of it."""

    def layout(spec: Spec) -> object:
        inputs = [(each.name, each.levels) for each in spec.space.inputs]
        return inputs, [(each.name, each.index) for each in spec.space.outputs], spec.groups

    if bool(study.reality) != bool(variant.reality):
        raise BadInput("trials.sweep cannot add or remove the `reality`; make that another study")
    if not study.reality and layout(study) != layout(variant):
        raise BadInput(
            "with no `reality`, trials.sweep cannot change the inputs, levels, outputs or groups "
            "that realities are drawn for; make that another study"
        )


def _source_method(spec: Spec) -> Method:
    """The default method, with the spec's own settings for its emulator, or for having none."""
    default = default_method(ess=SOURCE_ESS)
    emulators = (
        each.emulator
        for each in presets_among(spec.methods)
        if each.calibrator == default.calibrator
        and (each.emulator.kind == default.emulator.kind or not each.emulator.is_fitted)
    )
    return default.model_copy(update={"emulator": next(emulators, default.emulator)})


def _cases(workspace: Workspace, spec: Spec, source: Case | None) -> tuple[Case, ...]:
    chosen = (each for each in spec.methods if each.name not in workspace.left_out)
    return tuple(_case(spec, method, source) for method in chosen)


def _case(spec: Spec, method: AnyMethod, source: Case | None = None) -> Case:
    drawn = [source.key] if source else []
    experiments = fingerprint(sources.of_experiments(spec), spec.trials.vary, *drawn)
    guides = [experiments] if spec.simulator.adaptive else []
    runs, emulator = fingerprint(sources.of_simulations(spec), *guides), ""
    if emulated := emulated_method(method):
        emulator = fingerprint(runs, sources.of_emulator(spec, emulated))
    told = sources.of_method(spec, method) | sources.of_questions(spec)
    key = fingerprint(experiments, runs, emulator, told)
    return Case(spec, method, experiments, runs, emulator, key, source)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
