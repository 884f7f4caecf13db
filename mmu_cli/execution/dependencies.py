"""The files that a user's code depends on, as far as they can be known without running it."""

import ast
import contextlib
import functools
import os
import re
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import numpy as np

import mmu_cli
from mmu_cli.spec.models import Code

SCRIPTS = (".py", ".sh", ".bash", ".csh", ".r", ".jl", ".m", ".pl", ".rb", ".js", ".lua", ".tcl")
EXECUTABLES = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")  # how their files begin
LOGS = (".log", ".out")
LONGEST_SCRIPT = 1 << 20  # bytes; anything longer is not searched for the code that it calls
BETWEEN_WORDS = re.compile(r"""[\s'"`=,;()<>|&]+""")
COMMENT = re.compile(r"(^|\s)#.*")
REDIRECTION = re.compile(r">\s*\S+")
SYSTEM_FOLDERS = (
    *("/bin", "/sbin", "/lib", "/lib64", "/etc", "/proc", "/sys", "/dev", "/System"),
    *("/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share"),
)
LIBRARY_FOLDER = re.compile(r"/(site-packages|dist-packages|\.cache|\.config|Caches)/")


def declared_files(code: Code, home: Path) -> list[tuple[str, Path]]:
    """The files and folders that the spec names, with the scripts and modules beside them.

    `home` is the spec's folder. Each comes with a name that stays the same when that is moved.
    Saved runs are filed under a hash of this list, so it must stay the same between releases.
    """
    listed = [*code.depends_on, *code.staged.values(), *filter(None, [code.python_file])]
    named = [home / name for name in listed] + list(_named_in(command_words(code, home), home))
    skipped = {(home / name).resolve() for name in code.untracked}
    found: set[Path] = set()
    while named:
        path = named.pop().resolve()
        if path not in found and path not in skipped:
            found.add(path)
            named += _beside(path, home)
    return sorted(
        (str(path.relative_to(home)) if path.is_relative_to(home) else path.name, path)
        for path in found
    )


def called_by(script: Path, home: Path) -> set[Path]:
    """The programs, scripts and modules that a script names, wherever they are.

    They are looked for in its own folder, in the spec's, in any folder that it names, and on PATH.
    """
    source = _source(script)
    words = _words(source)
    tails = {tail for word in words for tail in _tails(word)}
    roots = {script.parent, home}
    roots |= {root / tail for root in roots for tail in tails if os.path.isdir(root / tail)}  # noqa: PTH112
    roots = {root.resolve() for root in roots}
    modules = _imported(source, script, roots, (".py", *EXTENSION_SUFFIXES))
    found = {each.resolve() for each in modules if _is_file(each)}
    return found | code_among(words | tails, roots)


def code_among(words: Collection[str], folders: Iterable[Path]) -> set[Path]:
    """The user's own programs and scripts that the words name, in those folders or on PATH."""
    paths = {folder / word for folder in folders for word in words}
    paths |= {Path(found) for word in words if (found := shutil.which(word))}
    files = {path.resolve() for path in paths if _is_file(path)}
    return {path for path in files if not is_installed(str(path)) and _is_code(path)}


def command_words(code: Code, home: Path) -> list[str]:
    """The words of a command, with `{spec_dir}/` before a program or script beside the spec."""
    staged = set(map(Path, code.staged))
    words = []
    for position, word in enumerate(code.words):
        is_beside = not Path(word).is_absolute() and _is_file(home / word)
        if Path(word) in staged:
            words.append(f"./{word}" if position == 0 else word)
        elif is_beside and (position == 0 or word.lower().endswith(SCRIPTS)):
            words.append(f"{{spec_dir}}/{word}")
        else:
            words.append(word)
    return words


def is_installed(path: str) -> bool:
    """Whether a file belongs to the system or to an installed package, and not to the user."""
    return path.startswith(_installed_folders()) or bool(LIBRARY_FOLDER.search(path))


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    pythons = (Path(prefix) for prefix in (sys.prefix, sys.base_prefix))
    folders = [each / part for each in pythons for part in ("bin", "lib", "lib64", "share", "etc")]
    folders += [Path(mmu_cli.__file__).parent, Path(np.__file__).parents[1]]
    folders += [each.resolve() for each in folders]
    return tuple(f"{each}/" for each in (*SYSTEM_FOLDERS, *folders))


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - Path.is_file raises if the text is too long


def _is_code(path: Path) -> bool:
    if not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return path.suffix.lower() in SCRIPTS or file.read(4).startswith(EXECUTABLES)


def _named_in(words: Iterable[str], home: Path) -> Iterator[Path]:
    """Files that are a word, an option's value or part of a shell line, but for those written."""
    for word in words:
        pieces = BETWEEN_WORDS.split(REDIRECTION.sub("", word))
        for piece in (word, word.partition("=")[2], *pieces):
            path = Path(piece.replace("{spec_dir}", str(home)))
            is_log = path.suffix in LOGS and not os.access(path, os.X_OK)
            if path.is_absolute() and _is_file(path) and not is_log:
                yield path


def _source(path: Path) -> bytes:
    """A script's text. Any other file has none."""
    if not _is_file(path) or path.stat().st_size > LONGEST_SCRIPT or not os.access(path, os.R_OK):
        return b""
    content = path.read_bytes()
    return content if path.suffix.lower() in SCRIPTS or content.startswith(b"#!") else b""


def _words(source: bytes) -> set[str]:
    return set(BETWEEN_WORDS.split(COMMENT.sub("", os.fsdecode(source).replace("\0", " ")))) - {""}


def _tails(word: str) -> list[str]:
    """The relative paths that a word ends in: $HERE/bin/solver gives bin/solver and solver."""
    steps = word.split("/")
    return ["/".join(steps[start:]) for start in range(len(steps)) if steps[start]]


def _beside(script: Path, home: Path) -> list[Path]:
    """The modules that a script imports from its own folder, and the scripts that it names."""
    source = _source(script)
    names = _words(source)
    names |= {name.partition("/")[2] for name in names}  # as in $HERE/solver.py
    named = [script.parent / name for name in names if name and not name.startswith("/")]
    roots = {script.parent, *(each for each in script.parents if each.is_relative_to(home))}
    found = [each for each in named if _is_file(each) and _looks_like_script(each, home)]
    return found + list(filter(_is_file, _imported(source, script, roots, [".py"])))


def _looks_like_script(path: Path, home: Path) -> bool:
    """A program with no suffix counts only in the spec's folder, as /usr/bin is full of them."""
    if path.suffix or not path.is_relative_to(home):
        return path.suffix.lower() in SCRIPTS
    return os.access(path, os.X_OK)


def _imported(
    source: bytes, script: Path, roots: Collection[Path], suffixes: Collection[str]
) -> Iterator[Path]:
    """Where each import would be, if it is the user's own. Other languages give none."""
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from _modules(roots, [alias.name for alias in node.names], suffixes)
            elif isinstance(node, ast.ImportFrom):
                names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
                package = script.parents[node.level - 1 : node.level]
                yield from _modules(package or roots, names, suffixes)


def _modules(roots: Iterable[Path], names: list[str], suffixes: Collection[str]) -> Iterator[Path]:
    for root in roots:
        for name in names:
            package = root
            for part in filter(None, name.split(".")):
                yield from (package / f"{part}{suffix}" for suffix in suffixes)
                package /= part
                yield package / "__init__.py"
