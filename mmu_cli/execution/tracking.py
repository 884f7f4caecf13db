"""The settings and files that a user's code depends on, as far as they can be known."""

import ast
import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from mmu_cli import __version__
from mmu_cli.spec.models import Model, OwnMethod, Program

SCRIPTS = (".py", ".sh", ".bash", ".csh", ".r", ".jl", ".m", ".pl", ".rb", ".js", ".lua", ".tcl")
LOGS = (".log", ".out")
LONGEST_SCRIPT = 1 << 20  # bytes; anything longer is not searched for the scripts that it calls
BETWEEN_WORDS = re.compile(r"""[\s'"`=,;()<>|&]+""")
COMMENT = re.compile(r"(^|\s)#.*")
REDIRECTION = re.compile(r">\s*\S+")


def program_sources(program: Model | OwnMethod, home: Path) -> dict[str, object]:
    """What decides the code's results, to be fingerprinted. `home` is the spec's folder."""
    sources: dict[str, object] = {"python": program.python, "command": program.words}
    if isinstance(program, OwnMethod):
        sources["options"] = program.options
    else:
        keys = ("constants", "protocol", "templates", "copy_files", "link_files")
        sources |= {key: getattr(program, key) for key in keys}
        sources["model"] = program.model and (program.model, __version__)
    return sources | {"files": tracked_files(program, home)}


def tracked_files(program: Program, home: Path) -> list[tuple[str, Path]]:
    """Each file or folder, with a name that stays the same when the spec's folder is moved."""
    home = home.resolve()
    listed = [*program.depends_on, *_staged(program).values()]
    if program.python:
        listed.append(program.python.rpartition(":")[0])
    named = [home / name for name in listed] + list(_named_in(command_words(program, home), home))
    skipped = {(home / name).resolve() for name in program.untracked}
    found: set[Path] = set()
    while named:
        path = named.pop().resolve()
        if path not in found and path not in skipped:
            found.add(path)
            named += _used_by(path, home)
    return sorted(
        (str(path.relative_to(home)) if path.is_relative_to(home) else path.name, path)
        for path in found
    )


def command_words(program: Program, home: Path) -> list[str]:
    """A program or script that is beside the spec is found there, as if after `{spec_dir}/`."""
    staged = set(map(Path, _staged(program)))
    words = []
    for position, word in enumerate(program.words):
        if Path(word) in staged:
            words.append(f"./{word}" if position == 0 else word)
        elif (position == 0 or word.lower().endswith(SCRIPTS)) and _is_beside(word, home):
            words.append(f"{{spec_dir}}/{word}")
        else:
            words.append(word)
    return words


def _is_beside(word: str, home: Path) -> bool:
    return not Path(word).is_absolute() and _is_file(home / word)


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - Path.is_file raises if the text is too long


def _staged(program: Program) -> dict[str, str]:
    if not isinstance(program, Model):
        return {}
    return program.templates | program.copy_files | program.link_files


def _named_in(words: Iterable[str], home: Path) -> Iterator[Path]:
    """Files that are a word, an option's value or part of a shell line, but for those written."""
    for word in words:
        pieces = BETWEEN_WORDS.split(REDIRECTION.sub("", word))
        for piece in (word, word.partition("=")[2], *pieces):
            path = Path(piece.replace("{spec_dir}", str(home)))
            is_log = path.suffix in LOGS and not os.access(path, os.X_OK)
            if path.is_absolute() and _is_file(path) and not is_log:
                yield path


def _used_by(path: Path, home: Path) -> list[Path]:
    """The modules that a script imports from its own folder, and the scripts that it names."""
    if not _is_file(path) or path.stat().st_size > LONGEST_SCRIPT:
        return []
    content = path.read_bytes() if os.access(path, os.R_OK) else b""
    if path.suffix.lower() not in SCRIPTS and not content.startswith(b"#!"):
        return []
    names = set(BETWEEN_WORDS.split(COMMENT.sub("", os.fsdecode(content))))
    names |= {name.partition("/")[2] for name in names}  # as in $HERE/solver.py
    beside = [path.parent / name for name in names if name and not name.startswith("/")]
    scripts = [each for each in beside if _is_file(each) and _is_code(each, home)]
    return scripts + [each for each in _imported(content, path, home) if _is_file(each)]


def _is_code(path: Path, home: Path) -> bool:
    """A program with no suffix counts only in the spec's folder, as /usr/bin is full of them."""
    if path.suffix or not path.is_relative_to(home):
        return path.suffix.lower() in SCRIPTS
    return os.access(path, os.X_OK)


def _imported(source: bytes, path: Path, home: Path) -> Iterator[Path]:
    """Where each import would be, if it is the user's own. Other languages give none."""
    roots = {path.parent, *(each for each in path.parents if each.is_relative_to(home))}
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from _modules(roots, [alias.name for alias in node.names])
            elif isinstance(node, ast.ImportFrom):
                names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
                yield from _modules(path.parents[node.level - 1 : node.level] or roots, names)


def _modules(roots: Iterable[Path], names: list[str]) -> Iterator[Path]:
    for root in roots:
        for name in names:
            package = root
            for part in filter(None, name.split(".")):
                yield from (package / f"{part}.py", package / part / "__init__.py")
                package /= part
