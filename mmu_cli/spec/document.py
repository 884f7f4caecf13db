"""YAML as plain data, with the line of every key.

Scalars follow YAML 1.2, as people expect: `1e-3` is a number, `010` is ten, and `no` and `12:00:00`
are text. Keys, names and levels stay exactly as they were typed.
"""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

import yaml

from mmu_cli.errors import BadInput

MOST_CHARACTERS = 1_000_000
MOST_DEPTH = 40
MOST_VALUES = 200_000  # with aliases expanded

Keys = tuple[str | int, ...]

_INTEGER = re.compile(r"[-+]?[0-9]{1,300}(_[0-9]{3})*")
_FLOAT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eEdD][-+]?[0-9]+)?")
_FLAGS = {"true": True, "false": False}
_WORDS_FOR_NUMBERS = {".inf": "inf", "+.inf": "inf", "-.inf": "-inf", ".nan": "nan"}


@dataclass(frozen=True)
class Document:
    """`places` says where each entry was written: a file's line, or an option.

    `columns` has the column, from 1, at which a value's text starts, if it is all on that line.
    """

    origin: str
    data: Any
    places: dict[Keys, str] = field(default_factory=dict)
    columns: dict[Keys, int] = field(default_factory=dict)

    def place_of(self, keys: Keys, offset: int | None = None) -> str:
        """Where the entry is or, if it is not written, the nearest that holds it.

        With an `offset`, where the character is that follows so many of the entry's text.
        """
        if offset is not None:
            within = "" if keys in self.columns else " of the expression"
            return f"{self.place_of(keys)}, column {self.columns.get(keys, 1) + offset}{within}"
        known = (keys[:length] for length in range(len(keys), 0, -1))
        return next((self.places[each] for each in known if each in self.places), self.origin)


def parse(text: str, origin: str, under: Keys = ()) -> Document:
    """`under` is where in a spec the text belongs, if it is only a part."""
    if len(text) > MOST_CHARACTERS:
        raise BadInput(
            f"{origin} is past the limit of {MOST_CHARACTERS:,} characters; "
            "move long lists of points to a table"
        )
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # as in a spec pasted from a web page
    try:
        builder = _Builder(_events(text), origin)
        return Document(origin, builder.document(under), builder.places, builder.columns)
    except yaml.MarkedYAMLError as error:
        raise BadInput(_syntax_fault(error, origin)) from None
    except yaml.YAMLError as error:
        raise BadInput(f"{origin}: {str(error).splitlines()[0]}") from None


def from_python(value: Any, keys: Keys = ()) -> Any:
    """A spec that was written in Python, as the data that its YAML would give.

    Functions, and tables that are held in memory, stay as they are.
    """
    if len(keys) > MOST_DEPTH:
        raise BadInput(f"the spec is nested past the limit of {MOST_DEPTH} levels")
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if keys[-1:] in (("table",), ("covariance",)):
        return value
    if isinstance(value, Mapping):
        return {str(key): from_python(each, (*keys, str(key))) for key, each in value.items()}
    if hasattr(value, "tolist"):  # numpy's arrays and numbers, and a column of a DataFrame
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [from_python(each, (*keys, at)) for at, each in enumerate(value)]
    return str(value) if isinstance(value, int | float) and _is_text(keys) else value


def as_yaml(data: object) -> str:
    """Text that `parse` reads back as the same data. An object from Python is only named."""
    text = yaml.dump(
        data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    return text.replace("\N{NO-BREAK SPACE}", r"\_")  # a bare one would be read as a blank


class _Dumper(yaml.SafeDumper):
    """Quotes the texts, such as `1e-3`, that `parse` would not read as text."""


def _represent_text(dumper: _Dumper, text: str) -> yaml.Node:
    is_plain = _scalar(text, ()) == text and text.isprintable()
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if is_plain else '"')


def _represent_object(dumper: _Dumper, value: object) -> yaml.Node:
    name = getattr(value, "__name__", type(value).__name__)
    return _represent_text(dumper, f"<{name}, given in Python>")


_Dumper.add_representer(str, _represent_text)
_Dumper.add_multi_representer(object, _represent_object)


def _events(text: str) -> Iterator[yaml.Event]:
    for event in yaml.parse(text, yaml.SafeLoader):
        if re.search(r"[\0\ud800-\udfff]", getattr(event, "value", "")):
            problem = "a backslash in double quotes gives an invalid character; use single quotes"
            raise yaml.MarkedYAMLError(
                problem=problem, problem_mark=cast(yaml.Mark, event.start_mark)
            )
        yield event


