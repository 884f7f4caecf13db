"""The parts of a spec, and the files, that each result depends on: no more and no fewer.

Each function gives them by the label that `mmu status` shows. A `Path` stands for its content.
"""

from collections.abc import Sequence

from mmu_cli.methods.calibrators import Calibrator, built_in
from mmu_cli.methods.options import Method
from mmu_cli.problem.space import Variable
from mmu_cli.spec.method_entries import AnyMethod, guiding_method
from mmu_cli.spec.models import ModelOptions
from mmu_cli.spec.study import Spec
from mmu_cli.store.fingerprint import fingerprint, without_added_defaults
from mmu_cli.store.format import HAD_LATER_SOURCES, LATER_SOURCES
from mmu_cli.store.table_sources import files_of
from mmu_cli.workflow.calibrators import calibrator_of, emulated_method

Sources = dict[str, object]


def of_experiments(spec: Spec) -> Sources:
    """What the measurements and the truth are made from."""
    by_position = isinstance(spec.experiments.error_correlation, tuple) or (
        spec.reality and spec.experiments.covariances
    )
    gives = {group: part.gives for group, part in spec.simulator.parts.items() if part.gives}
    return {
        **_settings(spec),
        "seed": spec.seed,
        "truth": {name: parameter.truth for name, parameter in spec.parameters.items()},
        "parameters' levels": [each.levels for each in spec.space.parameters],
        "reality": spec.reality and of_model(spec, spec.reality),
        "experiments": spec.experiments,
        **({"outputs' order": list(spec.outputs)} if by_position else {}),
        **({"gives": gives} if gives else {}),
        **{table: spec.folder / table for table in spec.experiments.tables},
    }


def of_simulations(spec: Spec) -> Sources:
    """What the simulator's runs are made from, and checked against."""
    sources, parts = _variables(spec), spec.simulator.parts
    for group, part in parts.items():
        label = "simulator" if group is None else f"simulator of {group}"
        sources[label] = [part.takes, part.gives, part.columns]
        if part.stochastic is not None or part.replicates > 1:
            sources[label] = [sources[label], part.stochastic, part.replicates]
        if part.table:
            files = files_of(part.table)
            sources |= {file: spec.folder / file for file in files}
            if not (isinstance(part.table, str) and part.table in files):  # one whole file
                sources[f"{label}'s table"] = part.table
        elif part.design:
            sources[f"{label}'s model"] = of_model(spec, part)
            sources[f"{label}'s design"] = [part.design, part.allow_failures]
            sources |= {table: spec.folder / table for table in part.design.tables}
            sources["a log-uniform prior"] = [each.is_logarithmic for each in spec.space.parameters]
            sources |= {"seed": spec.seed, "constraints": spec.space.constraints}
    if tables := {group: part.table for group, part in parts.items() if group and part.table}:
        sources["a group's table"] = tables
    sources |= of_rounds(spec) if spec.simulator.adaptive else {}
    return sources | _what_runs_are_checked_against(spec)


def of_rounds(spec: Spec) -> Sources:
    """What guides an adaptive design, beside the runs so far."""
    return {
        "the experiments": of_experiments(spec),
        "a prior or a link": [(each.prior, each.link) for each in spec.space.parameters],
        "the methods' discrepancy": guiding_method(spec.methods).discrepancy.kind,
        "a question": {name: (it.text, it.at, it.over) for name, it in spec.questions.items()},
        **{it: spec.folder / it for each in spec.questions.values() for it in each.at.tables},
    }


def _what_runs_are_checked_against(spec: Spec) -> Sources:
    """A run has failed if it is far past a bound, or its curve stops short of what is needed."""
    sources: Sources = {"min or max": [(each.low, each.high) for each in spec.space.outputs]}
    if spec.space.indices:
        from mmu_cli.workflow.tables.points import wanted_indices

        points = spec.experiments.train, spec.experiments.test
        sources["a measured or test index"] = (
            [wanted_indices(spec, each) for each in points],
            bool(spec.questions),
        )
    return sources


def of_headings(spec: Spec, tables: Sequence[object]) -> Sources:
    """The units that the headings of these tables are checked against, if there are any tables."""
    units: Sources = {each.name: each.unit for each in spec.space.variables}
    units |= {each.name: (each.unit, each.index_unit) for each in spec.space.outputs}
    return {"a unit": units} if any(tables) else {}


