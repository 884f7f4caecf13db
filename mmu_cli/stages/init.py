"""`init`: copy an example spec, and the files that it names, into a folder."""

import re
import shutil
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from mmu_cli.errors import BadInput
from mmu_cli.spec.document import parse
from mmu_cli.spec.faults import suggestion

PACKAGE = Path(__file__).parents[1]


def examples() -> dict[str, Path]:
    """Each spec by its name. A wheel holds `configs` in the package, and a checkout beside it."""
    configs = next(
        each for each in (PACKAGE / "configs", PACKAGE.parent / "configs") if each.is_dir()
    )
    paths = sorted(configs.rglob("*.yaml"), key=lambda path: (len(path.parts), path))
    found: dict[str, Path] = {}
    for path in paths:
        found[f"{path.parent.name}/{path.stem}" if path.stem in found else path.stem] = path
    return found


def description(example: Path) -> str:
    """The first sentence of the comment that an example opens with."""
    lines = example.read_text(encoding="utf-8").splitlines()
    comment = " ".join(line.strip("# ") for line in takewhile(lambda line: line[:1] == "#", lines))
    return re.split(r"(?<=\.) ", comment)[0]


def init(name: str, folder: Path) -> list[Path]:
    """The copies, with the spec first. If another file is in the way, nothing is written."""
    example = _example(name)
    named = _named_files(parse(example.read_text(encoding="utf-8"), name).data, example.parent)
    copies = {folder / each.relative_to(example.parent): each for each in (example, *named)}
    for copy, source in copies.items():
        if copy.is_symlink() or (copy.exists() and not _same(copy, source)):
            raise BadInput(
                f"{copy} already exists; move it away, or run `mmu init` in another folder"
            )
    for copy, source in copies.items():
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
            copy.chmod(copy.stat().st_mode | source.stat().st_mode & 0o111)
    return list(copies)


def _example(name: str) -> Path:
    """An example may be named with its folder, its suffix, or dashes for underscores."""
    known = examples()
    spellings = known | {f"{path.parent.name}/{path.stem}": path for path in known.values()}
    for spelling, path in spellings.items():
        if spelling.replace("-", "_") == name.removesuffix(".yaml").replace("-", "_"):
            return path
    raise BadInput(f"there is no example {name!r}{suggestion(name, known)}")


def _named_files(entry: object, folder: Path) -> Iterator[Path]:
    """Every file of the folder that is a word of the spec, as in `python: FILE:function`."""
    if isinstance(entry, dict | list):
        for each in entry.values() if isinstance(entry, dict) else entry:
            yield from _named_files(each, folder)
    elif isinstance(entry, str):
        words = re.split(r"[\s:]", entry.replace("{spec_dir}/", ""))
        yield from (
            folder / word for word in words if word[:1] != "/" and (folder / word).is_file()
        )


def _same(copy: Path, source: Path) -> bool:
    return copy.is_file() and copy.read_bytes() == source.read_bytes()
