import csv
import io
import json
import os
import subprocess
import sys

import pytest

from decidelang.front import shell
from decidelang.front.cli import main
from tests.support import ROOT, THREE_TESTS

ONE_LINER = "base_rate .1; test A sens .7 spec .7; combine vote A B C; compare ttb"
COMMAND = [sys.executable, "-m", "decidelang", "--no-plugins"]


def command(*arguments, stdin=b"", **environment):
    return subprocess.run(
        [*COMMAND, *arguments], input=stdin, capture_output=True, cwd=ROOT, env=os.environ | environment
    )


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        status = main(["--no-plugins", *map(str, arguments)])
        return status, *capsys.readouterr()

    return run


def test_a_script_a_pipe_and_e_print_the_same(cli, tmp_path):
    (tmp_path / "study.dcs").write_bytes(ONE_LINER.replace("; ", "\r\n").encode("utf-8-sig"))
    status, text, errors = cli("-e", ONE_LINER)
    assert (status, errors) == (0, "")
    assert max(map(len, text.splitlines())) <= 80
    assert cli(tmp_path / "study.dcs")[1] == text
    assert command(stdin=ONE_LINER.encode()).stdout.decode().splitlines() == text.splitlines()


def test_json_is_one_document_at_full_precision(cli):
    script = "base_rate .1\ntest A sens .7 spec 1\nq <- combine any\ncombine modal\nc(1 / 3, NA, -1 / 0)"
    status, text, errors = cli("--format", "json", "-e", script)
    combined, printed = json.loads(text)["results"]
    assert (status, errors) == (0, "")
    assert list(combined) == ["command", "line", "table", "extra", "claims", "notes"]
    assert (combined["command"], combined["line"]) == ("combine", 4)
    assert (combined["table"][0]["lr_pos"], combined["table"][1]["ppv"]) == ("Inf", None)
    assert printed["table"] == [{"value": 1 / 3}, {"value": None}, {"value": "-Inf"}]


def test_json_keeps_the_results_before_an_error(cli):
    status, text, errors = cli("--format", "json", "-e", "1 + 1\nnope + 1")
    assert (status, json.loads(text)["results"][0]["table"]) == (1, [{"value": 2}])
    assert errors.startswith("<-e>:2:1: error:")


def test_csv_has_only_the_table_on_standard_output(cli):
    _, text, words = cli("--format", "csv", "-e", THREE_TESTS + "combine vote")
    assert float(list(csv.DictReader(io.StringIO(text)))[-1]["sens"]) == pytest.approx(0.784)
    assert "independent" in words


def test_markdown_keeps_names_as_text(cli):
    text = cli("--format", "markdown", "-e", "base_rate .1; test `<b>|*x*` sens .7 spec .7; combine any")[1]
    assert "| \\<b\\>\\|\\*x\\* | 0.700 |" in text


def test_a_name_cannot_act_on_the_terminal(cli):
    _, text, errors = cli("-e", "base_rate .1; test `a\x1b[2J` sens .7 spec .7; combine any; `b\x1b[2J` + 1")
    assert "\x1b" not in text + errors


def test_check_lists_errors_and_writes_nothing(cli, tmp_path):
    good, bad = tmp_path / "good.dcs", tmp_path / "bad.dcs"
    good.write_text(THREE_TESTS + 'r <- combine vote\nwrite r "out.csv"\nload "out.csv"\nmean(sens)')
    bad.write_text(THREE_TESTS + "combine vot\nr$sens\ncompar ttb")
    assert cli("check", good) == (0, "", "")
    assert not (tmp_path / "out.csv").exists()
    status, text, errors = cli("check", bad)
    assert (status, text) == (1, "")
    assert [line.split(": ")[0] for line in errors.splitlines()] == [f"{bad}:2:9", f"{bad}:4:1"]