def _syntax_fault(error: yaml.MarkedYAMLError, origin: str) -> str:
    problem = str(error.problem)
    if r"'\t'" in problem:
        problem = "YAML does not allow a tab here; use spaces"
    elif problem == "expected <block end>, but found '<scalar>'":
        problem = "text follows a finished value; put one that starts with { or [ in quotes"
    elif error.context and error.context_mark:
        problem += f" ({error.context} from line {error.context_mark.line + 1})"
    return f"{origin}, line {error.problem_mark.line + 1 if error.problem_mark else 1}: {problem}"


def _scalar(text: str, keys: Keys) -> object:
    if text.lower() in ("", "~", "null") and "levels" not in keys[-2:]:
        return None
    if _is_text(keys):
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(re.sub("[dD]", "e", text))
    if text.lower() in _WORDS_FOR_NUMBERS:
        return float(_WORDS_FOR_NUMBERS[text.lower()])
    return _FLAGS.get(text.lower(), text)


def _is_text(keys: Keys) -> bool:
    match keys:
        case ("name",) | ("groups",) | ("outputs", int()) | ("methods", _, "name"):
            return True
        case ("cluster", "account" | "partition"):
            return True
        case ("inputs" | "parameters" | "outputs", _, "unit" | "index" | "levels", *_):
            return True
    return False


class _Builder:
    """Builds data from the parser's events, so that the limits hold before memory is spent."""

    def __init__(self, events: Iterator[yaml.Event], origin: str) -> None:
        self.events = events
        self.origin = origin
        self.places: dict[Keys, str] = {}
        self.columns: dict[Keys, int] = {}
        self.anchors: dict[str, Any] = {}
        self.values = 0

    def document(self, keys: Keys) -> Any:
        starts = (each for each in self.events if isinstance(each, yaml.DocumentStartEvent))
        data = self._value(next(self.events), keys) if next(starts, None) else None
        if (second := next(starts, None)) and self._value(next(self.events), keys) is not None:
            raise self._fault(second, "a second YAML document starts here; a spec is one")
        return data

    def _value(self, event: Any, keys: Keys) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self._fault(event, f"*{event.anchor} names no finished &{event.anchor}")
            return self._copy(event, self.anchors[event.anchor], len(keys))
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._fault(event, "a spec takes no YAML tags; put text with a ! in quotes")
        self._count(event, len(keys))
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else _scalar(event.value, keys)
            start, end = cast(Any, event.start_mark), cast(Any, event.end_mark)
            if start.line == end.line and self.places.get(keys) == self._place(event):
                self.columns[keys] = end.column + 1 - len(event.value) - bool(event.style)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._list(keys)
        else:
            value = self._mapping(keys)
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def _list(self, keys: Keys) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            self.places[*keys, len(items)] = self._place(event)
            items.append(self._value(event, (*keys, len(items))))
        return items

    def _mapping(self, keys: Keys) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._fault(event, "a key must be a name; put text with { or [ in quotes")
            key = event.value
            if key in entries:
                raise self._fault(event, f"{key!r} is repeated from {self.places[*keys, key]}")
            self.places[*keys, key] = self._place(event)
            entries[key] = self._value(next(self.events), (*keys, key))
        merged = entries.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise BadInput(f"{self.places[*keys, '<<']}: only a mapping can be merged with <<")
            entries = defaults | entries
        return entries

    def _copy(self, alias: yaml.Event, value: Any, depth: int) -> Any:
        self._count(alias, depth)
        if isinstance(value, dict):
            return {key: self._copy(alias, each, depth + 1) for key, each in value.items()}
        if isinstance(value, list):
            return [self._copy(alias, each, depth + 1) for each in value]
        return value

    def _count(self, event: yaml.Event, depth: int) -> None:
        self.values += 1
        if depth > MOST_DEPTH:
            raise self._fault(event, f"nested past the limit of {MOST_DEPTH} levels")
        if self.values > MOST_VALUES:
            raise self._fault(
                event,
                f"past the limit of {MOST_VALUES:,} values, with aliases expanded; "
                "move long lists of points to a table",
            )

    def _place(self, event: Any) -> str:
        return f"{self.origin}, line {event.start_mark.line + 1}"

    def _fault(self, event: yaml.Event, problem: str) -> BadInput:
        return BadInput(f"{self._place(event)}: {problem}")
