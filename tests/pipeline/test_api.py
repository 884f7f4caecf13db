"""`Study` gives the command line's numbers, and takes what a notebook holds."""

import io
import multiprocessing
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from specs import small_spec, write_spec

from mmu_cli import BadInput, NotConverged, NotReady, ResultWarning, Study
from mmu_cli.cli.commands import COMMANDS
from mmu_cli.store.fingerprint import fingerprint

pytestmark = pytest.mark.filterwarnings("ignore::mmu_cli.ResultWarning")


def assert_same(frame, printed):
    table = pd.read_csv(io.StringIO(printed.ok().out))
    assert len(table)
    blanked = frame.replace("", np.nan)
    pd.testing.assert_frame_equal(blanked, table, check_dtype=False, rtol=1e-12, atol=0)


def test_each_command_on_a_spec_has_its_method():
    names = {command.__name__ for command in COMMANDS} - {"init", "schema"}
    assert names <= vars(Study).keys()


def test_a_dict_gives_the_numbers_of_the_command_line(mmu, capsys, monkeypatch):
    monkeypatch.setattr("mmu_cli.report.study_page.write_study_report", lambda *_: None)
    monkeypatch.setattr("mmu_cli.report.trials_page.write_trials_report", lambda *_: None)
    path, counted = write_spec(small_spec()), ("--set", "trials.count=2", "--jobs", 1)
    printed = mmu("run", path, "--jobs", 1).ok().out
    mmu("trials", path, *counted).ok()
    spec = small_spec()
    spec["experiments"]["train"]["width"] = np.array([1, 2, 4, 8])
    study = Study(spec, run_dir="python", jobs=1)
    assert study.run().headline in printed
    study.trials(count=2)
    for table in ("experiments", "simulations", "posterior", "predictions", "scores", "trials"):
        assert_same(study.table(table), mmu("export", path, table, *counted))
    Path("at.csv").write_text("width\n5\n40\n")
    assert_same(study.predict({"width": [5, 40]}), mmu("predict", path, "--at", "at.csv"))
    assert set(study.status().state) == {"done"}
    assert capsys.readouterr() == ("", "")
    assert_same(study.table("draws"), mmu("export", "python/spec.yaml", "draws"))


def test_faults_are_exceptions_and_doubts_are_python_s_warnings(finished):
    with pytest.raises(BadInput, match=r"simulator\.desing: unknown key"):
        Study(small_spec(simulator={"model": "slab-diffusion", "desing": {"lhs": 5}}))
    with pytest.raises(NotReady, match="stale"):
        Study("spec.yaml", settings={"seed": 9}).table("posterior")
    hurried = {"methods.gp.ess": 9000, "methods.gp.max_iterations": np.int64(100)}
    study = Study("spec.yaml", methods="gp", settings=hurried, jobs=1)
    for _ in range(2):
        with warnings.catch_warnings(record=True) as shown, pytest.raises(NotConverged):
            warnings.simplefilter("default", ResultWarning)
            study.calibrate()
        assert sum("did not converge" in str(each.message) for each in shown) == 1
    assert "convergence" in set(study.table("warnings").kind)


def test_a_dict_does_not_take_over_the_run_directory_of_a_file(finished):
    with pytest.raises(BadInput, match=r"holds the results of spec\.yaml"):
        Study(small_spec()).generate_experiments()


NOTEBOOK = """
import functools
import numpy as np
SCALE = np.array([2.0])
class Law:
    power = 1
    def __init__(self): self.offset = 0
    def __call__(self, x): return x**self.power + self.offset
law = Law()
@functools.cache
def helper(x): return helper(-x) if x < 0 else 3 * x
def enclose(gain):
    def model(width, slope, unused=1): return [gain * SCALE[0] * law(helper(width)) for _ in "a"][0]
    return model
model = enclose(5)
other = 1
"""


def notebook_hash(source):
    cells = {"__name__": "__main__"}
    exec(source, cells)
    return fingerprint(cells["model"])


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("other = 1", "\n\nother = 2  # a comment", False),
        ("SCALE = ", "\n\nSCALE = ", False),
        ("[2.0]", "[2.5]", True),
        ("3 * x", "4 * x", True),
        ("3 * x", "3 + x", True),
        ("power = 1", "power = 2", True),
        ("offset = 0", "offset = 1", True),
        ("enclose(5)", "enclose(6)", True),
        ("unused=1", "unused=2", True),
    ],
)
def test_a_notebook_s_function_changes_with_all_that_it_reads(old, new, counts):
    assert (notebook_hash(NOTEBOOK.replace(old, new)) != notebook_hash(NOTEBOOK)) == counts


@pytest.mark.parametrize(
    "made",
    [
        lambda k: xr.DataArray([1.0, k], coords={"t": [1, 2]}),
        lambda k: pd.Index([k]),
        np.random.default_rng,
    ],
)
def test_a_library_s_object_is_known_by_what_it_holds(made):
    def hashed(value):
        return fingerprint(lambda: value)

    assert hashed(made(1)) == hashed(made(1)) != hashed(made(2))


def test_a_function_and_a_data_frame_are_a_model_and_a_table(mmu):
    gain, measured = [1.0], pd.DataFrame({"width": [1, 2, 4], "reflected": [0.4, 0.5, 0.7]})

    def simulator(width, sigma_a, D):
        return gain[0] * width / (width + 4 * D)

    def states():
        return list(
            study.status().set_index("artifact").state[["experiments.h5", "simulations.h5"]]
        )

    experiments, code = {"train": {"table": measured}}, {"python": simulator, "design": {"lhs": 8}}
    study = Study(small_spec(reality=None, experiments=experiments, simulator=code), jobs=1)
    study.generate_experiments()
    study.run_simulator()
    assert states() == ["done", "done"]
    assert "<simulator, given in Python>" in (study.run_dir / "spec.yaml").read_text()
    first = study.table("simulations").reflected
    gain[0], measured.loc[0, "reflected"] = 2.0, 0.45
    assert states() == ["stale", "stale"]
    study.run_simulator()
    assert list(study.table("simulations").reflected) == list(2 * first)


def test_arguments_that_the_command_line_cannot_give_are_checked(mmu):
    study = Study(small_spec(), settings={"name": Path("named")})
    assert study.run_dir == Path("runs/named")
    with pytest.raises(BadInput, match="at least 1"):
        study.run_simulator(only=0)
    assert not study.run_dir.exists()
    with pytest.raises(BadInput, match="a function cannot be a setting"):
        Study(small_spec(), settings={"simulator.python": small_spec})


@pytest.mark.parametrize("value", ["date(2020, 1, {})", "Decimal({})", "deque([{}])", "slice({})"])
def test_a_notebook_s_function_changes_with_a_value_that_has_no_attributes(value):
    imports = "from datetime import *\nfrom decimal import *\nfrom collections import *"
    cells = (f"{imports}\nvalue = {value.format(n)}\nmodel = lambda: value" for n in (1, 2))
    assert len(set(map(notebook_hash, cells))) == 2


def count_runs(folder):
    study = Study(
        small_spec(simulator={"python": lambda width, sigma_a, D: width * D, "design": {"lhs": 9}}),
        folder,
    )
    study.run_simulator()
    return len(study.table("simulations"))


def test_a_study_runs_in_a_pool_of_the_user_s_own(tmp_path):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(count_runs, [tmp_path / "study"]) == 9
