"""The JSON Schema of a spec as it is written: before presets and defaults fill it in."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import ModelSchema

from mmu_cli.methods.presets import PRESETS
from mmu_cli.problem.options import Options
from mmu_cli.spec.study import Spec


def json_schema() -> dict[str, Any]:
    """The schema, with each key's description and each short form that a spec may use."""
    schema = Spec.model_json_schema(schema_generator=_WithDocstrings)
    schema["required"] = [key for key in schema["required"] if key not in ("name", "source")]
    _allow_short_methods(schema)
    _allow_basis_tables(schema["$defs"]["BasisTable"])
    _allow_short_variables(schema)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema


class _WithDocstrings(GenerateJsonSchema):
    """pydantic can read fields' docstrings itself, but only by slowing every command's start."""

    def model_schema(self, schema: ModelSchema) -> dict[str, Any]:
        result = super().model_schema(schema)
        for model in reversed(schema["cls"].__mro__):
            for key, text in _docstrings(model).items() if issubclass(model, Options) else ():
                result["properties"][key]["description"] = text
        return result


def _docstrings(model: type) -> dict[str, str]:
    found = {}
    [definition] = ast.parse(inspect.getsource(model)).body
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=key)), ast.Expr(ast.Constant(str(text))):
                found[key] = inspect.cleandoc(text)
    return found


def _allow_short_variables(schema: dict[str, Any]) -> None:
    keys = {name: definition.get("properties") for name, definition in schema["$defs"].items()}
    for name in ("InputOptions", "ParameterOptions"):
        keys[name]["levels"]["anyOf"][0]["items"] = {"type": ["string", "number", "boolean"]}
    prior, outputs = keys["ParameterOptions"]["prior"], schema["properties"]["outputs"]
    prior["anyOf"] = [{"enum": ["uniform", "log-uniform"]}, {"$ref": prior.pop("$ref")}]
    entry = {"anyOf": [outputs.pop("additionalProperties"), {"type": "null"}]}
    outputs["anyOf"] = [
        {"type": "array", "items": {"type": "string"}},
        {"type": outputs.pop("type"), "additionalProperties": entry},
    ]


def _allow_short_methods(schema: dict[str, Any]) -> None:
    entries = schema["properties"]["methods"]
    entries["items"] = {"anyOf": [{"enum": list(PRESETS)}, *entries["items"]["oneOf"]]}
    method = schema["$defs"]["Method"]
    del method["required"]
    emulator, discrepancy = (method["properties"][part] for part in ("emulator", "discrepancy"))
    options = [schema["$defs"][each["$ref"].split("/")[-1]] for each in emulator["anyOf"]]
    emulator["anyOf"].insert(0, {"enum": [each["properties"]["kind"]["const"] for each in options]})
    kinds = schema["$defs"]["DiscrepancyOptions"]["properties"]["kind"]["enum"]
    discrepancy["anyOf"] = [{"enum": kinds}, {"$ref": discrepancy.pop("$ref")}]


def _allow_basis_tables(basis: dict[str, Any]) -> None:
    del basis["required"]
    basis["properties"]["table"] = {
        "type": "string",
        "description": "A file with the index column and one more column for each vector.",
    }
