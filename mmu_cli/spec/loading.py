"""From a YAML file, and overrides of it, to a checked spec."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from mmu_cli.errors import BadInput
from mmu_cli.spec.document import MOST_CHARACTERS, Document, from_python, parse
from mmu_cli.spec.faults import explain
from mmu_cli.spec.overrides import with_setting, with_value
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