@pytest.mark.parametrize(
    "arguments", [["--format", "xml"], ["a.dcs", "b.dcs"], ["check"], ["--plugin", "none.py"], ["-e"]]
)
def test_a_wrong_command_line_is_status_2(cli, arguments):
    with pytest.raises(SystemExit) as stop:
        cli(*arguments)
    assert stop.value.code == 2


def test_a_missing_script_is_status_1(cli, tmp_path):
    status, _, errors = cli(tmp_path / "none.dcs")
    assert (status, "no file" in errors) == (1, True)


def test_an_empty_script_says_so(cli, tmp_path):
    (tmp_path / "empty.dcs").write_text("\n")
    status, _, errors = cli(tmp_path / "empty.dcs")
    assert (status, "is empty" in errors) == (0, True)


def test_a_plugin_file_adds_a_rule(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from decidelang import hookimpl, rule\n"
        "@rule\ndef last(train, costs):\n    return lambda patterns: patterns[:, -1]\n"
        "@hookimpl\ndef decidelang_rules():\n    return [last]\n"
    )
    script = THREE_TESTS + "test C sens .6 spec .9; combine last"
    text = cli("--plugin", tmp_path / "mine.py", "--format", "json", "-e", script)[1]
    assert json.loads(text)["results"][0]["table"][-1]["sens"] == 0.6


@pytest.mark.parametrize("output_format", ["csv", "text", "markdown"])
def test_redirected_output_is_utf_8_whatever_the_code_page(output_format):
    done = command("-e", 'data.frame(`β-hCG` = "Łódź")', "--format", output_format, PYTHONIOENCODING="cp1252")
    assert "β-hCG" in done.stdout.decode() and "Łódź" in done.stdout.decode()


def test_single_quotes_as_cmd_exe_passes_them_are_explained():
    done = command("-e", "'base_rate", ".1;", "show'")
    assert done.returncode == 2 and b'-e "STATEMENTS"' in done.stderr


def test_a_report_that_word_has_locked_is_told_to_close_it(cli, tmp_path, monkeypatch):
    (report := tmp_path / "study.docx").write_bytes(b"earlier")

    def locked(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(os, "open", locked)
    status, _, message = cli("-e", ONE_LINER, "--report", report)
    assert status == 1 and "close it" in " ".join(message.split())


def test_slow_work_shows_its_progress_on_a_terminal_and_leaves_nothing(cli, monkeypatch):
    monkeypatch.setattr(shell, "_PATIENCE", -1)
    script = f'load "{ROOT}/scripts/data/clinic.csv"; outcome ill; test rapid; sweep m in 1:3; costs miss m; evaluate'
    assert cli("-e", script)[2] == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    *drawn, blank, last, end = cli("-e", script)[2].split("\r")
    assert any(line.endswith("] 0%") for line in drawn) and blank.isspace() and last == end == ""


def test_an_ascii_terminal_gets_output_not_a_traceback():
    done = command("-e", "base_rate .1; test Ärm sens .7 spec .7; combine any; plot; Ü + 1", PYTHONIOENCODING="ascii")
    assert (done.returncode, b"0.700" in done.stdout, b"Traceback" in done.stderr) == (1, True, False)


@pytest.mark.parametrize("output_format", ["text", "json", "csv", "markdown"])
def test_a_closed_pipe_ends_the_run_quietly(output_format):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*COMMAND, "--format", output_format, "-e", "1:9"], stdout=writer, stderr=subprocess.PIPE, cwd=ROOT
    )
    os.close(writer)
    assert done.stderr == b""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("environment", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_no_color(environment, coloured):
    import pexpect

    plain = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    arguments = [*COMMAND[1:], "-e", ONE_LINER + "; nope + 1"]
    text = pexpect.spawn(COMMAND[0], arguments, env=plain | {"TERM": "xterm"} | environment, cwd=ROOT).read()
    assert b"vote wins" in text
    assert (b"\x1b[" in text) == coloured
