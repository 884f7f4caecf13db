"""Rewrite the keys in spec.md from the schema: `make reference`. A test keeps them in step."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mmu_cli.spec.schema import json_schema

PAGE = Path(__file__).with_name("spec.md")
MARK = "<!-- From here on, `make reference` writes this page from the schema. -->\n"
WORDS = {"string": "text", "boolean": "true or false"}
BOUNDS = {"exclusiveMinimum": ">", "minimum": "≥", "exclusiveMaximum": "<", "maximum": "≤"}

Schema = dict[str, Any]


def page() -> str:
    schema = json_schema()
    definitions = schema.pop("$defs")
    sections = (_section(each) for each in _models(schema, definitions, set()))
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


def _section(model: Schema) -> str:
    rows = [
        f"| `{key}` | {_kind(entry)} | {_default(entry, key in model.get('required', ()))} "
        f"| {_one_line(entry.get('description', ''))} |\n"
        for key, entry in model["properties"].items()
    ]
    about = f"{_one_line(model['description'])}\n\n" if "description" in model else ""
    heading = "| key | value | default | meaning |\n|---|---|---|---|\n"
    return f"\n### {model['title']}\n\n{about}{heading}{''.join(rows)}"


def _kind(entry: Schema | bool) -> str:
    if not isinstance(entry, dict) or not entry or _name(entry) == "JsonValue":
        return "anything"
    if "$ref" in entry:
        return f"[{_name(entry)}](#{_name(entry).lower()})"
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
