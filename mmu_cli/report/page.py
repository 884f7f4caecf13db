"""A report as one self-contained HTML file, with each of its figures also saved as PNG and PDF."""

import base64
import io
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from mmu_cli.report.answer import Answer, Table
from mmu_cli.report.figures.canvas import Plate, colour_of, house_style
from mmu_cli.report.provenance import Provenance, figure_folder
from mmu_cli.store.files import SIGNATURE, is_foreign, write_file

DOTS_PER_INCH, CSS_PIXELS_PER_INCH = 150, 100
METADATA = {"png": {"Software": SIGNATURE}, "pdf": {"Creator": SIGNATURE, "CreationDate": None}}

Item = str | Table | Plate  # a string is a paragraph


@dataclass(frozen=True)
class Section:
    """One with nothing to show is left out, as is a table with no rows."""

    title: str
    items: Iterable[Item]


@dataclass(frozen=True)
class _Picture:
    number: int
    title: str
    caption: str
    png: str
    width: int


def write_page(
    path: Path, kind: str, answer: Answer, sections: Iterable[Section], provenance: Provenance
) -> None:
    """The page is written last, so that a current page vouches for its figures."""
    gallery = _Gallery(figure_folder(path))
    path.unlink(missing_ok=True)
    with house_style():
        drawn = [(each.title, list(gallery.drawn(each.items))) for each in sections]
    environment = Environment(
        loader=PackageLoader("mmu_cli.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        kind=kind,
        answer=answer,
        sections=[(title, items) for title, items in drawn if items],
        provenance=provenance,
        commands="\n".join(map(shlex.join, provenance.commands)),
        colour=lambda method: method_colour(provenance, method),
        figures=gallery.folder.relative_to(path.parent),
        signature=SIGNATURE,
    )
    write_file(path, page.encode())


def method_colour(provenance: Provenance, method: str) -> str:
    """A method that only a sweep brings in comes after the spec's own."""
    return colour_of([*provenance.methods, method].index(method))


class _Gallery:
    """The folder of a page's figures, numbered as the page numbers them."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._count = folder, 0
        folder.mkdir(parents=True, exist_ok=True)
        for earlier in (each for suffix in METADATA for each in folder.glob(f"*.{suffix}")):
            if re.match(r"\d+-", earlier.name) and not is_foreign(earlier):
                earlier.unlink()

    def drawn(self, items: Iterable[Item]) -> Iterator[str | Table | _Picture]:
        for each in items:
            if isinstance(each, Plate):
                yield self._saved(each)
            elif isinstance(each, str) or each.rows:
                yield each

    def _saved(self, plate: Plate) -> _Picture:
        self._count += 1
        words = "-".join(re.findall(r"\w+", plate.title.lower()))[:60]
        images = {suffix: io.BytesIO() for suffix in METADATA}
        for suffix, image in images.items():
            plate.figure.savefig(image, format=suffix, dpi=DOTS_PER_INCH, metadata=METADATA[suffix])
            write_file(self.folder / f"{self._count:02}-{words}.{suffix}", image.getbuffer())
        png = base64.b64encode(images["png"].getbuffer()).decode()
        width = round(plate.figure.get_figwidth() * CSS_PIXELS_PER_INCH)
        return _Picture(self._count, plate.title, plate.caption, png, width)
