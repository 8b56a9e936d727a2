import json
import os

import pandas as pd
import pyreadstat
import pytest

from decidelang.core.errors import DecideError, Source
from decidelang.files.reading import read_table
from decidelang.session.interpreter import Interpreter
from tests.support import run

VOTE = "base_rate .1; test A B C sens .7 spec .7\n"
STUDY = "x,ill\n1,1\n2,0\n"


@pytest.fixture
def run_here(tmp_path):
    """Run a script in a folder that holds study.csv, and give back the session's state."""
    (tmp_path / "study.csv").write_text(STUDY)

    def run_here(script, dry_run=False):
        session = Interpreter(lambda item: None, installed_plugins=False, dry_run=dry_run)
        session.run(Source(script, "study.dcs", tmp_path))
        return session.state

    return run_here


def test_load_passes_its_options_to_the_reader(run_here, tmp_path):
    (tmp_path / "odd.csv").write_text("a;b\nx;y\n1,234;1\nND;0\n-9;1\n")
    state = run_here('load "odd.csv" header 2 decimal "," missing c("ND", -9)')
    assert state.data.fitting.table.columns["x"].cells() == [1.234, None, None]


@pytest.mark.parametrize("use", ["mean(x)", "test t = x > 1", "test t = x == 1", "test x cut best", "test x"])
def test_a_doubtful_column_stops_only_a_script_that_uses_it(run_here, tmp_path, use):
    (tmp_path / "odd.csv").write_text("x,ill\n1,1\nND,0\n2,1\n")
    run_here('load "odd.csv"; outcome ill')
    with pytest.raises(DecideError, match=r'Row 3 of "odd\.csv" has "ND" in column `x`'):
        run_here(f'load "odd.csv"; outcome ill; {use}')


def test_a_validation_file_has_the_same_codes_for_no_result(run_here, tmp_path):
    (tmp_path / "site.csv").write_text("x,ill\n999,1\n2,0\n")
    state = run_here('load "study.csv" missing 999; validate "site.csv"')
    assert state.data.validation.table.columns["x"].cells() == [None, 2]


def test_file_options_are_not_ignored_for_a_kept_table(run_here):
    with pytest.raises(DecideError, match="`header` applies to files"):
        run_here('t <- load "study.csv"; load t header 2')


@pytest.mark.parametrize("script", ['r <- combine vote; 1 + 1; write r "out.{}"', 'combine vote; write "out.{}"'])
@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_kept_or_the_last_result_is_written(run_here, tmp_path, script, ending):
    run_here(VOTE + script.format(ending))
    vote = read_table(tmp_path / f"out.{ending}").table.rows()[-1]
    assert (vote["rule"], vote["sens"]) == ("vote", pytest.approx(0.7**3 + 3 * 0.7**2 * 0.3))


def test_a_vector_is_written_as_one_column(run_here, tmp_path):
    run_here('x <- c(1, NA); name <- "out.json"; write x name')
    assert json.loads((tmp_path / "out.json").read_text()) == [{"value": 1}, {"value": None}]


@pytest.mark.parametrize("name", ["study.csv", "./folder/../study.csv", "soft.csv", "hard.csv"])
def test_a_file_that_was_read_is_never_written_over(run_here, tmp_path, name):
    (tmp_path / "folder").mkdir()
    (tmp_path / "soft.csv").symlink_to("study.csv")
    os.link(tmp_path / "study.csv", tmp_path / "hard.csv")
    with pytest.raises(DecideError, match="will not be written over"):
        run_here(f'load "study.csv"; reset; 1; write "{name}"')
    assert (tmp_path / "study.csv").read_text() == STUDY


def test_a_dry_run_writes_nothing(run_here, tmp_path):
    run_here('1; write "out.csv"', dry_run=True)
    assert not (tmp_path / "out.csv").exists()


def test_labelled_yes_and_no_keep_their_meaning(run_here, tmp_path):
    labels = {"ill": {0: "yes", 1: "no"}, "pain": {1: "least"}}
    frame = pd.DataFrame({"ill": [0, 1], "pain": [1, 5]})
    pyreadstat.write_sav(frame, tmp_path / "study.sav", variable_value_labels=labels)
    run_here('load "study.sav"; write data "out.csv"')
    assert (tmp_path / "out.csv").read_text() == "ill,pain\nyes,1\nno,5\n"


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ('write "out.csv"', "no result to write"),
        ('load "study.csv"; write data', "needs a file name"),
        ('load "study.csv"; write "out.csv" data', "Put the file name last"),
        ('1; write "out"', "End it with .csv"),
        ("1; write out.csv", "needs quotes"),
        ('write 1 2 "out.csv"', "one table and one file name"),
    ],
)
def test_a_mistaken_write_says_what_to_do(run_here, script, words):
    with pytest.raises(DecideError, match=words):
        run_here(script)


def test_genotypes_stay_apart_in_tests_groups_comparisons_and_joins(saved):
    file = saved(ill=[0, 0, 0, 1, 1, 1] * 2, gene=["AA", "Aa", "AA", "aa", "aa", "Aa"] * 2, other=["Aa"] * 12)
    script = f'load {file}; outcome ill; test risk = gene == "aa"\n'
    assert run(script + "combine any").table.select(["tp", "fp"]).rows()[0] == {"tp": 4, "fp": 0}
    assert run(script + "derive same = gene == other; sum(data$same)").table["value"][0] == 4
    joined = run(script + f"join {saved(gene=['aa', 'Aa', 'AA'], dose=[0, 1, 2])} by gene; data$dose")
    assert list(joined.table["value"][:6]) == [2, 1, 2, 0, 0, 1]
    groups = run(script + "combine any by gene").table
    assert dict(zip(groups["gene"], groups["n"])) == {"AA": 4, "Aa": 4, "aa": 4}
