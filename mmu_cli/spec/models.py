"""Code that a spec names: a model of reality or of the simulator, or a user's own method."""

import re
import shlex
from collections.abc import Callable
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from mmu_cli.problem.options import Options
from mmu_cli.spec.faults import suggestion
from mmu_cli.universes import registry

SHELL_OPERATORS = {"|", "||", "&&", "&", "<", ">", ">>", "2>", "2>&1"}
COMMAND_KEYS = ("protocol", "templates", "copy_files", "link_files", "keep_folders")


class Code(Options):
    """A user's Python function or command."""

    python: str | Callable[..., Any] | None = None
    """A function, as `file.py:function`. In a spec that is a Python dict, the function itself."""
    command: str | Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """A program and its arguments, as one line or a list. It runs without a shell."""
    timeout: float | None = Field(None, gt=0)
    """Seconds after which one call is killed, with its children, and has failed."""
    depends_on: tuple[str, ...] = ()
    """More files or folders that the code reads, so that editing them counts as a change."""
    untracked: tuple[str, ...] = ()
    """Files or folders whose changes do not count, such as one that the code writes."""

    @field_validator("python", mode="plain", json_schema_input_type=str | None)
    @classmethod
    def _names_a_function(cls, given: Any) -> Any:
        if given is None or callable(given) or re.fullmatch(r".+\.py:[^\W\d]\w*", str(given)):
            return given
        raise ValueError(f"write file.py:function, not {given!r}")

    @field_validator("command", mode="before")
    @classmethod
    def _is_one_program(cls, command: Any) -> Any:
        if isinstance(command, list):
            return [str(word) if type(word) in (int, float) else word for word in command]
        if isinstance(command, str):
            if not command.strip():
                raise ValueError("the command is empty")
            if operators := SHELL_OPERATORS.intersection(shlex.split(command)):
                raise ValueError(
                    f"a command runs without a shell, so {min(operators)} would be a plain "
                    "argument; put the line in a script, or write [sh, -c, 'the line']"
                )
        return command

    @property
    def words(self) -> tuple[str, ...]:
        """The command's program and arguments, with their placeholders."""
        if isinstance(self.command, str):
            return tuple(shlex.split(self.command))
        return self.command or ()

    @property
    def title(self) -> str:
        """How a message names the code."""
        if callable(self.python):
            return f"the function {getattr(self.python, '__name__', type(self.python).__name__)}"
        return self.python or f"`{' '.join(self.words)}`"

    @property
    def python_file(self) -> str:
        """The file that holds the function, if the spec names one."""
        return self.python.rpartition(":")[0] if isinstance(self.python, str) else ""

    @property
    def staged(self) -> dict[str, str]:
        """The source of each file that is put in a run's folder."""
        return {}

    @property
    def settings(self) -> dict[str, object]:
        """The keys that decide the code's results."""
        return {"python": self.python, "command": self.words}

    def _require_one_of(self, *keys: str) -> None:
        given = [key for key in keys if getattr(self, key) is not None]
        if len(given) != 1:
            found = f", not {' and '.join(given)}" if given else ""
            raise ValueError(f"give one of {', '.join(keys)}{found}")

    def _refuse(self, keys: tuple[str, ...], reason: str) -> None:
        for key in keys:
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"{key} {reason}")


class ModelOptions(Code):
    """A function from one run's values to its outputs: built in, in Python, or a command."""

    model: str | None = None
    """The name of a built-in model."""
    constants: dict[str, JsonValue] = Field({})
    """Values that are the same in every run, and are passed to the model by name."""
    vectorised: bool = False
    """Whether the Python function takes arrays, with an entry for each of many runs."""
    protocol: Literal["json", "dakota", "aprepro"] = "json"
    """The format of a command's `{params}` and `{results}` files: JSON, or either of Dakota's."""
    templates: dict[str, str] = Field({})
    """Input decks, in which `{NAME}` becomes a run's value: a list, or `{COPY: SOURCE}`."""
    copy_files: dict[str, str] = Field({})
    """Files or folders to copy into each run's folder: a list, or `{COPY: SOURCE}`."""
    link_files: dict[str, str] = Field({})
    """Files or folders to link into each run's folder: a list, or `{LINK: SOURCE}`."""
    keep_folders: bool = True
    """Whether a simulator run's folder is kept after it succeeds. A failed run's always is."""
    retries: int = Field(0, ge=0, le=100)
    """How many more times a failed run is tried."""
    cores: int = Field(1, ge=1)
    """The cores that one run uses, out of `--jobs`. A command can name them as `{cores}`."""

    @property
    def kind(self) -> str:
        """The key that says what the model is."""
        return next(key for key in self._kinds() if getattr(self, key) is not None)

    @property
    def is_random(self) -> bool:
        """Whether the spec says that runs at one point differ."""
        return False

    @property
    def title(self) -> str:
        return self.model or super().title

    @property
    def staged(self) -> dict[str, str]:
        return self.templates | self.copy_files | self.link_files

    @property
    def settings(self) -> dict[str, object]:
        keys = ("constants", "protocol", "templates", "copy_files", "link_files")
        built_in = {"model": self.model and (self.model, registry.REVISION)}
        return super().settings | {key: getattr(self, key) for key in keys} | built_in

    @field_validator("model")
    @classmethod
    def _is_built_in(cls, name: str | None) -> str | None:
        if name is not None and name not in (known := registry.names()):
            raise ValueError(f"{name!r} is not a built-in model{suggestion(name, known)}")
        return name

    @field_validator(
        "templates",
        "copy_files",
        "link_files",
        mode="before",
        json_schema_input_type=dict[str, str] | list[str],
    )
    @classmethod
    def _keep_their_names(cls, files: Any) -> Any:
        if not isinstance(files, list):
            return files
        named = {PurePath(str(source)).name: source for source in files}
        if len(named) < len(files):
            raise ValueError("two files have one name; give each its own, as in {COPY: SOURCE}")
        return named

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        self._require_one_of(*self._kinds())
        if self.command is None:
            self._refuse(COMMAND_KEYS, "applies only to a command")
        if self.python is None:
            self._refuse(("vectorised",), "applies only to a python function")
        targets = [PurePath(name) for name in (*self.templates, *self.copy_files, *self.link_files)]
        for target in targets:
            if target.is_absolute() or ".." in target.parts or not target.name:
                raise ValueError(f"{str(target)!r} is not a name inside a run's folder")
            if targets.count(target) > 1 or set(target.parents) & set(
                map(PurePath, self.link_files)
            ):
                raise ValueError(f"{target} would be written twice, or through a link")
        return self

    def _kinds(self) -> tuple[str, ...]:
        return ("model", "python", "command")


class OwnMethod(Code):
    """A user's calibration method, which is given the tables and returns draws."""

    name: str
    """The method's name in tables, reports and the run directory."""
    options: dict[str, JsonValue] = Field({})
    """Settings of the method's own, passed on as they are."""

    @property
    def settings(self) -> dict[str, object]:
        return super().settings | {"options": self.options}

    @property
    def draws(self) -> int:
        """The draws of a prediction that the spec asks for: none, as the code decides."""
        return 0

    def with_draws(self, count: int) -> Self:
        """The method as it is, since it cannot be asked for a number of draws."""
        return self

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        self._require_one_of("python", "command")
        return self