def of_model(spec: Spec, model: ModelOptions) -> Sources:
    """What a model's results depend on. For a Dakota driver, that includes the order of keys."""
    order = [*spec.parameters, *spec.inputs, *model.constants, *spec.outputs]
    return spec.version_of(model).sources | {"order": model.protocol != "json" and order}


def of_emulator(spec: Spec, method: Method) -> Sources:
    """What a method's emulator is made from, apart from the runs."""
    calibrator = built_in(method)
    settings = _settings_of(calibrator).items()
    read = {key: value for key, value in settings if key in calibrator.emulator_keys}
    in_logs = [each.name for each in spec.space.parameters if each.prior.kind.startswith("log-")]
    if in_logs and not calibrator.as_published:
        read["a prior in the logarithm"] = in_logs
    return _variables(spec) | {"seed": spec.seed} | read


def of_posterior(spec: Spec, method: AnyMethod) -> Sources:
    """All of `of_method` but `draws`, which counts only the predictions' draws."""
    return {label: part for label, part in of_method(spec, method).items() if label != "draws"}


def of_method(spec: Spec, method: AnyMethod) -> Sources:
    """All that a method is told, apart from the runs and the measurements."""
    sources = _variables(spec) | {
        "seed": spec.seed,
        "prior": [each.prior for each in spec.space.parameters],
        "link": [each.link for each in spec.space.parameters],
        "constraints": spec.space.constraints,
    }
    calibrator = calibrator_of(spec, method)
    if calibrator.uses_bounds:
        sources["min or max"] = [(each.low, each.high) for each in spec.space.outputs]
    if calibrator.calls_simulator:
        sources["simulator"] = _of_format_1(of_simulations(spec))
    return sources | _settings_of(calibrator)


def of_questions(spec: Spec) -> Sources:
    """The questions in their order, which the answers keep, and the outputs' units and bounds."""
    asked = [(name, each, list(each.at.listed)) for name, each in spec.questions.items()]
    files = [table for each in spec.questions.values() for table in each.at.tables]
    sources: Sources = {"questions": asked, "an output": spec.space.outputs}
    return sources | {table: spec.folder / table for table in files} if asked else {}


def of_assessment(spec: Spec, methods: Sequence[AnyMethod]) -> Sources:
    """What the scores and the report show beside the predictions: the truth, names and units."""
    return {
        "the truth": _of_format_1(of_experiments(spec)),
        "name": spec.name,
        "a variable or output": spec.space,
        "methods": [method.name for method in methods],
    }


def of_trials(spec: Spec, method: AnyMethod) -> str:
    """A hash of one method's trials, as `trials.h5` records it and format 1 did.

    It lacks the `LATER_SOURCES`, which `trials.h5` records under a label of their own.
    """
    experiments = fingerprint(_of_format_1(of_experiments(spec)), spec.trials.vary)
    runs, emulator = fingerprint(_of_format_1(of_simulations(spec))), ""
    if emulated := emulated_method(method):
        emulator = fingerprint(runs, _of_format_1(of_emulator(spec, emulated)))
    told = of_method(spec, method)
    if calibrator_of(spec, method).name not in HAD_LATER_SOURCES:
        told = _of_format_1(told)
    return fingerprint(experiments, runs, emulator, told | of_questions(spec))


def _of_format_1(sources: Sources) -> Sources:
    return {label: part for label, part in sources.items() if label not in LATER_SOURCES}


def _settings_of(calibrator: Calibrator) -> Sources:
    return without_added_defaults(Method, calibrator.settings, calibrator.defaults)


def _variables(spec: Spec) -> Sources:
    return _settings(spec) | {"parameters": _extents(spec.space.parameters)}


def _settings(spec: Spec) -> Sources:
    return {
        "inputs": _extents(spec.space.inputs),
        "outputs": [(each.name, each.index) for each in spec.space.outputs],
        "groups": spec.groups,
    }


def _extents(variables: Sequence[Variable]) -> list[object]:
    return [(each.name, each.low, each.high, each.levels) for each in variables]
