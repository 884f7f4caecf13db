"""What is wrong with a spec, said by line and key, with a suggestion where there is one."""

import difflib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from mmu_cli.spec.document import Document, Keys

MOST_SHOWN = 8  # faults in one message, and keys in one hint
_EXPECTED = {
    "model_type": "expected a mapping",
    "dict_type": "expected a mapping",
    "tuple_type": "expected a list",
    "list_type": "expected a list",
    "float_parsing": "expected a number",
    "float_type": "expected a number",
}


class BadEntry(ValueError):
    """A fault that a section finds in one of its entries, which `keys` lead to.

    In an expression, `offset` counts the characters before the fault.
    """

    def __init__(self, problem: str, *keys: str | int, offset: int | None = None) -> None:
        super().__init__(problem)
        self.keys, self.offset = keys, offset


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, or else all of them."""
    names = {name.lower(): name for name in known}
    if close := difflib.get_close_matches(word.lower(), names, n=1):
        return f"; did you mean {names[close[0]]!r}?"
    return f"; choose from {', '.join(names.values())}" if names else ""


def explain(error: ValidationError, document: Document, model: type[BaseModel]) -> str:
    """One line for each faulty entry. Unknown keys come first, as they often cause the rest."""
    lines: dict[Keys, str] = {}
    details = sorted(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    for detail in details[: 10 * MOST_SHOWN]:
        keys = _written_keys(detail, document.data)
        if detail["type"] == "too_short" and any(each[: len(keys)] == keys for each in lines):
            continue  # the list is short only of its faulty items
        dotted = f"{'.'.join(map(str, keys))}: " if keys else ""
        problem = _problem(detail, keys, model)
        offset = getattr(detail.get("ctx", {}).get("error"), "offset", None)
        lines.setdefault(keys, f"{document.place_of(keys, offset)}: {dotted}{problem}")
    return "\n".join(list(lines.values())[:MOST_SHOWN])


def _written_keys(detail: ErrorDetails, data: Any) -> Keys:
    """pydantic's location also names the branches of unions, which the user never wrote."""
    keys = []
    for key in detail["loc"]:
        if (isinstance(data, dict) and key in data) or (
            isinstance(data, list) and type(key) is int and key < len(data)
        ):
            keys.append(key)
            data = data[key] if isinstance(data, dict) else data[int(key)]
    cause = detail.get("ctx", {}).get("error")
    if detail["type"] == "missing":
        keys.append(detail["loc"][-1])
    return (*keys, *(cause.keys if isinstance(cause, BadEntry) else ()))


def _problem(detail: ErrorDetails, keys: Keys, model: type[BaseModel]) -> str:
    given, context = detail["input"], detail.get("ctx", {})
    if given is None and keys and ":" in str(keys[-1]):
        return "put a space after the colon"
    match detail["type"]:
        case "extra_forbidden":
            return _unknown_key(str(detail["loc"][-1]), keys, model)
        case "missing":
            return "this is required"
        case "too_short" if not given and context["min_length"] == 1:
            return "give at least one"
        case "value_error":
            return str(context["error"])
        case "literal_error":
            choices = re.findall(r"'([^']*)'", context["expected"])
            return f"{given!r} is not known{suggestion(str(given), choices)}"
        case "union_tag_invalid":
            choices = re.findall(r"'([^']*)'", context["expected_tags"])
            return f"{context['tag']!r} is not known{suggestion(context['tag'], choices)}"
    expected = _EXPECTED.get(detail["type"], detail["msg"].replace("Input should be", "expected"))
    if isinstance(given, dict | list | tuple):
        expected = expected.replace("Tuple", "the list").replace("Dictionary", "the mapping")
        problem = expected.replace(" after validation", "")
    else:
        shown = "nothing" if given is None else repr(given)[:60]
        problem = f"{expected}, not {shown}{_how_to_write(str(given))}"
    known = _keys_at(keys, model) if detail["type"] == "model_type" else []
    return f"{problem}. Its keys include {', '.join(known[:MOST_SHOWN])}" if known else problem


def _how_to_write(text: str) -> str:
    """A hint for text that is a number as people write it, and not as YAML does."""
    if re.fullmatch(r"-?\d+,\d+", text):
        return "; write decimals with a point"
    if percentage := re.fullmatch(r"(\d+\.?\d*) ?%", text):
        return f"; write it as a share, {float(percentage[1]) / 100:g}"
    return ""


def _unknown_key(key: str, keys: Keys, model: type[BaseModel]) -> str:
    if key.isdigit():
        return "unknown key; write decimals with a point, not a comma"
    known = [name for name in _keys_at(keys[:-1], model) if name != key]
    return f"unknown key{suggestion(key, known)}"


def _keys_at(keys: Keys, model: type[BaseModel]) -> list[str]:
    """The keys that the mapping at this place in a spec may have."""
    schema = model.model_json_schema()
    forms = _schemas_at(schema, keys, schema["$defs"])
    return list(dict.fromkeys(name for each in forms for name in each.get("properties", {})))


def _schemas_at(schema: Any, keys: Keys, definitions: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Every form that the JSON Schema allows at these keys."""
    if not isinstance(schema, dict):
        return
    if "$ref" in schema:
        yield from _schemas_at(definitions[schema["$ref"].split("/")[-1]], keys, definitions)
    elif branches := schema.get("anyOf") or schema.get("oneOf"):
        for branch in branches:
            yield from _schemas_at(branch, keys, definitions)
    elif keys:
        others = schema.get("items" if isinstance(keys[0], int) else "additionalProperties")
        yield from _schemas_at(
            schema.get("properties", {}).get(keys[0], others), keys[1:], definitions
        )
    else:
        yield schema
