import re
from xml.etree import ElementTree

import pytest

import decidelang
from decidelang.front.cli import main

CODES = "\x1b]0;title\x07\x9b2J\u202e"


@pytest.fixture
def study(tmp_path):
    rows = [f"{n % 2},{n // 2 % 2},{'ab'[n // 4 % 2]}{CODES}" for n in range(16)]
    (tmp_path / "study.csv").write_text("\n".join([f"ill,t,g{CODES}", *rows]), encoding="utf-8")
    return f'load "{tmp_path / "study.csv"}"; outcome ill; test t; head(data); combine any by `g{CODES}`\n'


@pytest.mark.parametrize("style", ["text", "json", "csv", "markdown"])
def test_no_control_code_reaches_the_terminal_in_tables_remarks_or_errors(study, capsys, style):
    assert main(["--format", style, "-e", f"{study}plot; outcome `g{CODES}`"]) == 1
    printed = "".join(capsys.readouterr())
    assert "title" in printed
    assert not re.search("[\x1b\x07\x9b\u202e]", printed)


def test_nor_does_one_in_a_python_traceback(study):
    with pytest.raises(decidelang.DecideError) as caught:
        decidelang.run(f"{study}outcome `g{CODES}`")
    assert "title" in str(caught.value) and "\x1b" not in str(caught.value)


def test_a_picture_of_such_text_is_well_formed(study, tmp_path):
    decidelang.run(f'{study}plot "{tmp_path / "a.svg"}"')
    assert "title" in "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
