"""`dakota_params.in` is the file that Dakota 6.24 wrote for the second of the points below."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmu_cli.execution.dakota import read_results
from mmu_cli.execution.results import BadResult

FUNCTIONS = {"z": ["z"], "a": ["a"]}
DRIVER = """#!/bin/sh
cmp $1 "$DAKOTA_PARAMETERS_FILE" || exit 1
awk 'NR==2{k=$1} NR==3{c=$1} NR==4{x=$1}
    END{printf "%.15e first\\n%.15e\\n", k*x+c, sin(k)*x}' $1 >$2
cmp $2 "$DAKOTA_RESULTS_FILE"
"""


@pytest.fixture
def driver(project):
    path = project.folder / "driver.sh"
    path.touch(0o755)
    return path


def test_a_driver_sees_what_dakota_writes_and_gives_its_numbers(project, simulated, driver):
    driver.write_text(DRIVER)
    (project.folder / "points.csv").write_text("k,c,x\n0.3,1.7,2\n0.123456789012,-1e-5,3\n")
    spec = project.spec(
        None,
        sections={
            "parameters": {"k": {"range": [0, 1]}, "c": {"range": [-1, 2]}},
            "outputs": ["z", "a"],
        },
        command="driver.sh",
        protocol="dakota",
        design={"table": "points.csv"},
    )
    assert simulated(spec, name="z") == pytest.approx([2.3, 0.370360367], abs=1e-9)
    assert simulated(spec, name="a") == pytest.approx([0.5910404133, 0.3694302456], abs=1e-9)
    (ours,) = Path("runs").rglob("run-2-*/params.in")
    assert ours.read_bytes() == Path(__file__).with_name("dakota_params.in").read_bytes()


def test_reordering_outputs_is_a_change_for_a_driver(project, simulated, driver):
    driver.write_text("#!/bin/sh\necho 1 2 >$2")
    for outputs, expected in [(["y", "z"], [1]), (["z", "y"], [2])]:
        keys = {"command": "./driver.sh {params} {results}", "protocol": "dakota"}
        assert simulated(project.spec(None, [1], {"outputs": outputs}, **keys)) == expected


def test_a_curve_is_a_field_over_a_constant(mmu, project, simulated, driver):
    driver.write_text("#!/bin/sh\ngrep -q ASV_3:y_3 $1 && echo 5 6 7 >$2")
    sections, keys = (
        {"outputs": {"y": {"index": "t"}}},
        {"command": "driver.sh", "protocol": "dakota"},
    )
    assert "constants.t" in mmu("run-simulator", project.spec(None, [1], sections, **keys)).err
    assert simulated(project.spec(None, [1], sections, constants={"t": [0, 1, 2]}, **keys)) == [
        5,
        6,
        7,
    ]


@pytest.mark.parametrize(
    "text",
    [
        "0.0015 -2",
        "1.5D-03 f1\r\n-2. f2\r\n",
        " .15d-2\t-0.2E+01 last",
        "-2 a\n1.5-003 z",
        "-2 A\n1.5e-3 Z",
        "0.0015 z[m]\n-2 a\n[ 1 2 ]\n[3 4]\n[[ 1 0\n 0 1 ]]",
        "{ a = -2 }\n{z=1.5e-3}",
    ],
)
def test_results_as_drivers_write_them(text):
    assert read_results(text, FUNCTIONS) == {"z": [0.0015], "a": [-2]}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("FAIL 1 2", "reported"),
        ("1", "1 numbers, not 2"),
        ("1 2 3", "3 numbers"),
        ("-2 a\n1.5e-3 other", "wrote a in the place of z"),
        ("1,5 2,5", "'1,5' where a number belongs"),
        ("ERROR: solver diverged at step 37 of 50", "'ERROR:' where"),
        ("1.5 z\nstopped at step 37", "'stopped' where"),
        ("1.5 z\n[ 2.5 ]", "1 numbers, not 2"),
    ],
)
def test_results_that_are_failures(text, words):
    with pytest.raises(BadResult, match=words):
        read_results(text, FUNCTIONS)


@given(st.floats(allow_nan=False), st.sampled_from("eEdD"))
def test_any_number_is_read_exactly(value, letter):
    text = f"{value:.17e}".replace("e", letter)
    assert read_results(text, {"y": ["y"]}) == {"y": [value]}


def test_a_driver_finds_its_tools_on_path_and_meets_no_blank_in_a_name(project, simulated, driver):
    driver.write_text("#!/bin/sh\nprepare $1\nsolve > $2")
    tools = {"prepare": "awk '$2 == \"k_1\" {print $1}' $1 > deck", "solve.sh": "cat deck"}
    for name, line in tools.items():
        (project.folder / name).write_text(f"#!/bin/sh\n{line}")
        (project.folder / name).chmod(0o755)
    spec = project.spec(
        None,
        sections={"name": "my runs", "parameters": {"k 1": {"range": [0, 4]}}},
        command="driver.sh {params} {results}",
        protocol="dakota",
        copy_files={"solve": "solve.sh"},
        design={"x": [1], "k 1": [3]},
    )
    assert simulated(spec) == [3]


def test_the_aprepro_format(project, simulated, driver):
    driver.write_text("#!/bin/sh\nawk '$2 == \"x\" {print $4}' $1 >$2")
    keys = {"command": "driver.sh", "protocol": "aprepro", "constants": {"mesh": "fine"}}
    assert simulated(project.spec(None, [1.5], **keys)) == [1.5]
    (written,) = Path("runs").rglob("params.in")
    assert written.read_text().splitlines()[:6] == [
        "                    { DAKOTA_VARS     =                      3 }",
        "                    { k               =  2.000000000000000e+00 }",
        "                    { x               =  1.500000000000000e+00 }",
        '                    { mesh            =                 "fine" }',
        "                    { DAKOTA_FNS      =                      1 }",
        "                    { ASV_1:y         =                      1 }",
    ]
