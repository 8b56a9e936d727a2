import base64
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest

from decidelang.front.cli import main
from tests.render.pictures.cases import CASES
from tests.support import THREE_TESTS, run

STUDY = (
    "# <script>alert(1)</script>\nset seed 7\nbase_rate .1\ntest `<b>` B C sens .7 spec .7\ncombine vote\ncompare ttb\n"
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study.dcs").write_text(STUDY)


def report_of(*arguments):
    assert main([*arguments, "--report", "study.html"]) == 0
    return Path("study.html").read_text(encoding="utf-8")


def pictures_in(page):
    return [base64.b64decode(data).decode() for data in re.findall(r'src="data:image/svg\+xml;base64,(.*?)"', page)]


def test_it_has_no_script_no_markup_of_the_users_and_no_outside_address():
    page = report_of("study.dcs")
    assert "&lt;script&gt;" in page and "<script" not in page and "<b>" not in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="(.*?)"', page))


def test_another_process_gives_the_same_bytes():
    command = [sys.executable, "-m", "decidelang", "study.dcs", "--report", "again.html"]
    subprocess.run(command, check=True, capture_output=True, env={**os.environ, "PYTHONHASHSEED": "5"})
    assert Path("again.html").read_text(encoding="utf-8") == report_of("study.dcs")


def test_plot_adds_a_picture_but_does_not_repeat_one():
    first, second = pictures_in(report_of("-e", THREE_TESTS + "combine vote; plot; plot tree"))
    assert "false positive rate" in first and "true positives" in second


def test_a_result_with_nothing_to_draw_does_not_stop_the_report():
    assert "nothing to draw" in report_of(
        "-e", CASES["impossible results"].replace("A+ B-", "A+; combine modal; bounds A+ B-")
    )


def test_sourced_scripts_and_each_seed_are_recorded():
    page = report_of("-e", 'source "study.dcs"; set seed 8; patterns')
    assert "<h3>study.dcs</h3>" in page and "alert(1)" in page and "7, then 8" in page


def test_json_output_stays_one_document(capsys):
    report_of("study.dcs", "--format", "json")
    assert len(capsys.readouterr().out.splitlines()) == 1


def test_a_failed_script_leaves_the_old_report(capsys):
    before = report_of("study.dcs")
    assert main(["study.dcs", "-e", "combine nonsense", "--report", "study.html"]) == 1
    assert Path("study.html").read_text(encoding="utf-8") == before
    assert "the earlier one is unchanged" in capsys.readouterr().err


def test_a_failed_write_leaves_the_old_report(monkeypatch, capsys):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    Path("study.html").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    assert main(["study.dcs", "--report", "study.html"]) == 1
    assert Path("study.html").read_text() == "old" and sorted(os.listdir()) == ["study.dcs", "study.html"]
    assert "no space left" in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [["study.dcs"], ["-e", 'source "study.dcs"; reset']])
def test_a_script_is_never_written_over(arguments, capsys):
    Path("link.html").symlink_to("study.dcs")
    assert main([*arguments, "--report", "link.html"]) == 1
    assert Path("study.dcs").read_text() == STUDY and "will not be written over" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("path", "cause"),
    [("nowhere/study.html", "no folder"), ("folder.html", "is a folder"), ("study.dcs/study.html", "no folder")],
)
def test_an_unwritable_path_is_refused_before_the_work(path, cause, capsys):
    Path("folder.html").mkdir()
    assert main(["study.dcs", "--report", path]) == 1
    printed = capsys.readouterr()
    assert not printed.out and cause in printed.err


@pytest.mark.parametrize("arguments", [["--report", "study.dcs"], ["check", "study.dcs", "--report", "a.html"]])
def test_wrong_command_lines(arguments):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert os.listdir() == ["study.dcs"]


@pytest.mark.parametrize(
    ("case", "topics"),
    [
        ("one axis", ["Accuracy", "Declared figures", "Comparison", "Sweeps"]),
        ("groups", ["Accuracy", "Intervals", "Cross-validation", "Missing results", "Groups"]),
        ("worlds", ["Accuracy", "Simulated worlds"]),
        ("lens", ["Lens model", "Many comparisons"]),
    ],
)
def test_methods_cover_what_was_used_and_no_more(case, topics):
    assert {method.title for method in run(CASES[case]).methods} == set(topics)


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_chromium_shows_the_pictures(tmp_path):
    report_of("study.dcs")
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
        " disable-sync"
    )
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    page = ["--screenshot=page.png", "--window-size=900,3000", (tmp_path / "study.html").as_uri()]
    subprocess.run([*command, *page], check=True, capture_output=True, timeout=120)
    pixels = (matplotlib.image.imread("page.png")[..., :3] * 255).round()
    # Only the marker of a single test has this vermilion.
    assert np.all(pixels == (0xD5, 0x5E, 0x00), axis=-1).sum() > 40
