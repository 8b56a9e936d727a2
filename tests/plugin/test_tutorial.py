"""The tutorial's own code, taken from docs/plugins.md, installed with pip and then used everywhere."""

import re
import runpy
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest

from decidelang.core.errors import Source
from decidelang.front.repl.completion import completions
from decidelang.session.interpreter import Interpreter
from tests.support import ROOT, rows, said

BLOCKS = re.findall(
    r'(?ms)^```\w+ title="(.*?)"\n(.*?)^```', (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
)
TESTS = "base_rate .3; test A sens .9 spec .9; test B C sens .7 spec .65\n"


def block(title):
    return "\n\n".join(code for name, code in BLOCKS if name == title)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tutorial")
    for name in ("decidelang_tutorial.py", "test_tutorial.py", "pyproject.toml"):
        (folder / name).write_text(block(name), encoding="utf-8")
    offline = ["--no-index", "--no-build-isolation", "--no-deps", "--disable-pip-version-check"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", "site", "."], cwd=folder, check=True
    )
    return folder


@pytest.fixture
def ask(project, monkeypatch):
    monkeypatch.syspath_prepend(project / "site")
    shown = []
    session = Interpreter(shown.append)

    def ask(text):
        session.run(Source(text, "test.dcs", ROOT / "scripts"))
        return shown[-1]

    ask.session = session
    yield ask
    sys.modules.pop("decidelang_tutorial", None)


def test_the_rule_is_at_most_fifteen_lines():
    assert "def weighted_vote" in BLOCKS[0][1]
    assert len(BLOCKS[0][1].splitlines()) <= 15


def test_it_is_listed_with_its_origin(ask):
    assert rows(ask("plugins"), "plugin")["tutorial"] == {
        "plugin": "tutorial",
        "origin": "decidelang-tutorial 1.0",
        "statements": "missed",
        "rules": "weighted_vote",
        "models": "peak",
        "methods": "ridge",
        "status": "working",
    }


def test_the_tutorials_own_tests_pass(ask, project):
    tests = [
        test for name, test in runpy.run_path(str(project / "test_tutorial.py")).items() if name.startswith("test_")
    ]
    assert [test() for test in tests] == [None, None]


def test_combine_compare_and_help(ask):
    assert "hold more than `margin`" in said(ask(block("try the rule")))
    scored = rows(ask("compare vote weighted_vote(margin = .25)"))
    assert scored["weighted_vote"]["sens"] == pytest.approx(0.9)
    # Over a quarter of the votes takes A (.8 of 1.5), or both B and C (.35 each).
    assert scored["weighted_vote(margin = .25)"]["sens"] == pytest.approx(1 - 0.1 * (1 - 0.7**2))
    assert "weighted_vote" in rows(ask("compare"))


def test_it_is_fitted_anew_along_a_sweep(ask):
    swept = ask(f"{TESTS}sweep s in c(.7, .9); test A sens s spec s; combine weighted_vote").table
    # With A at .7 any two tests win, as in a plain vote; at .9 A alone does.
    assert swept["sens"][swept["rule"] == "weighted_vote"] == pytest.approx([0.7**3 + 3 * 0.7**2 * 0.3, 0.9])


def test_bounds(ask):
    sens = rows(ask(f"{TESTS}combine weighted_vote(.25); bounds"), "statistic")["sens"]
    assert (sens["low"], sens["high"]) == pytest.approx((0.9, 1))  # Frechet's bounds for A | (B & C)


def test_simulated_worlds(ask):
    ask("simulate worlds tests 2 draws 300; combine weighted_vote(.01); r <- compare any")
    summary = ask("r").table
    mine = summary.take(summary["rule"] == "weighted_vote(.01)")
    # Every test in a kept world holds over 1% of the votes, so the rule is `any`.
    assert rows(mine, "statistic")["accuracy"]["same"] == 1


def test_cross_validation(ask):
    # Of two tests, the one with the higher index holds most of the votes. By these invented counts that is A in every
    # fold, which finds 60 + 30 of the 100 with the target.
    scored = rows(ask("joint A B present c(60, 30, 5, 5) absent c(5, 5, 45, 45); combine weighted_vote"))
    assert (scored["weighted_vote"]["scored"], scored["weighted_vote"]["tp"]) == ("cross-validated", pytest.approx(90))


def test_the_model_in_fit(ask, tmp_path):
    assert "peak" in ask(block("try the model")).table["model"]
    cues = np.array(list(product(range(4), repeat=3)))
    table = np.column_stack([cues, cues.max(1), cues.max(1) + cues[:, 0]])
    np.savetxt(tmp_path / "panel.csv", table, "%d", ",", header="a,b,d,J1,J2", comments="")
    fits = ask(f'load "{tmp_path}/panel.csv"; judges J1 J2; cues a b d; fit linear peak').table.rows()
    r = {row["model"]: row["r"] for row in fits if row["judge"] == "J1"}
    # J1 rates by the highest of three cues that share one scale, which is exactly the model.
    assert r["peak"] == pytest.approx(1)
    assert r["linear"] < 0.9


def test_the_method_in_formula(ask):
    assert list(rows(ask(block("try the method")))) == ["logistic", "ridge(penalty = 50)"]
    # With no penalty, ridge regression is least squares.
    ridge, plain = (ask(f"formula {name} marker score").extra["weights"] for name in ("ridge(0)", "regression"))
    assert ridge["weight"][1:] == pytest.approx(plain["weight"][1:])


def test_help_examples_and_completion(ask):
    for name in ("weighted_vote", "peak"):
        text = said(ask(f"help {name}"))
        assert "from decidelang-tutorial 1.0" in text
        assert name in str(ask(text.partition("Example:")[2]).table.rows())
    for text, expected in {
        "combine wei": "weighted_vote",
        "combine weighted_vote(": "margin = ",
        "fit pe": "peak",
    }.items():
        assert next(iter(completions(text, ask.session.state, ask.session.registry)[1])) == expected


def test_the_statement_is_under_thirty_lines():
    (code,) = [code for _, code in BLOCKS if "decidelang_statements" in code]
    assert len(code.splitlines()) < 30


def test_the_statement_answers_by_group_with_help_completion_and_a_report(ask, tmp_path):
    clinic = pd.read_csv(ROOT / "scripts" / "data" / "clinic.csv").query("ill == 'yes'")
    negative = (clinic.rapid == "neg").groupby(clinic.sex).mean()
    found = rows(ask(block("try the statement")), "sex")
    assert {sex: row["missed"] for sex, row in found.items()} == pytest.approx(dict(250 * negative))
    assert all(row["missed_low"] < row["missed"] < row["missed_high"] for row in found.values())
    assert "Missed cases are" in said(ask("why"))
    assert "missed TEST [among NUMBER]" in said(ask("help missed"))
    assert "among" in completions("missed rapid am", ask.session.state, ask.session.registry)[1]


def test_the_statement_follows_a_sweep(ask):
    found = ask("sweep s in c(.7, .9); test A sens s spec .8; missed A among 10")
    assert found.table["missed"] == pytest.approx([3, 1])
