"""The `methods` section: presets, presets with overrides, and users' own methods."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, ValidationInfo

from mmu_cli.methods.options import Method
from mmu_cli.methods.presets import PRESETS, with_defaults
from mmu_cli.spec.faults import Misfit, suggestion
from mmu_cli.spec.models import OwnMethod
from mmu_cli.spec.variables import fit_for_a_name

AnyMethod = Method | OwnMethod
RESERVED = ("figures", "simulator", "reality", "trials", "slurm")  # folders of the run directory


def _is_own(entry: object) -> bool:
    if isinstance(entry, dict):
        return "preset" not in entry and bool(entry.keys() & {"python", "command"})
    return isinstance(entry, OwnMethod)


def _in_full(entry: object, info: ValidationInfo) -> object:
    if _is_own(entry):
        return entry
    written = {"preset": entry} if isinstance(entry, str) else entry
    if not isinstance(written, dict):
        raise ValueError("expected a preset's name, or a mapping with `name` and `preset`")
    preset = written.get("preset")
    if preset is None and written.get("name") not in list(PRESETS):
        strangers = sorted(written.keys() - Method.model_fields.keys())
        if strangers:
            known = [*Method.model_fields, *OwnMethod.model_fields]
            raise Misfit(f"unknown key{suggestion(strangers[0], known)}", strangers[0])
        raise ValueError("give one of `preset`, `python` and `command`")
    preset = str(preset or written["name"])
    if preset not in PRESETS:
        raise ValueError(f"{preset!r} is not a preset{suggestion(preset, PRESETS)}")
    merged = with_defaults({"name": preset} | written | {"preset": preset})
    return {key: _with_bases(part, info) for key, part in merged.items()}


def _with_bases(part: Any, info: ValidationInfo) -> Any:
    """A part of a method, with each `{table: file.csv}` in its `basis` read in."""
    if not (isinstance(part, dict) and isinstance(part.get("basis"), dict)):
        return part
    from mmu_cli.spec.basis_tables import expanded

    return part | {"basis": expanded(part["basis"], info.data)}


def _distinct(methods: tuple[AnyMethod, ...]) -> tuple[AnyMethod, ...]:
    """Each name is a folder, perhaps on a disk that ignores letter case."""
    names = [method.name.casefold() for method in methods]
    for position, name in enumerate(names):
        try:
            fit_for_a_name(name)
        except ValueError as error:
            raise Misfit(str(error), position, "name") from None
        if name in names[:position]:
            raise Misfit(f"two methods are named {name!r}; give one another `name`", position)
        if name in RESERVED or name.endswith((".h5", ".html", ".yaml")):
            raise Misfit(f"the run directory uses the name {name!r}; choose another", position)
    return methods


_Entry = Annotated[
    Annotated[Method, Tag("a preset")] | Annotated[OwnMethod, Tag("of one's own")],
    Discriminator(lambda entry: "of one's own" if _is_own(entry) else "a preset"),
    BeforeValidator(_in_full),
]
Methods = Annotated[
    tuple[_Entry, ...],
    Field(min_length=1, max_length=100),
    BeforeValidator(lambda entries: [entries] if isinstance(entries, str) else entries),
    AfterValidator(_distinct),
]
