"""A report as one self-contained HTML file, with each of its figures also saved as PNG and PDF."""

import base64
import io
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.transforms import Bbox
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from mmu_cli.execution.workers import in_parallel
from mmu_cli.problem.warnings import StudyWarning
from mmu_cli.report.content import Item, Plot, Provenance, Section, Table, colour_of, figure_folder
from mmu_cli.report.figures.canvas import DOTS_PER_INCH, house_style
from mmu_cli.store.files import SIGNATURE, is_foreign, write_file

CSS_PIXELS_PER_DOT = 100 / DOTS_PER_INCH
PNG_COMPRESSION = 3  # twice as quick as the default, and a quarter larger
MOST_UNFOLDED = 24  # rows of a table
MOST_WORKERS = 4  # each loads the fonts anew, and a few sections hold most of the figures


@dataclass(frozen=True)
class Opening:
    """The top of a page: what kind of report it is, its conclusion, and what that rests on."""

    kind: str
    headline: str
    basis: str = ""
    warnings: Sequence[StudyWarning] = ()


@dataclass(frozen=True)
class Tile:
    """A piece of a figure: its PNG in base 64, and its size on the page."""

    png: str
    width: int
    height: int


@dataclass(frozen=True)
class Picture:
    """A plot once drawn. A page has it in tiles, so that its panels wrap on a narrow screen."""

    title: str
    caption: str
    files: dict[str, bytes]
    key: dict[str, Tile]
    panels: list[Tile]
    width: int
    number: int = 0


def write_page(
    path: Path, opening: Opening, sections: Sequence[Section], provenance: Provenance, jobs: int = 1
) -> None:
    """Draw the sections in up to `jobs` processes, and write their figures and then the page.

    The page is written last, so that a current page vouches for its figures.
    """
    path.unlink(missing_ok=True)
    drawn = _saved(_drawn(sections, jobs), figure_folder(path))
    environment = Environment(
        loader=PackageLoader("mmu_cli.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        opening=opening,
        sections=[(each, items) for each, items in zip(sections, drawn, strict=True) if items],
        provenance=provenance,
        commands="\n".join(map(shlex.join, provenance.commands)),
        colour=lambda method: method_colour(provenance, method),
        kind_of=lambda item: type(item).__name__,
        most_unfolded=MOST_UNFOLDED,
        figures=figure_folder(path).relative_to(path.parent),
        signature=SIGNATURE,
    )
    write_file(path, page.encode())


def method_colour(provenance: Provenance, method: str) -> str:
    """A method's colour, by its place in the spec. One that only a sweep has comes last."""
    return colour_of([*provenance.methods, method].index(method))


def _drawn(sections: Sequence[Section], jobs: int) -> list[list[Item | Picture]]:
    """Each section's items. A section whose worker failed is drawn here, to show its error."""

    def draw(position: int) -> list[Item | Picture]:
        with house_style():
            return [
                _picture(each) if isinstance(each, Plot) else each
                for each in sections[position].items
                if not isinstance(each, Table) or each.rows
            ]

    positions = range(len(sections))
    done = dict(in_parallel(draw, positions, min(jobs, MOST_WORKERS))) if jobs > 1 else {}
    return [found if isinstance(found := done.get(at), list) else draw(at) for at in positions]


def _picture(plot: Plot) -> Picture:
    figure, canvas = plot.figure, FigureCanvasAgg(plot.figure)
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    key = {label: _tile(image, box) for label, box in figure.key_boxes().items()}
    panels = [_tile(image, box) for box in figure.cells]
    pdf = io.BytesIO()
    figure.savefig(pdf, format="pdf", metadata={"Creator": SIGNATURE, "CreationDate": None})
    files = {"png": _png(image), "pdf": pdf.getvalue()}
    width = round(image.width * CSS_PIXELS_PER_DOT)
    return Picture(plot.title, plot.caption, files, key, panels, width)


def _tile(image: Image.Image, box: Bbox) -> Tile:
    part = image.crop((box.x0, image.height - box.y1, box.x1, image.height - box.y0))
    width, height = (int(each * CSS_PIXELS_PER_DOT) for each in part.size)
    return Tile(base64.b64encode(_png(part)).decode(), width, height)


def _png(image: Image.Image) -> bytes:
    file, signed = io.BytesIO(), PngInfo()
    signed.add_text("Software", SIGNATURE)
    dpi = DOTS_PER_INCH, DOTS_PER_INCH
    image.save(file, "png", pnginfo=signed, dpi=dpi, compress_level=PNG_COMPRESSION)
    return file.getvalue()


def _saved(sections: list[list[Item | Picture]], folder: Path) -> list[list[Item | Picture]]:
    """Number the pictures, and write their files in the place of an earlier page's."""
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in folder.iterdir():
        if re.fullmatch(r"\d+-.*\.(png|pdf)", earlier.name) and not is_foreign(earlier):
            earlier.unlink()
    numbers = count(1)
    return [[_numbered(each, numbers, folder) for each in items] for items in sections]


def _numbered(item: Item | Picture, numbers: Iterator[int], folder: Path) -> Item | Picture:
    if not isinstance(item, Picture):
        return item
    number, words = next(numbers), "-".join(re.findall(r"\w+", item.title.lower()))[:60]
    for suffix, content in item.files.items():
        write_file(folder / f"{number:02}-{words}.{suffix}", content)
    return replace(item, number=number)
