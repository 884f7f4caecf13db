"""The `methods` section: presets, presets with overrides, and users' own methods."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, ValidationInfo

from mmu_cli.errors import BadInput
from mmu_cli.methods.calibrators import CALIBRATORS
from mmu_cli.methods.options import Method
from mmu_cli.methods.presets import PRESETS, with_defaults
from mmu_cli.spec.faults import BadEntry, suggestion
from mmu_cli.spec.models import OwnMethod
from mmu_cli.spec.variables import checked_name
from mmu_cli.store.table import Expected
from mmu_cli.store.table_sources import read_table

AnyMethod = Method | OwnMethod
RESERVED = ("figures", "simulator", "reality", "trials", "slurm")  # folders of the run directory


def presets_among(methods: Iterable[AnyMethod]) -> list[Method]:
    """The methods that are built in, and not a user's own code."""
    return [method for method in methods if isinstance(method, Method)]


def default_method(**overrides: object) -> Method:
    """The preset `gp`, with some of its keys overridden."""
    return Method.model_validate(with_defaults({"name": "gp", "preset": "gp"} | overrides))


def guiding_method(methods: Iterable[AnyMethod]) -> Method:
    """What an adaptive design calibrates between its rounds: the default preset, with short chains.

    All the methods share the runs, so it has a discrepancy unless none of ours has.
    """
    kinds = {method.discrepancy.kind for method in presets_among(methods)}
    discrepancy = "none" if kinds == {"none"} else "gp"
    return default_method(ess=50, max_iterations=500, discrepancy=discrepancy)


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
    preset = _preset_of(written)
    merged = with_defaults({"name": preset} | written | {"preset": preset})
    calibrator = CALIBRATORS.get(str(merged["calibrator"]))
    if "filter" in written and calibrator and "filter" in calibrator.ignored_keys:
        raise BadEntry("only the filter takes these; use `preset: bmars-filter`", "filter")
    return {key: _with_bases(key, part, info.data) for key, part in merged.items()}


def _preset_of(written: dict[str, Any]) -> str:
    """A method that is named for a preset need not say so twice."""
    strangers = sorted(written.keys() - Method.model_fields.keys())
    is_unsaid = "preset" not in written and written.get("name") not in list(PRESETS)
    if written.keys() & {"python", "command"} or (is_unsaid and not strangers):
        raise ValueError("give one of `preset`, `python` and `command`")
    if is_unsaid:
        known = [*Method.model_fields, *OwnMethod.model_fields]
        raise BadEntry(f"unknown key{suggestion(strangers[0], known)}", strangers[0])
    preset = str(written.get("preset", written.get("name")))
    if preset not in PRESETS:
        raise ValueError(f"{preset!r} is not a preset{suggestion(preset, PRESETS)}")
    return preset


def _with_bases(key: str, part: Any, sections: dict[str, Any]) -> Any:
    """A part of a method, with each `{table: file.csv}` in its `basis` read in."""
    if not (isinstance(part, dict) and isinstance(part.get("basis"), dict)):
        return part
    if not {"source", "outputs"} <= sections.keys():
        return part | {"basis": {}}  # the spec is refused for their faults

    curves = {name: output.index for name, output in sections["outputs"].items() if output.index}
    bases = dict(part["basis"])
    for name, basis in bases.items():
        if name not in curves:
            problem = f"{name!r} is not an output with an `index`{suggestion(name, curves)}"
            raise BadEntry(problem, key, "basis", name)
        if isinstance(basis, dict) and list(basis) == ["table"]:
            bases[name] = _read_basis(sections["source"].parent / str(basis["table"]), curves[name])
    return part | {"basis": bases}


def _distinct(methods: tuple[AnyMethod, ...]) -> tuple[AnyMethod, ...]:
    """Each name is a folder, perhaps on a disk that ignores letter case."""
    names = [method.name.casefold() for method in methods]
    for position, name in enumerate(names):
        try:
            checked_name(name)
        except ValueError as error:
            raise BadEntry(str(error), position, "name") from None
        if name in names[:position]:
            raise BadEntry(f"two methods are named {name!r}; give one another `name`", position)
        if name in RESERVED or name.endswith((".h5", ".html", ".yaml")):
            raise BadEntry(f"the run directory uses the name {name!r}; choose another", position)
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


def _read_basis(path: Path, index: str) -> dict[str, Any]:
    """The column `index` is the grid, and every other is a vector."""
    table = read_table(path.name, path.parent, Expected([index]))
    grid = table.find(index)
    others = [each for each in table.columns if each.heading and each is not grid]
    if grid is None or not others:
        raise BadInput(f"{path}: a basis needs the column {index!r}, and one more for each vector")
    columns = np.array([each.numbers() for each in (grid, *others)])
    for each, values in zip((grid, *others), columns, strict=True):
        each.refuse(np.isnan(values), "is missing, and a basis must be complete")
    _, firsts = np.unique(columns[0], return_index=True)
    grid.refuse(~np.isin(np.arange(columns.shape[1]), firsts), "is there twice")
    return {"grid": columns[0, firsts].tolist(), "vectors": columns[1:, firsts].tolist()}
