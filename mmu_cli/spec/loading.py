"""From a YAML file or a dict, with changes by dotted key from `--set` or a sweep, to a spec."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mmu_cli.errors import BadInput
from mmu_cli.spec.document import MOST_CHARACTERS, MOST_DEPTH, Document, Keys, from_python, parse
from mmu_cli.spec.faults import explain
from mmu_cli.spec.study import Spec

PYTHON_SPEC = "<dict>"  # stands for the file of a spec that has none


def load_spec(given: Path | Mapping[str, object], settings: Iterable[str] = ()) -> Spec:
    """The spec of a YAML file, or of a dict. Each of `settings` is `dotted.key=value`."""
    if isinstance(given, Mapping):
        path, name, document = Path(PYTHON_SPEC), "study", Document("the spec", from_python(given))
    else:
        path, name, document = given, given.stem, _parsed(_text(given), str(given))
    if not isinstance(document.data, dict):
        raise BadInput(f"{path} is not a spec: it holds no keys. `mmu init` writes an example")
    written = _filled(document.data)
    source = path.parent.resolve() / str(written.get("source", path.name))
    defaults = {"name": name, "seed": 0, "methods": ["gp"]}
    defaults = {key: value for key, value in defaults.items() if key not in written}
    document = replace(document, data=written | defaults | {"source": str(source)})
    for setting in settings:
        document = with_setting(document, setting)
    return _checked(document)


def changed(spec: Spec, values: Mapping[str, object]) -> Spec:
    """The spec with a value at each dotted key, as one combination of its sweep has it."""
    document = spec.document
    for dotted, value in values.items():
        place = spec.document.place_of(("trials", "sweep", dotted))
        document = with_value(document, dotted, value, place)
    variant = _checked(document)
    variant._tracker = spec._tracker
    return variant


def _filled(sections: Mapping[str, object]) -> dict[str, object]:
    """A section with nothing under it, as when its lines are commented out, is left out."""
    return {key: value for key, value in sections.items() if value is not None}


@lru_cache(maxsize=1)
def _parsed(text: str, origin: str) -> Document:
    """A `Study` reads its spec again for every call, and a long one is slow to parse."""
    return parse(text, origin)


def _text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MOST_CHARACTERS + 1)
    except OSError as error:
        raise BadInput(f"cannot read the spec {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text; save it as UTF-8") from None


def _checked(document: Document) -> Spec:
    try:
        spec = Spec.model_validate(_filled(document.data))
    except ValidationError as error:
        raise BadInput(explain(error, document, Spec)) from None
    spec._document = document
    return spec


def with_setting(document: Document, setting: str) -> Document:
    """Apply `dotted.key=value`, whose value is YAML."""
    dotted, equals, text = setting.partition("=")
    place = f"--set {setting}"
    if not equals:
        raise BadInput(f"{place}: write dotted.key=value, such as experiments.noise.sd=0.05")
    value = parse(text, place, _keys(document.data, dotted.strip(), place)).data
    return with_value(document, dotted.strip(), value, place)


def with_value(document: Document, dotted: str, value: object, place: str) -> Document:
    """A copy of the document with a value at a dotted key. Messages say it came from `place`."""
    keys = _keys(document.data, dotted, place)
    places = {at: where for at, where in document.places.items() if at[: len(keys)] != keys}
    new = {keys[:length]: place for length in range(1, len(keys) + 1)}
    columns = {at: column for at, column in document.columns.items() if at in places}
    return Document(document.origin, _replaced(document.data, keys, value), new | places, columns)


def _keys(data: Any, dotted: str, place: str) -> Keys:
    """A list's item is chosen by name or by position. An existing key may hold dots itself."""
    steps = dotted.split(".")
    if not all(steps) or len(steps) > MOST_DEPTH:
        raise BadInput(f"{place}: {dotted!r} is not a dotted key, such as experiments.noise.sd")
    keys: list[str | int] = []
    while steps:
        data = _in_full(data, tuple(keys))
        known = _known(data)
        joined = (".".join(steps[:length]) for length in range(len(steps), 0, -1))
        step = next((each for each in joined if each in known), steps[0])
        if step not in known and isinstance(data, list):
            raise BadInput(f"{place}: no item {step!r}; choose one of {', '.join(known)}")
        if step not in known and keys == ["trials", "sweep"]:
            step = ".".join(steps)
        keys.append(known.get(step, step))
        data = data[known[step]] if step in known else None
        steps = steps[step.count(".") + 1 :]
    return tuple(keys)


def _known(data: Any) -> dict[str, str | int]:
    if not isinstance(data, list):
        return {key: key for key in data}
    names = [
        item.get("name", item.get("preset")) if isinstance(item, dict) else item for item in data
    ]
    by_name = {name: position for position, name in enumerate(names) if isinstance(name, str)}
    return {**by_name, **{str(position): position for position in range(len(data))}}


def _replaced(data: Any, keys: Keys, value: object, depth: int = 0) -> Any:
    if depth == len(keys):
        return value
    key, copy = keys[depth], _in_full(data, keys[:depth]).copy()
    entry = copy.get(key) if isinstance(copy, dict) else copy[key]
    copy[key] = _replaced(entry, keys, value, depth + 1)
    return copy


def _in_full(data: Any, keys: Keys) -> Any:
    """The mapping or list that a short form stands for."""
    match keys, data:
        case ("outputs",), list():
            return dict.fromkeys(map(str, data))
        case _, dict() | list():
            return data
        case ("methods", _), str():
            return {"preset": data}
        case ("methods", _, "emulator" | "discrepancy"), str():
            return {"kind": data}
        case ("parameters", _, "prior"), str():
            return {"distribution": data}
    return {}
