"""Refusals of models and simulators that do not fit the rest of the spec."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from mmu_cli.spec.faults import BadEntry, suggestion
from mmu_cli.spec.method_entries import presets_among
from mmu_cli.spec.models import ModelOptions
from mmu_cli.spec.simulator import SMALL_DESIGN, Simulator

if TYPE_CHECKING:
    from mmu_cli.spec.study import Spec


def check(spec: "Spec") -> None:
    if spec.reality:
        _dakota_can_say_it(spec, spec.reality, spec.outputs, "reality")
    if spec.simulator.by_group:
        _groups_are_covered(spec, spec.simulator.by_group)
    direct = [each for each in presets_among(spec.methods) if not each.emulator.is_fitted]
    for group, part in spec.simulator.parts.items():
        keys = ("simulator",) if group is None else ("simulator", "by_group", group)
        if group is None and (part.takes or part.gives):
            raise BadEntry("`takes` and `gives` are for a simulator in `by_group`", *keys)
        if part.design is SMALL_DESIGN and len(direct) < len(spec.methods):
            raise BadEntry(
                "a model needs the points to run it at, such as design: {lhs: 100}", *keys
            )
        if direct and part.is_random:
            problem = f"{direct[0].name} has no emulator, which a stochastic simulator needs"
            raise BadEntry(problem, *keys)
        _dakota_can_say_it(spec, part, part.gives or spec.outputs, *keys)
        for variable in spec.space.simulated(part.takes):
            if variable.name in part.constants:
                problem = "the design sets this, so it cannot be a constant too"
                raise BadEntry(problem, *keys, "constants", variable.name)


def _groups_are_covered(spec: "Spec", parts: dict[str, Simulator]) -> None:
    keys = ("simulator", "by_group")
    if not spec.groups:
        raise BadEntry("there are no groups; name their input with `groups: INPUT`", *keys)
    variables = [each.name for each in spec.space.simulated()]
    for group, part in parts.items():
        _known([group], spec.space.groups, "a group", *keys, group)
        _known(part.takes or (), variables, "an input or parameter", *keys, group, "takes")
        _known(part.gives or (), spec.outputs, "an output", *keys, group, "gives")
    taken = {name for part in parts.values() for name in part.takes or variables}
    given = {name for part in parts.values() for name in part.gives or spec.outputs}
    for verb, wanted, found in [
        ("serves", spec.space.groups, set(parts)),
        ("takes", spec.parameters, taken),
        ("gives", spec.outputs, given),
    ]:
        if lacking := [name for name in wanted if name not in found]:
            raise BadEntry(f"no simulator {verb} {', '.join(lacking)}", *keys)


def _known(names: Iterable[str], known: Collection[str], kind: str, *keys: str) -> None:
    for name in names:
        if name not in known:
            raise BadEntry(f"{name!r} is not {kind}{suggestion(name, known)}", *keys)


def _dakota_can_say_it(
    spec: "Spec", model: ModelOptions, outputs: Iterable[str], *keys: str
) -> None:
    if model.protocol == "json":
        return
    for name in outputs:
        index = spec.outputs[name].index
        if index and not isinstance(model.constants.get(index), list):
            problem = f"Dakota's files hold no index; list its values as constants.{index}"
            raise BadEntry(problem, *keys, "protocol")
