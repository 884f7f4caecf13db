"""The reports as a reader gets them."""

import base64
import io
import re
from pathlib import Path

import pytest
import terminal
from known_universe import known_spec, method
from PIL import Image
from report.reader import Page
from specs import small_spec, write_spec

AWKWARD = '<script>a</script> $x^{ & "_'


@pytest.fixture(scope="module")
def slab(tmp_path_factory):
    """A run with both kinds of emulator, and all that can be added to its report."""
    folder = tmp_path_factory.mktemp("slab")
    quick = {"chains": 2, "iterations": 2000}
    methods = [
        {"name": "gpmsa", "preset": "gpmsa", "ess": 50, "draws": 50},
        {"name": "filter", "preset": "bmars-filter", "emulator": quick, "draws": 50},
    ]
    arguments = write_spec(small_spec(methods=methods), folder / "slab.yaml"), "--run-dir", folder
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mmu_cli.report.study_page.write_study_report", lambda *_: None)
        terminal.mmu("run", *arguments).ok()
    validated = terminal.mmu("cross-validate", *arguments, "--method", "gpmsa").ok()
    terminal.mmu("sensitivity", *arguments, "--method", "gpmsa").ok()
    return folder, terminal.mmu("assess", *arguments).ok(), validated


def test_a_report_opens_with_the_terminals_answer_and_has_every_kind_of_figure(slab):
    folder, printed, _ = slab
    page = Page(folder / "report.html")
    sentences = re.findall(r"^\S+: [a-z ]+\. (.*)$", printed.out, re.MULTILINE)
    assert len(sentences) == 2
    assert all(page.text.index(each) < page.text.index("To reproduce") for each in sentences)
    assert "only partly identified" in page.text
    assert "reality less the simulator at the true parameters" in page.text
    assert set(page.figures) >= {
        *("Predictions of reflected", "Errors in reflected", "Measurements and runs of reflected"),
        *("The calibrated parameters", "Parameters in pairs", "gpmsa: the measurement noise"),
        *("The calibrated simulator of reflected", "The discrepancy in reflected"),
        *("The emulators of reflected", "Errors of the emulators of reflected"),
        *("filter: how a weight is assigned", "filter: weights at each setting"),
        *("Left-out measurements of reflected", "Refitted emulators of reflected"),
        *("gpmsa: sensitivity of reflected", "Traces of the chains"),
    }


def test_a_report_is_self_contained_and_its_figures_are_also_files(slab):
    folder = slab[0]
    page = Page(folder / "report.html")
    links = [found[key] for _, found in page.tags for key in ("src", "href") if key in found]
    assert all(link.startswith(("data:", "#")) for link in links)
    pngs = sorted(folder.glob("figures/*.png"))
    assert len(pngs) == len(page.figures)
    first = next(found for _, found in page.tags if found.get("alt") == page.figures[0])
    tile = Image.open(io.BytesIO(base64.b64decode(first["src"].partition(",")[2])))
    whole = Image.open(pngs[0])
    corner = whole.crop((0, whole.height - tile.height, tile.width, whole.height))
    assert tile.tobytes() == corner.tobytes()
    assert all(path.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for path in pngs)


def test_the_commands_to_reproduce_a_report_include_those_that_added_to_it(slab):
    added = [f"mmu {each} slab.yaml --method gpmsa" for each in ("sensitivity", "cross-validate")]
    commands = "\n".join(["mmu run slab.yaml", *added, "mmu assess slab.yaml"])
    assert commands in Page(slab[0] / "report.html").text


def test_scattered_test_points_are_drawn_against_the_truth(mmu):
    spec = known_spec(method("wide", spread=20), method("narrow", spread=1e-3))
    spec["inputs"]["bend"] = {"range": [0, 1e-6], "unit": "1/m"}
    spec["experiments"] |= {"train": {"lhs": 4}, "test": {"lhs": 5}}
    mmu("run", write_spec(spec)).ok()
    page = Page("runs/known/report.html")
    assert "An interval that crosses the diagonal" in page.text
    assert "Misses in y, reality" in page.figures


def test_refits_are_checked_on_runs_that_they_did_not_see(slab):
    [relative] = re.findall(r"gpmsa +reflected +5-fold .* (\S+)%$", slab[2].out, re.MULTILINE)
    assert 0.5 < float(relative) < 50


def test_a_report_is_redrawn_only_when_what_it_shows_changes(mmu):
    spec, report = write_spec(known_spec(method(measures=True))), Path("runs/known/report.html")
    mmu("run", spec).ok()
    mine = Path("runs/known/figures/01-mine.png")
    mine.write_bytes(b"my own picture")
    assert "wrote" not in mmu("run", spec).ok().err
    mmu("cross-validate", spec).ok()
    mmu("assess", spec).ok()
    assert "Left-out scores" in Page(report).text
    assert len(list(mine.parent.glob("*.png"))) == len(Page(report).figures) + 1
    assert mine.read_bytes() == b"my own picture"
    report.write_text("my own page")
    assert mmu("assess", spec, "--force").code == 2
    assert report.read_text() == "my own page"


@pytest.mark.parametrize(("command", "file"), [("run", "report.html"), ("trials", "trials.html")])
def test_a_users_text_stays_text(mmu, command, file):
    spec = known_spec(method(AWKWARD), method("_other", spread=0.1), name=AWKWARD)
    spec["inputs"]["x"]["unit"] = AWKWARD
    spec["trials"] = {"count": 2, "sweep": {"inputs.x.unit": [AWKWARD, "`cm`"]}}
    mmu(command, write_spec(spec), "--run-dir", "run").ok()
    page = Page(f"run/{file}")
    assert AWKWARD in page.text
    assert "script" not in [tag for tag, _ in page.tags]
    if command == "trials":
        kinds = {title.split()[0] for title in page.figures}
        assert kinds == {"Reliability", "Misses", "The", "Ranks"}
        assert "At 2, inputs.x.unit = `cm`." in page.text


def test_trials_that_all_failed_still_get_a_report(mmu):
    spec = write_spec(known_spec(method(fails_above=-9, unless="never"), trials={"count": 2}))
    assert mmu("trials", spec).code == 4
    assert "too high for me" in Page("runs/known/trials.html").text


def test_a_study_with_no_inputs_and_a_constant_output_has_a_report(mmu):
    Path("model.py").write_text("def model(a=0.4):\n    return {'y': a, 'flat': 1.0}\n")
    spec = small_spec(
        inputs={},
        parameters={"a": {"range": [0, 1], "truth": 0.4}},
        outputs=["y", "flat"],
        reality={"python": "model.py:model"},
        experiments={"replicates": 3, "noise": {"sd": 0.01}},
        simulator={"python": "model.py:model", "design": {"grid": 6}},
    )
    mmu("run", write_spec(spec)).ok()
    assert "Left-out measurements of each output" in Page("runs/small/report.html").figures
    assert "each measurement of the one setting" in mmu("cross-validate", "spec.yaml").ok().out
