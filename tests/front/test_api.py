import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import decidelang
from tests.support import ROOT, THREE_TESTS

# Weiner et al. 1979: exercise test and chest pain against angiography.
WEINER = pd.DataFrame(
    {
        "disease": [True] * 4 + [False] * 4,
        "exercise": ["pos", "pos", "neg", "neg"] * 2,
        "n": [473, 29, 81, 25, 22, 46, 44, 151],
    }
)


def test_the_manuals_python_runs():
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs" / "python.md").read_text(encoding="utf-8"))
    assert len(blocks) >= 4
    exec("\n".join(blocks), {})


def test_an_answer_for_each_statement_that_shows_something():
    answers = decidelang.run(f"{THREE_TESTS}combine vote; r <- patterns; compare ttb; help ppv")
    assert [answer.command for answer in answers] == ["combine", "compare", "help"]
    assert answers.table is answers[1].table
    assert answers.table.accuracy.tolist() == pytest.approx([0.7, 0.7**3 + 3 * 0.7**2 * 0.3])
    assert sorted(answers.extra["disagree"].pattern) == ["+--", "-++"]
    assert any("independent" in note for note in answers.notes)
    assert "vote  0.784" in repr(answers[0])


@pytest.mark.parametrize("name", ["data", "cases"])
def test_a_data_frame_goes_in_and_is_left_as_it_was(name):
    frame, session = WEINER.copy(), decidelang.Session()
    answers = session.run(
        f"load {name} weights n; derive m = n + 1; outcome disease; test exercise; combine any", **{name: frame}
    )
    assert answers.table.sens[0] == pytest.approx(502 / 608)
    assert answers.remarks[0].startswith("Loaded 8 rows")
    assert answers.remarks[0] in answers.notes
    assert session.get("data").table.m.tolist() == (WEINER.n + 1).tolist()
    assert frame.equals(WEINER)


@pytest.mark.parametrize(
    ("given", "back"),
    [
        (0.5, [0.5]),
        (True, [True]),
        (" 007", [" 007"]),
        (Path("a.csv"), ["a.csv"]),
        (range(2), [0, 1]),
        (np.array([1.5, 2]), [1.5, 2]),
        (pd.Series(["a", "b"], index=[7, 3]), ["a", "b"]),
    ],
)
def test_values_go_in_and_out(given, back):
    session = decidelang.Session()
    assert session.run("x", x=given).table.value.tolist() == back
    assert session.get("x").table.value.tolist() == back


def test_missing_values_stay_missing():
    assert decidelang.run("c(is.na(x), is.na(y))", x=[1, None], y=None).table.value.tolist() == [False, True, True]


@pytest.mark.parametrize("given", [{"a": 1}, np.ones((2, 2)), [[1], [2, 3]], len])
def test_other_things_are_refused(given):
    with pytest.raises(decidelang.DecideError, match="cannot become a variable"):
        decidelang.run("x", x=given)


def test_an_error_has_its_place_and_keeps_the_session():
    session = decidelang.Session()
    with pytest.raises(decidelang.DecideError) as caught:
        session.run("x <- 1\nx <- nothing")
    assert caught.value.place == "<python>:2:6"
    assert session.run("x").table.value[0] == 1
    with pytest.raises(decidelang.DecideError, match="no variable called `y`"):
        session.get("y")
    with pytest.raises(decidelang.DecideError, match="showed no table"):
        _ = session.run("y <- 2").table


def test_a_script_reads_files_beside_itself():
    assert decidelang.run(ROOT / "scripts" / "weiner.dcs").remarks[0].startswith("Loaded")
    assert decidelang.Session(ROOT / "scripts").run('load "data/weiner.csv"; nrow(data)').table.value[0] == 8


def test_a_broken_plugin_warns_once(tmp_path, recwarn):
    (tmp_path / "bad.py").write_text("1 / 0")
    session = decidelang.Session(plugins=[tmp_path / "bad.py"], installed_plugins=False)
    session.run("rules")
    session.run("rules")
    assert ["The plugin `bad`" in str(warning.message) for warning in recwarn] == [True]
    assert recwarn[0].filename == __file__


def test_users_text_stays_text_in_html():
    html = decidelang.run("load t; data", t=pd.DataFrame({"<b>": ["<script>"]}))._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<b>" not in html


def test_pandas_is_imported_only_for_a_data_frame():
    code = f"import sys, decidelang; print(decidelang.run({THREE_TESTS!r} + 'combine vote').verdict, *sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "people," in printed and "pandas" not in printed


def test_the_one_line_example_imports_none_of_the_workbench():
    code = (
        "import sys; from decidelang.front.cli import main;"
        "main(['--no-plugins', '-e', 'base_rate .1; test A sens .7 spec .7; combine vote A B C; compare ttb']);"
        "print(*sys.modules)"
    )
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    workbench = {
        "decidelang.front.api",
        "decidelang.front.repl",
        "decidelang.topics.workbench.manual",
        "decidelang.testing",
    }
    assert "decidelang.front.shell" in imported
    assert not workbench & {*imported}
