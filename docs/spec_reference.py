"""Rewrite the keys in spec.md from the schema: `make reference`. A test keeps them in step."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mmu_cli.spec.schema import json_schema

PAGE = Path(__file__).with_name("spec.md")
MARK = "<!-- From here on, `make reference` writes this page from the schema. -->\n"
WORDS = {"string": "text", "boolean": "true or false"}
BOUNDS = {"exclusiveMinimum": ">", "minimum": "≥", "exclusiveMaximum": "<", "maximum": "≤"}
TITLES = {"BmarsOptions": "BMARS emulator", "GpOptions": "GP emulator", "Varied": "Varied constant"}

Schema = dict[str, Any]


def page() -> str:
    schema = json_schema()
    definitions = schema.pop("$defs")
    models = list(_models(schema, definitions, set()))
    sections = (_section(each, models[:at]) for at, each in enumerate(models))
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + "".join(sections)


def _models(node: Any, definitions: Schema, seen: set[str]) -> Iterator[Schema]:
    """Each mapping with keys of its own, in the order in which a reader meets them."""
    if isinstance(node, dict) and "$ref" in node:
        node = definitions[_name(node)]
    if isinstance(node, dict) and "properties" in node:
        if node["title"] in seen:
            return
        seen.add(node["title"])
        yield node
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _models(child, definitions, seen)


def _section(model: Schema, earlier: list[Schema]) -> str:
    """A model that has all the keys of an earlier one lists only its own."""
    keys, about = model["properties"], _one_line(model["description"])
    for base in earlier:
        if all(keys.get(key) == entry for key, entry in base["properties"].items()):
            keys = {key: entry for key, entry in keys.items() if key not in base["properties"]}
            about += f" It takes the keys of {_link(base['title'])}, and these."
    rows = [
        f"| `{key}` | {_kind(entry)} | {_default(entry, key in model.get('required', ()))} "
        f"| {_one_line(entry['description'])} |\n"
        for key, entry in keys.items()
    ]
    heading = "| key | value | default | meaning |\n|---|---|---|---|\n"
    return f"\n### {_title(model['title'])}\n\n{about}\n\n{heading}{''.join(rows)}"


def _title(name: str) -> str:
    """A class's name in words: `AdaptiveDesign` is "Adaptive design"."""
    words = re.findall("[A-Z][a-z]*", name.removesuffix("Options"))
    return TITLES.get(name) or " ".join(words).capitalize()


def _link(name: str) -> str:
    return f"[{_title(name)}](#{_title(name).lower().replace(' ', '-')})"


def _kind(entry: Schema | bool) -> str:
    if not isinstance(entry, dict) or not entry or _name(entry) == "JsonValue":
        return "anything"
    if "$ref" in entry:
        return _link(_name(entry))
    if branches := entry.get("anyOf") or entry.get("oneOf"):
        kinds = (_kind(each) for each in branches if each.get("type") != "null")
        return " or ".join(dict.fromkeys(kinds))
    if "enum" in entry or "const" in entry:
        return ", ".join(f"`{each}`" for each in entry.get("enum") or [entry["const"]])
    if "prefixItems" in entry:
        return f"[{', '.join(map(_kind, entry['prefixItems']))}]"
    if entry["type"] == "array":
        return f"[{_kind(entry['items'])}, …]"
    if entry["type"] == "object":
        return f"{{name: {_kind(entry.get('additionalProperties', True))}}}"
    types = entry["type"] if isinstance(entry["type"], list) else [entry["type"]]
    bounds = ", ".join(f"{sign} {entry[key]:,}" for key, sign in BOUNDS.items() if key in entry)
    return f"{' or '.join(WORDS.get(each, each) for each in types)} {bounds}".strip()


def _default(entry: Schema, required: bool) -> str:
    default = entry.get("default")
    if (
        default is None
        or default in ("", [], {})
        or (isinstance(default, dict) and len(default) > 2)
    ):
        return "required" if required else ""
    return "`" + json.dumps(default).replace('"', "") + "`"


def _name(entry: Schema) -> str:
    return entry.get("$ref", "").split("/")[-1]


def _one_line(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
