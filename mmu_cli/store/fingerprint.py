"""Hashes of meaning: of parts of a spec, of records, and of the content of files."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from mmu_cli.errors import BadInput
from mmu_cli.store.callables import described
from mmu_cli.store.format import original_fields, stored_field


def fingerprint(*parts: object) -> str:
    """A hash that ignores the order of keys, where a file is kept, and added keys at their default.

    A `Path` stands for its content, and a function for its code and the values that it reads.
    """
    text = json.dumps(parts, sort_keys=True, default=_simpler)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def hashed_fields(record: Any) -> dict[str, object]:
    """A record's or a spec section's fields by stored name, but for added ones at their default."""
    kind = record.__class__
    if isinstance(record, BaseModel):
        defaults = {
            key: each.get_default(call_default_factory=True, validated_data={})
            for key, each in kind.model_fields.items()
        }
        return without_added_defaults(kind, dict(record), defaults)
    values = {each.name: getattr(record, each.name) for each in dataclasses.fields(record)}
    defaults = {each.name: each.default for each in dataclasses.fields(record)}
    kept = without_added_defaults(kind, values, defaults)
    return {stored_field(kind, name): value for name, value in kept.items()}


def without_added_defaults(
    kind: type, values: Mapping[str, Any], defaults: Mapping[str, Any]
) -> dict[str, object]:
    """The values of a class's fields, less those added since format 1 that have their default.

    Where a section's default is a section, as in a preset, that one gives its keys' defaults.
    """
    kept = {}
    for key, value in values.items():
        default = defaults.get(key, dataclasses.MISSING)
        if key in original_fields(kind) or not _is_same(value, default):
            is_section = isinstance(value, BaseModel) and type(default) is type(value)
            kept[key] = (
                without_added_defaults(type(value), dict(value), dict(default))
                if is_section
                else value
            )
    return kept


def _is_same(value: object, default: object) -> bool:
    if isinstance(value, int | float):
        return value == default  # a default of 0 is validated into 0.0
    return type(value) is type(default) and fingerprint(value) == fingerprint(default)


def _simpler(part: Any) -> object:
    if isinstance(part, Mapping):
        return dict(part)
    if isinstance(part, Path):
        return content_hash(part)
    if callable(part):
        return described(part)
    if isinstance(part, BaseModel) or dataclasses.is_dataclass(part):
        return hashed_fields(part)
    if part.ndim == 0:
        return part.item()
    if part.dtype.hasobject:
        return [part.shape, repr(part.tolist())]
    return [part.dtype.str, part.shape, hashlib.sha256(part.tobytes()).hexdigest()]


def content_hash(path: Path) -> object:
    """What stands for a path in a fingerprint: a file's hash, or those of a folder's entries."""
    if path.is_dir():
        entries = (each for each in path.iterdir() if each.name != "__pycache__")
        return {each.name: content_hash(each) for each in entries}
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
