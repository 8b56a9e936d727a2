import shutil

import pytest

from decidelang.core.errors import DecideError, Source
from decidelang.front.cli import main
from tests.support import ROOT, THREE_TESTS, Script


@pytest.fixture
def work(tmp_path):
    folder = tmp_path / "work"
    (folder / "parts").mkdir(parents=True)
    for name in ("clinic.csv", "second_clinic.csv"):
        shutil.copy(ROOT / "scripts" / "data" / name, folder)
    return folder


def replayed(path):
    script = Script(path.parent)
    script.run(path.read_text(encoding="utf-8"))
    return script


def tables(script):
    return [result.table.rows() for result in script.results if result.table.columns]


def statements(path):
    return path.read_text(encoding="utf-8").splitlines()[1:]


def test_only_what_succeeded_is_saved_with_its_comments(work):
    script = Script(work)
    with pytest.raises(DecideError):
        script.run("# Published\nbase_rate .1; test A sens .9 spec .8  # Smith\ntest B sens 70 spec .7\nshow")
    script.run('help ppv; example vote_wins; x <- c(1,\n 2); save "a.dcs"; save "study.dcs"')
    assert statements(work / "study.dcs") == [
        *("# Published", "base_rate .1", "test A sens .9 spec .8  # Smith", "x <- c(1,", " 2)")
    ]


@pytest.mark.parametrize("target", ["study.dcs", "parts/study.dcs", "../study.dcs", "link/study.dcs"])
def test_it_replays_to_the_same_results_from_any_folder(work, target):
    (work.parent / "far" / "away").mkdir(parents=True)
    (work / "link").symlink_to(work.parent / "far" / "away")
    (work / "parts" / "tests.dcs").write_text('test rapid scan; validate "../second_clinic.csv"')
    script = Script(work)
    script.run(f"""
        name <- "clinic.csv"; d <- load name; load "clinic.csv"; outcome ill; set seed 7
        test marker cut best; combine any; source "parts/tests.dcs"; compare ttb vote; write "out.csv"
        save "{target}"
    """)
    (work / "out.csv").unlink()
    assert tables(replayed(work / target)) == tables(script)
    assert (work / "out.csv").exists()
    assert str(work.parent) not in (work / target).read_text()


def test_statements_from_a_script_in_another_folder(work):
    script = Script(work)
    script.session.run(Source('load "../clinic.csv"', "first.dcs", work / "parts"))
    script.run(f'validate "{work}/second_clinic.csv"; save "parts/study.dcs"; save "study.dcs"')
    assert statements(work / "study.dcs") == ['load "clinic.csv"', f'validate "{work}/second_clinic.csv"']


@pytest.mark.parametrize("name", ["clinic.csv", "alias.dcs", "parts/read.dcs"])
def test_a_file_that_was_read_is_never_written_over(work, name):
    (work / "alias.dcs").symlink_to(work / "clinic.csv")
    (work / "parts" / "read.dcs").write_text("x <- 1")
    before = (work / name).read_bytes()
    with pytest.raises(DecideError, match="will not be written over"):
        Script(work).run(f'load "clinic.csv"; source "parts/read.dcs"; reset; save "{name}"')
    assert (work / name).read_bytes() == before


def test_earlier_work_is_kept_but_saving_again_makes_no_copies(work):
    path = work / "study.dcs"
    path.write_text("yesterday <- 1\n")
    path.chmod(0o600)
    script = Script(work)
    script.run('x <- 1; save "study.dcs"; y <- 2; save "study.dcs"')
    assert "kept as study.dcs.bak" in script.remarks
    Script(work).run('z <- 3; save "study.dcs"')
    assert {copy.name: copy.read_text().splitlines()[-1] for copy in work.glob("study*")} == {
        "study.dcs": "z <- 3",
        "study.dcs.bak": "yesterday <- 1",
        "study.dcs.bak2": "y <- 2",
    }
    assert all(copy.stat().st_mode & 0o077 == 0 for copy in work.glob("study*"))


def test_a_check_writes_nothing(work):
    assert main(["check", "-e", f'{THREE_TESTS}save "{work}/study.dcs"']) == 0
    assert not (work / "study.dcs").exists()
