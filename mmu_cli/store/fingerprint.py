"""Hashes of meaning: of parts of a spec, of records, and of the content of files."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from mmu_cli.errors import BadInput


def fingerprint(*parts: object) -> str:
    """A hash that ignores the order of keys, and where a file is kept."""
    text = json.dumps(parts, sort_keys=True, default=_simpler)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _simpler(part: Any) -> object:
    if isinstance(part, BaseModel | Mapping):
        return dict(part)
    if isinstance(part, Path):
        return _content(part)
    if dataclasses.is_dataclass(part):
        return {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
    if part.ndim == 0:
        return part.item()
    return [part.dtype.str, part.shape, hashlib.sha256(part.tobytes()).hexdigest()]


def _content(path: Path) -> object:
    if path.is_dir():
        return {each.name: each for each in path.iterdir() if each.name != "__pycache__"}
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
