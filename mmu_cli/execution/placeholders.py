"""`{NAME}` and `{NAME:FORMAT}` in a command or an input deck. Other braces are left alone."""

import re
from collections.abc import Mapping
from typing import Any

from mmu_cli.errors import BadInput

PLACEHOLDER = re.compile(r"(?<!\$)\{([^{}\n]+?)(?::([^{}:\n]*))?\}")


def filled(text: str, values: Mapping[str, Any]) -> str:
    """A value's own text is never searched for placeholders."""

    def replacement(found: re.Match[str]) -> str:
        name = found[1].strip()
        if name not in values:
            return found[0]
        try:
            return _written(values[name], found[2] or "")
        except (ValueError, TypeError) as error:
            raise BadInput(f"cannot write {values[name]!r} as {found[0]}: {error}") from None

    return PLACEHOLDER.sub(replacement, text)


def _written(value: Any, form: str) -> str:
    if isinstance(value, list):
        return " ".join(_written(each, form) for each in value)
    if form.endswith("d") and isinstance(value, float) and value.is_integer():
        return format(int(value), form)
    return format(value, form)
